//! The forms that a tensor takes, with a reader and a writer for each.
//!
//! A reader turns input into a [`Header`] and then into calls on a [`Sink`]. A writer is given
//! labels and cells that are already converted and in order.

mod array;
mod binary;
mod cursor;
mod hex;
mod json;
mod literal;
mod summary;
mod text;

pub use array::{Array, View};
pub(crate) use array::{ArrayReader, ArrayWriter};
pub(crate) use cursor::{Cursor, Halt, Step};
pub(crate) use summary::Summarizer;
pub use summary::Summary;

use super::error::{Fault, Result};
use super::limits::Memory;
use super::types::{Dimension, LabelSlice, Labels, Layout, TensorType};

/// One of Vespa's forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The typed binary format, the content of a `.tbf` file.
    Binary,
    /// The cells of a dense tensor as hex digits.
    Hex,
    /// Tensor JSON, written in the short form and read in any.
    Json,
    /// As JSON, but written with hex strings for the dense parts.
    JsonHex,
    /// A tensor literal, as a query takes it.
    Literal,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 5] = [Self::Binary, Self::Hex, Self::Json, Self::JsonHex, Self::Literal];

    pub(crate) fn reader(self, expected: Option<TensorType>, saturate: bool) -> Box<dyn Reader> {
        match self {
            Self::Binary => Box::new(binary::BinaryReader::new(expected)),
            Self::Hex => Box::new(hex::HexReader::new(expected)),
            Self::Json | Self::JsonHex => Box::new(json::JsonReader::new(expected, saturate)),
            Self::Literal => Box::new(literal::LiteralReader::new(expected, saturate)),
        }
    }

    /// Starts a tensor whose dimensions are sorted and whose sizes are fixed.
    pub(crate) fn writer(
        self,
        ty: &TensorType,
        blocks: Option<u64>,
        out: &mut Output,
    ) -> Result<Box<dyn Writer>> {
        if self != Self::Hex {
            // A blob may have brought names that only Vespa's Java reads.
            ty.dimensions().iter().try_for_each(|dimension| Dimension::check_name(dimension.name()))?;
        }
        Ok(match self {
            Self::Binary => Box::new(binary::BinaryWriter::begin(ty, blocks.unwrap_or_default(), out)),
            Self::Hex => Box::new(hex::HexWriter::begin(ty)?),
            Self::Json | Self::JsonHex => Box::new(json::JsonWriter::begin(ty, self == Self::JsonHex, out)),
            Self::Literal => Box::new(literal::LiteralWriter::begin(ty, out)),
        })
    }
}

/// Where a transcoder appends its result. The caller may empty it between calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Encoded bytes, text, or whole elements.
    pub bytes: Vec<u8>,
    /// An array's labels. A block's labels come no later than its first byte.
    pub labels: Labels,
}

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
    Elements(Layout),
    /// Int8 cells to which the conversion has been applied.
    Packed,
}

pub(crate) trait Reader: Send {
    /// Reads as far as the type. Called again, from the last commit, until it succeeds.
    fn header(&mut self, cursor: &mut Cursor) -> Step<Header>;

    /// Reads on by one bounded piece, and says whether both tensor and input have ended. A reader
    /// may change its own state only together with a commit, or when it returns `Ok`.
    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool>;

    /// Takes a label that travels beside the input.
    fn label(&mut self, _label: &str, _memory: &mut Memory) -> Result<()> {
        Err(Fault::Request("only an array has labels beside it").in_field("labels"))
    }
}

/// One or more whole blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<'a> {
    pub count: usize,
    pub addresses: Addresses<'a>,
    pub cells: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Addresses<'a> {
    /// Each block's label is its number, and the first has this one.
    Numbered(u64),
    Listed(LabelSlice<'a>),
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
    fn memory(&mut self) -> &mut Memory;
}

/// How many bytes a writer makes.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub least_per_cell: u64,
    pub usual_per_cell: u64,
    /// All that is written after the start and is not a cell, where that is known.
    pub overhead: Option<u64>,
    /// Whether the cells go out just as they are given, so that they can be converted in place.
    pub verbatim: bool,
}

pub(crate) trait Writer: Send {
    fn extent(&self) -> Extent;
    /// Starts a block of a tensor with mapped dimensions.
    fn block(&mut self, _address: LabelSlice, _out: &mut Output) -> Result<()> {
        Ok(())
    }
    /// The next cells of this block.
    fn cells(&mut self, cells: &[u8], out: &mut Output);
    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        write_each(self, blocks, out)
    }
    fn end(&mut self, _out: &mut Output) {}
    fn summary(&self) -> Option<Summary> {
        None
    }
}

fn write_each(writer: &mut (impl Writer + ?Sized), blocks: Blocks, out: &mut Output) -> Result<()> {
    let mut numbers = Labels::default();
    let labels = match blocks.addresses {
        Addresses::Listed(labels) => labels,
        Addresses::Numbered(first) => {
            (first..).take(blocks.count).for_each(|number| numbers.push(itoa::Buffer::new().format(number)));
            numbers.all()
        }
    };
    let each_block = blocks.cells.chunks_exact(blocks.cells.len() / blocks.count);
    for (address, cells) in labels.addresses(blocks.count).zip(each_block) {
        writer.block(address, out)?;
        writer.cells(cells, out);
    }
    Ok(())
}
