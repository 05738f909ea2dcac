//! The caller's own form: elements in a shape, with names and labels beside them.

mod labels;
mod read;
mod shape;
mod write;

pub(crate) use read::ArrayReader;
pub(crate) use write::ArrayWriter;

use compact_str::format_compact;

use crate::codec::types::{ElementType, Layout};

/// An array as the caller holds it, without its elements and labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// How each element is stored.
    pub layout: Layout,
    /// The axes, outermost first. With mapped dimensions, axis 0 counts the blocks. May be left
    /// empty where the plan's type, the labels or the input's length give it.
    pub shape: Vec<u64>,
    /// A name for each indexed axis. Default: those of the plan's type, else `d0`, `d1`, ...
    pub indexed_dimensions: Vec<String>,
    /// Default: those of the plan's type.
    pub mapped_dimensions: Vec<String>,
    /// Where the elements are, if they are not all of the input in row-major order.
    pub view: Option<View>,
    /// Store one bit per element along the last axis: 1 if it is above zero.
    pub pack_bits: bool,
}

/// Elements at regular steps within a larger buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct View {
    /// Where the first element is.
    pub byte_offset: u64,
    /// The step along each axis. Default: row-major.
    pub byte_strides: Vec<i64>,
}

impl Array {
    /// Little-endian elements in row-major order, with all else left to the plan's type.
    pub fn new(element_type: ElementType) -> Self {
        Self {
            layout: element_type.layout(),
            shape: Vec::new(),
            indexed_dimensions: Vec::new(),
            mapped_dimensions: Vec::new(),
            view: None,
            pack_bits: false,
        }
    }

    /// The names that `rank` indexed axes get by default. They are padded, because d10 would sort
    /// before d2.
    pub fn default_names(rank: usize) -> impl Iterator<Item = impl AsRef<str>> {
        let width = rank.saturating_sub(1).max(1).ilog10() as usize + 1;
        (0..rank).map(move |axis| format_compact!("d{axis:0width$}"))
    }

    /// Sets the shape.
    pub fn with_shape(mut self, shape: impl Into<Vec<u64>>) -> Self {
        self.shape = shape.into();
        self
    }
}
