//! Which text a JSON string cannot hold as it is.

#[inline]
pub(crate) fn needs_escapes(text: &str) -> bool {
    has_byte(text, |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

/// Whether any byte `is_special`. A search that never stops early is vectorized.
#[inline(always)]
pub(crate) fn has_byte(text: &str, is_special: impl Fn(u8) -> bool) -> bool {
    let (bytes, any) =
        (text.as_bytes(), |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | is_special(byte)));
    // The last bytes are looked at with some before them, since one by one they would take longest.
    match (bytes.last_chunk::<32>(), bytes.first_chunk::<16>().zip(bytes.last_chunk::<16>())) {
        (Some(last), _) => any(&bytes[..bytes.len() / 32 * 32]) | any(last),
        (None, Some((first, last))) => any(first) | any(last),
        (None, None) => bytes.iter().any(|&byte| is_special(byte)),
    }
}
