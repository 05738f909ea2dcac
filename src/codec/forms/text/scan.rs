//! The small pieces that all text is made of.

use crate::codec::error::{Fault, Place};
use crate::codec::forms::{Content, Cursor, Halt, Header, Step, impostors};
use crate::codec::remedy::Remedy;
use crate::codec::types::TensorType;

/// Which of the two notations for lists and numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::codec) enum Syntax {
    Json,
    Literal,
}

/// Moves to where the tensor starts.
#[inline]
pub(in crate::codec) fn start(cursor: &mut Cursor) -> Step {
    if cursor.offset() == 0 && !cursor.rest().first().is_some_and(u8::is_ascii) {
        skip_byte_order_mark(cursor)?;
    }
    cursor.skip_space();
    impostors::refuse(cursor)
}

/// Windows programs put one first.
fn skip_byte_order_mark(cursor: &mut Cursor) -> Step {
    if cursor.starts_with(b"\xFF\xFE")? || cursor.starts_with(b"\xFE\xFF")? {
        return Err(cursor.fail(Fault::Syntax { expected: "text in UTF-8", found: "UTF-16".to_owned() }));
    }
    if cursor.starts_with("\u{FEFF}".as_bytes())? {
        cursor.skip(3);
        cursor.commit();
    }
    Ok(())
}

pub(in crate::codec) fn header(ty: &TensorType) -> Header {
    Header { ty: ty.clone(), blocks: ty.is_dense().then_some(1), content: Content::Cells }
}

pub(in crate::codec) fn missing_type() -> Halt {
    let fault = Fault::Invalid("is required, since the text has no type of its own");
    fault.with(&[Remedy::GiveType]).or_at(Place::Field("type")).into()
}

/// Succeeds if only white space is left.
pub(in crate::codec) fn end(cursor: &mut Cursor) -> Step<bool> {
    cursor.skip_space();
    cursor.end().map(|()| true)
}

/// The bytes up to the next delimiter, of which there may be `most`. One more shows an excess.
pub(in crate::codec) fn word<'a>(cursor: &Cursor<'a>, most: u64, what: &'static str) -> Step<&'a [u8]> {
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
pub(in crate::codec) fn quoted<'a>(cursor: &Cursor<'a>, most: u64) -> Step<&'a [u8]> {
    let (quote, inside) = (cursor.rest()[0], &cursor.rest()[1..]);
    let window = &inside[..inside.len().min(most as usize + 1)];
    match window.iter().position(|&byte| byte == quote) {
        Some(len) => Ok(&window[..len]),
        None if window.len() as u64 > most => Ok(window),
        None => Err(Halt::More("a closing quote")),
    }
}

#[inline]
pub(in crate::codec) fn is_delimiter(byte: u8) -> bool {
    matches!(byte, b',' | b']' | b'}' | b':') || byte.is_ascii_whitespace()
}
