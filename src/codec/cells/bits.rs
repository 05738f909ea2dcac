//! One bit per element and back, with the first element in a byte's top bit.

use super::simd::{Level, read_ahead};
use super::{Conversion, Converter};
use crate::codec::error::{Place, Result};
use crate::codec::types::{ElementType, Layout};

/// Elements per pass, so that their signs are still in the first-level cache when they are packed.
const RUN: usize = 4096;
/// Bytes that are read between two requests for more.
const PIECE: usize = 1 << 10;

/// Packs rows of elements into bytes, padding each row with zeros.
pub(super) struct Packer {
    converter: Converter,
    row_len: u64,
    /// Elements of this row that are in `signs` or packed.
    column: u64,
    /// A byte per element that is not yet packed.
    signs: Vec<u8>,
}

impl Packer {
    pub fn new(from: Layout, conversion: Conversion, row_len: u64) -> Self {
        // Rows that need no padding might as well be one endless row.
        let row_len = if row_len.is_multiple_of(8) { u64::MAX } else { row_len };
        let converter = Converter::signs(from, conversion, Some(Level::best()));
        Self { converter, row_len, column: 0, signs: Vec::new() }
    }

    /// Forgets a row that was begun.
    pub fn reset(&mut self) {
        self.column = 0;
        self.signs.clear();
    }

    /// Appends every byte that `input` completes. An error counts elements from `index`.
    pub fn pack(&mut self, mut input: &[u8], mut index: u64, out: &mut Vec<u8>) -> Result<()> {
        let size = self.converter.input_size();
        while input.len() >= size {
            let count = (self.row_len - self.column).min((input.len() / size).min(RUN) as u64);
            let run;
            (run, input) = input.split_at(count as usize * size);
            for piece in run.chunks(PIECE) {
                read_ahead(piece);
                self.converter.convert(piece, index, &mut self.signs)?;
                index += (piece.len() >> size.ilog2()) as u64;
            }
            self.column += count;
            if self.column == self.row_len {
                self.column = 0;
                self.signs.resize(self.signs.len().next_multiple_of(8), 0);
            }
            let (groups, rest) = self.signs.as_chunks::<8>();
            // The product has each byte's low bit in its top byte, first byte first.
            let pack = |&group: &[u8; 8]| (u64::from_le_bytes(group).wrapping_mul(SPREAD) >> 56) as u8;
            Level::best().run(
                #[inline(always)]
                || out.extend(groups.iter().map(pack)),
            );
            self.signs.drain(..self.signs.len() - rest.len());
        }
        Ok(())
    }
}

const SPREAD: u64 = 0x8040_2010_0804_0201;

/// Turns each byte into eight elements.
pub(crate) struct Unpacker {
    size: usize,
    /// The eight elements for each value of a byte.
    table: Vec<u8>,
}

impl Unpacker {
    pub fn try_new(to: Layout, conversion: Conversion) -> Result<Self> {
        let bits =
            |byte: u8| ((u64::from(byte).wrapping_mul(SPREAD) >> 7) & 0x0101_0101_0101_0101).to_le_bytes();
        let all: [[u8; 8]; 256] = std::array::from_fn(|byte| bits(byte as u8));
        let mut converter =
            Converter::new(ElementType::Int8.layout(), to, conversion.with_reinterpret(false));
        let mut table = Vec::new();
        // Only a scale can make 0 or 1 unfit.
        converter
            .convert(all.as_flattened(), 0, &mut table)
            .map_err(|error| error.moved_to(Place::Field("scale")))?;
        Ok(Self { size: to.size(), table })
    }

    pub fn unpack(&self, input: &[u8], out: &mut Vec<u8>) {
        match self.size {
            1 => self.look_up::<8>(input, out),
            2 => self.look_up::<16>(input, out),
            4 => self.look_up::<32>(input, out),
            _ => self.look_up::<64>(input, out),
        }
    }

    fn look_up<const BYTES: usize>(&self, input: &[u8], out: &mut Vec<u8>) {
        let table = &self.table.as_chunks::<BYTES>().0[..256];
        out.extend(input.iter().flat_map(|&byte| table[usize::from(byte)]));
    }
}
