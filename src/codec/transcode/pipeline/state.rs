//! What a pipeline keeps from tensor to tensor, and how it goes from one mode to the next.

use crate::codec::error::{Fault, Result, shorten};
use crate::codec::forms::{Content, Header, Output, Summary};
use crate::codec::limits::{self, MAX_CELLS};
use crate::codec::memory::{Memory, Purpose, Unit};
use crate::codec::remedy::Remedy;
use crate::codec::transcode::address_set::AddressSet;
use crate::codec::transcode::cast::Cast;
use crate::codec::transcode::cell_buffer::{CellBuffer, SPILL_RUN};
use crate::codec::transcode::ordered_writer::OrderedWriter;
use crate::codec::transcode::output_rules::OutputRules;
use crate::codec::transcode::plan::{Description, Target};
use crate::codec::transcode::scattered_cells::ScatteredCells;
use crate::codec::transcode::zero_filter::ZeroFilter;
use crate::codec::types::{Dimension, Labels, Layout, TensorType};

/// Cells that pass through a scratch buffer at a time, which keeps it in the cache.
pub(super) const RUN: usize = 4096;
/// What a block costs beside its bytes, in bytes of a step.
pub(super) const BLOCK_COST: usize = 64;
/// The most that a block's number takes as a label, with what any form puts around it.
const LABEL: usize = 20;
/// The most that any form writes after a dense tensor's last cell and bracket.
const END: usize = 2;

/// What becomes of cells just now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// They are written as they come.
    Passing,
    /// Each block is held until it is whole, to be transposed or dropped.
    HoldingBlock,
    /// That block is written, and this many of its bytes are done.
    WritingBlock(u64),
    /// All are held, since the output starts with a count or a size that only the end will show.
    HoldingAll,
    /// What was held is written, and this many of its bytes are done.
    WritingAll(u64),
    /// They come by address, and go through the other modes once all are there.
    Scattering,
    Done,
}

pub(in crate::codec::transcode) struct Pipeline {
    pub(super) source: TensorType,
    pub(super) mode: Mode,
    pub(super) casts: Casts,
    /// Kept from the last tensor until this one's output can begin.
    pub(super) writer: Option<OrderedWriter>,
    pub(super) has_begun: bool,
    /// Values read so far.
    pub(super) index: u64,
    pub(super) addresses: AddressSet,
    pub(super) held: CellBuffer,
    pub(super) scattered: ScatteredCells,
    pub(super) scratch: Vec<u8>,
    /// The labels of a block that is written after it was read.
    pub(super) address: Labels,
}

/// All that follows from the source's cell type and content.
pub(super) struct Casts {
    pub content: Content,
    /// What the writer is given for each cell.
    pub layout: Layout,
    pub cells: Cast,
    /// Made when the first number comes.
    pub numbers: Option<Box<Cast>>,
    /// There if blocks of zeros are dropped.
    pub zeros: Option<Box<ZeroFilter>>,
    /// What a cell costs, in bytes of a step: no less than it can write.
    pub cost: usize,
    /// What a block can write beside its cells, and the text of labels that are not numbers.
    pub per_block: usize,
    /// The most cells to take at once.
    pub run: usize,
}

impl Casts {
    fn try_new(
        source: &TensorType,
        content: Content,
        rules: &OutputRules,
        memory: &mut Memory,
    ) -> Result<Self> {
        memory.allow_copies(Unit::Type, source.weight())?;
        if rules.conversion.drop_zeros && source.is_dense() {
            return Err(Fault::Invalid("needs a mapped dimension").in_field("drop_zeros"));
        }
        let layout = rules.layout_for(source, content);
        let cells = Cast::try_new(content, source.cell_type(), layout, rules)?;
        let zeros = rules.conversion.drop_zeros.then(|| Box::new(ZeroFilter::new(layout)));
        let per_block = LABEL * source.mapped_count();
        Ok(Self { content, layout, cells, numbers: None, zeros, cost: 8, per_block, run: RUN })
    }

