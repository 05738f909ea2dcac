//! Text as JSON and Vespa take it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::documents::error::{Result, invalid, malformed};
use crate::escape::quoted;

/// Whether any byte `is_special`. A search that never stops early is vectorized.
#[inline(always)]
fn has(text: &str, is_special: impl Fn(u8) -> bool) -> bool {
    let (bytes, any) =
        (text.as_bytes(), |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | is_special(byte)));
    // The last bytes are looked at with some before them, since one by one they would take longest.
    match (bytes.last_chunk::<32>(), bytes.first_chunk::<16>().zip(bytes.last_chunk::<16>())) {
        (Some(last), _) => any(&bytes[..bytes.len() / 32 * 32]) | any(last),
        (None, Some((first, last))) => any(first) | any(last),
        (None, None) => bytes.iter().any(|&byte| is_special(byte)),
    }
}

#[inline(always)]
fn is_escaped(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// Such a byte may be part of a character that Vespa refuses.
#[inline(always)]
fn is_suspect(byte: u8) -> bool {
    ((byte < b' ') & (byte != b'\n')) | (byte >= 0xEF)
}

#[inline]
pub fn needs_escapes(text: &str) -> bool {
    has(text, is_escaped)
}

/// Appends a JSON string.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if !needs_escapes(text) {
        write_plain(text, out);
    } else if has(text, is_suspect) {
        serde_json::to_writer(out, text).expect("a vector takes all that is written to it");
    } else {
        write_prose(text, out);
    }
}

/// Appends a JSON string, if Vespa takes it.
#[inline]
pub fn write_text(text: &str, out: &mut Vec<u8>) -> Result {
    if has(text, is_suspect) {
        return check_text(text, "the text").map(|()| write_string(text, out));
    }
    write_prose(text, out);
    Ok(())
}

#[inline]
fn write_plain(text: &str, out: &mut Vec<u8>) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// For text with no control character but line feeds, which is most. The library takes far longer.
fn write_prose(text: &str, out: &mut Vec<u8>) {
    let (bytes, mut start) = (text.as_bytes(), 0);
    out.push(b'"');
    for at in memchr::memchr3_iter(b'"', b'\\', b'\n', bytes) {
        out.extend_from_slice(&bytes[start..at]);
        out.extend_from_slice(&[b'\\', if bytes[at] == b'\n' { b'n' } else { bytes[at] }]);
        start = at + 1;
    }
    out.extend_from_slice(&bytes[start..]);
    out.push(b'"');
}

/// Refuses the characters that Vespa refuses in strings and ids: those that XML has no place for.
#[inline]
pub fn check_text(text: &str, what: &str) -> Result {
    if !has(text, is_suspect) {
        return Ok(());
    }
    let is_refused = |code: u32| match code {
        0x9 | 0xA | 0xD => false,
        0..0x20 | 0xFDD0..=0xFDDF => true,
        _ => code & 0xFFFE == 0xFFFE,
    };
    match text.chars().map(u32::from).enumerate().find(|(_, code)| is_refused(*code)) {
        Some((at, code)) => {
            Err(invalid(format!("{what} has U+{code:04X} as character {}, which Vespa refuses", at + 1)))
        }
        None => Ok(()),
    }
}

/// Takes it as Vespa does: with or without padding and line breaks.
pub fn from_base64(text: &str) -> Result<Vec<u8>> {
    let digits = text.trim_end_matches(['=', '\r', '\n']);
    let decode = |digits: &str| BASE64_STANDARD_NO_PAD.decode(digits);
    decode(digits)
        .or_else(|_| decode(&digits.replace(['\r', '\n'], "")))
        .map_err(|_| invalid(format!("{} is not base64", quoted(text))))
}

/// Refuses text in UTF-16, as Windows PowerShell writes it, by its first bytes.
pub fn check_encoding(start: &[u8]) -> Result {
    match start {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            Err(malformed("the text is in UTF-16 or UTF-32; save it as UTF-8"))
        }
        _ => Ok(()),
    }
}
