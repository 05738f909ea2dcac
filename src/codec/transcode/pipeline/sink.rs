//! How the pipeline takes what a reader gives it.

use super::state::{BLOCK_COST, Mode, Pipeline, RUN, Running};
use crate::codec::error::Result;
use crate::codec::forms::{Addresses, Blocks, Sink};
use crate::codec::memory::{Memory, Unit};
use crate::codec::transcode::address_set::Found;
use crate::codec::transcode::cast::Cast;
use crate::codec::transcode::ordered_writer::OrderedWriter;
use crate::codec::transcode::scattered_cells::Run;
use crate::codec::types::{LabelSlice, TensorType};

/// Small blocks that are passed on at a time.
const BLOCK_RUN: usize = 512;
/// What a run of blocks may write if all are kept. Less would cut the runs of an ordinary sparse vector.
const STEPS_IF_NONE_DROPS: usize = 3;

/// Where the next cells come from.
#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    Cells(&'a [u8]),
    Numbers(&'a [f64]),
    /// They were converted as they came.
    Scattered,
}

impl Sink for Running<'_> {
    #[inline]
    fn room(&self) -> usize {
        (*self.fuel / self.pipeline.casts.cost).clamp(1, self.pipeline.casts.run)
    }

    fn block(&mut self, address: LabelSlice) -> Result<()> {
        self.memory.allow_copies(Unit::Address, address.text_len())?;
        let number = self.pipeline.addresses.len();
        self.pipeline.addresses.add(address, self.memory)?;
        self.begin_block(number, address)
    }

    fn room_for_blocks(&self) -> usize {
        let Pipeline { source, mode, writer, casts, .. } = &*self.pipeline;
        let is_in_order =
            *mode == Mode::HoldingAll || writer.as_ref().is_some_and(OrderedWriter::keeps_order);
        match source.block_len().map(|len| len as usize).filter(|&len| is_in_order && len <= RUN) {
            None => 0,
            // Most are dropped, at little cost, so the run does not shrink with the fuel.
            Some(block_len) if casts.zeros.is_some() => {
                let most = self.rules.step.saturating_mul(STEPS_IF_NONE_DROPS);
                (most / (casts.per_block + block_len * casts.cost)).min(RUN / block_len)
            }
            Some(block_len) => (*self.fuel / (casts.block_cost() + block_len * casts.cost))
                .min(RUN / block_len)
                .min(BLOCK_RUN),
        }
    }

    fn blocks(&mut self, blocks: Blocks) -> Result<()> {
        let Pipeline { addresses, casts, scratch, index, .. } = &mut *self.pipeline;
        let (first, count) = (addresses.len(), casts.cells.count(blocks.cells));
        let mut spent = 0;
        match blocks.addresses {
            Addresses::Numbered(_) => addresses.add_numbered(blocks.count)?,
            Addresses::Chosen(..) => unreachable!("a reader drops no block"),
            Addresses::Listed(labels) => {
                spent = labels.text_len() + blocks.count * casts.block_cost();
                labels.addresses(blocks.count).try_for_each(|address| addresses.add(address, self.memory))?;
            }
        }
        scratch.clear();
        match &mut casts.zeros {
            Some(zeros) => zeros.convert_others(blocks, &mut casts.cells, *index, scratch)?,
            None => casts.cells.apply(blocks.cells, *index, scratch)?,
        }
        *index += count as u64;
        match &mut *self.pipeline {
            Pipeline { mode: Mode::Passing, writer: Some(writer), scratch, casts, .. } => {
                writer.writer.blocks(Blocks { cells: scratch, ..blocks }, self.out)?;
                spent = spent.max(blocks.count * casts.block_cost()) + count * casts.cost;
            }
            _ => spent += blocks.cells.len() + self.keep_blocks(first, blocks.addresses)?,
        }
        self.burn(spent);
        Ok(())
    }

    fn cells(&mut self, cells: &[u8]) -> Result<()> {
        let count = self.pipeline.casts.cells.count(cells);
        self.pass(Values::Cells(cells), count)?;
        self.pipeline.index += count as u64;
        Ok(())
    }

    fn numbers(&mut self, numbers: &[f64]) -> Result<()> {
        self.prepare_for_numbers();
        self.pass(Values::Numbers(numbers), numbers.len())?;
        self.pipeline.index += numbers.len() as u64;
        Ok(())
    }

    fn scatter(&mut self) -> Result<()> {
        let Pipeline { mode, source, scattered, casts, .. } = &mut *self.pipeline;
        if source.block_len().is_none() {
            return Err(source.unknown_size());
        }
        if std::mem::replace(mode, Mode::Scattering) != Mode::Scattering {
            scattered.clear(casts.layout.size(), self.memory);
        }
        Ok(())
    }

    fn place(&mut self, address: LabelSlice, index: u64, number: f64) -> Result<()> {
        let found = if address.len() == 0 {
            Found::Old(0)
        } else {
            self.pipeline.addresses.find_or_add(address, self.memory)?
        };
        let block_len = self.pipeline.source.block_len().unwrap_or_default();
        if let Found::New(block) = found {
            // Each new address makes a whole block, of which the rest is zeros.
            self.pipeline.check_size(block + 1)?;
            let writer = self.pipeline.writer.as_ref().filter(|_| self.pipeline.has_begun);
            let size = writer
                .map_or(self.pipeline.casts.layout.size() as u64, |writer| writer.extent.least_per_cell);
            self.rules.check_output((block + 1) * block_len * size)?;
        }
        self.prepare_for_numbers();
        let Pipeline { casts, scratch, index: read, scattered, .. } = &mut *self.pipeline;
        scratch.clear();
        casts.numbers.iter_mut().try_for_each(|cast| cast.apply(&number.to_ne_bytes(), *read, scratch))?;
        *read += 1;
        let (Found::New(block) | Found::Old(block)) = found;
        scattered.place(block * block_len + index, scratch, self.memory)?;
        self.burn(BLOCK_COST);
        Ok(())
    }

    fn bind(&mut self, ty: &TensorType) -> Result<()> {
        if self.pipeline.source != *ty {
            self.pipeline.source.clone_from(ty);
        }
        self.pipeline.check_size(1)
    }

    fn try_cells(&mut self, cells: &[u8], first_index: u64) -> Result<()> {
        self.burn(cells.len());
        self.pipeline.scratch.clear();
        self.pipeline.casts.cells.apply(cells, first_index, &mut self.pipeline.scratch)
    }

    fn spend(&mut self, bytes: usize) {
        self.burn(bytes);
    }

    fn memory(&mut self) -> &mut Memory {
        self.memory
    }
}

