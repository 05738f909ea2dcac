//! A value that a caller has built, such as one of Python's.

use compact_str::CompactString;

use super::grid::Grid;
use super::kind::Kind;
use super::time::Time;
use crate::codec::{ElementType, Labels};
use crate::documents::error::{Error, Result, invalid};

/// One value of a record.
#[derive(Clone, Debug)]
pub enum Datum {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i128),
    /// A double.
    Float(f64),
    /// A number in digits, as JSON would have it.
    Decimal(String),
    /// Text.
    Text(CompactString),
    /// Binary data.
    Bytes(Vec<u8>),
    /// A UUID.
    Uuid([u8; 16]),
    /// A date or a timestamp.
    Time(Time),
    /// Items in order.
    List(Vec<Self>),
    /// Keys and their values, in order.
    Map(Vec<(Self, Self)>),
    /// An array of numbers.
    Tensor(Box<Tensor>),
    /// What could not be read. It is its row's error, unless no field takes it.
    Unreadable(Error),
}

/// Little-endian elements in row-major order, with their shape and any labels.
#[derive(Clone, Debug)]
pub struct Tensor {
    element_type: ElementType,
    shape: Vec<u64>,
    data: Vec<u8>,
    pub(crate) labels: Option<Labels>,
}

impl Tensor {
    /// With `labels`, the first axis counts the blocks, and each block has one for each mapped dimension.
    pub fn try_new(
        element_type: ElementType,
        shape: Vec<u64>,
        data: Vec<u8>,
        labels: Option<Labels>,
    ) -> Result<Self> {
        let bytes = shape.iter().copied().fold(element_type.size() as u64, u64::saturating_mul);
        // An axis may be long though a later one is empty, and each of its items would take work.
        let hollow = || shape.iter().copied().take_while(|&len| len > 0).fold(1, u64::saturating_mul);
        if bytes != data.len() as u64 || (bytes == 0 && hollow() > 1 << 16) {
            return Err(invalid(format!("{} bytes are not an array of the shape {shape:?}", data.len())));
        }
        Ok(Self { element_type, shape, data, labels })
    }

    /// With one label for each block, it is a map.
    pub(crate) fn keys(&self) -> Option<&Labels> {
        self.labels.as_ref().filter(|labels| self.shape.first() == Some(&(labels.len() as u64)))
    }

    pub(crate) fn grid(&self) -> Grid<'_> {
        Grid { layout: self.element_type.layout(), shape: &self.shape, data: &self.data, is_fixed: false }
    }
}

impl Datum {
    #[inline]
    pub(crate) fn kind(&self) -> Result<Kind<'_>> {
        Ok(match self {
            Self::Null => Kind::Null,
            Self::Bool(value) => Kind::Bool(*value),
            Self::Integer(number) => Kind::Integer(*number),
            Self::Float(number) => Kind::Float(*number),
            Self::Decimal(digits) => Kind::Decimal(digits.into()),
            Self::Text(text) => Kind::Text(text.as_str().into()),
            Self::Bytes(bytes) => Kind::Bytes(bytes),
            Self::Uuid(bytes) => Kind::Uuid(bytes),
            Self::Time(time) => Kind::Time(*time),
            Self::List(_) => Kind::List,
            Self::Map(_) => Kind::Map,
            Self::Tensor(tensor) if tensor.keys().is_some() => Kind::Map,
            Self::Tensor(tensor) if tensor.labels.is_some() => {
                return Err(invalid(
                    "the value has several labels for a block, which only a tensor field takes",
                ));
            }
            Self::Tensor(tensor) => return tensor.grid().kind(),
            Self::Unreadable(error) => return Err(error.clone()),
        })
    }

    /// The memory that it holds, near enough.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Decimal(text) => text.len(),
                Self::Text(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Map(entries) => entries.iter().map(|(key, value)| key.size() + value.size()).sum(),
                Self::Tensor(tensor) => {
                    tensor.data.len() + tensor.labels.as_ref().map_or(0, Labels::allocated)
                }
                _ => 0,
            }
    }
}
