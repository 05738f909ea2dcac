//! Text as JSON and Vespa take it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::documents::error::{Result, invalid, malformed};
use crate::escape::quoted;

/// Whether any byte `is_special`. A search that never stops early is vectorized.
#[inline]
fn has(text: &str, is_special: impl Fn(u8) -> bool) -> bool {
    text.bytes().fold(false, |found, byte| found | is_special(byte))
}

/// Appends a JSON string.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if has(text, |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        write_escaped(text, out);
    } else {
        out.reserve(text.len() + 2);
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    }
}

fn write_escaped(text: &str, out: &mut Vec<u8>) {
    if has(text, |byte| (byte < b' ') & (byte != b'\n')) {
        return serde_json::to_writer(out, text).expect("a vector takes all that is written to it");
    }
    // Prose has little else to escape, and this takes a fifth of the library's time.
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

/// Appends a JSON string, if Vespa takes it.
#[inline]
pub fn write_text(text: &str, out: &mut Vec<u8>) -> Result {
    check_text(text, "the text").map(|()| write_string(text, out))
}

/// Refuses the characters that Vespa refuses in strings and ids: those that XML has no place for.
#[inline]
pub fn check_text(text: &str, what: &str) -> Result {
    if !has(text, |byte| ((byte < b' ') & (byte != b'\n')) | (byte >= 0xEF)) {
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
