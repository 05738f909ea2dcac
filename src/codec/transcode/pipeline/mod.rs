//! Between reader and writer: converts cells, checks labels, and holds what cannot yet go out.

mod sink;

use super::cast::Cast;
use super::goal::Goal;
use super::hold::Hold;
use super::outlet::Outlet;
use super::seen::Seen;
use super::{Description, Target};
use crate::codec::cells::Conversion;
use crate::codec::error::{Result, shorten};
use crate::codec::forms::{Content, Format, Header, Output, Sink, Summary};
use crate::codec::limits::{self, MAX_CELLS, Memory};
use crate::codec::types::{Dimension, Labels, Layout, TensorType};

/// Cells that pass through a scratch buffer at a time, which keeps it in the cache.
const RUN: usize = 4096;
/// What a block costs beside its bytes, in bytes of a step.
const BLOCK_COST: usize = 64;

pub(super) struct Pipeline {
    source: TensorType,
    layout: Layout,
    cells: Cast,
    numbers: Option<Box<Cast>>,
    /// Values read so far.
    index: u64,
    seen: Seen,
    hold: Hold,
    /// Bytes in a held block, once the sizes are known.
    block_bytes: u64,
    /// There once the target's header can be written.
    outlet: Option<Outlet>,
    /// What a cell costs, in bytes of a step.
    cost: usize,
    /// The most cells to take at once.
    run: usize,
    state: State,
    scratch: Vec<u8>,
    /// The labels of the held block that is being written.
    address: Labels,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    /// Zeroing a block. Then the cell in `scratch`, if there is an index for it, is placed.
    Filling(Option<usize>),
    /// Writing out what is held, of which this many bytes are done.
    Draining(usize),
    Done,
}

impl Pipeline {
    pub fn try_new(
        header: Header,
        goal: &Goal,
        mut fuel: usize,
        memory: &mut Memory,
        out: &mut Output,
    ) -> Result<Box<Self>> {
        let Header { ty: source, blocks, content } = header;
        let (cell_type, layout) = (source.cell_type(), goal.layout_for(&source));
        let cells = match content {
            Content::Cells => Cast::direct(cell_type.layout(), layout, goal.cell_conversion()),
            Content::Elements(from) => Cast::of_elements(from, cell_type, layout, goal.cell_conversion()),
            Content::Packed => Cast::direct(cell_type.layout(), layout, Conversion::default()),
        };
        let needs_count = matches!(goal.target, Target::Array { .. } | Target::Encoded(Format::Binary));
        let can_open = source.block_len().is_some() && (blocks.is_some() || !needs_count);
        let mut pipeline = Box::new(Self {
            source,
            layout,
            cells,
            numbers: None,
            index: 0,
            seen: Seen::default(),
            hold: Hold::default(),
            block_bytes: 0,
            outlet: None,
            cost: 8,
            run: RUN,
            state: State::Reading,
            scratch: Vec::new(),
            address: Labels::default(),
        });
        pipeline.hold.until_end = !can_open;
        pipeline.measure(blocks)?;
        if can_open {
            Flow { pipeline: &mut pipeline, goal, memory, out, fuel: &mut fuel }.open(blocks)?;
        }
        Ok(pipeline)
    }

    pub fn description(&self) -> Option<&Description> {
        self.outlet.as_ref().map(|outlet| &outlet.description)
    }

    pub fn cells_read(&self) -> u64 {
        self.index
    }

    pub fn summary(&self) -> Option<Summary> {
        self.outlet.as_ref()?.writer.summary()
    }

    fn measure(&mut self, blocks: Option<u64>) -> Result<()> {
        let block_len = self.source.block_len().unwrap_or_default();
        limits::check(
            "the number of cells",
            block_len.saturating_mul(blocks.unwrap_or(1).max(1)),
            MAX_CELLS,
        )?;
        self.block_bytes = block_len * self.layout.size() as u64;
        Ok(())
    }
}

/// A pipeline during one call, with what that call lends it.
pub(super) struct Flow<'a> {
    pub pipeline: &'a mut Pipeline,
    pub goal: &'a Goal,
    pub memory: &'a mut Memory,
    pub out: &'a mut Output,
    /// Bytes of work left in this step.
    pub fuel: &'a mut usize,
}

