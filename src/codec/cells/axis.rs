//! The axes of an array in memory.

/// One axis: how many elements, and how many bytes from one to the next.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub len: u64,
    pub stride: i64,
}

impl Axis {
    /// The axes of a contiguous array. Strides that would overflow saturate.
    pub fn row_major(shape: impl DoubleEndedIterator<Item = u64>, size: usize) -> Vec<Self> {
        let mut stride = size as i64;
        let axis = |len: u64| {
            let axis = Self { len, stride };
            stride = stride.saturating_mul(len as i64);
            axis
        };
        let mut axes: Vec<_> = shape.rev().map(axis).collect();
        axes.reverse();
        axes
    }

    /// The same elements by as few axes as can be, which is none for one element.
    pub fn merged(given: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut axes: Vec<Self> = Vec::new();
        for axis in given.into_iter().filter(|axis| axis.len > 1) {
            match axes.last_mut() {
                Some(outer) if Some(outer.stride) == axis.stride.checked_mul(axis.len as i64) => {
                    *outer = Self { len: outer.len.saturating_mul(axis.len), ..axis };
                }
                _ => axes.push(axis),
            }
        }
        axes
    }
}