impl Running<'_> {
    /// Starts the block that was read as number `number`.
    #[inline]
    pub(super) fn begin_block(&mut self, number: u64, address: LabelSlice) -> Result<()> {
        match &mut *self.pipeline {
            Pipeline { mode: Mode::Passing, writer: Some(writer), .. } => writer.block(address, self.out)?,
            pipeline => {
                let (may_drop, purpose) = (pipeline.casts.zeros.is_some(), pipeline.purpose(self.rules));
                pipeline.held.begin_block(number, may_drop, self.memory, purpose)?;
            }
        }
        self.burn(self.pipeline.casts.block_cost() + address.text_len());
        Ok(())
    }

    /// Converts `count` values of this block, and writes or holds them.
    #[inline]
    pub(super) fn pass(&mut self, values: Values, count: usize) -> Result<()> {
        let purpose = (self.pipeline.mode != Mode::Passing).then(|| self.pipeline.purpose(self.rules));
        let block_bytes = self.pipeline.block_bytes();
        let Pipeline { mode, casts, writer, index, held, scattered, scratch, .. } = &mut *self.pipeline;
        let bytes = count * casts.layout.size();
        let mut convert = |out: &mut Vec<u8>| match (values, &mut casts.numbers) {
            (Values::Cells(cells), _) => casts.cells.apply(cells, *index, out),
            (Values::Numbers(numbers), cast) => {
                cast.iter_mut().try_for_each(|cast| cast.apply(bytemuck::cast_slice(numbers), *index, out))
            }
            (Values::Scattered, _) => {
                match scattered.peek(count as u64) {
                    Run::Zeros(_) => out.resize(out.len() + bytes, 0),
                    Run::Cells(cells) => out.extend_from_slice(cells),
                }
                Ok(())
            }
        };
        match (purpose, writer) {
            (Some(purpose), _) => {
                let start = held.cells.len();
                held.reserve(bytes as u64, self.memory, purpose)?;
                convert(&mut held.cells)?;
                if held.may_drop_block()
                    && casts.zeros.as_ref().is_some_and(|zeros| zeros.has_others(&held.cells[start..]))
                {
                    held.keep_block();
                }
                if *mode == Mode::HoldingBlock && held.len() == block_bytes {
                    held.end_block();
                    *mode = Mode::WritingBlock(0);
                }
            }
            (None, Some(writer)) if !writer.extent.verbatim => {
                scratch.clear();
                convert(scratch)?;
                writer.writer.cells(scratch, self.out);
            }
            (None, _) => convert(&mut self.out.bytes)?,
        }
        self.burn((count * self.pipeline.casts.cost).max(1));
        Ok(())
    }

    /// Holds or writes the whole blocks in the scratch buffer, which lacks any that are dropped.
    /// Those that were read start at number `first`. Returns what that cost.
    fn keep_blocks(&mut self, first: u64, given: Addresses) -> Result<usize> {
        let (block_bytes, purpose) =
            (self.pipeline.block_bytes() as usize, self.pipeline.purpose(self.rules));
        let Pipeline { source, mode, casts, writer, addresses, held, scratch, address, .. } =
            &mut *self.pipeline;
        let count = scratch.len() / block_bytes;
        let numbers =
            (0..count).map(|kept| first + casts.zeros.as_ref().map_or(kept, |zeros| zeros.kept[kept]) as u64);
        match writer.as_mut().filter(|_| *mode == Mode::HoldingBlock) {
            Some(_) if count == 0 => {}
            Some(writer) => {
                let addresses = if let (Addresses::Numbered(_), Some(zeros)) = (given, &casts.zeros) {
                    Addresses::Chosen(first, &zeros.kept)
                } else {
                    address.clear();
                    let labels = source.mapped_count();
                    numbers.for_each(|number| addresses.push_address_of(number, labels, address));
                    Addresses::Listed(address.all())
                };
                writer.writer.blocks(Blocks { count, addresses, cells: scratch }, self.out)?;
            }
            None => {
                for (number, cells) in numbers.zip(scratch.chunks_exact(block_bytes)) {
                    held.begin_block(number, false, self.memory, purpose)?;
                    held.reserve(block_bytes as u64, self.memory, purpose)?;
                    held.cells.extend_from_slice(cells);
                }
            }
        }
        Ok(count * (casts.block_cost() + block_bytes / casts.layout.size() * casts.cost))
    }

    #[inline]
    fn prepare_for_numbers(&mut self) {
        let Pipeline { casts, source, .. } = &mut *self.pipeline;
        let make =
            || Box::new(Cast::of_numbers(source.cell_type(), casts.layout, self.rules.cell_conversion()));
        if casts.numbers.is_none() {
            casts.numbers = Some(make());
        }
    }

    /// Writes `count` more dense tensors that are just like the last, and calls `ended` with the
    /// length of each. Their `cells` are converted as one run. If anything is amiss, it writes
    /// nothing and returns false.
    pub fn run_of_tensors(&mut self, cells: &[u8], count: usize, mut ended: impl FnMut(usize)) -> bool {
        let block_bytes = self.pipeline.block_bytes() as usize;
        let block_len = self.pipeline.source.block_len().unwrap_or_default();
        let Pipeline { writer: Some(writer), casts, scratch, .. } = &mut *self.pipeline else { return false };
        let values = casts.cells.count(cells);
        if writer.transpose.is_some() || values * casts.layout.size() != count * block_bytes {
            return false;
        }
        // Where a tensor is nothing but its cells, all are written as one.
        let len = block_len * writer.extent.least_per_cell;
        let is_bare = len > 0 && writer.description.total_bytes == Some(len);
        let start = self.out.bytes.len();
        scratch.clear();
        if writer.extent.verbatim && (is_bare || count == 1) {
            writer.writer.begin(1, self.out);
            if casts.cells.apply(cells, 0, &mut self.out.bytes).is_err() {
                self.out.bytes.truncate(start);
                return false;
            }
            writer.writer.end(self.out);
            (0..count).for_each(|_| ended(if is_bare { len as usize } else { self.out.bytes.len() - start }));
        } else if casts.cells.apply(cells, 0, scratch).is_err() {
            return false;
        } else if is_bare {
            writer.writer.cells(scratch, self.out);
            (0..count).for_each(|_| ended(len as usize));
        } else {
            for cells in scratch.chunks_exact(block_bytes) {
                let start = self.out.bytes.len();
                writer.writer.begin(1, self.out);
                writer.writer.cells(cells, self.out);
                writer.writer.end(self.out);
                ended(self.out.bytes.len() - start);
            }
        }
        let spent = (count * BLOCK_COST + values * casts.cost).max(self.out.bytes.len() - start);
        self.burn(spent);
        true
    }
}
