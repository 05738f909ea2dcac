//! Reads a tensor in one of Vespa's forms for a field that may have another type.

use super::decoder::{Decoder, check_size, own_type};
use super::encoding::Encoding;
use super::gather::as_spark_vector;
use crate::codec::{self, CellType, Dimension, Size, TensorType};
use crate::documents::error::{Error, Reason, Result};
use crate::documents::limits::{MAX_DEPTH, Room};
use crate::documents::remedy::Remedy;
use crate::documents::values::{Cells, Json, Value};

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
    pub fn try_new(encoding: &Encoding, room: &Room) -> Result<Self> {
        let Encoding { ty: wanted, conversion, declared, for_hex, .. } = encoding;
        let doubles = wanted.clone().with_cell_type(CellType::Double);
        let usual = encoding.usual_shape().last().map(|&len| Size::Fixed(len as u32));
        let open = (conversion.truncate || conversion.pack_bits).then_some(Size::Any);
        let sized = |size| Decoder::of_numbers(doubles.clone().with_last_size(size), room);
        Ok(Self {
            declared: declared.as_ref().map(|ty| decoder(ty, wanted, room)).transpose()?,
            own: None,
            numbers: open.into_iter().chain([usual.unwrap_or(Size::Any)]).map(sized).collect(),
            hex: for_hex.as_ref().and_then(|ty| decoder(ty, wanted, room).ok()),
        })
    }

    pub fn read(&mut self, json: Json, wanted: &TensorType, cells: &mut Cells) -> Result {
        if let Some(decoder) = &mut self.declared {
            return decoder.read(json, cells);
        }
        if let Some(text) = own_type(json) {
            let decoder = match &mut self.own {
                Some((known, decoder)) if *known == text => decoder,
                slot => {
                    let decoder = decoder(&text.parse()?, wanted, &cells.room)?;
                    &mut slot.insert((text.into_owned(), decoder)).1
                }
            };
            return decoder.read(json, cells);
        }
        let is = |error: &Error, reason| error.reason == Reason::Codec(reason);
        let mut outcome = Ok(());
        for decoder in &mut self.numbers {
            outcome = decoder.read(json, cells);
            // Cells by address, and no blocks at all, do not show a length.
            if !outcome.as_ref().is_err_and(|error| is(error, codec::Reason::InvalidType)) {
                break;
            }
        }
        let Err(error) = outcome else { return Ok(()) };
        match &mut self.hex {
            _ if !is(&error, codec::Reason::Malformed) || !has_hex(json, 0) => Err(error),
            None => Err(error
                .reason
                .says("the tensor is hex with no type, so the width of its cells is not known")
                .or(Remedy::GiveOldSchema)),
            Some(decoder) => decoder.read(json, cells).map_err(|error| {
                if is(&error, codec::Reason::CountMismatch) { error.or(Remedy::GiveOldSchema) } else { error }
            }),
        }
    }
}

/// Finds what the old schema already shows to be wrong.
pub fn check_declared(encoding: &Encoding) -> Result {
    let Some(declared) = &encoding.declared else { return Ok(()) };
    let checked = decoder(declared, &encoding.ty, &Room::default()).and_then(|decoder| {
        let shape = decoder.ty().indexed().filter_map(Dimension::fixed_size).collect();
        encoding.check(Some(declared.cell_type().element_type().layout()), Some(shape))
    });
    checked.map_err(|error| error.after(format_args!("the old schema has {declared}: ")))
}

/// Whether an object of a plain record is in one of Vespa's forms, and no map of labels.
pub fn is_encoded(json: Json, ty: &TensorType) -> bool {
    if !json.is_object() || ty.is_dense() {
        return json.is_object() && as_spark_vector(Value::Json(json)).is_none();
    }
    let starts = |key| json.inside().starts_with(key);
    if !["\"cells\"", "\"blocks\"", "\"type\""].into_iter().any(starts) {
        // The first label may have hex for its block.
        let first = || json.entries().ok()?.next()?.ok();
        return !ty.is_sparse() && first().is_some_and(|(_, block)| block.is_string());
    }
    let is_content = |value: Json| match value.is_object() {
        true => ty.mapped_count() == 1,
        false => value.is_list() && value.inside().starts_with(['{', ']']),
    };
    own_type(json).is_some() || json.members().is_ok_and(|all| all.0.len() == 1 && is_content(all.0[0].1))
}

/// Dimensions are matched by name. Where there is at most one of each kind, they may have others.
fn decoder(own: &TensorType, wanted: &TensorType, room: &Room) -> Result<Decoder> {
    let is_shared = |dimension: &Dimension| {
        wanted.find(dimension.name()).is_some_and(|other| other.is_mapped() == dimension.is_mapped())
    };
    let counts = |ty: &TensorType| [ty.mapped_count(), ty.indexed_count()];
    let fits = counts(own) == counts(wanted)
        && (own.mapped_count() == 1 || own.mapped().all(is_shared))
        && (own.indexed_count() == 1 || own.indexed().all(is_shared));
    if !fits {
        let problem = format!("the input is {own}, and the field is {wanted}, which has other dimensions");
        return Err(Reason::Codec(codec::Reason::TypeMismatch).says(problem));
    }
    check_size(own)?;
    Ok(Decoder::new(own.clone().ordered_as(wanted), None, room))
}

/// Whether a string stands where cells belong.
fn has_hex(json: Json, depth: usize) -> bool {
    let look = |inner| depth < MAX_DEPTH && has_hex(inner, depth + 1);
    if json.is_object() {
        let mut entries = json.entries().into_iter().flatten().flatten();
        entries.any(|(key, inner)| !(key == "address" && inner.is_object()) && look(inner))
    } else if json.is_list() && json.inside().starts_with('{') {
        json.items().into_iter().flatten().flatten().any(look)
    } else {
        json.is_string()
    }
}
