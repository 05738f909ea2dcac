//! One block's cells in JSON or a literal: a list, hex digits or, in a sparse tensor, one number.

use super::list::ListReader;
use super::{DigitReader, Numbers, Syntax, is_delimiter, word};
use crate::codec::error::Fault;
use crate::codec::forms::{Cursor, Sink, Step};
use crate::codec::limits::MAX_NUMBER;
use crate::codec::types::TensorType;

#[derive(Clone, Copy)]
pub(crate) struct TextOptions {
    /// Clamp a number that is too large for a double.
    pub saturate: bool,
    /// Refuse hex in JSON.
    pub is_constant: bool,
}

pub(in crate::codec) struct BlockReader {
    /// Open sizes are fixed by the first block.
    pub ty: TensorType,
    pub numbers: Numbers,
    is_constant: bool,
    bound: bool,
    sparse: bool,
    state: State,
    /// Whether this tensor's blocks of one cell with no brackets are decimal, once there has been one.
    bare_is_decimal: Option<bool>,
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
    pub(in crate::codec::forms) fn new(
        ty: TensorType,
        syntax: Syntax,
        TextOptions { saturate, is_constant }: TextOptions,
    ) -> Self {
        Self {
            numbers: Numbers::new(syntax, ty.cell_type(), saturate),
            is_constant,
            bound: ty.block_len().is_some(),
            sparse: ty.is_sparse(),
            ty,
            state: State::Start,
            bare_is_decimal: None,
            list: ListReader::default(),
            digits: DigitReader::default(),
        }
    }

    /// Starts on another tensor, with the same buffers.
    pub fn restart(&mut self, ty: TensorType) {
        self.numbers = self.numbers.for_cells(ty.cell_type());
        (self.bound, self.sparse) = (ty.block_len().is_some(), ty.is_sparse());
        (self.ty, self.state, self.bare_is_decimal) = (ty, State::Start, None);
        self.list.reset();
        self.digits.reset();
    }

    /// Vespa's Java writes a block of one cell as a bare number. Digits alone are hex all the same,
    /// so in a literal that has both, 10 would be 16 beside a -10 that is -10.
    fn at_lone_number(&mut self, cursor: &mut Cursor) -> Step<bool> {
        if self.ty.is_dense() || self.ty.block_len() != Some(1) || cursor.peek("a number")? == b'[' {
            return Ok(false);
        }
        let word = word(cursor, MAX_NUMBER, "a number")?;
        let is_decimal = !word.iter().all(u8::is_ascii_hexdigit);
        if is_decimal && fast_float2::parse::<f64, _>(word).is_err() {
            // Neither, which is for the reader of hex to explain if it starts as that.
            return Ok(!word[0].is_ascii_hexdigit());
        }
        if *self.bare_is_decimal.get_or_insert(is_decimal) != is_decimal {
            let cause = "the literal mixes bare decimals with bare hex, which is what Vespa takes digits alone for; put each number in brackets, as in a:[10]";
            return Err(cursor.fail(Fault::NotATensor(cause)));
        }
        Ok(is_decimal)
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
                    b'"' if json && self.is_constant => {
                        let cause = "a compressed constant takes no hex, and Vespa would load zeros from this one; decompress it, and convert it again";
                        return Err(cursor.fail(Fault::NotATensor(cause)));
                    }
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
