//! A dense tensor's cells as hex digits, with no type and no brackets.

use super::text::{self, DigitReader, Printer, Syntax};
use super::{Cursor, Extent, Header, Output, Reader, Sink, Step, Writer};
use crate::codec::error::{Fault, Result};
use crate::codec::memory::Memory;
use crate::codec::remedy::Remedy;
use crate::codec::types::TensorType;

fn check_dense(ty: &TensorType, remedies: &[Remedy]) -> Result<()> {
    if ty.is_dense() {
        return Ok(());
    }
    Err(Fault::Form { form: "hex", holder: ty.brief(), cause: "it has no place for labels" }.with(remedies))
}

/// Also takes the digits in quotes, as they are copied from JSON, and wrapped over many lines.
pub(super) struct HexReader {
    expected: Option<TensorType>,
    /// The same, with any open size fixed by this tensor.
    ty: Option<TensorType>,
    digits: DigitReader,
    quoted: bool,
    closed: bool,
}

impl HexReader {
    pub fn new(expected: Option<TensorType>) -> Self {
        Self {
            expected: expected.map(TensorType::sorted),
            ty: None,
            digits: DigitReader::default(),
            quoted: false,
            closed: false,
        }
    }
}

impl Reader for HexReader {
    fn reset(&mut self, _: Option<u64>) {
        self.digits.reset();
        self.closed = false;
    }

    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        text::start(cursor)?;
        if self.ty != self.expected {
            self.ty.clone_from(&self.expected);
        }
        let ty = self.ty.as_ref().ok_or_else(text::missing_type)?;
        check_dense(ty, &[])?;
        self.quoted = cursor.starts_with(b"\"")?;
        cursor.skip(self.quoted.into());
        Ok(text::header(ty))
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        let (Some(ty), false) = (&mut self.ty, self.closed) else {
            return text::end(cursor);
        };
        cursor.skip_space();
        if !self.digits.advance(cursor, ty, sink)? {
            return Ok(false);
        }
        if cursor.rest().first() != self.quoted.then_some(&b'"') {
            return Err(cursor.unexpected(if self.quoted {
                "a hex digit or a closing quote"
            } else {
                "a hex digit"
            }));
        }
        self.digits.close(ty)?;
        sink.bind(ty)?;
        cursor.skip(self.quoted.into());
        self.closed = true;
        Ok(false)
    }

    fn run_of_tensors<'a>(&'a mut self, input: &'a [u8], _: &mut Memory) -> Option<&'a [u8]> {
        self.digits.decode_all(input)
    }
}

pub(super) struct HexWriter(Printer);

impl HexWriter {
    pub fn try_new(ty: &TensorType) -> Result<Self> {
        check_dense(ty, &[Remedy::UseJsonHex])?;
        Ok(Self(Printer::new(ty, Syntax::Literal, true)))
    }
}

impl Writer for HexWriter {
    fn extent(&self) -> Extent {
        self.0.extent(Some(0))
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        self.0.print(cells, &mut out.bytes);
    }
}
