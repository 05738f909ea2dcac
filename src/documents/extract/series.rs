//! A column's values in Arrow's layout. It grows by a value at a time, and can take back those of a bad row.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::pod_read_unaligned;

use super::blocks::element_type;
use crate::codec::{Dimension, ElementType, TensorType};
use crate::documents::error::Result;
use crate::documents::field_type::FieldType;
use crate::documents::limits::{PIECE, too_large};
use crate::documents::position;

/// The values of a column, or the items, keys or members of those.
pub struct Series {
    pub(super) len: usize,
    /// The places of the nulls.
    pub(super) nulls: Vec<usize>,
    /// Where each value starts in `bytes` or in the children, and where the last ends, if lengths vary.
    pub(super) offsets: Vec<i32>,
    pub(super) bytes: Vec<u8>,
    pub(super) children: Vec<Series>,
    pub(super) nesting: Nesting,
}

#[derive(Clone)]
pub(super) enum Nesting {
    Bool,
    Numbers(ElementType),
    Text,
    /// Text that holds values of any type.
    Json,
    Binary,
    List,
    FixedList(usize),
    Map,
    Struct(Arc<[String]>),
}

/// One value of a [`Series`].
pub enum Held<'a> {
    /// The document lacks it.
    Null,
    /// A `bool`.
    Bool(bool),
    /// A `byte`, an `int` or a `long`.
    Integer(i64),
    /// A `float` or a `double`.
    Float(f64),
    /// A string in UTF-8.
    Text(&'a [u8]),
    /// The text of a value whose column has no one type.
    Json(&'a [u8]),
    /// The bytes of a `raw`.
    Binary(&'a [u8]),
    /// The items at these places.
    List(&'a Series, Range<usize>),
    /// The keys and the values at these places.
    Map(&'a Series, &'a Series, Range<usize>),
    /// The members with their names. Each has its value at the struct's own place.
    Struct(&'a [String], &'a [Series]),
}

impl Series {
    fn with(nesting: Nesting, children: Vec<Self>) -> Self {
        use Nesting::*;
        let offsets = if matches!(nesting, Text | Json | Binary | List | Map) { vec![0] } else { Vec::new() };
        Self { len: 0, nulls: Vec::new(), offsets, bytes: Vec::new(), children, nesting }
    }

    /// `numbered` is for a tensor's mapped dimensions. A value of any type is kept as its JSON.
    pub(super) fn new(ty: &FieldType, numbered: &[bool]) -> Self {
        let (inner, numbers) =
            (|ty| Self::new(ty, &[]), |element_type| Self::with(Nesting::Numbers(element_type), vec![]));
        match ty {
            FieldType::Bool => Self::with(Nesting::Bool, vec![]),
            FieldType::Byte => numbers(ElementType::Int8),
            FieldType::Int => numbers(ElementType::Int32),
            FieldType::Long => numbers(ElementType::Int64),
            FieldType::Float => numbers(ElementType::Float32),
            FieldType::Double => numbers(ElementType::Float64),
            FieldType::Raw => Self::with(Nesting::Binary, vec![]),
            FieldType::Array(item) => Self::with(Nesting::List, vec![inner(item)]),
            FieldType::Map(key, value) => Self::with(Nesting::Map, vec![inner(key_type(key)), inner(value)]),
            // Parquet has no struct without members.
            FieldType::Struct(fields) if !fields.is_empty() => {
                let names = fields.iter().map(|field| field.name.clone()).collect();
                Self::with(Nesting::Struct(names), fields.iter().map(|field| inner(&field.ty)).collect())
            }
            FieldType::Position => {
                let members = position::MEMBERS.map(|_| numbers(ElementType::Float64));
                Self::with(Nesting::Struct(position::MEMBERS.map(str::to_owned).into()), members.into())
            }
            FieldType::String | FieldType::Reference(_) => Self::with(Nesting::Text, vec![]),
            FieldType::Any | FieldType::Struct(_) => Self::with(Nesting::Json, vec![]),
            FieldType::Tensor(ty) => Self::of_tensor(ty, numbered),
        }
    }

    fn of_tensor(ty: &TensorType, numbered: &[bool]) -> Self {
        let cells = Self::with(Nesting::Numbers(element_type(ty)), vec![]);
        let sizes = ty.indexed().rev().filter_map(Dimension::fixed_size);
        let block =
            sizes.fold(cells, |inner, size| Self::with(Nesting::FixedList(size as usize), vec![inner]));
        numbered.iter().rev().fold(block, |inner, &is_numbered| match is_numbered {
            true => Self::with(Nesting::List, vec![inner]),
            false => Self::with(Nesting::Map, vec![Self::with(Nesting::Text, vec![]), inner]),
        })
    }

    /// The place of each value.
    pub fn places(&self) -> Range<usize> {
        0..self.len
    }

    /// The value at one of the [`places`](Self::places).
    #[inline]
    pub fn get(&self, at: usize) -> Held<'_> {
        let span = || self.offsets[at] as usize..self.offsets[at + 1] as usize;
        match &self.nesting {
            _ if self.nulls.binary_search(&at).is_ok() => Held::Null,
            Nesting::Bool => Held::Bool(self.bytes[at] == 1),
            Nesting::Numbers(element_type) => {
                let bytes = &self.bytes[at * element_type.size()..][..element_type.size()];
                match element_type {
                    ElementType::Int8 => Held::Integer(pod_read_unaligned::<i8>(bytes).into()),
                    ElementType::Int32 => Held::Integer(pod_read_unaligned::<i32>(bytes).into()),
                    ElementType::Int64 => Held::Integer(pod_read_unaligned(bytes)),
                    ElementType::Float32 => Held::Float(pod_read_unaligned::<f32>(bytes).into()),
                    _ => Held::Float(pod_read_unaligned(bytes)),
                }
            }
            Nesting::Text => Held::Text(&self.bytes[span()]),
            Nesting::Json => Held::Json(&self.bytes[span()]),
            Nesting::Binary => Held::Binary(&self.bytes[span()]),
            Nesting::List => Held::List(&self.children[0], span()),
            Nesting::FixedList(size) => Held::List(&self.children[0], at * size..(at + 1) * size),
            Nesting::Map => Held::Map(&self.children[0], &self.children[1], span()),
            Nesting::Struct(names) => Held::Struct(names, &self.children),
        }
    }

    /// Each value of a column of strings. A null is empty.
    pub(super) fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        // Arrow's own check of UTF-8 takes ten times as long.
        let text = simdutf8::basic::from_utf8(&self.bytes).expect("only text is added");
        self.offsets.windows(2).map(|ends| &text[ends[0] as usize..ends[1] as usize])
    }

    pub(super) fn push_text(&mut self, text: &str) -> Result {
        self.bytes.extend_from_slice(text.as_bytes());
        self.close()
    }

    pub(super) fn push_null(&mut self) {
        self.nulls.push(self.len);
        self.pad(1);
    }

    /// Adds values that only take their place.
    fn pad(&mut self, count: usize) {
        match self.nesting {
            Nesting::Bool => self.bytes.resize(self.len + count, 0),
            Nesting::Numbers(element_type) => self.bytes.resize((self.len + count) * element_type.size(), 0),
            Nesting::FixedList(size) => self.children[0].pad(count * size),
            Nesting::Struct(_) => self.children.iter_mut().for_each(|member| member.pad(count)),
            Nesting::Text | Nesting::Json | Nesting::Binary | Nesting::List | Nesting::Map => {
                self.offsets.resize(self.len + count + 1, self.offsets[self.len]);
            }
        }
        self.len += count;
    }

    /// Ends a value of any length.
    pub(super) fn close(&mut self) -> Result {
        let end = self.children.first().map_or(self.bytes.len(), |items| items.len);
        self.offsets.push(end.try_into().map_err(|_| too_large())?);
        self.len += 1;
        Ok(())
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.len = len;
        self.nulls.truncate(self.nulls.partition_point(|&at| at < len));
        self.offsets.truncate(len + 1);
        let inner = match self.nesting {
            Nesting::Bool | Nesting::Struct(_) => len,
            Nesting::Numbers(element_type) => len * element_type.size(),
            Nesting::FixedList(size) => len * size,
            Nesting::Text | Nesting::Json | Nesting::Binary | Nesting::List | Nesting::Map => {
                self.offsets[len] as usize
            }
        };
        self.bytes.truncate(inner);
        self.children.iter_mut().for_each(|child| child.truncate(inner));
    }

    /// Takes the values, and leaves room for as many again, unless they were very many.
    pub(super) fn take(&mut self) -> Self {
        fn taken<T>(all: &mut Vec<T>) -> Vec<T> {
            std::mem::replace(all, Vec::with_capacity((all.len() + all.len() / 8).min(PIECE)))
        }
        let offsets = taken(&mut self.offsets);
        self.offsets.extend(offsets.first());
        Self {
            len: std::mem::take(&mut self.len),
            nulls: taken(&mut self.nulls),
            offsets,
            bytes: taken(&mut self.bytes),
            children: self.children.iter_mut().map(Self::take).collect(),
            nesting: self.nesting.clone(),
        }
    }

    /// Empties it, and lets go of what a very large value has left.
    pub(super) fn clear(&mut self) {
        self.truncate(0);
        self.bytes.shrink_to(4 * PIECE);
        self.offsets.shrink_to(PIECE);
        self.children.iter_mut().for_each(Self::clear);
    }

    /// The most bytes that one of JSON becomes. An item may take two, and then all the room of a null.
    pub(super) fn growth(&self) -> usize {
        let own = match self.nesting {
            Nesting::List | Nesting::Map => self.children.iter().map(Self::null_size).sum::<usize>() / 2,
            _ => 1,
        };
        self.children.iter().map(Self::growth).fold(own.max(1), usize::max)
    }

    /// The bytes that a null takes, near enough.
    pub(super) fn null_size(&self) -> usize {
        match self.nesting {
            Nesting::Numbers(element_type) => element_type.size(),
            Nesting::FixedList(size) => size * self.children[0].null_size(),
            Nesting::Struct(_) => self.children.iter().map(Self::null_size).sum::<usize>() + 8,
            _ => 12,
        }
    }
}

/// JSON has every key as text, and only whole numbers are read back from that.
pub fn key_type(declared: &FieldType) -> &FieldType {
    if declared.integer_bits().is_some() { declared } else { &FieldType::String }
}
