//! An array as a file's header describes it.

use crate::codec::{ElementType, Layout};

#[derive(Clone)]
pub struct StoredArray {
    pub layout: Layout,
    pub shape: Vec<u64>,
    /// Whether the first axis is the innermost. Only with two axes or more.
    pub fortran_order: bool,
}

impl StoredArray {
    /// Little-endian, in row-major order.
    pub fn new(element_type: ElementType, shape: Vec<u64>) -> Self {
        Self { layout: element_type.layout(), shape, fortran_order: false }
    }

    /// At most `u64::MAX`, which no file has.
    pub fn byte_len(&self) -> u64 {
        self.shape.iter().copied().fold(self.layout.size() as u64, u64::saturating_mul)
    }

    pub fn fortran_strides(&self) -> Vec<i64> {
        let next = |stride: &mut i64, &size: &u64| {
            Some(std::mem::replace(stride, stride.saturating_mul(size.try_into().unwrap_or(i64::MAX))))
        };
        self.shape.iter().scan(self.layout.size() as i64, next).collect()
    }

    /// Where element number `index` is, counted as stored or else in row-major order.
    pub fn position(&self, mut index: u64, as_stored: bool) -> Option<Vec<u64>> {
        let rank = self.shape.len();
        let mut position = vec![0; rank];
        for step in 0..rank {
            let axis = if as_stored && self.fortran_order { step } else { rank - 1 - step };
            position[axis] = index.checked_rem(self.shape[axis])?;
            index /= self.shape[axis];
        }
        (rank > 0).then_some(position)
    }
}
