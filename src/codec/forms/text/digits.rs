//! One block's cells as hex digits.

use crate::codec::error::{Fault, Result};
use crate::codec::forms::{Cursor, Halt, Sink, Step};
use crate::codec::types::{CellType, TensorType};

/// Bytes decoded at a time, which stay in the first-level cache for the sink.
const RUN: usize = 8 << 10;

#[derive(Default)]
pub(in crate::codec) struct DigitReader {
    /// All digits of this block so far. Those past its end are counted for the message.
    found: u64,
    /// The digits of a cell that the input or white space has cut.
    partial: Vec<u8>,
    cells: Vec<u8>,
}

impl DigitReader {
    /// Forgets a block that was begun.
    pub fn reset(&mut self) {
        self.found = 0;
        self.partial.clear();
    }

    /// The bytes of `digits`, if it has nothing else.
    pub fn decode_all(&mut self, digits: &[u8]) -> Option<&[u8]> {
        decode(digits, &mut self.cells).then_some(&self.cells)
    }

    /// Reads some digits. Returns true if the cursor is at something else, or at the very end.
    pub fn advance(&mut self, cursor: &mut Cursor, ty: &TensorType, sink: &mut dyn Sink) -> Step<bool> {
        let rest = cursor.rest();
        if !rest.first().is_some_and(u8::is_ascii_hexdigit) {
            return if rest.is_empty() && !cursor.is_last() {
                Err(Halt::More("hex digits"))
            } else {
                Ok(true)
            };
        }
        if self.found == 0 && rest[0] == b'0' && (cursor.starts_with(b"0x")? || cursor.starts_with(b"0X")?) {
            let found = "the prefix 0x, which Vespa's hex does not have".to_owned();
            return Err(cursor.fail(Fault::Syntax { expected: "a hex digit", found }));
        }
        let width = 2 * ty.cell_type().size();
        let wanted = ty
            .block_len()
            .map_or(u64::MAX, |cells| cells.saturating_mul(width as u64))
            .saturating_sub(self.found);
        let digits_in = |window: &[u8]| window.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        let mut window = &rest[..rest.len().min(2 * RUN)];
        if wanted == 0 {
            window = &window[..digits_in(window)];
        } else if self.partial.is_empty() && window.len() >= width && digits_in(&window[..width]) == width {
            let cells = (window.len() / width).min(sink.room()) as u64;
            window = &window[..wanted.min(cells * width as u64) as usize];
            if !decode(window, &mut self.cells) {
                window = &window[..digits_in(window) / width * width];
                decode(window, &mut self.cells);
            }
            sink.cells(&self.cells)?;
        } else {
            window = &window[..digits_in(&window[..window.len().min(width - self.partial.len())])];
            self.partial.extend_from_slice(window);
            if self.partial.len() == width {
                decode(&self.partial, &mut self.cells);
                self.partial.clear();
                sink.cells(&self.cells)?;
            }
        }
        self.found += window.len() as u64;
        cursor.skip(window.len());
        Ok(false)
    }

    /// Checks the length, or takes an open size from it, and gets ready for the next block.
    pub fn close(&mut self, ty: &mut TensorType) -> Result<()> {
        let found = std::mem::take(&mut self.found);
        let digits = |cell_type: CellType| 2 * cell_type.size() as u64;
        let width = digits(ty.cell_type());
        match ty.block_len() {
            Some(cells) if cells.checked_mul(width) == Some(found) => Ok(()),
            Some(cells) => {
                let fits =
                    CellType::ALL.into_iter().find(|&other| cells.checked_mul(digits(other)) == Some(found));
                let (expected, fits) = (cells.saturating_mul(width), fits.map(CellType::name));
                Err(Fault::HexLength { found, expected, holder: ty.brief(), fits }.into())
            }
            None if found.is_multiple_of(width) => ty.bind_by_count(found / width, "cells"),
            None => {
                Err(Fault::Remainder { what: "hex digits", found, group: width, holder: ty.brief() }.into())
            }
        }
    }
}

fn decode(digits: &[u8], cells: &mut Vec<u8>) -> bool {
    cells.resize(digits.len() / 2, 0);
    const_hex::decode_to_slice(digits, cells).is_ok()
}
