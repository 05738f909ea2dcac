//! One block's cells in JSON or a literal: a list, hex digits or, in a sparse tensor, one number.

use super::list::ListReader;
use super::{DigitReader, Numbers, Syntax, is_delimiter, word};
use crate::codec::forms::{Cursor, Sink, Step};
use crate::codec::limits::MAX_NUMBER;
use crate::codec::types::TensorType;

pub(in crate::codec) struct BlockReader {
    /// Open sizes are fixed by the first block.
    pub ty: TensorType,
    pub numbers: Numbers,
    bound: bool,
    sparse: bool,
    state: State,
    list: ListReader,
    digits: DigitReader,
}

#[derive(Clone, Copy)]
enum State {
    Start,
    List,
    Digits,
}

impl BlockReader {
    pub(in crate::codec::forms) fn new(ty: TensorType, syntax: Syntax, saturate: bool) -> Self {
        Self {
            numbers: Numbers::new(syntax, ty.cell_type(), saturate),
            bound: ty.block_len().is_some(),
            sparse: ty.is_sparse(),
            ty,
            state: State::Start,
            list: ListReader::default(),
            digits: DigitReader::default(),
        }
    }

    /// Vespa's Java writes a block of one cell as a bare number. Digits alone are hex all the same.
    fn at_lone_number(&self, cursor: &mut Cursor) -> Step<bool> {
        if self.ty.is_dense() || self.ty.block_len() != Some(1) || cursor.peek("a number")? == b'[' {
            return Ok(false);
        }
        Ok(!word(cursor, MAX_NUMBER, "a number")?.iter().all(u8::is_ascii_hexdigit))
    }

    /// Reads on, and returns true at the block's end.
    pub fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        let json = self.numbers.syntax == Syntax::Json;
        match self.state {
            State::Start if self.sparse => {
                cursor.peek("a number")?;
                sink.numbers(&[self.numbers.read(cursor)?])?;
                return Ok(true);
            }
            State::Start => {
                let what = "a list of numbers, or hex digits";
                if !json && self.at_lone_number(cursor)? {
                    sink.numbers(&[self.numbers.read(cursor)?])?;
                    return Ok(true);
                }
                self.state = match cursor.peek(what)? {
                    b'[' => State::List,
                    b'"' if json => {
                        cursor.skip(1);
                        State::Digits
                    }
                    first if !json && first.is_ascii_hexdigit() => State::Digits,
                    _ => return Err(cursor.unexpected(what)),
                };
                return Ok(false);
            }
            State::List => {
                if !self.list.advance(cursor, &mut self.ty, self.numbers, sink)? {
                    return Ok(false);
                }
            }
            State::Digits => {
                if !self.digits.advance(cursor, &self.ty, sink)? {
                    return Ok(false);
                }
                let next = cursor.rest().first().copied();
                if !(if json { next == Some(b'"') } else { next.is_none_or(is_delimiter) }) {
                    return Err(cursor.unexpected("a hex digit"));
                }
                self.digits.close(&mut self.ty).map_err(|error| cursor.fail(error))?;
                cursor.skip(usize::from(json));
            }
        }
        self.state = State::Start;
        if !std::mem::replace(&mut self.bound, true) {
            sink.bind(&self.ty)?;
        }
        Ok(true)
    }
}
