//! Reads a tensor in one of Vespa's forms for a field that may have another type.

use super::decoder::refuse_null;
use super::{Cells, Decoder, Encoding, explain, own_type};
use crate::codec::{CellType, Dimension, Reason, Size, TensorType};
use crate::documents::json::Json;
use crate::documents::value::Value;
use crate::documents::{MAX_DEPTH, Outcome};

const GIVE_TYPE: &str = "give the schema that it was written with as --from-schema";

pub struct Retyper {
    /// For the type that the old schema gives.
    declared: Option<Decoder>,
    /// For the type that the last tensor gave itself.
    own: Option<(String, Decoder)>,
    /// Numbers need no cell type. The first of these takes any length, where the conversion does.
    numbers: Vec<Decoder>,
    hex: Option<Decoder>,
}

impl Retyper {
    /// `declared` is the type that the input is known to have. Hex with no type is read as
    /// `for_hex`, and only if its width fits that.
    pub fn try_new(
        encoding: &Encoding,
        declared: Option<&TensorType>,
        for_hex: Option<&TensorType>,
    ) -> Outcome<Self> {
        let (wanted, conversion) = (encoding.ty(), encoding.conversion());
        let doubles = wanted.clone().with_cell_type(CellType::Double);
        let usual = encoding.usual_shape().last().map(|&len| Size::Fixed(len as u32));
        let open = (conversion.truncate || conversion.pack_bits).then_some(Size::Any);
        let sized = |size| Decoder::of_numbers(doubles.clone().with_last_size(size));
        Ok(Self {
            declared: declared.map(|ty| decoder(ty, wanted)).transpose()?,
            own: None,
            numbers: open.into_iter().chain([usual.unwrap_or(Size::Any)]).map(sized).collect(),
            hex: for_hex.and_then(|ty| decoder(ty, wanted).ok()),
        })
    }

    /// Finds what the old schema already shows to be wrong.
    pub fn check(&self, encoding: &Encoding) -> Outcome {
        let Some(ty) = self.declared.as_ref().map(Decoder::ty) else { return Ok(()) };
        let shape = ty.indexed().filter_map(Dimension::fixed_size).collect();
        let checked = encoding.check(Some(ty.cell_type().element_type().layout()), Some(shape));
        checked.map_err(|cause| format!("--from-schema has {ty}: {cause}"))
    }

    pub fn read(&mut self, json: Json, wanted: &TensorType, cells: &mut Cells) -> Outcome {
        if let Some(decoder) = &mut self.declared {
            return decoder.read(json, cells);
        }
        if let Some(text) = own_type(json) {
            let decoder = match &mut self.own {
                Some((known, decoder)) if *known == text => decoder,
                slot => {
                    let own = text.parse().map_err(|error| explain(&error))?;
                    &mut slot.insert((text.into_owned(), decoder(&own, wanted)?)).1
                }
            };
            return decoder.read(json, cells);
        }
        refuse_null(json)?;
        let mut outcome = Ok(());
        for decoder in &mut self.numbers {
            outcome = decoder.run(json, cells);
            // Cells by address, and no blocks at all, do not show a length.
            if !outcome.as_ref().is_err_and(|error| error.reason() == Reason::InvalidType) {
                break;
            }
        }
        let Err(error) = outcome else { return Ok(()) };
        match &mut self.hex {
            _ if error.reason() != Reason::Malformed || !has_hex(json, 0) => Err(explain(&error)),
            None => Err(format!(
                "the tensor is hex with no type, so the width of its cells is not known; {GIVE_TYPE}"
            )),
            Some(decoder) => decoder.run(json, cells).map_err(|error| match error.reason() {
                Reason::CountMismatch => format!("{}; if it has another type, {GIVE_TYPE}", explain(&error)),
                _ => explain(&error),
            }),
        }
    }

    /// Whether a value of a plain record is in one of Vespa's forms, and no list or map of labels.
    pub fn is_encoded(json: Json, ty: &TensorType) -> bool {
        if !json.is_object() || ty.is_dense() {
            return json.is_string() || json.is_object();
        }
        let starts = |key| json.inside().starts_with(key);
        if !["\"cells\"", "\"blocks\"", "\"type\""].into_iter().any(starts) {
            return has_hex_block(json, ty);
        }
        let is_content = |value: Json| match value.is_object() {
            true => ty.mapped_count() == 1,
            false => value.is_list() && value.inside().starts_with(['{', ']']),
        };
        own_type(json).is_some() || json.members().is_ok_and(|all| all.0.len() == 1 && is_content(all.0[0].1))
    }
}

/// Whether the first label of a map has hex for its block.
fn has_hex_block(json: Json, ty: &TensorType) -> bool {
    let mut is_hex = false;
    let _ = json.each_member(|_, block| {
        is_hex = block.is_string() && !ty.is_sparse();
        Err(String::new())
    });
    is_hex
}

/// Dimensions are matched by name. Where there is at most one of each kind, they may have others.
fn decoder(own: &TensorType, wanted: &TensorType) -> Outcome<Decoder> {
    let is_shared = |dimension: &Dimension| {
        wanted.find(dimension.name()).is_some_and(|other| other.is_mapped() == dimension.is_mapped())
    };
    let counts = |ty: &TensorType| [ty.mapped_count(), ty.indexed_count()];
    let fits = counts(own) == counts(wanted)
        && (own.mapped_count() == 1 || own.mapped().all(is_shared))
        && (own.indexed_count() == 1 || own.indexed().all(is_shared));
    if !fits {
        return Err(format!("the input is {own}, and the field is {wanted}, which has other dimensions"));
    }
    super::check_size(own)?;
    Ok(Decoder::new(own.clone().ordered_as(wanted), None))
}

/// Whether a string stands where cells belong.
fn has_hex(json: Json, depth: usize) -> bool {
    let mut found = json.is_string();
    let mut look = |inner| {
        found |= depth < MAX_DEPTH && has_hex(inner, depth + 1);
        // An error ends the search early.
        if found { Err(String::new()) } else { Ok(()) }
    };
    if json.is_object() {
        let _ = json.each_member(
            |key, inner| if key == "address" && inner.is_object() { Ok(()) } else { look(inner) },
        );
    } else if json.is_list() && json.inside().starts_with('{') {
        let _ = json.items(look);
    }
    found
}
