//! Takes an array's elements from the input, and hands them to the sink block by block.

use super::label_queue::LabelQueue;
use super::shape::Sizes;
use crate::codec::cells::{Gather, LastAxis};
use crate::codec::error::{Error, Fault, Place, Result};
use crate::codec::forms::{Blocks, Cursor, Halt, Sink, Step};
use crate::codec::memory::Memory;

/// Elements that are worked on along the last axis at a time, which keeps the result in the cache.
const RUN: u64 = 8192;

/// Reads from the whole input, which is then not consumed until the end.
pub(super) struct Reordering {
    pub gather: Gather,
    /// The order in which faults are reported, where `gather` has another.
    pub as_sent: Option<Gather>,
}

pub(super) struct Elements {
    pub sizes: Sizes,
    /// Bytes per element of the input.
    size: usize,
    pub reordering: Option<Box<Reordering>>,
    /// The bytes of earlier reorderings, which are still to be given back.
    pub freed: u64,
    pub last_axis: Option<Box<LastAxis>>,
    /// What `last_axis` has given, and how much of that the sink has taken.
    staged: Vec<u8>,
    staged_taken: usize,
    /// Elements taken from the input.
    read: u64,
    position: Position,
    /// A bad value whose index in the order sent is still being looked for.
    fault: Option<Error>,
}

/// How far the sink has come.
#[derive(Default)]
struct Position {
    blocks_begun: u64,
    left_in_block: u64,
}

impl Elements {
    pub fn new(sizes: Sizes, size: usize, last_axis: Option<Box<LastAxis>>) -> Self {
        let (reordering, freed, staged, staged_taken, read, position, fault) = Default::default();
        Self { sizes, size, reordering, freed, last_axis, staged, staged_taken, read, position, fault }
    }

    /// Goes to the start of a tensor of these [`sizes`](Self::sizes).
    #[inline]
    pub fn rewind(&mut self) {
        if let Some(Reordering { gather, as_sent }) = self.reordering.as_deref_mut() {
            as_sent.iter_mut().chain([gather]).for_each(Gather::rewind);
        }
        if let Some(last_axis) = &mut self.last_axis {
            last_axis.reset(self.sizes.row_len, self.sizes.kept);
        }
        self.staged.clear();
        (self.staged_taken, self.read, self.position, self.fault) = (0, 0, Position::default(), None);
    }

    #[inline]
    pub fn advance(
        &mut self,
        cursor: &mut Cursor,
        labels: &mut LabelQueue,
        sink: &mut dyn Sink,
    ) -> Step<bool> {
        if self.fault.is_some() {
            return self.find_fault(cursor.rest(), sink);
        }
        if let Some(last_axis) = self.last_axis.as_ref().filter(|_| self.staged_taken < self.staged.len()) {
            let ready = &self.staged[self.staged_taken..];
            let passed = self.position.pass(ready, last_axis.layout().size(), &self.sizes, labels, sink);
            self.staged_taken += passed.map_err(|error| match error.place() {
                Some(Place::Index(index)) => error.moved_to(Place::Index(last_axis.index_in_input(index))),
                _ => error,
            })?;
            return Ok(false);
        }
        if Some(self.read) == self.sizes.elements() {
            return self.end(cursor, labels);
        }
        let ready = match &mut self.reordering {
            Some(reordering) => {
                sink.memory().give_back(std::mem::take(&mut self.freed));
                reordering.gather.peek(cursor.rest(), sink.memory())?
            }
            None if cursor.rest().len() < self.size => return self.run_dry(cursor, labels),
            None => cursor.rest(),
        };
        let outcome = match &mut self.last_axis {
            None => self.position.pass(ready, self.size, &self.sizes, labels, sink),
            Some(last_axis) => {
                // Whole blocks, where they are small, so that they go on together.
                let run = Some(RUN - RUN % self.sizes.block_elements).filter(|&run| run > 0).unwrap_or(RUN);
                let left = self.sizes.elements().map_or(run, |all| all - self.read);
                let bytes = (ready.len() / self.size).min(left.min(run) as usize) * self.size;
                self.staged.clear();
                self.staged_taken = 0;
                sink.spend(bytes);
                last_axis.apply(&ready[..bytes], self.read, &mut self.staged, sink.memory()).map(|()| bytes)
            }
        };
        let bytes = match (outcome, self.reordering.as_deref_mut()) {
            (Err(error), Some(Reordering { as_sent: Some(_), .. }))
                if matches!(error.place(), Some(Place::Index(_))) =>
            {
                (self.fault, self.read) = (Some(error), 0);
                return Ok(false);
            }
            (outcome, _) => outcome?,
        };
        match &mut self.reordering {
            Some(reordering) => reordering.gather.consume(bytes),
            None => cursor.skip(bytes),
        }
        self.read += (bytes >> self.size.ilog2()) as u64;
        Ok(false)
    }

