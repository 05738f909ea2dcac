//! Labels that have arrived ahead of their blocks.

use super::shape::Shape;
use crate::codec::error::{Fault, Place, Result};
use crate::codec::forms::Addresses;
use crate::codec::limits::{self, Memory, Purpose};
use crate::codec::types::{LabelSlice, Labels};

/// Bytes of labels that are passed on at a time, unless one address is longer.
const RUN: usize = 16 << 10;

#[derive(Default)]
pub(super) struct LabelQueue {
    waiting: Labels,
    /// How many of `waiting` have been used.
    used: usize,
    pub received: u64,
    numbered: bool,
    number: Labels,
}

impl LabelQueue {
    pub fn push(&mut self, label: &str, memory: &mut Memory) -> Result<()> {
        limits::check_label(label.len()).map_err(|error| error.or_at(Place::Field("labels")))?;
        if self.numbered {
            return Err(
                Fault::Request("a block's labels must come no later than its first byte").in_field("labels")
            );
        }
        if self.used > self.waiting.len() / 2 {
            self.waiting.remove_first(std::mem::take(&mut self.used));
        }
        self.received += 1;
        let purpose = Purpose {
            work: "holding labels until their blocks come",
            advice: "send labels along with their blocks",
        };
        self.waiting.push_metered(label, memory, purpose)
    }

    /// The `count` labels of `block`.
    pub fn next_address(&mut self, count: usize, block: u64) -> Result<LabelSlice<'_>> {
        if self.is_numbered(count) {
            self.number.clear();
            self.number.push(itoa::Buffer::new().format(block));
            return Ok(self.number.all());
        }
        if self.waiting.len() - self.used < count {
            let (found, expected) = (self.received, (block + 1) * count as u64);
            let holder =
                "the data so far, since a block's labels come no later than its first byte,".to_owned();
            return Err(Fault::Count { what: "labels", found, expected, holder }.at(Place::Block(block)));
        }
        Ok(self.take(count))
    }

    /// The addresses of up to `most` blocks from `first`, and how many those are.
    pub fn next_addresses(&mut self, count: usize, first: u64, most: usize) -> (usize, Addresses<'_>) {
        if self.is_numbered(count) {
            return (most, Addresses::Numbered(first));
        }
        let mut blocks = most.min((self.waiting.len() - self.used) / count);
        while self.waiting.slice(self.used, blocks * count).text_len() > RUN {
            blocks /= 2;
        }
        (blocks, Addresses::Listed(self.take(blocks * count)))
    }

    /// Settled for good by the first block.
    fn is_numbered(&mut self, count: usize) -> bool {
        self.numbered |= self.received == 0 && count == 1;
        self.numbered
    }

    fn take(&mut self, count: usize) -> LabelSlice<'_> {
        self.used += count;
        self.waiting.slice(self.used - count, count)
    }

    /// Refuses more labels than the shape takes, and fewer once the `final_blocks` are known.
    pub fn check(&self, shape: &Shape, final_blocks: Option<u64>) -> Result<()> {
        let per_block = shape.ty.mapped().count() as u64;
        let Some(expected) = final_blocks.or(shape.blocks).map(|blocks| blocks * per_block) else {
            return Ok(());
        };
        let numbered = self.received == 0 && per_block == 1;
        if self.received > expected || (self.received < expected && final_blocks.is_some() && !numbered) {
            return Err(shape.wrong_count("labels", self.received, expected));
        }
        Ok(())
    }
}
