//! An Arrow array that grows by a value at a time, and can take back those of a bad row.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, FixedSizeListArray, Float32Array, Float64Array, Int8Array,
    Int32Array, Int64Array, ListArray, MapArray, StructArray,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, MutableBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, Field, extension};
use foldhash::HashSet;

use super::blocks::{Sorted, element_type};
use super::guess::is_of;
use crate::codec::{Dimension, ElementType, TensorType};
use crate::documents::error::{Result, invalid};
use crate::documents::field_type::{AXES_KEY, FieldType, axes_of, member_type};
use crate::documents::limits::{MAX_DOCUMENT, PIECE, too_large};
use crate::documents::position;
use crate::documents::remedy::Remedy;
use crate::documents::values::{Json, Kind, Value, from_base64};
use crate::escape::quoted;

pub struct Builder {
    len: usize,
    /// The places of the nulls.
    nulls: Vec<usize>,
    /// Where each value starts in `bytes` or in the children, and where the last ends.
    offsets: Vec<i32>,
    bytes: Vec<u8>,
    children: Vec<Builder>,
    layout: Layout,
    /// Those of a tensor, where their order matters.
    axes: Option<String>,
}

enum Layout {
    Bool,
    Numbers(ElementType),
    Text,
    /// Text that holds values of any type.
    Json,
    Binary,
    List,
    FixedList(usize),
    Map,
    Struct(Vec<String>),
}

impl Builder {
    fn with(layout: Layout, children: Vec<Self>) -> Self {
        Self { len: 0, nulls: Vec::new(), offsets: vec![0], bytes: Vec::new(), children, layout, axes: None }
    }

    /// `numbered` is for a tensor's mapped dimensions. A value of any type is kept as its JSON.
    pub fn new(ty: &FieldType, numbered: &[bool]) -> Self {
        let (inner, numbers) =
            (|ty| Self::new(ty, &[]), |element_type| Self::with(Layout::Numbers(element_type), vec![]));
        match ty {
            FieldType::Bool => Self::with(Layout::Bool, vec![]),
            FieldType::Byte => numbers(ElementType::Int8),
            FieldType::Int => numbers(ElementType::Int32),
            FieldType::Long => numbers(ElementType::Int64),
            FieldType::Float => numbers(ElementType::Float32),
            FieldType::Double => numbers(ElementType::Float64),
            FieldType::Raw => Self::with(Layout::Binary, vec![]),
            FieldType::Array(item) => Self::with(Layout::List, vec![inner(item)]),
            FieldType::Map(key, value) => Self::with(Layout::Map, vec![inner(key_type(key)), inner(value)]),
            // Parquet has no struct without members.
            FieldType::Struct(fields) if !fields.is_empty() => {
                let (names, members) =
                    fields.iter().map(|field| (field.name.clone(), inner(&field.ty))).unzip();
                Self::with(Layout::Struct(names), members)
            }
            FieldType::Position => {
                let members = position::MEMBERS.map(|_| numbers(ElementType::Float64));
                Self::with(Layout::Struct(position::MEMBERS.map(str::to_owned).into()), members.into())
            }
            FieldType::String | FieldType::Reference(_) => Self::with(Layout::Text, vec![]),
            FieldType::Any | FieldType::Struct(_) => Self::with(Layout::Json, vec![]),
            FieldType::Tensor(ty) => Self { axes: axes_of(ty), ..Self::of_tensor(ty, numbered) },
        }
    }

