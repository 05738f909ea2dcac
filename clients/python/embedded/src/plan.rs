//! From the client's `Settings` to the codec's plan.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Normalize, Place, Plan, Rounding, Source, Target,
    TensorType,
};

use crate::refusal::Fault;

const FORMATS: [(&str, Format); 6] = [
    ("binary", Format::Binary),
    ("hex", Format::Hex),
    ("json", Format::Json),
    ("json_hex", Format::JsonHex),
    ("object", Format::JsonHex),
    ("literal", Format::Literal),
];
const ROUNDINGS: [(&str, Rounding); 3] = [
    ("nearest_even", Rounding::NearestEven),
    ("toward_zero", Rounding::TowardZero),
    ("exact", Rounding::Exact),
];
const NORMS: [(&str, Normalize); 2] = [("l2", Normalize::L2), ("max", Normalize::Max)];

#[derive(FromPyObject)]
pub struct Settings {
    method: String,
    #[pyo3(attribute("type"))]
    ty: String,
    cell_type: Option<String>,
    format: String,
    to_format: Option<String>,
    element_type: Option<String>,
    conversion: ConversionSettings,
    pack_bits: bool,
    unpack_bits: bool,
    indexed_dimensions: Vec<String>,
    mapped_dimensions: Vec<String>,
}

#[derive(FromPyObject)]
struct ConversionSettings {
    rounding: Option<String>,
    saturate: bool,
    scale: Option<f64>,
    reject_non_finite: bool,
    reinterpret: bool,
    truncate: bool,
    normalize: Option<String>,
    drop_zeros: bool,
}

impl Settings {
    /// With `elements`, it reads arrays of `shape`.
    pub fn into_plan(self, elements: Option<&str>, shape: Vec<u64>) -> PyResult<(Plan, Target)> {
        let format = named(&self.format, FORMATS)?;
        let to_format = self.to_format.map(|name| named(&name, FORMATS)).transpose()?;
        let target = match &*self.method {
            "Decode" => Target::Array {
                element_type: self.element_type.as_deref().map(element_type).transpose()?,
                unpack_bits: self.unpack_bits,
            },
            "Inspect" => Target::Summary,
            _ => Target::Encoded(to_format.unwrap_or(format)),
        };
        let source = match elements {
            None => Source::Encoded(format),
            Some(elements) => Source::Array(
                Array::new(element_type(elements)?)
                    .with_shape(shape)
                    .with_indexed_dimensions(self.indexed_dimensions)
                    .with_mapped_dimensions(self.mapped_dimensions),
            ),
        };
        let conversion = self.conversion.into_codec()?.with_pack_bits(self.pack_bits);
        let mut plan = Plan::new(source, target).with_conversion(conversion);
        if !self.ty.is_empty() {
            let ty = self.ty.parse::<TensorType>();
            plan = plan.with_type(ty.map_err(|error| Fault::from(error.or_at(Place::Field("type"))))?);
        }
        if let Some(name) = self.cell_type {
            plan = plan.with_cell_type(named(&name, CellType::ALL.map(|cells| (cells.name(), cells)))?);
        }
        Ok((plan, target))
    }
}

impl ConversionSettings {
    fn into_codec(self) -> PyResult<Conversion> {
        Ok(Conversion::default()
            .with_rounding(self.rounding.map(|name| named(&name, ROUNDINGS)).transpose()?.unwrap_or_default())
            .with_saturate(self.saturate)
            .with_scale(self.scale)
            .with_reject_non_finite(self.reject_non_finite)
            .with_reinterpret(self.reinterpret)
            .with_truncate(self.truncate)
            .with_normalize(self.normalize.map(|name| named(&name, NORMS)).transpose()?)
            .with_drop_zeros(self.drop_zeros))
    }
}

fn element_type(name: &str) -> PyResult<ElementType> {
    named(name, ElementType::ALL.map(|elements| (elements.name(), elements)))
}

fn named<T>(name: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> PyResult<T> {
    let found = choices.into_iter().find(|&(known, _)| known == name);
    found.map(|(_, value)| value).ok_or_else(|| PyValueError::new_err(format!("the codec knows no {name:?}")))
}
