//! A query's values, as the inputs of its rank profile.

use std::sync::Arc;

use super::arrays::Arrays;
use super::error::{Result, invalid, mismatch};
use super::feed::Row;
use super::fields;
use super::limits::Room;
use super::mapping::{Form, Mapping};
use super::names::hint;
use super::out::Out;
use super::tensors::{Scratch, TensorWriter};
use super::values::{Datum, Json, Members, Value};
use crate::codec::CellType;
use crate::codec::limits::Meter;
use crate::escape::quoted;

/// One input, for a query's body.
pub struct Parameter<'a> {
    /// Its place among the mapping's inputs.
    pub index: usize,
    /// Such as `input.query(q)`.
    pub name: &'a str,
    /// Hex for a dense tensor, and JSON for all else.
    pub value: &'a [u8],
    /// Which of the two it is.
    pub is_hex: bool,
}

/// Applies a mapping to queries, with one thread's compiled plans and buffers.
pub struct Querier {
    mapping: Arc<Mapping>,
    /// By input.
    tensors: Vec<TensorWriter>,
    scratch: Scratch,
    out: Out,
    /// Each input that was written, and where it ends.
    written: Vec<(usize, usize)>,
}

impl Querier {
    /// Memory is asked of `meter`, if there is one.
    pub fn new(mapping: Arc<Mapping>, meter: Option<Arc<dyn Meter>>) -> Self {
        let (tensors, room) =
            (mapping.inputs.iter().map(|_| TensorWriter::default()).collect(), Room::new(meter));
        Self {
            mapping,
            tensors,
            scratch: Scratch::new(room.another()),
            out: Out::new(room),
            written: Vec::new(),
        }
    }

    /// Each value has the name of a column or of an input, and the latter wins. One that fills
    /// nothing is an error.
    pub fn encode(&mut self, values: &[(&str, Datum)]) -> Result<impl Iterator<Item = Parameter<'_>>> {
        self.write(&values.iter().map(|(name, value)| (*name, Value::Datum(value))).collect::<Vec<_>>())?;
        Ok(self.parameters())
    }

    /// The same for an object of JSON, which may be left out, with `arrays` in the place of its nulls.
    pub fn encode_json(
        &mut self,
        text: &[u8],
        mut arrays: Arrays,
    ) -> Result<impl Iterator<Item = Parameter<'_>>> {
        let (mut for_members, mut for_arrays, mut given) =
            (self.out.room.another(), self.out.room.another(), Vec::new());
        arrays.take(0, &mut given, &mut for_arrays).and_then(|()| arrays.check_all_taken())?;
        for_members.cover_members(text)?;
        let members = if text.is_empty() { Members::default() } else { Json::of_record(text)?.members()? };
        let mapping = self.mapping.clone();
        let row = Row::of_members(&mapping, members).with_arrays(&mapping, &given)?;
        self.write(&row.0.iter().map(|slot| (&*slot.name, slot.value)).collect::<Vec<_>>())?;
        Ok(self.parameters())
    }

    /// Those of the tensors that it has written, in the order of [`CellType::ALL`].
    pub fn cells(&self) -> [u64; CellType::ALL.len()] {
        self.out.cells
    }

    fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        let (inputs, bytes, mut start) = (&self.mapping.inputs, &self.out.output.bytes, 0);
        self.written.iter().map(move |&(index, end)| {
            let is_hex = inputs[index]
                .form
                .as_ref()
                .is_ok_and(|form| form.ty.tensor().is_some_and(|ty| ty.is_dense()));
            Parameter {
                index,
                name: &inputs[index].parameter,
                value: &bytes[std::mem::replace(&mut start, end)..end],
                is_hex,
            }
        })
    }

    fn write(&mut self, values: &[(&str, Value)]) -> Result {
        let Self { mapping, tensors, scratch, out, written } = self;
        out.bytes().clear();
        written.clear();
        for &(name, value) in values {
            scratch.forget();
            let before = written.len();
            for (index, input) in mapping.inputs.iter().enumerate() {
                let has_own = || values.iter().any(|(name, _)| input.is_named(name));
                if !(input.is_named(name) || (input.column == name && !has_own())) {
                    continue;
                }
                let Form { ty, options, tensor } = input.form.as_ref().map_err(Clone::clone)?;
                let outcome = match tensor {
                    _ if written.iter().any(|(known, _)| *known == index) => {
                        Err(mismatch("it is given twice"))
                    }
                    _ if value.is_null() => Err(invalid("the value is null; leave it out, or give one")),
                    Some(encoding) => tensors[index].write(encoding, value, scratch, out),
                    None => fields::write(value, ty, options, out),
                };
                outcome.map_err(|error| error.in_field(&input.name))?;
                written.push((index, out.bytes().len()));
            }
            if written.len() == before {
                return Err(fills_nothing(mapping, name));
            }
        }
        scratch.shrink();
        Ok(())
    }
}

fn fills_nothing(mapping: &Mapping, name: &str) -> super::error::Error {
    let mut known: Vec<_> = mapping.inputs.iter().flat_map(|input| [&*input.name, &*input.column]).collect();
    known.sort_unstable();
    known.dedup();
    let why = match mapping.schema.as_ref().map(|schema| &schema.inputs) {
        Some(Err(unreadable)) => return unreadable.clone(),
        _ if known.contains(&name) => ", since each of its inputs is given by its own name".to_owned(),
        _ if known.is_empty() => "; no rank profile declares one, and the mapping has no [inputs]".to_owned(),
        _ => hint(name, known),
    };
    mismatch(format!("the value {} fills no input{why}", quoted(name)))
}
