//! How the pipeline takes what a reader gives it.

use super::{BLOCK_COST, Flow, Pipeline, RUN, State};
use crate::codec::error::Result;
use crate::codec::forms::{Addresses, Blocks, Sink};
use crate::codec::limits::Memory;
use crate::codec::transcode::cast::Cast;
use crate::codec::transcode::outlet::Outlet;
use crate::codec::transcode::seen::Found;
use crate::codec::types::{LabelSlice, TensorType};

/// Small blocks that are passed on at a time.
const BLOCK_RUN: usize = 512;

impl Sink for Flow<'_> {
    #[inline]
    fn room(&self) -> usize {
        (*self.fuel / self.pipeline.cost).clamp(1, self.pipeline.run)
    }

    fn block(&mut self, address: LabelSlice) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        pipeline.seen.add(address, self.memory)?;
        if let (Some(outlet), false) = (&mut pipeline.outlet, pipeline.hold.until_end) {
            outlet.block(address, self.out)?;
        }
        self.spend(BLOCK_COST + address.text_len());
        Ok(())
    }

    fn room_for_blocks(&self) -> usize {
        let Pipeline { outlet, hold, layout, block_bytes, cost, .. } = &*self.pipeline;
        let block_len = *block_bytes as usize / layout.size();
        if hold.until_end || block_len > RUN || !outlet.as_ref().is_some_and(Outlet::keeps_order) {
            return 0;
        }
        (*self.fuel / (BLOCK_COST + block_len * cost)).min(RUN / block_len).min(BLOCK_RUN)
    }

    fn blocks(&mut self, blocks: Blocks) -> Result<()> {
        let Pipeline { outlet: Some(outlet), seen, cells, scratch, index, cost, .. } = &mut *self.pipeline
        else {
            unreachable!("there is no room for blocks without an outlet");
        };
        let mut spent = blocks.count * BLOCK_COST + cells.count(blocks.cells) * *cost;
        match blocks.addresses {
            Addresses::Numbered(_) => seen.add_numbered(blocks.count)?,
            Addresses::Listed(labels) => {
                spent += labels.text_len();
                labels.addresses(blocks.count).try_for_each(|address| seen.add(address, self.memory))?;
            }
        }
        scratch.clear();
        cells.apply(blocks.cells, *index, scratch)?;
        *index += cells.count(blocks.cells) as u64;
        outlet.writer.blocks(Blocks { cells: scratch, ..blocks }, self.out)?;
        self.spend(spent);
        Ok(())
    }

    fn cells(&mut self, cells: &[u8]) -> Result<()> {
        self.pass(cells, false)
    }

    fn numbers(&mut self, numbers: &[f64]) -> Result<()> {
        self.number_cast();
        self.pass(bytemuck::cast_slice(numbers), true)
    }

    fn scatter(&mut self) -> Result<()> {
        let Pipeline { hold, source, .. } = &mut *self.pipeline;
        if source.block_len().is_none() {
            return Err(source.unknown_size().into());
        }
        hold.until_end = true;
        if !std::mem::replace(&mut hold.scattered, true) && source.is_dense() {
            self.add_zeros(None)?;
        }
        Ok(())
    }

    fn place(&mut self, address: LabelSlice, index: u64, number: f64) -> Result<()> {
        let found = if address.len() == 0 {
            Found::Old(0)
        } else {
            self.pipeline.seen.find_or_add(address, self.memory)?
        };
        let (mut cell, count) = (std::mem::take(&mut self.pipeline.scratch), self.pipeline.index);
        cell.clear();
        self.number_cast().apply(&number.to_ne_bytes(), count, &mut cell)?;
        self.spend(BLOCK_COST);
        let pipeline = &mut *self.pipeline;
        (pipeline.scratch, pipeline.index) = (cell, count + 1);
        let position =
            |block: u64| (block * pipeline.source.block_len().unwrap_or_default() + index) as usize;
        match found {
            Found::Old(block) => pipeline.hold.place(position(block), &pipeline.scratch),
            Found::New(block) => {
                let position = position(block);
                self.add_zeros(Some(position))
            }
        }
    }

    fn bind(&mut self, ty: &TensorType) -> Result<()> {
        self.pipeline.source.clone_from(ty);
        self.pipeline.measure(None)
    }

    fn try_cells(&mut self, cells: &[u8], first_index: u64) -> Result<()> {
        self.spend(cells.len());
        self.pipeline.scratch.clear();
        self.pipeline.cells.apply(cells, first_index, &mut self.pipeline.scratch)
    }

    fn memory(&mut self) -> &mut Memory {
        self.memory
    }
}

impl Flow<'_> {
    /// Converts values, and writes or holds them.
    #[inline]
    fn pass(&mut self, input: &[u8], as_numbers: bool) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        let cast = match &mut pipeline.numbers {
            Some(numbers) if as_numbers => numbers,
            _ => &mut pipeline.cells,
        };
        let (count, index, hold) = (cast.count(input), pipeline.index, &mut pipeline.hold);
        match pipeline.outlet.as_mut().filter(|_| !hold.until_end) {
            None => {
                hold.reserve(count * pipeline.layout.size(), self.memory)?;
                cast.apply(input, index, &mut hold.cells)?;
            }
            Some(Outlet { transpose: Some(_), .. }) => {
                cast.apply(input, index, &mut hold.cells)?;
                if hold.cells.len() as u64 == pipeline.block_bytes {
                    pipeline.state = State::Draining(0);
                }
            }
            Some(outlet) if outlet.extent.verbatim => cast.apply(input, index, &mut self.out.bytes)?,
            Some(outlet) => {
                pipeline.scratch.clear();
                cast.apply(input, index, &mut pipeline.scratch)?;
                outlet.writer.cells(&pipeline.scratch, self.out);
            }
        }
        pipeline.index += count as u64;
        self.spend((count * self.pipeline.cost).max(1));
        Ok(())
    }

    fn number_cast(&mut self) -> &mut Cast {
        let Pipeline { numbers, source, layout, .. } = &mut *self.pipeline;
        numbers.get_or_insert_with(|| {
            Box::new(Cast::of_numbers(source.cell_type(), *layout, self.goal.cell_conversion()))
        })
    }

    /// Holds one more block of zeros, unless the result would then be too large.
    fn add_zeros(&mut self, then_place: Option<usize>) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        let (size, block_len) = (pipeline.layout.size(), pipeline.source.block_len().unwrap_or_default());
        let least_per_cell =
            pipeline.outlet.as_ref().map_or(size as u64, |outlet| outlet.extent.least_per_cell);
        self.goal.check_output(((pipeline.hold.cells.len() / size) as u64 + block_len) * least_per_cell)?;
        pipeline.hold.owe_zeros(block_len, size, self.memory)?;
        pipeline.state = State::Filling(then_place);
        Ok(())
    }
}
