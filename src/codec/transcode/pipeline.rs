//! Between reader and writer: converts cells, checks labels, and holds what cannot yet go out.

use super::cast::Cast;
use super::hold::Hold;
use super::outlet::Outlet;
use super::seen::{Found, Seen};
use super::{Description, Target};
use crate::codec::cells::Conversion;
use crate::codec::error::{Fault, Result, shorten};
use crate::codec::forms::{Addresses, Blocks, Content, Format, Header, Output, Sink, Summary};
use crate::codec::limits::{self, MAX_CELLS, Memory};
use crate::codec::types::{CellType, Dimension, LabelSlice, Labels, Layout, TensorType};

/// Cells that pass through a scratch buffer at a time, which keeps it in the cache.
const RUN: usize = 4096;
/// Small blocks that are passed on at a time.
const BLOCK_RUN: usize = 512;
/// What a block costs beside its bytes, in bytes of a step.
const BLOCK_COST: usize = 64;

/// The target's half of a plan.
pub(super) struct Goal {
    pub target: Target,
    /// Names an array's dimensions in the order wanted.
    pub order: Option<TensorType>,
    pub cell_type: Option<CellType>,
    pub conversion: Conversion,
    pub max_output: u64,
}

impl Goal {
    pub fn cell_type_for(&self, source: &TensorType) -> CellType {
        match self.target {
            // The only kind of scalar that Vespa's C++ reads.
            Target::Encoded(_) if source.is_scalar() => CellType::Double,
            Target::Encoded(_) => self.cell_type.unwrap_or(source.cell_type()),
            Target::Array { .. } | Target::Summary => source.cell_type(),
        }
    }

    pub fn check_output(&self, needed: u64) -> Result<()> {
        if needed > self.max_output {
            Err(Fault::OutputTooLarge { needed, limit: self.max_output }.into())
        } else {
            Ok(())
        }
    }

    /// What the writer is given for each cell.
    fn layout_for(&self, source: &TensorType) -> Layout {
        let cell_type = self.cell_type_for(source);
        match self.target {
            Target::Encoded(_) | Target::Array { unpack_bits: true, .. } => cell_type.layout(),
            Target::Array { element_type, .. } => element_type.unwrap_or(cell_type.element_type()).layout(),
            Target::Summary => Layout::F64,
        }
    }

    /// The conversion of cells. Unpacking applies the caller's to the bits.
    fn cell_conversion(&self) -> Conversion {
        match self.target {
            Target::Array { unpack_bits: true, .. } => Conversion::default(),
            _ => self.conversion,
        }
    }
}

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
        let Pipeline { state: State::Draining(done), outlet: Some(outlet), hold, seen, source, .. } =
            &mut *self.pipeline
        else {
            return Ok(());
        };
        let (block, within) = (*done / block_bytes, *done % block_bytes);
        let mut spent = 0;
        if within == 0 && hold.until_end && !source.is_dense() {
            let mut address = Labels::default();
            seen.address_of(block as u64, source.mapped().count(), &mut address);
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
