//! Cells that come by address, until they can go on in order with zeros between them.
//!
//! Only pages that have a cell take memory, so a declared size costs nothing.

use std::collections::BTreeMap;

use crate::codec::error::{Fault, Result};
use crate::codec::memory::{Memory, Purpose};
use crate::codec::remedy::Remedy;

/// Cells in a page: one for each bit of its mask.
const PAGE: u64 = u32::BITS as u64;
/// What a page takes in a tree whose nodes are half full.
const ENTRY: u64 = 40;

const PURPOSE: Purpose =
    Purpose { work: "holding a tensor whose cells are listed by address", remedies: &[Remedy::ListInOrder] };

#[derive(Default)]
pub(super) struct ScatteredCells {
    /// Bytes per cell.
    size: usize,
    /// From a page's number among all to its place in `cells` and `placed`.
    pages: BTreeMap<u64, usize>,
    last_used: Option<(u64, usize)>,
    cells: Vec<u8>,
    placed: Vec<u32>,
    /// The cells that are still to go on, once all have come.
    unsent: std::ops::Range<u64>,
}

/// The next cells in order.
pub(super) enum Run<'a> {
    Zeros(u64),
    Cells(&'a [u8]),
}

impl ScatteredCells {
    /// Empties it, for cells of `size` bytes.
    pub fn clear(&mut self, size: usize, memory: &mut Memory) {
        memory.give_back(ENTRY * self.pages.len() as u64);
        self.pages.clear();
        self.cells.clear();
        self.placed.clear();
        (self.size, self.last_used, self.unsent) = (size, None, 0..0);
    }

    /// Sets the cell at `position` in the whole tensor.
    pub fn place(&mut self, position: u64, cell: &[u8], memory: &mut Memory) -> Result<()> {
        let (page, within) = (position / PAGE, (position % PAGE) as usize);
        let known = self.last_used.filter(|&(last, _)| last == page).map(|(_, slot)| slot);
        let slot = match known.or_else(|| self.pages.get(&page).copied()) {
            Some(slot) => slot,
            None => self.add_page(page, memory)?,
        };
        self.last_used = Some((page, slot));
        if self.placed[slot] & 1 << within != 0 {
            return Err(Fault::Duplicate("this cell".to_owned()).into());
        }
        self.placed[slot] |= 1 << within;
        self.cells[(slot * PAGE as usize + within) * self.size..][..self.size].copy_from_slice(cell);
        Ok(())
    }

    fn add_page(&mut self, page: u64, memory: &mut Memory) -> Result<usize> {
        let (slot, bytes) = (self.placed.len(), PAGE as usize * self.size);
        memory.reserve(&mut self.cells, bytes as u64, PURPOSE)?;
        memory.reserve(&mut self.placed, 1, PURPOSE)?;
        memory.take(ENTRY, PURPOSE)?;
        self.cells.resize(self.cells.len() + bytes, 0);
        self.placed.push(0);
        self.pages.insert(page, slot);
        Ok(slot)
    }

    /// Says that all cells have come, and how many the tensor has.
    pub fn close(&mut self, cells: u64) {
        self.unsent = 0..cells;
    }

    /// The position of the next cell, if any is left.
    pub fn next_position(&self) -> Option<u64> {
        (!self.unsent.is_empty()).then_some(self.unsent.start)
    }

    /// The next cells, at most `most`, which must not reach past the last.
    pub fn peek(&self, most: u64) -> Run<'_> {
        let position = self.unsent.start;
        match self.pages.range(position / PAGE..).next() {
            Some((&page, &slot)) if page == position / PAGE => {
                let (within, start) = (position % PAGE, slot * PAGE as usize);
                let count = (PAGE - within).min(most) as usize;
                Run::Cells(&self.cells[(start + within as usize) * self.size..][..count * self.size])
            }
            Some((&page, _)) => Run::Zeros((page * PAGE - position).min(most)),
            None => Run::Zeros(most),
        }
    }

    /// Moves past `count` cells.
    pub fn consume(&mut self, count: u64) {
        self.unsent.start += count;
    }
}