    /// What a block costs beside its cells and the text of its labels.
    #[inline]
    pub fn block_cost(&self) -> usize {
        BLOCK_COST.max(self.per_block)
    }
}

impl Pipeline {
    pub fn try_new(header: &Header, rules: &OutputRules, memory: &mut Memory) -> Result<Self> {
        let casts = Casts::try_new(&header.ty, header.content, rules, memory)?;
        let (writer, has_begun, index, addresses, held, scattered, scratch, address) = Default::default();
        let (source, mode) = (header.ty.clone(), Mode::Done);
        Ok(Self {
            source,
            mode,
            casts,
            writer,
            has_begun,
            index,
            addresses,
            held,
            scattered,
            scratch,
            address,
        })
    }

    #[inline]
    pub fn description(&self) -> Option<&Description> {
        self.writer.as_ref().filter(|_| self.has_begun).map(|writer| &writer.description)
    }

    pub fn cells_read(&self) -> u64 {
        self.index
    }

    /// How many dense tensors like this one can be written within a `step`.
    pub fn tensors_within(&self, step: usize) -> usize {
        let start = self.writer.as_ref().map_or(0, |writer| writer.start_len);
        let cells = self.source.block_len().unwrap_or_default() as usize;
        step / cells.saturating_mul(self.casts.cost).saturating_add(start + END)
    }

    pub fn summary(&self) -> Option<Summary> {
        self.writer.as_ref().filter(|_| self.has_begun)?.writer.summary()
    }

    /// Bytes in a converted block, or 0 while a size is open.
    #[inline]
    pub(super) fn block_bytes(&self) -> u64 {
        self.source.block_len().unwrap_or_default() * self.casts.layout.size() as u64
    }

    #[inline]
    pub(super) fn check_size(&self, blocks: u64) -> Result<()> {
        let cells = self.source.block_len().unwrap_or_default().saturating_mul(blocks.max(1));
        limits::check("the number of cells", cells, MAX_CELLS)
    }

    /// Why cells are held in this mode.
    pub(super) fn purpose(&self, rules: &OutputRules) -> Purpose<'static> {
        if self.mode == Mode::HoldingBlock {
            Purpose { work: "holding a block until it is whole", remedies: &[] }
        } else if self.source.block_len().is_none() {
            Purpose { work: "holding a tensor until its sizes are counted", remedies: &[Remedy::GiveType] }
        } else {
            let remedies =
                if matches!(rules.target, Target::Encoded(_)) { &[Remedy::UseJson][..] } else { &[] };
            Purpose {
                work: "holding a tensor until its blocks are counted, as binary and arrays need,",
                remedies,
            }
        }
    }
}

/// A pipeline during one call, with what that call lends it.
pub(in crate::codec::transcode) struct Running<'a> {
    pub pipeline: &'a mut Pipeline,
    pub rules: &'a OutputRules,
    pub memory: &'a mut Memory,
    pub out: &'a mut Output,
    /// Bytes of work left in this step.
    pub fuel: &'a mut usize,
}

