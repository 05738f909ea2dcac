//! What to transcode, and what comes of it.

use crate::codec::cells::Conversion;
use crate::codec::forms::{Array, Format};
use crate::codec::types::{CellType, Dimension, ElementType, TensorType};

/// What is read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// The caller's elements.
    Array(Array),
    /// One of Vespa's forms.
    Encoded(Format),
}

/// What is written.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// Little-endian elements in row-major order, and their labels.
    Array {
        /// Default: the source's own.
        element_type: Option<ElementType>,
        /// Write eight elements of 0 or 1 for each int8 cell, along the last axis.
        unpack_bits: bool,
    },
    /// One of Vespa's forms.
    Encoded(Format),
    /// Nothing but a [`Summary`](crate::codec::Summary).
    Summary,
}

impl Target {
    /// An array of the given elements, or of the cells' own type.
    pub fn array(element_type: Option<ElementType>) -> Self {
        Self::Array { element_type, unpack_bits: false }
    }
}

/// What a [`Transcoder`](super::Transcoder) does to each tensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub(crate) source: Source,
    pub(crate) target: Target,
    pub(crate) ty: Option<TensorType>,
    pub(crate) cell_type: Option<CellType>,
    pub(crate) conversion: Conversion,
    /// Whether JSON is a compressed constant. Nothing in Vespa checks those, and it loads hex in
    /// one as zeros.
    pub(crate) reads_constant: bool,
}

impl Plan {
    /// A plan with every default.
    pub fn new(source: Source, target: Target) -> Self {
        Self {
            source,
            target,
            ty: None,
            cell_type: None,
            conversion: Conversion::default(),
            reads_constant: false,
        }
    }

    /// Sets the type that the source must have, and that it gets where it has none. An array, read
    /// or written, has its axes and labels in the order in which this names the dimensions.
    pub fn with_type(self, ty: TensorType) -> Self {
        Self { ty: Some(ty), ..self }
    }

    /// Sets the cell type that an array is stored as, or that an encoded tensor is changed to.
    pub fn with_cell_type(self, cell_type: CellType) -> Self {
        Self { cell_type: Some(cell_type), ..self }
    }

    /// Sets what happens to values on their way.
    pub fn with_conversion(self, conversion: Conversion) -> Self {
        Self { conversion, ..self }
    }

    /// The [weight](TensorType::weight) of all that it says of the type.
    pub(super) fn weight(&self) -> usize {
        let of_array = match &self.source {
            Source::Array(Array { shape, mapped_dimensions, indexed_dimensions, .. }) => {
                let names = mapped_dimensions.iter().chain(indexed_dimensions).map(|name| name.len());
                shape.len() * Dimension::WEIGHT + names.sum::<usize>()
            }
            Source::Encoded(_) => 0,
        };
        of_array + self.ty.as_ref().map_or(0, TensorType::weight)
    }
}

/// What a transcoder is writing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The tensor's type, with its dimensions in the order written.
    pub ty: TensorType,
    /// The number of blocks; one for a dense tensor. Always known for arrays and the binary form.
    pub blocks: Option<u64>,
    /// An array's elements, and otherwise the cells' own type.
    pub element_type: ElementType,
    /// Whether each cell becomes eight elements.
    pub unpack_bits: bool,
    /// The length of the whole output, where the form lets it be known.
    pub total_bytes: Option<u64>,
}

impl Description {
    /// An array's axes, outermost first. With mapped dimensions, axis 0 counts the blocks.
    pub fn shape(&self) -> Vec<u64> {
        let blocks = self.blocks.filter(|_| !self.ty.is_dense());
        let sizes = self.ty.indexed().filter_map(|dimension| dimension.fixed_size());
        let mut shape: Vec<u64> = blocks.into_iter().chain(sizes).collect();
        if let (Some(last), true) = (shape.last_mut(), self.unpack_bits) {
            *last *= 8;
        }
        shape
    }
}
