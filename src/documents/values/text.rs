//! Text as JSON and Vespa take it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::codec::{has_byte, needs_escapes};
use crate::documents::error::{Result, invalid, malformed};
use crate::escape::quoted;

/// Such a byte may be part of a character that Vespa refuses.
#[inline(always)]
fn is_suspect(byte: u8) -> bool {
    ((byte < b' ') & (byte != b'\n')) | (byte >= 0xEF)
}

/// Appends a JSON string.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if !needs_escapes(text) {
        write_plain(text, out);
    } else if has_byte(text, is_suspect) {
        serde_json::to_writer(out, text).expect("a vector takes all that is written to it");
    } else {
        write_prose(text, out);
    }
}

/// Appends a JSON string, if Vespa takes it.
#[inline]
pub fn write_text(text: &str, out: &mut Vec<u8>) -> Result {
    if has_byte(text, is_suspect) {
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

/// The bytes before a string's closing quote, if they are few and need no escapes. The library's
/// search takes longer to set up.
#[inline(always)]
pub fn short_len(inside: &[u8]) -> Option<usize> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    // The first byte below `limit` gets its top bit set, and none before it does.
    let below = |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word & (EACH << 7);
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
    for (at, word) in inside.as_chunks().0.iter().take(4).enumerate() {
        let word = u64::from_le_bytes(*word);
        let marks = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if marks != 0 {
            return Some(8 * at + marks.trailing_zeros() as usize / 8).filter(|&len| inside[len] == b'"');
        }
    }
    None
}

/// Gives `put` the text between a string's quotes, part by part. `None` where it comes to anything
/// unsound or unusual, which is for the library. That takes far longer.
#[inline]
pub fn read_prose(mut inside: &str, mut put: impl FnMut(&str)) -> Option<()> {
    if has_byte(inside, |byte| byte < b' ') {
        return None;
    }
    while let Some(at) = memchr::memchr2(b'"', b'\\', inside.as_bytes()) {
        put(&inside[..at]);
        put(match inside.as_bytes()[at..] {
            [b'\\', b'"' | b'\\' | b'/', ..] => &inside[at + 1..at + 2],
            [b'\\', b'n', ..] => "\n",
            [b'\\', b'r', ..] => "\r",
            [b'\\', b't', ..] => "\t",
            _ => return None,
        });
        inside = &inside[at + 2..];
    }
    put(inside);
    Some(())
}

/// Refuses the characters that Vespa refuses in strings and ids: those that XML has no place for.
#[inline]
pub fn check_text(text: &str, what: &str) -> Result {
    if !has_byte(text, is_suspect) {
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
