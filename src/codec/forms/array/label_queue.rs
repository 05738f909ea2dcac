//! Labels that have arrived ahead of their blocks, or else the blocks' numbers.

use super::shape::Sizes;
use crate::codec::error::{Fault, Place, Result};
use crate::codec::forms::Addresses;
use crate::codec::limits;
use crate::codec::memory::{Memory, Purpose};
use crate::codec::remedy::Remedy;
use crate::codec::types::{LabelSlice, Labels};

/// Bytes of labels that are passed on at a time, unless one address is longer.
const RUN: usize = 16 << 10;

const PURPOSE: Purpose =
    Purpose { work: "holding labels until their blocks come", remedies: &[Remedy::InterleaveLabels] };

#[derive(Default)]
pub(super) struct LabelQueue {
    waiting: Labels,
    /// How many of `waiting` have been used.
    used: usize,
    pub received: u64,
    per_block: usize,
    /// The axes that number the blocks if no labels come, all but the first. `None` if there are
    /// not as many as mapped dimensions.
    inner_axes: Option<Vec<u64>>,
    numbered: bool,
    numbers: Labels,
}

impl LabelQueue {
    pub fn clear(&mut self) {
        self.waiting.clear();
        (self.used, self.received, self.numbered) = (0, 0, false);
    }

    /// Says how many labels address a block, and which axes count the blocks.
    pub fn expect(&mut self, per_block: usize, block_axes: &[u64]) {
        self.per_block = per_block;
        let can_number = per_block == block_axes.len().max(1);
        self.inner_axes = can_number.then(|| block_axes.iter().skip(1).copied().collect());
    }

    pub fn push(&mut self, label: &str, memory: &mut Memory) -> Result<()> {
        limits::check_label(label.len()).map_err(|error| error.or_at(Place::Field("labels")))?;
        if self.numbered {
            return Err(
                Fault::Invalid("a block's labels must come no later than its first byte").in_field("labels")
            );
        }
        if self.used > self.waiting.len() / 2 {
            self.waiting.remove_first(std::mem::take(&mut self.used));
        }
        self.received += 1;
        self.waiting.push_metered(label, memory, PURPOSE)
    }

    /// The labels of `block`.
    pub fn next_address(&mut self, block: u64) -> Result<LabelSlice<'_>> {
        if self.is_numbered() {
            return Ok(self.number(block, 1));
        }
        if self.waiting.len() - self.used < self.per_block {
            let (found, expected) = (self.received, (block + 1) * self.per_block as u64);
            let holder =
                "the data so far, since a block's labels come no later than its first byte,".to_owned();
            return Err(Fault::Count { what: "labels", found, expected, holder }.at(Place::Block(block)));
        }
        Ok(self.take(self.per_block))
    }

    /// The addresses of up to `most` blocks from `first`, and how many those are.
    pub fn next_addresses(&mut self, first: u64, most: usize) -> (usize, Addresses<'_>) {
        match (self.is_numbered(), self.per_block) {
            (true, 1) => return (most, Addresses::Numbered(first)),
            (true, _) => {
                let blocks = most.min(RUN / self.per_block);
                return (blocks, Addresses::Listed(self.number(first, blocks)));
            }
            (false, _) => {}
        }
        let mut blocks = most.min((self.waiting.len() - self.used) / self.per_block);
        while self.waiting.slice(self.used, blocks * self.per_block).text_len() > RUN {
            blocks /= 2;
        }
        (blocks, Addresses::Listed(self.take(blocks * self.per_block)))
    }

    /// Settled for good by the first block.
    fn is_numbered(&mut self) -> bool {
        self.numbered |= self.received == 0 && self.inner_axes.is_some();
        self.numbered
    }

    /// The positions of `count` blocks along the axes that count them.
    fn number(&mut self, first: u64, count: usize) -> LabelSlice<'_> {
        let inner = self.inner_axes.as_deref().unwrap_or_default();
        self.numbers.clear();
        let all_inside: u64 = inner.iter().product();
        for mut block in (first..).take(count) {
            let mut inside = all_inside;
            for len in inner {
                self.numbers.push_number(block / inside);
                (block, inside) = (block % inside, inside / len);
            }
            self.numbers.push_number(block);
        }
        self.numbers.all()
    }

    fn take(&mut self, count: usize) -> LabelSlice<'_> {
        self.used += count;
        self.waiting.slice(self.used - count, count)
    }

    /// Refuses more labels than the shape takes, and fewer once the `final_blocks` are known.
    #[inline]
    pub fn check(&self, sizes: &Sizes, final_blocks: Option<u64>) -> Result<()> {
        let Some(expected) = final_blocks.or(sizes.blocks).map(|blocks| blocks * self.per_block as u64)
        else {
            return Ok(());
        };
        let numbered = self.received == 0 && self.inner_axes.is_some();
        if self.received > expected || (self.received < expected && final_blocks.is_some() && !numbered) {
            return Err(sizes.wrong_count("labels", self.received, expected));
        }
        Ok(())
    }
}
