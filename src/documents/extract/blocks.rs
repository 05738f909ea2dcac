//! A tensor's blocks in order, and whether their labels number them.

use crate::codec::{CellType, ElementType, TensorType};
use crate::documents::Outcome;
use crate::documents::json::Json;
use crate::documents::tensors::{Cells, Decoder};
use crate::documents::value::Value;

/// Reads the tensors of one column.
pub struct Blocks {
    decoder: Decoder,
    cells: Cells,
    /// The blocks' places in `cells`.
    order: Vec<usize>,
}

/// Neither numpy nor Arrow has bfloat16, and a float holds it exactly.
pub fn element_type(ty: &TensorType) -> ElementType {
    if ty.cell_type() == CellType::BFloat16 { ElementType::Float32 } else { ty.cell_type().element_type() }
}

impl Blocks {
    pub fn new(ty: &TensorType) -> Self {
        Self {
            decoder: Decoder::new(ty.clone(), Some(element_type(ty))),
            cells: Cells::default(),
            order: Vec::new(),
        }
    }

    /// Returns whether there is a tensor. One that has a single mapped dimension keeps its order
    /// unless it is to be `sorted`.
    pub fn read(&mut self, json: Json, sorted: bool) -> Outcome<bool> {
        let (ty, dimensions) = (self.decoder.ty(), self.decoder.ty().mapped_count());
        if json.is_null() || (ty.is_dense() && json.is_empty_object()) {
            return Ok(false);
        }
        self.decoder.read(json, &mut self.cells)?;
        self.order.clear();
        self.order.extend(0..self.cells.blocks.unwrap_or(1) as usize);
        if sorted || dimensions > 1 {
            let labels = &self.cells.labels;
            // Shorter ones first, which is the order of numbers.
            let address = |block: usize| {
                (0..dimensions)
                    .map(move |at| labels.get(block * dimensions + at))
                    .map(|label| (label.len(), label))
            };
            self.order.sort_unstable_by(|&first, &second| address(first).cmp(address(second)));
        }
        Ok(true)
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    pub fn label(&self, block: usize, dimension: usize) -> &str {
        self.cells.labels.get(block * self.decoder.ty().mapped_count() + dimension)
    }

    pub fn elements(&self, block: usize) -> &[u8] {
        let len = self.cells.data.len() / self.order.len();
        &self.cells.data[block * len..][..len]
    }

    /// Cuts sorted `blocks` where their label in `dimension` changes.
    pub fn groups<'b>(&self, blocks: &'b [usize], dimension: usize) -> impl Iterator<Item = &'b [usize]> {
        let is_last = dimension + 1 == self.decoder.ty().mapped_count();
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
