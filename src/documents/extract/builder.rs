//! Adds a value of JSON, or a tensor's blocks, to a series of its type.

use foldhash::HashSet;

use super::blocks::Sorted;
use super::guess::is_of;
use super::series::{Nesting, Series, key_type};
use crate::documents::error::{Result, invalid};
use crate::documents::field_type::{FieldType, member_type};
use crate::documents::limits::{MAX_DOCUMENT, too_large};
use crate::documents::position;
use crate::documents::remedy::Remedy;
use crate::documents::values::{Json, Kind, Value, from_base64};
use crate::escape::quoted;

impl Series {
    /// A type that `is_guess` takes only values that are of it already.
    pub(super) fn push_value(&mut self, json: Json, ty: &FieldType, is_guess: bool) -> Result {
        if matches!(self.nesting, Nesting::Text) && json.is_string() {
            return json.append_string(&mut self.bytes).and_then(|()| self.close());
        }
        let (value, kind) = (Value::Json(json), json.kind()?);
        if is_guess && !is_of(&kind, ty) {
            return Err(kind.misfit(ty));
        }
        let inner =
            |value| if let Value::Json(json) = value { json } else { unreachable!("JSON holds JSON") };
        match (kind, ty) {
            (Kind::Null, _) => self.push_null(),
            _ if matches!(self.nesting, Nesting::Json) => {
                json.copy_to(&mut self.bytes).and_then(|()| self.close())?
            }
            (Kind::List, FieldType::Array(item)) => {
                let before = self.children[0].len;
                for inner in json.items()? {
                    self.children[0].push_value(inner?, item, is_guess)?;
                    self.children[0].check_growth(before)?;
                }
                self.close()?;
            }
            // As a result has a list of structs that are a key and a value.
            (Kind::Map, FieldType::Array(item))
                if let (FieldType::Struct(fields), Some([key_type, value_type])) =
                    (&**item, ty.as_pairs()) =>
            {
                let (pairs, key_at) = (&mut self.children[0], member_type(fields, "key")?.0);
                value.pairs(ty, |key, value| {
                    pairs.children[key_at].push_scalar(key, key_type)?;
                    pairs.children[1 - key_at].push_value(inner(value), value_type, is_guess)?;
                    pairs.len += 1;
                    Ok(())
                })?;
                self.close()?;
            }
            (_, FieldType::Map(key, inner_type)) => {
                let (mut keys, before) = (HashSet::default(), self.children[1].len);
                value.pairs(ty, |name, value| {
                    let name = Kind::Text(name.into_key("a key")?).into_key_of(key_type(key))?;
                    if let Some(twice) = keys.replace(name.clone().into_key("a key")?) {
                        return Err(invalid(format!(
                            "the key {} occurs twice, as Vespa reads the keys",
                            quoted(&twice)
                        )));
                    }
                    self.children[0].push_scalar(name, key_type(key))?;
                    self.children[1].push_value(inner(value), inner_type, is_guess)?;
                    self.children[1].check_growth(before)
                })?;
                self.close()?;
            }
            (_, FieldType::Position) => {
                for (member, degrees) in self.children.iter_mut().zip(position::degrees(value)?) {
                    member.push_scalar(Kind::Float(degrees), &FieldType::Double)?;
                }
                self.len += 1;
            }
            (Kind::Map, FieldType::Struct(fields)) => {
                for (name, inner) in json.members()?.0 {
                    let (at, inner_type) = member_type(fields, &name)?;
                    self.children[at].push_value(inner, inner_type, is_guess)?;
                }
                self.children.iter_mut().filter(|member| member.len == self.len).for_each(Self::push_null);
                self.len += 1;
            }
            // Vespa takes a number for a string as it is written.
            (Kind::Integer(_) | Kind::Decimal(_) | Kind::Bool(_), FieldType::String) => {
                self.push_text(json.text())?
            }
            (scalar, _) => self.push_scalar(scalar, ty)?,
        }
        Ok(())
    }

    /// Each `{}` in a list takes the room of all members of its struct.
    fn check_growth(&self, before: usize) -> Result {
        let count = self.len - before;
        if count.is_multiple_of(1024) && count * self.null_size() > MAX_DOCUMENT {
            Err(too_large())
        } else {
            Ok(())
        }
    }

    fn push_scalar(&mut self, kind: Kind, ty: &FieldType) -> Result {
        match (&kind, ty) {
            (Kind::Text(text), FieldType::String | FieldType::Reference(_)) => return self.push_text(text),
            (Kind::Text(text), FieldType::Raw) => {
                self.bytes.extend(from_base64(text)?);
                return self.close();
            }
            (_, FieldType::Bool) => self.bytes.push(kind.to_bool()?.into()),
            (_, FieldType::Byte) => self.bytes.extend((kind.to_integer(ty)? as i8).to_le_bytes()),
            (_, FieldType::Int) => self.bytes.extend((kind.to_integer(ty)? as i32).to_le_bytes()),
            (_, FieldType::Long) => self.bytes.extend(kind.to_integer(ty)?.to_le_bytes()),
            (_, FieldType::Float) => self.bytes.extend((kind.to_float(ty)? as f32).to_le_bytes()),
            (_, FieldType::Double) => self.bytes.extend(kind.to_float(ty)?.to_le_bytes()),
            _ => return Err(kind.misfit(ty)),
        }
        self.len += 1;
        Ok(())
    }

    /// Adds the `order`ed blocks of a tensor, from its mapped `dimension` on.
    pub(super) fn push_blocks(&mut self, blocks: &Sorted, order: &[usize], dimension: usize) -> Result {
        match (&self.nesting, &mut self.children[..]) {
            (Nesting::List, [items]) => {
                if let Some(label) = blocks.stray_label(order, dimension) {
                    let problem = "the first tensors' blocks are numbered from 0, so the column holds lists";
                    let error = invalid(format!("{problem}, but this has the label {}", quoted(label)));
                    return Err(error.or(Remedy::Labelled));
                }
                blocks
                    .groups(order, dimension)
                    .try_for_each(|group| items.push_blocks(blocks, group, dimension + 1))?;
            }
            (Nesting::Map, [labels, values]) => {
                for group in blocks.groups(order, dimension) {
                    labels.push_text(blocks.label(group[0], dimension))?;
                    values.push_blocks(blocks, group, dimension + 1)?;
                }
            }
            _ => {
                self.push_dense(|elements| {
                    elements.extend_from_slice(blocks.elements(order[0]));
                    true
                });
                return Ok(());
            }
        }
        self.close()
    }

    /// Adds a dense tensor or a block, if `append` gives its elements.
    pub(super) fn push_dense(&mut self, append: impl FnOnce(&mut Vec<u8>) -> bool) -> bool {
        self.push_cells(append, 1)
    }

    fn push_cells(&mut self, append: impl FnOnce(&mut Vec<u8>) -> bool, count: usize) -> bool {
        let is_added = match self.nesting {
            Nesting::FixedList(size) => self.children[0].push_cells(append, count * size),
            _ => append(&mut self.bytes),
        };
        self.len += if is_added { count } else { 0 };
        is_added
    }
}
