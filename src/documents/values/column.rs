//! An Arrow array, with its many layouts brought down to a few.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{Buffer, NullBuffer};

use super::grid::number;
use super::kind::Kind;
use crate::codec::Layout;
use crate::documents::error::{Error, Result, invalid};

pub struct Column {
    pub array: ArrayRef,
    /// Its own, and not those of the values that it points to.
    pub nulls: Option<NullBuffer>,
    pub data: Data,
}

/// Each function is given the column's array and a row.
pub enum Data {
    Null,
    Numbers(Layout, Buffer),
    Scalars(Class, for<'a> fn(&'a dyn Array, usize) -> Result<Kind<'a>>),
    List {
        span: Span,
        items: Box<Column>,
    },
    Map {
        span: Span,
        keys: Box<Column>,
        values: Box<Column>,
    },
    Struct(Vec<(String, Column)>),
    /// A dictionary, or runs of one value: where in the other column a row's value is.
    Indirect(fn(&dyn Array, usize) -> usize, Box<Column>),
    /// The cells of each row as one list, and how they are shaped.
    Tensors(Box<Tensors>),
    /// Why it has no counterpart in Vespa.
    Refused(String),
}

/// What a column of single values holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Bool,
    Decimal,
    Text,
    /// Text that is JSON by its type.
    Json,
    Bytes,
    Uuid,
    Time,
}

/// Where a row's items are.
#[derive(Clone, Copy)]
pub enum Span {
    Fixed(usize),
    Varying(fn(&dyn Array, usize) -> Range<usize>),
}

pub struct Tensors {
    pub cells: Column,
    pub shape: Shape,
    /// For the axes as they are stored. None where they have no names.
    pub names: Vec<String>,
    /// Which stored axis each axis is. Empty where they are in order.
    pub permutation: Vec<usize>,
}

pub enum Shape {
    Fixed(Vec<u64>),
    /// The sizes of all rows in turn, and where each row's start.
    Varying(Vec<u64>, Vec<usize>),
}

/// One value of a column.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub column: &'a Column,
    pub row: usize,
}

impl Column {
    #[inline]
    pub fn at(&self, row: usize) -> Cell<'_> {
        match &self.data {
            Data::Indirect(place, values) if !self.is_null(row) => values.at(place(&*self.array, row)),
            _ => Cell { column: self, row },
        }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        matches!(self.data, Data::Null) || self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// What a dictionary's keys stand for.
    pub fn plain(&self) -> &Data {
        if let Data::Indirect(_, values) = &self.data { values.plain() } else { &self.data }
    }

    #[inline]
    pub fn span(&self, span: Span, row: usize) -> Range<usize> {
        match span {
            Span::Fixed(size) => row * size..(row + 1) * size,
            Span::Varying(find) => find(&*self.array, row),
        }
    }

    /// The bytes of these rows, if all are numbers.
    #[inline]
    pub fn numbers(&self, rows: Range<usize>) -> Option<(Layout, &[u8])> {
        let Data::Numbers(layout, bytes) = &self.data else { return None };
        let has_null = |nulls: &NullBuffer| nulls.slice(rows.start, rows.len()).null_count() > 0;
        let bytes = &bytes[rows.start * layout.size()..rows.end * layout.size()];
        (!self.nulls.as_ref().is_some_and(has_null)).then_some((*layout, bytes))
    }

    /// The members of a struct that has exactly these.
    pub fn two_members(&self, names: [&str; 2]) -> Option<[&Self; 2]> {
        let Data::Struct(members) = self.plain() else { return None };
        match &members[..] {
            [first, second] | [second, first] if [&*first.0, &*second.0] == names => {
                Some([&first.1, &second.1])
            }
            _ => None,
        }
    }

    /// The values that one step of a path leads to: a struct's member, a list's items or a map's values.
    pub fn inner(&self, step: &str) -> Option<&Self> {
        match self.plain() {
            Data::Struct(members) => members.iter().find(|(name, _)| name == step).map(|(_, member)| member),
            Data::List { items, .. } if step.parse::<usize>().is_ok() => Some(items),
            Data::Map { values, .. } => Some(values),
            _ => None,
        }
    }

    /// What it holds, as it goes into a message.
    pub fn brief(&self) -> String {
        match &self.data {
            Data::Null => "nulls",
            Data::Numbers(layout, _) => layout.element_type.name(),
            Data::Scalars(Class::Bool, _) => "booleans",
            Data::Scalars(Class::Decimal, _) => "decimals",
            Data::Scalars(Class::Text, _) => "strings",
            Data::Scalars(Class::Json, _) => "JSON",
            Data::Scalars(Class::Bytes, _) => "binary data",
            Data::Scalars(Class::Uuid, _) => "UUIDs",
            Data::Scalars(Class::Time, _) => "times",
            Data::List { items, .. } => return format!("lists of {}", items.brief()),
            Data::Map { values, .. } => return format!("maps of {}", values.brief()),
            Data::Struct(_) => "structs",
            Data::Indirect(_, values) => return values.brief(),
            Data::Tensors(_) => "tensors",
            Data::Refused(what) => what,
        }
        .to_owned()
    }

    pub fn refusal(&self) -> Error {
        invalid(format!("it holds {}", self.brief()))
    }
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn is_null(self) -> bool {
        self.column.is_null(self.row)
    }

    #[inline]
    pub fn kind(self) -> Result<Kind<'a>> {
        match &self.column.data {
            _ if self.is_null() => Ok(Kind::Null),
            // A dictionary is looked into unless its key is null.
            Data::Null | Data::Indirect(..) => Ok(Kind::Null),
            Data::Numbers(layout, bytes) => number(*layout, &bytes[self.row * layout.size()..]),
            Data::Scalars(_, read) => read(&*self.column.array, self.row),
            Data::List { .. } | Data::Tensors(_) => Ok(Kind::List),
            Data::Map { .. } | Data::Struct(_) => Ok(Kind::Map),
            Data::Refused(_) => Err(self.column.refusal()),
        }
    }
}
