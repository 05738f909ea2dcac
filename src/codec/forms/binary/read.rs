use super::tag::{HAS_CELL_TYPE, HAS_INDEXED, HAS_MAPPED, WIDE};
use crate::codec::error::{Fault, quote};
use crate::codec::forms::{Addresses, Blocks, Content, Cursor, Halt, Header, Reader, Sink, Step, impostors};
use crate::codec::limits::{self, MAX_LABEL, MAX_NAME};
use crate::codec::memory::Memory;
use crate::codec::types::{CellType, Dimension, Labels, Size, TensorType};

/// Bytes of small blocks that are collected at a time.
const RUN: u64 = 16 << 10;

#[derive(Default)]
pub(in crate::codec) struct BinaryReader {
    expected: Option<TensorType>,
    /// The last tensor's type, and the bytes that spelled it.
    known: Option<TensorType>,
    known_bytes: Vec<u8>,
    /// Whether the tag of those bytes calls for a count of blocks.
    is_counted: bool,
    cell_size: usize,
    labels_per_block: usize,
    block_len: u64,
    blocks_left: u64,
    /// The blocks so far, while each has had its own number as its only label.
    numbered: Option<u64>,
    cells_left: u64,
    /// A sparse scalar with no block is zero.
    owes_zero: bool,
    labels: Labels,
    cells: Vec<u8>,
}

impl BinaryReader {
    pub fn new(expected: Option<TensorType>) -> Self {
        Self { expected, ..Self::default() }
    }

    fn read_type(&mut self, cursor: &mut Cursor) -> Step<TensorType> {
        let (rest, start) = (cursor.rest(), cursor.offset());
        if let Some(ty) = self.known.as_ref().filter(|_| rest.starts_with(&self.known_bytes)) {
            cursor.skip(self.known_bytes.len());
            return Ok(ty.clone());
        }
        impostors::refuse(cursor)?;
        let (mut ty, is_counted) = parse_type(cursor)?;
        if let Some(expected) = &self.expected {
            ty.agree_with(expected)?;
        }
        rest[..(cursor.offset() - start) as usize].clone_into(&mut self.known_bytes);
        (self.known, self.is_counted) = (Some(ty.clone()), is_counted);
        Ok(ty)
    }

    #[inline]
    fn read_address(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step {
        let start = self.labels.text_len();
        for _ in 0..self.labels_per_block {
            let label = read_string(cursor, "a label", "a label's length in bytes", MAX_LABEL)?;
            sink.allow_address(self.labels.text_len() - start + label.len())?;
            self.labels.push(label);
        }
        Ok(())
    }

    /// Passes on as many small blocks as have arrived whole, and says whether there were any.
    /// Anything else, a fault included, is left for the slower way.
    fn read_blocks(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        let most = self.blocks_left.min(sink.room_for_blocks() as u64) as usize;
        let (block_bytes, start) = (self.block_len as usize * self.cell_size, cursor.offset());
        self.labels.clear();
        self.cells.clear();
        let (mut count, mut end) = (0, start);
        if let Some(first) = self.numbered {
            let (mut counter, mut rest) = (super::counter(first), cursor.rest());
            while count < most
                && let Some((cells, after)) =
                    counter.strip_from(rest).and_then(|rest| rest.split_at_checked(block_bytes))
            {
                self.cells.extend_from_slice(cells);
                counter.step();
                (count, rest) = (count + 1, after);
            }
            if count > 0 {
                cursor.skip(cursor.rest().len() - rest.len());
                sink.blocks(Blocks { count, addresses: Addresses::Numbered(first), cells: &self.cells })?;
                (self.blocks_left, self.numbered) =
                    (self.blocks_left - count as u64, Some(first + count as u64));
                return Ok(true);
            }
        }
        while count < most && end - start < RUN {
            let Ok(cells) =
                self.read_address(cursor, sink).and_then(|()| cursor.take(block_bytes, "more cells"))
            else {
                break;
            };
            self.cells.extend_from_slice(cells);
            (count, end) = (count + 1, cursor.offset());
        }
        cursor.seek(end);
        if count > 0 {
            let addresses = Addresses::Listed(self.labels.slice(0, count * self.labels_per_block));
            sink.blocks(Blocks { count, addresses, cells: &self.cells })?;
            (self.blocks_left, self.numbered) = (self.blocks_left - count as u64, None);
        }
        Ok(count > 0)
    }
}

impl Reader for BinaryReader {
    fn reset(&mut self, _: Option<u64>) {
        self.cells_left = 0;
    }

    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        let ty = self.read_type(cursor)?;
        let blocks = match (self.is_counted, ty.is_dense()) {
            (false, _) => 1,
            (true, false) => read_int(cursor, "the number of blocks")?,
            (true, true) => read_checked(cursor, "0 or 1 cells in a scalar", |blocks| blocks < 2)?,
        };
        self.cell_size = ty.cell_type().size();
        self.labels_per_block = ty.mapped_count();
        self.block_len = ty.block_len().unwrap_or_default();
        self.blocks_left = blocks;
        self.numbered = (self.labels_per_block == 1).then_some(0);
        self.owes_zero = ty.is_scalar() && blocks == 0;

