//! JSON strings, and looking ahead past values.

use std::borrow::Cow;

use crate::codec::error::{Fault, quote};
use crate::codec::forms::text::{self, KnownType};
use crate::codec::forms::{Cursor, Halt, Step};
use crate::codec::limits::{self, MAX_LABEL, MAX_TYPE};
use crate::codec::types::TensorType;

/// Reads a key or a label.
pub(super) fn string<'a>(cursor: &mut Cursor<'a>) -> Step<Cow<'a, str>> {
    limited_string(cursor, "a label's length in bytes", MAX_LABEL)
}

/// Reads a key and its colon.
pub(super) fn key<'a>(cursor: &mut Cursor<'a>) -> Step<Cow<'a, str>> {
    let key = string(cursor)?;
    cursor.expect(b':', "':'")?;
    Ok(key)
}

/// Reads a label in an address, where Vespa also takes a bare integer.
pub(super) fn label<'a>(cursor: &mut Cursor<'a>) -> Step<Cow<'a, str>> {
    const WHAT: &str = "a label in quotes, or an integer";
    if cursor.peek(WHAT)? == b'"' {
        return string(cursor);
    }
    let word = text::word(cursor, 40, WHAT)?;
    let label = str::from_utf8(word).ok().filter(|word| word.parse::<i128>().is_ok());
    let label = label.ok_or_else(|| {
        cursor.fail(Fault::Syntax { expected: WHAT, found: quote(&String::from_utf8_lossy(word)) })
    })?;
    cursor.skip(word.len());
    Ok(label.into())
}

pub(super) fn tensor_type(cursor: &mut Cursor, known: &mut KnownType) -> Step<TensorType> {
    let text = limited_string(cursor, "a type's length in bytes", MAX_TYPE)?;
    known.parse(&text, TensorType::sorted).map_err(|error| cursor.fail(error))
}

/// Tells a type from the number or hex that a label named "type" has, which never starts with t.
pub(super) fn at_type_string(cursor: &mut Cursor) -> Step<bool> {
    if !cursor.eat(b'"', "a value")? {
        return Ok(false);
    }
    let quote = cursor.offset() - 1;
    let found = matches!(cursor.peek("a value")?, b't' | b'\\');
    cursor.seek(quote);
    Ok(found)
}

/// Takes the closing bracket, or else the comma that comes before any item but the first.
pub(super) fn closes(cursor: &mut Cursor, first: bool, bracket: u8, what: &'static str) -> Step<bool> {
    let closed = cursor.eat(bracket, what)?;
    if !closed && !first {
        cursor.expect(b',', what)?;
    }
    Ok(closed)
}

/// Whether a string, with its quotes and any escapes, is `key`.
fn spells(quoted: &[u8], key: &str) -> bool {
    let inside = &quoted[1..quoted.len() - 1];
    let may_be_escaped = inside.len() <= 6 * key.len() && inside.contains(&b'\\');
    inside == key.as_bytes()
        || (may_be_escaped && serde_json::from_slice::<String>(quoted).is_ok_and(|text| text == key))
}

fn limited_string<'a>(cursor: &mut Cursor<'a>, length: &'static str, limit: u64) -> Step<Cow<'a, str>> {
    if cursor.peek("a string")? != b'"' {
        return Err(cursor.unexpected("a string in double quotes"));
    }
    // An escape spends up to six bytes on one.
    let rest = cursor.rest();
    let window = &rest[..rest.len().min(6 * (limit as usize + 1) + 1)];
    let (mut end, mut plain) = (1, true);
    while let Some(&byte) = window.get(end).filter(|&&byte| byte != b'"') {
        plain &= byte != b'\\' && byte >= b' ';
        end += if byte == b'\\' { 2 } else { 1 };
    }
    let Some(quoted) = window.get(..=end) else {
        limits::check(length, window.len() as u64 / 6, limit).map_err(|error| cursor.fail(error))?;
        return Err(Halt::More("a closing quote"));
    };
    let text = if plain {
        str::from_utf8(&quoted[1..end]).map_err(|_| cursor.fail(Fault::NotUtf8("a string")))?.into()
    } else {
        let invalid = |error| {
            cursor.fail(Fault::Syntax { expected: "a valid string", found: format!("this in it: {error}") })
        };
        Cow::Owned(serde_json::from_slice(quoted).map_err(invalid)?)
    };
    limits::check(length, text.len() as u64, limit).map_err(|error| cursor.fail(error))?;
    cursor.skip(quoted.len());
    Ok(text)
}

/// Finds the value of one key of the object that starts at the cursor, without checking the rest.
/// It remembers how far it has looked, so that text that arrives in pieces is scanned once.
#[derive(Default)]
pub(super) struct Lookahead {
    scanned: usize,
    depth: usize,
    /// Where the string that is being scanned began.
    string: Option<usize>,
    at_key: bool,
}

impl Lookahead {
    /// Bytes scanned before a pause.
    const STRETCH: usize = 256 << 10;

    /// Returns the offset of the value for `key`, or `None` if the object has none.
    pub fn find(&mut self, cursor: &Cursor, key: &str) -> Step<Option<u64>> {
        let text = cursor.rest();
        let stop = text.len().min(self.scanned + Self::STRETCH);
        while self.scanned < stop {
            match (self.string, text[self.scanned]) {
                (Some(_), b'\\') => self.scanned += 1,
                (Some(start), b'"') => {
                    self.at_key = self.depth == 1 && spells(&text[start..=self.scanned], key);
                    self.string = None;
                }
                (Some(_), _) => {}
                (None, b':') if self.at_key => return Ok(Some(cursor.offset() + self.scanned as u64 + 1)),
                (None, b'"') => self.string = Some(self.scanned),
                (None, b'{' | b'[') => self.depth += 1,
                (None, b'}' | b']') if self.depth <= 1 => return Ok(None),
                (None, b'}' | b']') => self.depth -= 1,
                (None, _) => {}
            }
            self.scanned += 1;
        }
        Err(if stop < text.len() { Halt::Pause } else { Halt::More("the rest of an object") })
    }
}
