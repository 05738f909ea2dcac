//! Sends on what has been held, a piece at a time.

use super::sink::Values;
use super::state::{BLOCK_COST, Mode, Pipeline, RUN, Running};
use crate::codec::error::Result;
use crate::codec::forms::Sink;
use crate::codec::transcode::scattered_cells::Run;

impl Running<'_> {
    /// Does one piece of the work that must come before more is read. False if there is none.
    #[inline]
    pub fn catch_up(&mut self, input_has_ended: bool) -> Result<bool> {
        match self.pipeline.mode {
            Mode::WritingBlock(done) | Mode::WritingAll(done) => self.write_held(done)?,
            Mode::HoldingBlock | Mode::HoldingAll if self.pipeline.held.is_full() => {
                let purpose = self.pipeline.purpose(self.rules);
                let cost = self.pipeline.held.unload(self.memory, purpose)?;
                self.burn(cost);
            }
            _ if !input_has_ended => return Ok(false),
            _ => match self.pipeline.scattered.next_position() {
                Some(position) => self.send_scattered(position)?,
                None => self.end()?,
            },
        }
        Ok(true)
    }

    fn write_held(&mut self, done: u64) -> Result<()> {
        let (size, block_bytes) = (self.pipeline.casts.layout.size(), self.pipeline.block_bytes());
        let most = self.room().saturating_mul(size);
        let Pipeline { mode, writer: Some(writer), held, addresses, source, address, casts, .. } =
            &mut *self.pipeline
        else {
            unreachable!("the output has begun");
        };
        let len = held.len();
        if done == len {
            held.clear();
            if let Mode::WritingAll(_) = mode {
                return self.end();
            }
            *mode = Mode::HoldingBlock;
            return Ok(());
        }
        if let Some(spilled) =
            held.spilled.as_mut().filter(|spilled| spilled.ready(done, &held.cells).is_none())
        {
            let reorder = || writer.reorder(len / block_bytes, size);
            let cost = spilled.fetch(done, &mut held.cells, self.memory, reorder)?;
            self.burn(cost);
            return Ok(());
        }
        let (block, within) = ((done / block_bytes) as usize, done % block_bytes);
        let mut spent = 0;
        if let (0, Some(&number)) = (within, held.blocks.get(block)) {
            addresses.address_of(number.into(), source.mapped_count(), address);
            writer.block(address.all(), self.out)?;
            spent = casts.block_cost() + address.text_len();
        }
        let fetched = held.spilled.as_ref().and_then(|spilled| spilled.ready(done, &held.cells));
        let mut gather = writer.transpose.as_mut().filter(|_| fetched.is_none());
        let ready = match (fetched, &mut gather) {
            (Some(cells), _) => cells,
            (None, Some(gather)) => {
                if within == 0 {
                    gather.rewind();
                }
                gather.peek(&held.cells[(done - within) as usize..][..block_bytes as usize], self.memory)?
            }
            (None, None) => &held.cells[done as usize..],
        };
        let bytes = (ready.len().min(most) as u64).min(block_bytes - within) as usize;
        writer.writer.cells(&ready[..bytes], self.out);
        gather.into_iter().for_each(|gather| gather.consume(bytes));
        if let Mode::WritingBlock(done) | Mode::WritingAll(done) = mode {
            *done += bytes as u64;
        }
        spent += bytes / size * casts.cost;
        self.burn(spent);
        Ok(())
    }

    /// Takes the scattered cells from `position` on as if they had come in order.
    fn send_scattered(&mut self, position: u64) -> Result<()> {
        let block_len = self.pipeline.source.block_len().unwrap_or_default();
        let (block, within) = (position / block_len, position % block_len);
        if within == 0 && !self.pipeline.source.is_dense() {
            let mut address = std::mem::take(&mut self.pipeline.address);
            self.pipeline.addresses.address_of(block, self.pipeline.source.mapped_count(), &mut address);
            self.begin_block(block, address.all())?;
            self.pipeline.address = address;
        }
        let room = self.room().min(RUN) as u64;
        let Pipeline { scattered, writer, mode, casts, .. } = &mut *self.pipeline;
        if let (Run::Zeros(count), Some(writer), Mode::Passing) =
            (scattered.peek(block_len - within), writer, *mode)
            && writer.writer.skip_zeros(count)
        {
            scattered.consume(count);
            self.burn(BLOCK_COST);
            return Ok(());
        }
        let run = scattered.peek(room.min(block_len - within));
        let count = match run {
            Run::Zeros(count) => count as usize,
            Run::Cells(cells) => cells.len() / casts.layout.size(),
        };
        self.pass(Values::Scattered, count)?;
        self.pipeline.scattered.consume(count as u64);
        Ok(())
    }
}
