//! What hex, JSON and literals have in common.

mod address;
mod block;
mod digits;
mod list;
mod number;
mod print;

pub(super) use address::Address;
pub(super) use block::BlockReader;
pub(super) use digits::DigitReader;
pub(super) use number::Numbers;
pub(super) use print::Printer;

use super::{Content, Cursor, Halt, Header, Step};
use crate::codec::error::Fault;
use crate::codec::types::TensorType;

/// Which of the two notations for lists and numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    Literal,
}

/// Skips the byte-order mark that Windows programs put first.
pub(super) fn skip_byte_order_mark(cursor: &mut Cursor) -> Step {
    if cursor.offset() > 0 {
        return Ok(());
    }
    if cursor.starts_with(b"\xFF\xFE")? || cursor.starts_with(b"\xFE\xFF")? {
        return Err(cursor.fail(Fault::Syntax { expected: "text in UTF-8", found: "UTF-16".to_owned() }));
    }
    if cursor.starts_with("\u{FEFF}".as_bytes())? {
        cursor.skip(3);
        cursor.commit();
    }
    Ok(())
}

pub(super) fn header(ty: &TensorType) -> Header {
    Header { ty: ty.clone(), blocks: ty.is_dense().then_some(1), content: Content::Cells }
}

pub(super) fn missing_type() -> Halt {
    Fault::Request("is required, since the text has no type of its own").in_field("type").into()
}

/// Succeeds if only white space is left.
pub(super) fn end(cursor: &mut Cursor) -> Step<bool> {
    cursor.skip_space();
    cursor.end().map(|()| true)
}

/// The bytes up to the next delimiter, of which there may be `most`. One more shows an excess.
pub(super) fn word<'a>(cursor: &Cursor<'a>, most: u64, what: &'static str) -> Step<&'a [u8]> {
    let rest = cursor.rest();
    let window = &rest[..rest.len().min(most as usize + 1)];
    match window.iter().position(|&byte| is_delimiter(byte)) {
        Some(0) => Err(cursor.unexpected(what)),
        Some(len) => Ok(&window[..len]),
        None if window.len() as u64 > most || (cursor.is_last() && !window.is_empty()) => Ok(window),
        None => Err(Halt::More(what)),
    }
}

/// As [`word`], for the bytes between the quote at the cursor and the next one like it.
pub(super) fn quoted<'a>(cursor: &Cursor<'a>, most: u64) -> Step<&'a [u8]> {
    let (quote, inside) = (cursor.rest()[0], &cursor.rest()[1..]);
    let window = &inside[..inside.len().min(most as usize + 1)];
    match window.iter().position(|&byte| byte == quote) {
        Some(len) => Ok(&window[..len]),
        None if window.len() as u64 > most => Ok(window),
        None => Err(Halt::More("a closing quote")),
    }
}

#[inline]
pub(super) fn is_delimiter(byte: u8) -> bool {
    matches!(byte, b',' | b']' | b'}' | b':') || byte.is_ascii_whitespace()
}
