//! A dense tensor's cells as hex digits, with no type and no brackets.

use super::text::{self, DigitReader, Printer, Syntax};
use super::{Cursor, Extent, Header, Output, Reader, Sink, Step, Writer};
use crate::codec::error::{Fault, Result};
use crate::codec::types::TensorType;

fn check_dense(ty: &TensorType) -> Result<()> {
    if ty.is_dense() {
        return Ok(());
    }
    Err(Fault::Form {
        form: "hex",
        holder: ty.brief(),
        advice: "it has no place for labels, so use JSON_HEX",
    }
    .into())
}

/// Also takes the digits in quotes, as they are copied from JSON, and wrapped over many lines.
pub(super) struct HexReader {
    ty: Option<TensorType>,
    digits: DigitReader,
    quoted: bool,
    closed: bool,
}

impl HexReader {
    pub fn new(expected: Option<TensorType>) -> Self {
        Self {
            ty: expected.map(TensorType::sorted),
            digits: DigitReader::default(),
            quoted: false,
            closed: false,
        }
    }
}

impl Reader for HexReader {
    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        let ty = self.ty.as_ref().ok_or_else(text::missing_type)?;
        check_dense(ty)?;
        text::skip_byte_order_mark(cursor)?;
        cursor.skip_space();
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
}

pub(super) struct HexWriter(Printer);

impl HexWriter {
    pub fn begin(ty: &TensorType) -> Result<Self> {
        check_dense(ty)?;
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
