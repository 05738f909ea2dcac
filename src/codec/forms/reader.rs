//! What a reader does, and what it may ask of the pipeline.

use super::{Blocks, Cursor, Step};
use crate::codec::error::{Fault, Result};
use crate::codec::memory::{Memory, SHORT_UNIT, Unit};
use crate::codec::types::{ElementType, LabelSlice, Layout, TensorType};

/// What a reader knows before the first cell.
pub(crate) struct Header {
    /// The dimensions are in the order of the input. Open sizes are fixed by [`Sink::bind`].
    pub ty: TensorType,
    /// One for a dense tensor.
    pub blocks: Option<u64>,
    pub content: Content,
}

/// What a reader gives to [`Sink::cells`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// Cells as Vespa lays them out.
    Cells,
    /// The caller's elements, which are not yet cells.
    Elements {
        layout: Layout,
        /// What they were before they were normalized.
        original: ElementType,
    },
    /// Int8 cells to which the conversion has been applied.
    Packed,
}

/// What one step along the first axis of a mapped row takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowShape {
    pub bytes: u64,
    pub labels: u64,
}

pub(crate) trait Reader: Send {
    /// Forgets the last tensor, and keeps what the next may use again. `blocks` is the first axis
    /// of a row, which its array's shape leaves out.
    fn reset(&mut self, blocks: Option<u64>);

    /// Reads as far as the type. Called again, from the last commit, until it succeeds.
    fn header(&mut self, cursor: &mut Cursor) -> Step<Header>;

    /// Reads on by one bounded piece, and says whether both tensor and input have ended. A reader
    /// may change its own state only together with a commit, or when it returns `Ok`.
    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool>;

    /// Takes a label that travels beside the input.
    fn label(&mut self, _label: &str, _memory: &mut Memory) -> Result<()> {
        Err(Fault::Invalid("only an array has labels beside it").in_field("labels"))
    }

    /// What the rows of an array share. `even_bytes` is a row's length, unless its blocks are
    /// counted. `None` for an encoded form.
    fn row_shape(&mut self, _even_bytes: Option<u64>) -> Result<Option<RowShape>> {
        Ok(None)
    }

    /// After a dense tensor, all cells of more that are just like it and lie in `input` with
    /// nothing between them. `None` leaves them to be read one by one.
    fn run_of_tensors<'a>(&'a mut self, _input: &'a [u8], _memory: &mut Memory) -> Option<&'a [u8]> {
        None
    }
}

/// Takes a tensor's content, in the order of its [`Header`].
pub(crate) trait Sink {
    /// How many cells to pass at most in the next call; at least one.
    fn room(&self) -> usize;
    /// Starts a block of a tensor with mapped dimensions.
    fn block(&mut self, address: LabelSlice) -> Result<()>;
    /// How many whole blocks [`blocks`](Self::blocks) takes now, which may be none.
    fn room_for_blocks(&self) -> usize;
    /// Many small blocks at once, so that their cells are converted as one run.
    fn blocks(&mut self, blocks: Blocks) -> Result<()>;
    /// The next cells of this block, as the header's content says.
    fn cells(&mut self, cells: &[u8]) -> Result<()>;
    /// The next cells of this block, as numbers from text.
    fn numbers(&mut self, numbers: &[f64]) -> Result<()>;
    /// Says that all cells will come through [`place`](Self::place), and that the others are zero.
    fn scatter(&mut self) -> Result<()>;
    /// One cell, anywhere in any block.
    fn place(&mut self, address: LabelSlice, index: u64, number: f64) -> Result<()>;
    /// Gives the type again, now that all its sizes are known.
    fn bind(&mut self, ty: &TensorType) -> Result<()>;
    /// Fails as [`cells`](Self::cells) would, but keeps nothing.
    fn try_cells(&mut self, cells: &[u8], first_index: u64) -> Result<()>;
    /// Counts work on `bytes` that the sink does not see.
    fn spend(&mut self, bytes: usize);
    fn memory(&mut self) -> &mut Memory;
}

impl dyn Sink + '_ {
    /// To be called before an address of `len` bytes is copied. An ordinary one costs no call.
    #[inline]
    pub fn allow_address(&mut self, len: usize) -> Result<()> {
        if len > SHORT_UNIT { self.memory().allow_copies(Unit::Address, len) } else { Ok(()) }
    }
}