impl Running<'_> {
    /// Starts a tensor. All that was made for the last is kept if it suits this one.
    #[inline]
    pub fn start(&mut self, Header { ty, blocks, content }: Header) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        pipeline.has_begun = false;
        if pipeline.source != ty || pipeline.casts.content != content {
            pipeline.casts = Casts::try_new(&ty, content, self.rules, self.memory)?;
            pipeline.source = ty;
        }
        pipeline.index = 0;
        pipeline.addresses.clear(self.memory);
        pipeline.held.reset(self.memory);
        pipeline.scattered.close(0);
        pipeline.check_size(blocks.unwrap_or(1))?;
        self.choose_mode(blocks)
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.pipeline.mode == Mode::Done
    }

    /// Chooses the mode for cells that come in order, and begins the output if it can.
    #[inline]
    pub(super) fn choose_mode(&mut self, blocks: Option<u64>) -> Result<()> {
        let drops = self.pipeline.casts.zeros.is_some();
        let kept = blocks.filter(|_| !drops);
        if self.pipeline.source.block_len().is_none() || (kept.is_none() && self.rules.needs_count()) {
            self.pipeline.mode = Mode::HoldingAll;
            return Ok(());
        }
        let transposes = self.begin(kept)?.transpose.is_some();
        self.pipeline.mode = if transposes || drops { Mode::HoldingBlock } else { Mode::Passing };
        if transposes && blocks != Some(0) { self.reserve_transpose() } else { Ok(()) }
    }

    /// Begins the output, unless that has been done.
    #[inline]
    pub(super) fn begin(&mut self, blocks: Option<u64>) -> Result<&OrderedWriter> {
        let Pipeline { source, casts, writer, has_begun, .. } = &mut *self.pipeline;
        if writer.as_ref().is_some_and(|writer| writer.source != *source) {
            let band = writer.take().and_then(|writer| writer.transpose);
            band.into_iter().for_each(|gather| self.memory.give_back(gather.allocated()));
        }
        let writer = match writer {
            Some(writer) => writer,
            empty => empty.insert(OrderedWriter::try_new(source, casts.content, self.rules)?),
        };
        if !*has_begun {
            writer.begin(blocks, self.rules, self.out)?;
            *has_begun = true;
            casts.cost = writer.extent.most_per_cell as usize;
            casts.per_block = LABEL * source.mapped_count() + writer.extent.most_per_block;
            casts.run = if writer.extent.verbatim && casts.cells.is_direct() { usize::MAX } else { RUN };
            // One allocation for a small result. A large one is for the caller to make room for.
            let expected = writer.description.total_bytes.unwrap_or(0).min((*self.fuel).min(1 << 20) as u64);
            self.out.bytes.reserve((expected as usize).saturating_sub(self.out.bytes.len()));
        }
        Ok(writer)
    }

    /// A block that can never be held is refused before any of it is read.
    fn reserve_transpose(&mut self) -> Result<()> {
        let bytes = self.pipeline.block_bytes();
        if self.pipeline.held.keep_for_blocks(bytes) {
            return Ok(());
        }
        let sorted = self.pipeline.source.clone().sorted();
        let names: Vec<_> = sorted.indexed().map(Dimension::name).collect();
        let work = format!("transposing to or from Vespa's order ({})", shorten(&names.join(", "), 300));
        let Pipeline { held, writer: Some(writer), casts, .. } = &mut *self.pipeline else {
            unreachable!("the output has begun");
        };
        let purpose = Purpose { work: &work, remedies: &[Remedy::SortAxes] };
        held.reserve_blocks(bytes, || writer.reorder(1, casts.layout.size()), self.memory, purpose)?;
        if held.spilled.is_some() {
            casts.run = casts.run.min(SPILL_RUN);
        }
        Ok(())
    }

    /// The last cell has come.
    #[inline]
    pub fn end(&mut self) -> Result<()> {
        let pipeline = &mut *self.pipeline;
        match pipeline.mode {
            Mode::Scattering => {
                let blocks = if pipeline.source.is_dense() { 1 } else { pipeline.addresses.len() };
                pipeline.scattered.close(blocks * pipeline.source.block_len().unwrap_or_default());
                self.choose_mode(Some(blocks))
            }
            Mode::HoldingAll => {
                if pipeline.source.block_len().is_none() {
                    return Err(pipeline.source.unknown_size());
                }
                pipeline.held.end_block();
                pipeline.mode = Mode::WritingAll(0);
                let blocks = if pipeline.source.is_dense() { 1 } else { pipeline.held.blocks.len() as u64 };
                self.begin(Some(blocks)).map(drop)
            }
            Mode::Passing | Mode::HoldingBlock | Mode::WritingBlock(_) | Mode::WritingAll(_) | Mode::Done => {
                pipeline.writer.iter_mut().for_each(|writer| writer.writer.end(self.out));
                pipeline.mode = Mode::Done;
                if pipeline.held.spilled.is_some() {
                    pipeline.held.reset(self.memory);
                }
                Ok(())
            }
        }
    }

    #[inline]
    pub(super) fn burn(&mut self, bytes: usize) {
        *self.fuel = self.fuel.saturating_sub(bytes);
    }
}