impl Flow<'_> {
    pub fn is_done(&self) -> bool {
        self.pipeline.state == State::Done
    }

    /// Does one piece of the work that must come before more is read. False if there is none.
    #[inline]
    pub fn catch_up(&mut self) -> Result<bool> {
        match self.pipeline.state {
            State::Filling(index) => self.fill(index).map(|()| true),
            State::Draining(_) => self.drain().map(|()| true),
            State::Reading | State::Done => Ok(false),
        }
    }

    fn open(&mut self, blocks: Option<u64>) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        let outlet = Outlet::open(&pipeline.source, blocks, pipeline.layout, self.goal, self.out)?;
        if outlet.transpose.is_some() && !pipeline.hold.until_end && blocks != Some(0) {
            let sorted = pipeline.source.clone().sorted();
            let names: Vec<_> = sorted.indexed().map(Dimension::name).collect();
            pipeline.hold.reserve_block(
                pipeline.block_bytes,
                &shorten(&names.join(", "), 300),
                self.memory,
            )?;
        }
        pipeline.cost = outlet.extent.usual_per_cell as usize;
        if outlet.extent.verbatim && pipeline.cells.is_direct() {
            pipeline.run = usize::MAX;
        }
        // One allocation for a small result. A large one is for the caller to make room for.
        let expected = outlet.description.total_bytes.unwrap_or(0).min((*self.fuel).min(1 << 20) as u64);
        self.out.bytes.reserve((expected as usize).saturating_sub(self.out.bytes.len()));
        pipeline.outlet = Some(outlet);
        Ok(())
    }

    /// The reader has reached the end.
    pub fn end(&mut self) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        if pipeline.outlet.is_none() {
            if pipeline.source.block_len().is_none() {
                return Err(pipeline.source.unknown_size().into());
            }
            let blocks = Some(if pipeline.source.is_dense() { 1 } else { pipeline.seen.len() });
            self.open(blocks)?;
        }
        match (&mut self.pipeline.outlet, self.pipeline.hold.cells.is_empty()) {
            (Some(outlet), true) => {
                outlet.writer.end(self.out);
                self.pipeline.state = State::Done;
            }
            _ => self.pipeline.state = State::Draining(0),
        }
        Ok(())
    }

    /// Writes one piece of what is held.
    fn drain(&mut self) -> Result<()> {
        let most = self.room().saturating_mul(self.pipeline.layout.size());
        let block_bytes = self.pipeline.block_bytes as usize;
        let Pipeline {
            state: State::Draining(done), outlet: Some(outlet), hold, seen, source, address, ..
        } = &mut *self.pipeline
        else {
            return Ok(());
        };
        let (block, within) = (*done / block_bytes, *done % block_bytes);
        let mut spent = 0;
        if within == 0 && hold.until_end && !source.is_dense() {
            seen.address_of(block as u64, source.mapped().count(), address);
            outlet.block(address.all(), self.out)?;
            spent = BLOCK_COST + address.text_len();
        }
        let held = &hold.cells[block * block_bytes..][..block_bytes];
        let ready = match &mut outlet.transpose {
            Some(gather) => {
                if within == 0 {
                    gather.rewind();
                }
                gather.peek(held, self.memory)?
            }
            None => &held[within..],
        };
        let bytes = ready.len().min(most);
        outlet.writer.cells(&ready[..bytes], self.out);
        outlet.transpose.iter_mut().for_each(|gather| gather.consume(bytes));
        *done += bytes;
        let finished = *done == hold.cells.len();
        self.spend(spent + bytes / self.pipeline.layout.size() * self.pipeline.cost);
        if finished {
            self.pipeline.hold.cells.clear();
            self.pipeline.state = State::Reading;
            if self.pipeline.hold.until_end {
                return self.end();
            }
        }
        Ok(())
    }

    #[inline]
    fn spend(&mut self, bytes: usize) {
        *self.fuel = self.fuel.saturating_sub(bytes);
    }

    fn fill(&mut self, then_place: Option<usize>) -> Result<()> {
        let (size, before) = (self.pipeline.layout.size(), self.pipeline.hold.cells.len());
        let filled = self.pipeline.hold.fill((*self.fuel / size).max(1), size);
        self.spend(self.pipeline.hold.cells.len() - before);
        let Pipeline { hold, state, scratch, .. } = &mut *self.pipeline;
        if !filled {
            return Ok(());
        }
        *state = State::Reading;
        then_place.map_or(Ok(()), |index| hold.place(index, scratch))
    }
}