        let least_block =
            self.block_len.saturating_mul(self.cell_size as u64).saturating_add(self.labels_per_block as u64);
        let (needed, found) = (least_block.saturating_mul(blocks), cursor.rest().len() as u64);
        let mut blocks = if ty.is_dense() { 1 } else { blocks };
        // Too many cells are refused as such, as they are on a stream.
        let is_allowed = self.block_len.saturating_mul(blocks) <= limits::MAX_CELLS;
        if cursor.is_last() && needed > found && is_allowed {
            if ty.is_dense() || (least_block > found && least_block > RUN) {
                return Err(cursor.fail(Fault::CutShort { needed, found, holder: ty.brief() }));
            }
            // This must fail too, but a fault in a label comes first, as it does on a stream.
            // Meanwhile no room is made for more blocks than can follow.
            blocks = found / least_block + 1;
        }
        let blocks = Some(blocks);
        Ok(Header { ty, blocks, content: Content::Cells })
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        if self.cells_left == 0 {
            if self.blocks_left == 0 {
                cursor.end()?;
                if self.owes_zero {
                    sink.cells(&[0; 8][..self.cell_size])?;
                }
                return Ok(true);
            }
            if self.labels_per_block > 0 {
                if self.read_blocks(cursor, sink)? {
                    return Ok(false);
                }
                self.labels.clear();
                self.read_address(cursor, sink)?;
                sink.block(self.labels.all())?;
                let is_label = |&number: &u64| self.labels.get(0) == itoa::Buffer::new().format(number);
                self.numbered = self.numbered.filter(is_label).map(|number| number + 1);
                cursor.commit();
            }
            self.blocks_left -= 1;
            self.cells_left = self.block_len;
        }
        let arrived = cursor.rest().len() >> self.cell_size.ilog2();
        let count = self.cells_left.min(arrived.min(sink.room()) as u64);
        if count == 0 {
            return Err(Halt::More("more cells"));
        }
        sink.cells(cursor.take(count as usize * self.cell_size, "more cells")?)?;
        self.cells_left -= count;
        Ok(false)
    }

    #[inline]
    fn run_of_tensors<'a>(&'a mut self, input: &'a [u8], _: &mut Memory) -> Option<&'a [u8]> {
        let header = Some(&self.known_bytes[..]).filter(|_| !self.is_counted)?;
        let len = header.len() + self.block_len as usize * self.cell_size;
        if input.len() == len {
            return input.strip_prefix(header);
        }
        self.cells.clear();
        for blob in input.chunks(len) {
            self.cells.extend_from_slice(blob.strip_prefix(header)?);
        }
        Some(&self.cells)
    }
}

/// Also says whether a count of blocks follows.
fn parse_type(cursor: &mut Cursor) -> Step<(TensorType, bool)> {
    let tag = read_checked(
        cursor,
        "a tag of the binary format (1, 2, 3, 5, 6 or 7)",
        |tag| matches!(tag, 1..=3 | 5..=7),
    )?;
    let cell_type = match tag & HAS_CELL_TYPE {
        0 => CellType::Double,
        _ => CellType::ALL[read_checked(cursor, "a cell type from 0 to 3", |number| number < 4)? as usize],
    };
    let mut dimensions = Vec::new();
    for kind in [HAS_MAPPED, HAS_INDEXED] {
        if tag & kind != 0 {
            read_dimensions(cursor, kind == HAS_MAPPED, &mut dimensions)?;
        }
    }
    let ty = TensorType::try_new(cell_type, dimensions).map_err(|error| cursor.fail(error))?;
    let is_counted = !ty.is_dense() || tag & HAS_INDEXED == 0;
    Ok((ty, is_counted))
}

fn read_dimensions(cursor: &mut Cursor, mapped: bool, dimensions: &mut Vec<Dimension>) -> Step {
    let count = read_int(cursor, "the number of dimensions")?;
    TensorType::check_rank(dimensions.len() as u64 + count).map_err(|error| cursor.fail(error))?;
    let mut earlier = "";
    for _ in 0..count {
        let name = read_string(cursor, "a dimension's name", "a name's length in bytes", MAX_NAME)?;
        if name < earlier {
            return Err(
                cursor.fail(Fault::UnsortedDimensions { earlier: quote(earlier), later: quote(name) })
            );
        }
        earlier = name;
        let size = if mapped {
            Ok(Size::Mapped)
        } else {
            Size::fixed(name, read_int(cursor, "a dimension's size")?)
        };
        dimensions.push(
            size.and_then(|size| Dimension::from_blob(name, size)).map_err(|error| cursor.fail(error))?,
        );
    }
    Ok(())
}

#[inline]
fn read_int(cursor: &mut Cursor, what: &'static str) -> Step<u64> {
    let (value, width) = match *cursor.rest() {
        [small @ 0..128, ..] => (small.into(), 1),
        [a, b, c, d, ..] => (u32::from_be_bytes([a, b, c, d]) & !WIDE, 4),
        _ => return Err(Halt::More(what)),
    };
    cursor.skip(width);
    Ok(value.into())
}

fn read_checked(cursor: &mut Cursor, expected: &'static str, allowed: impl Fn(u64) -> bool) -> Step<u64> {
    let start = cursor.offset();
    let value = read_int(cursor, expected)?;
    if !allowed(value) {
        cursor.seek(start);
        return Err(cursor.fail(Fault::Syntax { expected, found: value.to_string() }));
    }
    Ok(value)
}

#[inline]
fn read_string<'a>(
    cursor: &mut Cursor<'a>,
    what: &'static str,
    length: &'static str,
    limit: u64,
) -> Step<&'a str> {
    let len = read_int(cursor, length)?;
    limits::check(length, len, limit).map_err(|error| cursor.fail(error))?;
    let bytes = cursor.rest().get(..len as usize).ok_or(Halt::More(what))?;
    let text = str::from_utf8(bytes).map_err(|_| cursor.fail(Fault::NotUtf8(what)))?;
    cursor.skip(bytes.len());
    Ok(text)
}
