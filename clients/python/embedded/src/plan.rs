//! From the client's `Settings` to the codec's plan.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Place, Plan, Source, Target, TensorType,
};
use tensorwire::documents::{CONVERSIONS, Options};

use crate::refusal::Fault;

const FORMATS: [(&str, Format); 6] = [
    ("binary", Format::Binary),
    ("hex", Format::Hex),
    ("json", Format::Json),
    ("json_hex", Format::JsonHex),
    ("object", Format::JsonHex),
    ("literal", Format::Literal),
];

#[derive(FromPyObject)]
pub struct Settings {
    method: String,
    #[pyo3(attribute("type"))]
    ty: String,
    cell_type: Option<String>,
    format: String,
    to_format: Option<String>,
    element_type: Option<String>,
    unpack_bits: bool,
    indexed_dimensions: Vec<String>,
    mapped_dimensions: Vec<String>,
}

impl Settings {
    /// With `elements`, it reads arrays of `shape`.
    pub fn plan(
        given: &Bound<'_, PyAny>,
        elements: Option<&str>,
        shape: Vec<u64>,
    ) -> PyResult<(Plan, Target)> {
        let own: Self = given.extract()?;
        let format = named(&own.format, FORMATS)?;
        let to_format = own.to_format.map(|name| named(&name, FORMATS)).transpose()?;
        let target = match &*own.method {
            "Decode" => Target::Array {
                element_type: own.element_type.as_deref().map(element_type).transpose()?,
                unpack_bits: own.unpack_bits,
            },
            "Inspect" => Target::Summary,
            _ => Target::Encoded(to_format.unwrap_or(format)),
        };
        let source = match elements {
            None => Source::Encoded(format),
            Some(elements) => Source::Array(
                Array::new(element_type(elements)?)
                    .with_shape(shape)
                    .with_indexed_dimensions(own.indexed_dimensions)
                    .with_mapped_dimensions(own.mapped_dimensions),
            ),
        };
        let mut plan = Plan::new(source, target).with_conversion(conversion(given)?);
        if !own.ty.is_empty() {
            let ty = own.ty.parse::<TensorType>();
            plan = plan.with_type(ty.map_err(|error| Fault::from(error.or_at(Place::Field("type"))))?);
        }
        if let Some(name) = own.cell_type {
            plan = plan.with_cell_type(named(&name, CellType::ALL.map(|cells| (cells.name(), cells)))?);
        }
        Ok((plan, target))
    }
}

/// Each option of the one table is the attribute of its name, in Python's spelling.
fn conversion(settings: &Bound<'_, PyAny>) -> PyResult<Conversion> {
    let (mut options, values) = (Options::default(), settings.getattr("conversion")?);
    for knob in &CONVERSIONS {
        let name = knob.name.replace('-', "_");
        let value = values.getattr(&name).or_else(|_| settings.getattr(&name))?;
        if !value.is_none() {
            let word = value.str()?.to_str()?.replace('_', "-").to_lowercase();
            options.set(knob.name, Some(&word)).map_err(|error| Fault::of_option(&error))?;
        }
    }
    Ok(options.conversion())
}

pub fn element_type(name: &str) -> PyResult<ElementType> {
    named(name, ElementType::ALL.map(|elements| (elements.name(), elements)))
}

fn named<T>(name: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> PyResult<T> {
    let found = choices.into_iter().find(|&(known, _)| known == name);
    found.map(|(_, value)| value).ok_or_else(|| PyValueError::new_err(format!("the codec knows no {name:?}")))
}
