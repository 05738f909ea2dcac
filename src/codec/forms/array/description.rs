//! What the caller says of an array.

use compact_str::format_compact;

use crate::codec::cells::Conversion;
use crate::codec::types::{ByteOrder, CellType, ElementType, Layout, TensorType};

/// An array as the caller holds it, without its elements and labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(crate) layout: Layout,
    pub(crate) shape: Vec<u64>,
    pub(crate) indexed_dimensions: Vec<String>,
    pub(crate) mapped_dimensions: Vec<String>,
    pub(crate) view: Option<View>,
}

/// Elements at regular steps within a larger buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct View {
    pub byte_offset: u64,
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
        }
    }

    /// Sets the axes, outermost first. They may be left out where the plan's type, the labels or
    /// the input's length give them.
    ///
    /// With mapped dimensions, axis 0 counts the blocks, or there is a leading axis for each.
    /// Leading axes of size 1 that the plan's type lacks are dropped.
    pub fn with_shape(self, shape: impl Into<Vec<u64>>) -> Self {
        Self { shape: shape.into(), ..self }
    }

    /// Sets the order of each element's bytes.
    pub fn with_byte_order(self, order: ByteOrder) -> Self {
        Self { layout: Layout { order, ..self.layout }, ..self }
    }

    /// Names each indexed axis. Default: the names in the plan's type, else `d0`, `d1`, ...
    pub fn with_indexed_dimensions(self, indexed_dimensions: Vec<String>) -> Self {
        Self { indexed_dimensions, ..self }
    }

    /// Names the mapped dimensions. Default: those of the plan's type.
    pub fn with_mapped_dimensions(self, mapped_dimensions: Vec<String>) -> Self {
        Self { mapped_dimensions, ..self }
    }

    /// Finds the elements within a larger input: the first at `byte_offset`, and the others by a
    /// step along each axis. No steps mean row-major order.
    pub fn with_view(self, byte_offset: u64, byte_strides: impl Into<Vec<i64>>) -> Self {
        Self { view: Some(View { byte_offset, byte_strides: byte_strides.into() }), ..self }
    }

    /// The names that `rank` indexed axes get by default. They are padded, because d10 would sort
    /// before d2.
    pub(crate) fn default_names(rank: usize) -> impl Iterator<Item = impl AsRef<str>> {
        let width = rank.saturating_sub(1).max(1).ilog10() as usize + 1;
        (0..rank).map(move |axis| format_compact!("d{axis:0width$}"))
    }
}

/// An array, and what the rest of its plan says about it.
pub(crate) struct ArrayOptions {
    pub array: Array,
    pub expected: Option<TensorType>,
    pub cell_type: Option<CellType>,
    pub conversion: Conversion,
    pub origin: Origin,
}

/// Where an array comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Caller,
    /// A stored tensor, which keeps any labels that it has, and `kept` cells along its last axis.
    Decoded {
        kept: u64,
    },
}