    fn of_tensor(ty: &TensorType, numbered: &[bool]) -> Self {
        let cells = Self::with(Layout::Numbers(element_type(ty)), vec![]);
        let sizes = ty.indexed().rev().filter_map(Dimension::fixed_size);
        let block =
            sizes.fold(cells, |inner, size| Self::with(Layout::FixedList(size as usize), vec![inner]));
        numbered.iter().rev().fold(block, |inner, &is_numbered| match is_numbered {
            true => Self::with(Layout::List, vec![inner]),
            false => Self::with(Layout::Map, vec![Self::with(Layout::Text, vec![]), inner]),
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push_text(&mut self, text: &str) -> Result {
        self.bytes.extend_from_slice(text.as_bytes());
        self.close()
    }

    pub fn push_null(&mut self) {
        self.nulls.push(self.len);
        self.pad(1);
    }

    /// Adds values that only take their place.
    fn pad(&mut self, count: usize) {
        match self.layout {
            Layout::Bool => self.bytes.resize(self.len + count, 0),
            Layout::Numbers(element_type) => self.bytes.resize((self.len + count) * element_type.size(), 0),
            Layout::FixedList(size) => self.children[0].pad(count * size),
            Layout::Struct(_) => self.children.iter_mut().for_each(|member| member.pad(count)),
            Layout::Text | Layout::Json | Layout::Binary | Layout::List | Layout::Map => {
                self.offsets.resize(self.len + count + 1, self.offsets[self.len]);
            }
        }
        self.len += count;
    }

    /// Ends a value of any length.
    fn close(&mut self) -> Result {
        let end = self.children.first().map_or(self.bytes.len(), |items| items.len);
        self.offsets.push(end.try_into().map_err(|_| too_large())?);
        self.len += 1;
        Ok(())
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.nulls.truncate(self.nulls.partition_point(|&at| at < len));
        self.offsets.truncate(len + 1);
        let inner = match self.layout {
            Layout::Bool | Layout::Struct(_) => len,
            Layout::Numbers(element_type) => len * element_type.size(),
            Layout::FixedList(size) => len * size,
            Layout::Text | Layout::Json | Layout::Binary | Layout::List | Layout::Map => {
                self.offsets[len] as usize
            }
        };
        self.bytes.truncate(inner);
        self.children.iter_mut().for_each(|child| child.truncate(inner));
    }

    /// A type that `is_guess` takes only values that are of it already.
    pub fn push_value(&mut self, json: Json, ty: &FieldType, is_guess: bool) -> Result {
        let (value, kind) = (Value::Json(json), json.kind()?);
        if is_guess && !is_of(&kind, ty) {
            return Err(kind.misfit(ty));
        }
        let inner =
            |value| if let Value::Json(json) = value { json } else { unreachable!("JSON holds JSON") };
        match (kind, ty) {
            (Kind::Null, _) => self.push_null(),
            _ if matches!(self.layout, Layout::Json) => {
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
    pub fn push_blocks(&mut self, blocks: &Sorted, order: &[usize], dimension: usize) -> Result {
        match (&self.layout, &mut self.children[..]) {
            (Layout::List, [items]) => {
                if let Some(label) = blocks.stray_label(order, dimension) {
                    let problem = "the first tensors' blocks are numbered from 0, so the column holds lists";
                    let error = invalid(format!("{problem}, but this has the label {}", quoted(label)));
                    return Err(error.or(Remedy::Labelled));
                }
                blocks
                    .groups(order, dimension)
                    .try_for_each(|group| items.push_blocks(blocks, group, dimension + 1))?;
            }
            (Layout::Map, [labels, values]) => {
                for group in blocks.groups(order, dimension) {
                    labels.push_text(blocks.label(group[0], dimension))?;
                    values.push_blocks(blocks, group, dimension + 1)?;
                }
            }
            _ => {
                self.push_cells(blocks.elements(order[0]), 1);
                return Ok(());
            }
        }
        self.close()
    }

    fn push_cells(&mut self, elements: &[u8], count: usize) {
        self.len += count;
        match self.layout {
            Layout::FixedList(size) => self.children[0].push_cells(elements, count * size),
            _ => self.bytes.extend_from_slice(elements),
        }
    }

    /// The field for an `array` that this has made. It marks JSON, so that nobody takes that for text.
    pub fn field(&self, name: &str, array: &ArrayRef) -> Field {
        let mut field = Field::new(name, array.data_type().clone(), true);
        if let Some(axes) = &self.axes {
            field.metadata_mut().insert(AXES_KEY.to_owned(), axes.clone());
        }
        if matches!(self.layout, Layout::Json) {
            field.with_extension_type(extension::Json::default())
        } else {
            field
        }
    }

    /// The most bytes that one of JSON becomes. An item may take two, and then all the room of a null.
    pub fn growth(&self) -> usize {
        let own = match self.layout {
            Layout::List | Layout::Map => self.children.iter().map(Self::null_size).sum::<usize>() / 2,
            _ => 1,
        };
        self.children.iter().map(Self::growth).fold(own.max(1), usize::max)
    }

    /// The bytes that a null takes, near enough.
    pub fn null_size(&self) -> usize {
        match self.layout {
            Layout::Numbers(element_type) => element_type.size(),
            Layout::FixedList(size) => size * self.children[0].null_size(),
            Layout::Struct(_) => self.children.iter().map(Self::null_size).sum::<usize>() + 8,
            _ => 12,
        }
    }

    /// Gives the array, and starts anew.
    pub fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        let nulls = (!self.nulls.is_empty()).then(|| {
            let mut places = self.nulls.iter().peekable();
            NullBuffer::new(BooleanBuffer::collect_bool(self.len, |at| places.next_if_eq(&&at).is_none()))
        });
        let offsets = OffsetBuffer::new(std::mem::replace(&mut self.offsets, vec![0]).into());
        let children: Vec<_> = self.children.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
        let field = |name: &str, at: usize| self.children[at].field(name, &children[at]);
        let (item, bytes) = (|| Arc::new(field("element", 0)), &self.bytes[..]);
        let array: ArrayRef = match &self.layout {
            Layout::Bool => Arc::new(BooleanArray::new(bytes.iter().map(|&bit| bit == 1).collect(), nulls)),
            Layout::Numbers(ElementType::Int8) => Arc::new(Int8Array::try_new(aligned(bytes), nulls)?),
            Layout::Numbers(ElementType::Int32) => Arc::new(Int32Array::try_new(aligned(bytes), nulls)?),
            Layout::Numbers(ElementType::Int64) => Arc::new(Int64Array::try_new(aligned(bytes), nulls)?),
            Layout::Numbers(ElementType::Float32) => Arc::new(Float32Array::try_new(aligned(bytes), nulls)?),
            Layout::Numbers(_) => Arc::new(Float64Array::try_new(aligned(bytes), nulls)?),
            Layout::Text | Layout::Json => {
                // The library's own check of UTF-8 takes ten times as long.
                let text = simdutf8::basic::from_utf8(bytes).expect("only text is added");
                let mut texts = StringBuilder::with_capacity(self.len, text.len());
                for (row, ends) in offsets.windows(2).enumerate() {
                    let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                    texts.append_option((!is_null).then(|| &text[ends[0] as usize..ends[1] as usize]));
                }
                Arc::new(texts.finish())
            }
            Layout::Binary => Arc::new(BinaryArray::try_new(offsets, bytes.into(), nulls)?),
            Layout::List => Arc::new(ListArray::try_new(item(), offsets, children[0].clone(), nulls)?),
            Layout::FixedList(size) => {
                Arc::new(FixedSizeListArray::try_new(item(), *size as i32, children[0].clone(), nulls)?)
            }
            Layout::Map => {
                let members = vec![field("key", 0).with_nullable(false), field("value", 1)];
                let entries = StructArray::try_new(members.clone().into(), children.clone(), None)?;
                Arc::new(MapArray::try_new(
                    Field::new_struct("key_value", members, false).into(),
                    offsets,
                    entries,
                    nulls,
                    false,
                )?)
            }
            Layout::Struct(names) => {
                let members = names.iter().enumerate().map(|(at, name)| field(name, at)).collect();
                Arc::new(StructArray::try_new(members, children.clone(), nulls)?)
            }
        };
        self.len = 0;
        self.nulls.clear();
        self.bytes.clear();
        self.bytes.shrink_to(4 * PIECE);
        Ok(array)
    }
}

/// JSON has every key as text, and only whole numbers are read back from that.
fn key_type(declared: &FieldType) -> &FieldType {
    if declared.integer_bits().is_some() { declared } else { &FieldType::String }
}

fn aligned<T: ArrowNativeType>(bytes: &[u8]) -> ScalarBuffer<T> {
    let mut buffer = MutableBuffer::new(bytes.len());
    buffer.extend_from_slice(bytes);
    buffer.into()
}
