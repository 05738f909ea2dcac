//! What a writer does, and where it writes.

use super::{Addresses, Blocks, Summary};
use crate::codec::error::Result;
use crate::codec::types::{LabelSlice, Labels};

/// Where a transcoder appends its result. The caller may empty it between calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Encoded bytes, text, or whole elements.
    pub bytes: Vec<u8>,
    /// An array's labels. A block's labels come no later than its first byte.
    pub labels: Labels,
}

impl Output {
    /// The capacity that `bytes` needs for one more step of 64 KiB, for a caller who pays before it grows.
    /// That is the `total` if it is known. Otherwise it grows towards a guess, within a `limit`.
    pub fn next_capacity(&self, total: Option<u64>, guess: u64, limit: u64) -> u64 {
        // A step that outgrows its buffer copies it, so a long one has room for a type or an address too.
        let with_spare = |len: u64| len.saturating_add((128 << 10) + len / 32);
        let (len, capacity) = (self.bytes.len() as u64, self.bytes.capacity() as u64);
        match total {
            Some(total) => total,
            None if with_spare(len) <= capacity => capacity,
            None => {
                with_spare(if guess > len { guess.max(len + len / 4) } else { 2 * len }.min(limit).max(len))
            }
        }
    }

    /// The bytes that its contents take in memory.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.bytes.len() + self.labels.text_len() + self.labels.len() * size_of::<usize>()
    }
}

/// How many bytes a writer makes. Pieces of work are cut by the most, so those must not be too low.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub least_per_cell: u64,
    /// With its share of the brackets.
    pub most_per_cell: u64,
    /// What each block repeats beside its labels and their quotes: the dimensions' names, and keys.
    pub most_per_block: usize,
    /// All that is written after the start and is not a cell, where that is known.
    pub overhead: Option<u64>,
    /// Whether the cells go out just as they are given, so that they can be converted in place.
    pub verbatim: bool,
}

pub(crate) trait Writer: Send {
    fn extent(&self) -> Extent;
    /// Starts a tensor, whatever became of the last. `blocks` is 0 where the form needs no count.
    fn begin(&mut self, _blocks: u64, _out: &mut Output) {}
    /// Starts a block of a tensor with mapped dimensions.
    fn block(&mut self, _address: LabelSlice, _out: &mut Output) -> Result<()> {
        Ok(())
    }
    /// The next cells of this block.
    fn cells(&mut self, cells: &[u8], out: &mut Output);
    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        write_each(self, blocks, out)
    }
    /// Takes `count` zeros at no cost, or says that it cannot.
    fn skip_zeros(&mut self, _count: u64) -> bool {
        false
    }
    fn end(&mut self, _out: &mut Output) {}
    fn summary(&self) -> Option<Summary> {
        None
    }
}

pub(super) fn write_each(
    writer: &mut (impl Writer + ?Sized),
    blocks: Blocks,
    out: &mut Output,
) -> Result<()> {
    let each_block = blocks.cells.chunks_exact(blocks.cells.len() / blocks.count);
    match blocks.addresses {
        Addresses::Listed(labels) => {
            for (address, cells) in labels.addresses(blocks.count).zip(each_block) {
                writer.block(address, out)?;
                writer.cells(cells, out);
            }
        }
        Addresses::Numbered(first) => write_numbered(writer, (first..).zip(each_block), out)?,
        Addresses::Chosen(first, places) => {
            write_numbered(writer, places.iter().map(|&place| first + place as u64).zip(each_block), out)?;
        }
    }
    Ok(())
}

fn write_numbered<'a>(
    writer: &mut (impl Writer + ?Sized),
    blocks: impl Iterator<Item = (u64, &'a [u8])>,
    out: &mut Output,
) -> Result<()> {
    for (number, cells) in blocks {
        writer.block(LabelSlice::lone(itoa::Buffer::new().format(number)), out)?;
        writer.cells(cells, out);
    }
    Ok(())
}
