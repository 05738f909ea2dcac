//! Where converted cells wait in their order: for the rest of a block, or for the end of the tensor.

use super::spilled::{Reorder, Spilled};
use crate::codec::error::{Error, Result};
use crate::codec::memory::{Memory, Purpose};
use crate::codec::reason::Reason;

/// The most cells to add at once to a buffer that is [spilled](CellBuffer::spilled).
pub(super) const SPILL_RUN: usize = 16 << 10;

#[derive(Default)]
pub(super) struct CellBuffer {
    /// Whole blocks in the order of the source, and then maybe part of one.
    pub cells: Vec<u8>,
    /// The number of each block among all that were read. Empty for a dense tensor.
    pub blocks: Vec<u32>,
    /// Has the cells that come before `cells`, if there are any. It then works in `cells` too.
    pub spilled: Option<Box<Spilled>>,
    /// With this many bytes in `cells`, some must go to a file.
    full_at: Option<usize>,
    /// Why there is no file, where one was wanted and memory has to do.
    no_file: Option<Error>,
    /// Where the last block starts, while it may yet be dropped for having only zeros.
    zeros_from: Option<u64>,
}

impl CellBuffer {
    /// Empties it for another tensor, and gives up any file.
    #[inline]
    pub fn reset(&mut self, memory: &mut Memory) {
        if let Some(spilled) = self.spilled.take() {
            memory.give_back(spilled.allocated());
        }
        self.clear();
        // A buffer doubles as it grows.
        (self.full_at, self.no_file) = (memory.share().map(|share| (share / 2).max(1) as usize), None);
    }

    /// Empties it for another block.
    #[inline]
    pub fn clear(&mut self) {
        self.truncate(0);
        self.blocks.clear();
        self.zeros_from = None;
    }

    /// The bytes of all cells.
    #[inline]
    pub fn len(&self) -> u64 {
        self.spilled.as_ref().map_or(self.cells.len() as u64, |spilled| spilled.len(&self.cells))
    }

    /// Makes room for `bytes` more in `cells`.
    #[inline]
    pub fn reserve(&mut self, bytes: u64, memory: &mut Memory, purpose: Purpose) -> Result<()> {
        memory.reserve(&mut self.cells, bytes, purpose).map_err(|error| match self.no_file.take() {
            Some(no_file) if error.reason() == Reason::MemoryLimit => no_file,
            _ => error,
        })
    }

    /// Makes room for blocks of `bytes` that are to be reordered: in a file if they are above the
    /// share of memory and there is one, and otherwise in memory.
    pub fn reserve_blocks(
        &mut self,
        bytes: u64,
        reorder: impl FnOnce() -> Reorder,
        memory: &mut Memory,
        purpose: Purpose,
    ) -> Result<()> {
        if memory.share().is_some_and(|share| bytes > share) {
            self.spill(bytes, Some(reorder()), memory, purpose);
        }
        match &mut self.spilled {
            Some(spilled) => spilled.reserve(&mut self.cells, 8 * SPILL_RUN as u64, memory),
            None => {
                self.full_at = None;
                self.reserve(bytes, memory, purpose)
            }
        }
    }

    /// Whether there is room for such blocks already. If so, they are all that it will hold.
    #[inline]
    pub fn keep_for_blocks(&mut self, bytes: u64) -> bool {
        let fits = self.spilled.is_none() && bytes <= self.cells.capacity() as u64;
        self.full_at.take_if(|_| fits);
        fits || self.spilled.is_some()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.full_at.is_some_and(|bytes| self.cells.len() >= bytes)
    }

    /// Does one piece of the work of making it no longer full, and returns what that cost.
    pub fn unload(&mut self, memory: &mut Memory, purpose: Purpose) -> Result<usize> {
        let Some(spilled) = &mut self.spilled else {
            self.spill(self.cells.len() as u64, None, memory, purpose);
            return Ok(0);
        };
        let cost = spilled.store(&mut self.cells, memory)?;
        self.full_at = Some(spilled.full_at());
        Ok(cost)
    }

    fn spill(&mut self, bytes: u64, early: Option<Reorder>, memory: &Memory, purpose: Purpose) {
        let Some(spill) = memory.spill() else { return };
        match spill.create(bytes) {
            Ok(file) => self.spilled = Some(Box::new(Spilled::new(file, spill.share() / 2, early, purpose))),
            Err(error) => self.no_file = Some(error.during(purpose.work, purpose.remedies)),
        }
        self.full_at = self.spilled.as_ref().map(|spilled| spilled.full_at());
    }

    #[inline]
    fn truncate(&mut self, len: u64) {
        match &mut self.spilled {
            Some(spilled) => {
                spilled.truncate(len, &mut self.cells);
                self.full_at = Some(spilled.full_at());
            }
            None => self.cells.truncate(len as usize),
        }
    }

    /// Starts a block. One that `may_drop` stays only if [`keep_block`](Self::keep_block) is called.
    #[inline]
    pub fn begin_block(
        &mut self,
        number: u64,
        may_drop: bool,
        memory: &mut Memory,
        purpose: Purpose,
    ) -> Result<()> {
        self.end_block();
        memory.reserve(&mut self.blocks, 1, purpose)?;
        self.blocks.push(number as u32);
        self.zeros_from = may_drop.then(|| self.len());
        Ok(())
    }

    pub fn may_drop_block(&self) -> bool {
        self.zeros_from.is_some()
    }

    pub fn keep_block(&mut self) {
        self.zeros_from = None;
    }

    #[inline]
    pub fn end_block(&mut self) {
        if let Some(start) = self.zeros_from.take() {
            self.truncate(start);
            self.blocks.pop();
        }
    }
}
