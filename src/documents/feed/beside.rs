//! Columns that come from elsewhere than the rows themselves.

use crate::codec::{ByteOrder, ElementType, Layout};
use crate::documents::error::Result;
use crate::documents::tensors::Encoding;
use crate::documents::values::{Datum, Grid, Value};

/// A further column of a batch. A row beyond its end has a null.
#[derive(Clone, Copy)]
pub enum Beside<'a> {
    /// One value for all rows, as a partition's folder gives it. A row's own column of that name wins.
    Constant(&'a Datum),
    /// A value for each row.
    Each(&'a [Datum]),
    /// An array for each row.
    Matrix(Matrix<'a>),
}

/// Arrays of one shape, one after the other.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    layout: Layout,
    shape: &'a [u64],
    data: &'a [u8],
}

impl<'a> Matrix<'a> {
    /// `shape` is that of one row.
    pub fn new(element_type: ElementType, order: ByteOrder, shape: &'a [u64], data: &'a [u8]) -> Self {
        Self { layout: Layout { element_type, order }, shape, data }
    }

    pub(super) fn check(&self, encoding: &Encoding) -> Result {
        let (mapped, indexed) = (encoding.ty.mapped_count(), encoding.ty.indexed_count());
        // A batch of one may lead.
        let ones = self
            .shape
            .iter()
            .take(self.shape.len().saturating_sub(mapped + indexed))
            .take_while(|&&len| len == 1);
        let block = self.shape.get(ones.count() + mapped..).unwrap_or_default();
        encoding.check(Some(self.layout), Some(block.to_vec()))
    }
}

impl<'a> Beside<'a> {
    #[inline]
    pub(super) fn at(&self, row: usize) -> Value<'a> {
        match *self {
            Self::Constant(datum) => Value::Datum(datum),
            Self::Each(data) => data.get(row).map_or(Value::NULL, Value::Datum),
            Self::Matrix(Matrix { layout, shape, data }) => {
                let len = shape.iter().fold(layout.size(), |len, &size| len.saturating_mul(size as usize));
                let data =
                    data.get(row.saturating_mul(len)..).and_then(|rest| rest.get(..len)).filter(|_| len > 0);
                data.map_or(Value::NULL, |data| Value::Grid(Grid { layout, shape, data, is_fixed: true }))
            }
        }
    }
}