    /// The elements of whole dense tensors as the sink takes them, if they lie in order.
    pub fn run_of_tensors<'a>(&'a mut self, input: &'a [u8], memory: &mut Memory) -> Option<&'a [u8]> {
        match (&self.reordering, &mut self.last_axis) {
            (Some(_), _) => None,
            (None, None) => Some(input),
            (None, Some(last_axis)) => {
                self.staged.clear();
                last_axis.apply(input, 0, &mut self.staged, memory).ok().map(|()| &self.staged[..])
            }
        }
    }

    /// Goes through the elements again in the order sent, to report the first bad one.
    fn find_fault(&mut self, buffer: &[u8], sink: &mut dyn Sink) -> Step<bool> {
        let as_sent = self.reordering.as_mut().and_then(|reordering| reordering.as_sent.as_mut());
        let Some(gather) = as_sent.filter(|_| Some(self.read) < self.sizes.elements()) else {
            return self.fault.take().map_or(Ok(false), |error| Err(error.into()));
        };
        let elements = gather.peek(buffer, sink.memory())?;
        let bytes = elements.len().min(sink.room().saturating_mul(self.size));
        sink.try_cells(&elements[..bytes], self.read)?;
        gather.consume(bytes);
        self.read += (bytes / self.size) as u64;
        Ok(false)
    }

    /// All blocks that the shape declares have been read.
    #[inline]
    fn end(&self, cursor: &mut Cursor, labels: &LabelQueue) -> Step<bool> {
        if self.reordering.is_some() {
            cursor.skip(cursor.rest().len());
        }
        if !cursor.rest().is_empty() {
            return Err(
                Fault::Surplus { what: "elements", expected: self.read, holder: self.sizes.brief() }.into()
            );
        }
        labels.check(&self.sizes, cursor.is_last().then_some(self.position.blocks_begun))?;
        cursor.end().map(|()| true)
    }

    /// There is no whole element left.
    fn run_dry(&self, cursor: &mut Cursor, labels: &LabelQueue) -> Step<bool> {
        if !cursor.is_last() {
            labels.check(&self.sizes, None)?;
            return Err(Halt::More("more elements"));
        }
        let begun = self.read + u64::from(!cursor.rest().is_empty());
        let expected = self.sizes.elements().unwrap_or(begun.next_multiple_of(self.sizes.block_elements));
        if self.read < expected {
            return Err(self.sizes.wrong_count("elements", self.read, expected).into());
        }
        self.end(cursor, labels)
    }
}

impl Position {
    /// Passes on some of the `ready` elements of `size` bytes, and returns how many bytes.
    #[inline]
    fn pass(
        &mut self,
        ready: &[u8],
        size: usize,
        sizes: &Sizes,
        labels: &mut LabelQueue,
        sink: &mut dyn Sink,
    ) -> Result<usize> {
        if self.left_in_block == 0 {
            let block_len = sizes.ty.block_len().unwrap_or_default();
            if !sizes.ty.is_dense() {
                // As many small blocks as are there whole.
                let block_bytes = block_len * size as u64;
                let left = sizes.blocks.unwrap_or(u64::MAX) - self.blocks_begun;
                let most = left.min(ready.len() as u64 / block_bytes).min(sink.room_for_blocks() as u64);
                if let (count @ 1.., addresses) = labels.next_addresses(self.blocks_begun, most as usize) {
                    let cells = &ready[..count * block_bytes as usize];
                    sink.blocks(Blocks { count, addresses, cells })?;
                    self.blocks_begun += count as u64;
                    return Ok(cells.len());
                }
                sink.block(labels.next_address(self.blocks_begun)?)?;
            }
            self.blocks_begun += 1;
            self.left_in_block = block_len;
        }
        let count = self.left_in_block.min((ready.len() >> size.ilog2()).min(sink.room()) as u64);
        sink.cells(&ready[..count as usize * size])?;
        self.left_in_block -= count;
        Ok(count as usize * size)
    }
}
