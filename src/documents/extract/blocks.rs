//! A tensor's blocks in order, and whether their labels number them.

use crate::codec::{CellType, ElementType, TensorType};
use crate::documents::error::Result;
use crate::documents::limits::Room;
use crate::documents::tensors::Decoder;
use crate::documents::values::{Cells, Json};

/// Reads the tensors of one column.
pub struct Blocks {
    pub decoder: Decoder,
    order: Vec<usize>,
}

/// One tensor that has been read.
pub struct Sorted<'a> {
    cells: &'a Cells,
    dimensions: usize,
    /// The blocks' places in `cells`.
    pub order: &'a [usize],
}

/// Neither numpy nor Arrow has bfloat16, and a float holds it exactly.
pub fn element_type(ty: &TensorType) -> ElementType {
    if ty.cell_type() == CellType::BFloat16 { ElementType::Float32 } else { ty.cell_type().element_type() }
}

impl Blocks {
    pub fn new(ty: &TensorType, room: &Room) -> Self {
        Self { decoder: Decoder::new(ty.clone(), Some(element_type(ty)), room), order: Vec::new() }
    }

    /// `None` if there is no tensor. One that has a single mapped dimension keeps its order unless
    /// it is to be `sorted`.
    pub fn read<'a>(
        &'a mut self,
        json: Json,
        sorted: bool,
        cells: &'a mut Cells,
    ) -> Result<Option<Sorted<'a>>> {
        let (ty, dimensions) = (self.decoder.ty(), self.decoder.ty().mapped_count());
        if json.is_null() || (ty.is_dense() && json.is_empty_object()) {
            return Ok(None);
        }
        self.decoder.read(json, cells)?;
        self.order.clear();
        self.order.extend(0..cells.blocks.unwrap_or(1) as usize);
        if sorted || dimensions > 1 {
            // Shorter ones first, which is the order of numbers.
            let address = |block: usize| {
                let labels = &cells.labels;
                (0..dimensions)
                    .map(move |at| labels.get(block * dimensions + at))
                    .map(|label| (label.len(), label))
            };
            self.order.sort_unstable_by(|&first, &second| address(first).cmp(address(second)));
        }
        Ok(Some(Sorted { cells, dimensions, order: &self.order }))
    }
}

impl Sorted<'_> {
    pub fn size(&self) -> usize {
        self.cells.size()
    }

    pub fn label(&self, block: usize, dimension: usize) -> &str {
        self.cells.labels.get(block * self.dimensions + dimension)
    }

    pub fn elements(&self, block: usize) -> &[u8] {
        let len = self.cells.data.len() / self.order.len();
        &self.cells.data[block * len..][..len]
    }

    /// Cuts sorted `blocks` where their label in `dimension` changes.
    pub fn groups<'b>(&self, blocks: &'b [usize], dimension: usize) -> impl Iterator<Item = &'b [usize]> {
        let is_last = dimension + 1 == self.dimensions;
        blocks.chunk_by(move |&first, &second| {
            !is_last && self.label(first, dimension) == self.label(second, dimension)
        })
    }

    /// The first label of `dimension` in sorted `blocks` that is not its group's number.
    pub fn stray_label(&self, blocks: &[usize], dimension: usize) -> Option<&str> {
        let labels = self.groups(blocks, dimension).map(|group| self.label(group[0], dimension));
        labels
            .enumerate()
            .find(|(number, label)| itoa::Buffer::new().format(*number) != *label)
            .map(|(_, label)| label)
    }

    /// Clears the flag of each dimension, from `dimension` on, whose labels are not numbers from 0.
    pub fn find_numbered(&self, blocks: &[usize], dimension: usize, numbered: &mut [bool]) {
        if dimension < numbered.len() {
            numbered[dimension] &= self.stray_label(blocks, dimension).is_none();
            self.groups(blocks, dimension)
                .for_each(|group| self.find_numbered(group, dimension + 1, numbered));
        }
    }
}
