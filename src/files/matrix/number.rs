//! What one field is.

use std::borrow::Cow;

use super::Decimal;

/// How programs and people write a value that is missing.
const MISSING: [&str; 8] = ["NA", "N/A", "<NA>", "null", "None", "missing", "-", "?"];

#[derive(Clone, Copy)]
pub(super) enum Field {
    Empty,
    Missing,
    /// Digits alone. It is `padded` with zeros or is -0, as no integer is printed but half of a
    /// number with a decimal comma may be.
    Integer {
        value: i128,
        padded: bool,
    },
    /// Any other number. Its `mark` is `grouping` if it could as well set off thousands.
    Float {
        mark: Option<Decimal>,
        grouping: bool,
    },
    /// Text that may name a column.
    Name,
    /// Perhaps a number that went wrong.
    Other,
}

impl Field {
    pub fn of(text: &[u8]) -> Self {
        let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        if let Some(value) = integer(text) {
            let padded = digits[0] == b'0' && text.len() > 1;
            return Self::Integer { value, padded };
        }
        let at = digits.iter().position(|byte| matches!(byte, b'.' | b','));
        let mark = at.map(|at| if digits[at] == b',' { Decimal::Comma } else { Decimal::Point });
        if fast_float2::parse::<f64, _>(with_point(text, mark.unwrap_or(Decimal::Point))).is_ok() {
            let grouping = at.is_some_and(|at| {
                (1..=3).contains(&at)
                    && digits[0] != b'0'
                    && digits.len() == at + 4
                    && digits[at + 1..].iter().all(u8::is_ascii_digit)
            });
            return Self::Float { mark, grouping };
        }
        let is_one_of = |words: &[&str]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text));
        let is_name = |text: &str| {
            text.starts_with(|first: char| first.is_alphabetic() || first == '_')
                || !text.contains(char::is_numeric)
        };
        match text {
            [] => Self::Empty,
            _ if is_one_of(&MISSING) => Self::Missing,
            [b'#', ..] => Self::Other,
            _ if is_one_of(&["true", "false"]) => Self::Other,
            _ if is_name(&String::from_utf8_lossy(text)) => Self::Name,
            _ => Self::Other,
        }
    }
}

pub(super) fn integer(text: &[u8]) -> Option<i128> {
    let digits = text.get(1..).filter(|rest| rest.iter().all(u8::is_ascii_digit));
    digits.and_then(|_| str::from_utf8(text).ok()?.parse().ok())
}

pub(super) fn starts_like_one(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.'))
}

/// Swaps the two marks if a comma is the `decimal` one, so that the other is never taken for it.
pub(super) fn with_point(text: &[u8], decimal: Decimal) -> Cow<'_, [u8]> {
    let swap = |&byte: &u8| match byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    };
    if decimal == Decimal::Comma { text.iter().map(swap).collect() } else { text.into() }
}
