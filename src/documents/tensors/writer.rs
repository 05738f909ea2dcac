//! Writes the tensors of one field or input, from a value in any notation.

use super::encoding::{Encoder, Encoding};
use super::retyper::{self, Retyper, is_encoded};
use crate::codec::{self, Layout};
use crate::documents::error::{Reason, Result};
use crate::documents::fields;
use crate::documents::limits::Room;
use crate::documents::out::Out;
use crate::documents::remedy::Remedy;
use crate::documents::values::{Cells, Datum, Json, Kind, Value};

/// One thread's compiled plans for an [`Encoding`], which each call is given.
#[derive(Default)]
pub struct TensorWriter {
    encoder: Encoder,
    /// For an `add`, in which a zero is a value like any other.
    adder: Encoder,
    retyper: Option<Box<Retyper>>,
}

/// The cells of the last value, which the next field from the same column may take as they are.
pub struct Scratch {
    cells: Cells,
    /// The numbers of mapped and indexed dimensions that they were gathered for.
    gathered: Option<(usize, Option<usize>)>,
}

impl Scratch {
    pub fn new(room: Room) -> Self {
        Self { cells: Cells::new(room), gathered: None }
    }

    /// To be called before each new value.
    #[inline]
    pub fn forget(&mut self) {
        self.gathered = None;
    }

    pub fn work(&self) -> u64 {
        self.cells.work()
    }

    pub fn shrink(&mut self) {
        self.cells.shrink();
    }

    #[inline]
    fn gather(&mut self, encoding: &Encoding, value: Value) -> Result {
        let counts = Some((encoding.levels.mapped, encoding.levels.indexed));
        if self.gathered.take() == counts || encoding.levels.gather(value, &mut self.cells)? {
            self.gathered = counts;
        }
        Ok(())
    }

    /// Whether a value is plainly made for this field.
    pub fn suits(&mut self, encoding: &Encoding, value: Value) -> bool {
        let text = value.text().filter(|text| text.starts_with(['[', '{']));
        let value = match value {
            Value::Json(json) if json.text().starts_with("\"[") => {
                Value::Json(Json::of_text(json.text().trim_matches('"')))
            }
            _ => text.map_or(value, |text| Value::Json(Json::of_text(text))),
        };
        let (cells, ty) = (&mut self.cells, &encoding.ty);
        self.gathered = None;
        let is_read = match value {
            Value::Json(json) if let Some(own) = super::decoder::own_type(json) => {
                return own.parse().is_ok_and(|own: codec::TensorType| {
                    own.with_cell_type(ty.cell_type()).sorted() == ty.clone().sorted()
                });
            }
            Value::Json(json) if !json.is_list() && !json.is_object() => false,
            _ => {
                matches!(value.kind(), Ok(Kind::List | Kind::Map))
                    && encoding.levels.gather(value, cells).is_ok()
            }
        };
        // Any list or map of numbers has the shape of a sparse vector, but only weights have fractions.
        let has_weights = || {
            let numbers =
                cells.data.chunks_exact(cells.layout.size()).map(|bytes| number(cells.layout, bytes));
            !cells.labels.is_empty() && numbers.take(64).any(|number| number.fract() != 0.0)
        };
        is_read
            && !cells.data.is_empty()
            && if cells.shape.is_empty() { has_weights() } else { encoding.suits(&cells.shape) }
    }
}

fn number(layout: Layout, data: &[u8]) -> f64 {
    let grid = crate::documents::values::Grid { layout, shape: &[], data, is_fixed: true };
    if let Ok(Kind::Float(number)) = grid.kind() { number } else { 0.0 }
}

impl Encoding {
    /// Adds what is known of tensors that come in Vespa's forms, and checks it.
    pub fn with_source(
        mut self,
        declared: Option<codec::TensorType>,
        namesake: Option<&Self>,
    ) -> Result<Self> {
        self.declared = declared;
        if let Some(namesake) = namesake {
            self.for_hex = namesake.for_hex.clone();
        }
        retyper::check_declared(&self).map(|()| self)
    }
}

impl TensorWriter {
    /// Writes the value of a row.
    #[inline]
    pub fn write(
        &mut self,
        encoding: &Encoding,
        value: Value,
        scratch: &mut Scratch,
        out: &mut Out,
    ) -> Result {
        let reads_base64 = encoding.levels.reads_base64;
        match value {
            Value::Json(json) if json.is_string() => {
                return self.text(encoding, &json.string()?, scratch, out);
            }
            Value::Json(json) if !reads_base64 && is_encoded(json, &encoding.ty) => {
                return self.retype(encoding, json, false, scratch, out);
            }
            Value::Datum(Datum::Map(entries)) if !reads_base64 && may_be_encoded(value, entries) => {
                let mut text = Out::new(out.room.another());
                fields::show(value, &mut text)?;
                return self.write(encoding, Value::Json(Json::of_record(text.bytes())?), scratch, out);
            }
            _ if let Some(text) = value.text() => return self.text(encoding, text, scratch, out),
            _ => scratch.gather(encoding, value)?,
        }
        encoding.write(&mut self.encoder, encoding.conversion, &scratch.cells, out).map_err(|error| {
            let is_bytes = !reads_base64 && matches!(value.kind(), Ok(Kind::Bytes(_)));
            if is_bytes && error.reason == Reason::Codec(codec::Reason::CountMismatch) {
                error.without_remedies().or(Remedy::Bytes)
            } else {
                error
            }
        })
    }

    /// Text is JSON, or else base64 where that is asked for, or else Vespa's hex.
    fn text(&mut self, encoding: &Encoding, text: &str, scratch: &mut Scratch, out: &mut Out) -> Result {
        let is_hex = || !encoding.levels.reads_base64 && const_hex::check_raw(text);
        let json = Json::of_text(text);
        if json.is_list() || json.is_object() || (encoding.ty.is_scalar() && !is_hex() && !json.is_string()) {
            self.write(encoding, Value::Json(json), scratch, out)
        } else if is_hex() {
            self.retype(encoding, Json::of_text(&format!("\"{text}\"")), false, scratch, out)
        } else {
            scratch.forget();
            scratch.gather(encoding, Value::Text(text))?;
            encoding.write(&mut self.encoder, encoding.conversion, &scratch.cells, out)
        }
    }

    /// Writes a tensor that is in one of Vespa's forms. If it `is_added` to another, it keeps its zeros.
    pub fn retype(
        &mut self,
        encoding: &Encoding,
        json: Json,
        is_added: bool,
        scratch: &mut Scratch,
        out: &mut Out,
    ) -> Result {
        let retyper = match &mut self.retyper {
            Some(retyper) => retyper,
            slot => slot.insert(Retyper::try_new(encoding, &out.room)?.into()),
        };
        scratch.forget();
        retyper.read(json, &encoding.ty, &mut scratch.cells)?;
        match is_added {
            true => encoding.write(
                &mut self.adder,
                encoding.conversion.with_drop_zeros(false),
                &scratch.cells,
                out,
            ),
            false => encoding.write(&mut self.encoder, encoding.conversion, &scratch.cells, out),
        }
    }
}

/// Whether a caller's map has the keys of Vespa's forms, or hex for its first block.
fn may_be_encoded(value: Value, entries: &[(Datum, Datum)]) -> bool {
    value.members_among(["type", "values", "cells", "blocks"]).is_some()
        || matches!(entries, [(_, Datum::Text(_)), ..])
}
