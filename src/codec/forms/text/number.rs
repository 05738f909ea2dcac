//! One number in text.

use super::{Syntax, fraction, is_delimiter, quoted, word};
use crate::codec::error::{Fault, Result, quote};
use crate::codec::forms::{Cursor, Step};
use crate::codec::limits::{self, MAX_NUMBER};
use crate::codec::remedy::Remedy;
use crate::codec::types::CellType;

const WHAT: &str = "a number";

/// The nearest double to the number that starts `text`, and its length.
#[inline(always)]
pub(crate) fn leading_number(text: &[u8]) -> Option<(f64, usize)> {
    fraction::parse(text).or_else(|| fast_float2::parse_partial(text).ok())
}

/// Reads numbers as Vespa does for one notation and cell type.
#[derive(Clone, Copy)]
pub(in crate::codec) struct Numbers {
    pub(super) syntax: Syntax,
    /// Vespa rounds a literal's digits straight to a float, and JSON's to a double first.
    rounds_once: bool,
    saturate: bool,
}

impl Numbers {
    pub(in crate::codec::forms) fn new(syntax: Syntax, cell_type: CellType, saturate: bool) -> Self {
        Self { syntax, rounds_once: syntax == Syntax::Literal && cell_type != CellType::Double, saturate }
    }

    /// The same for another cell type.
    pub(super) fn for_cells(self, cell_type: CellType) -> Self {
        Self::new(self.syntax, cell_type, self.saturate)
    }

    /// Reads the number that starts at the cursor.
    #[inline(always)]
    pub fn read(&self, cursor: &mut Cursor) -> Step<f64> {
        let Some((number, len)) = self.usual(cursor.rest(), is_delimiter) else {
            return self.read_unusual(cursor);
        };
        cursor.skip(len);
        Ok(number)
    }

    /// Appends and counts up to `most` numbers, and passes the comma that follows each.
    pub(super) fn read_run(&self, cursor: &mut Cursor, most: usize, out: &mut Vec<f64>) -> usize {
        let (text, mut at, start) = (cursor.rest(), 0, out.len());
        while out.len() - start < most
            && let Some((number, len)) = self.usual(&text[at..], |next| next == b',')
        {
            out.push(number);
            at += len + 1;
            // As Python's json module writes them.
            if text.get(at) == Some(&b' ') {
                std::hint::cold_path();
                at += 1;
            }
        }
        cursor.skip(at);
        out.len() - start
    }

    /// The number that starts `text` and its length, unless there is anything to say about it.
    #[inline(always)]
    fn usual(&self, text: &[u8], is_end: impl Fn(u8) -> bool) -> Option<(f64, usize)> {
        let (number, len) = leading_number(text)?;
        (is_end(*text.get(len)?) && number.is_finite() && len as u64 <= MAX_NUMBER).then(|| {
            (if self.rounds_once { self.avoid_false_tie(number, &text[..len]) } else { number }, len)
        })
    }

    #[cold]
    fn read_unusual(&self, cursor: &mut Cursor) -> Step<f64> {
        let json = self.syntax == Syntax::Json;
        let (text, quotes) = match cursor.rest() {
            [b'"', ..] if json => (quoted(cursor, MAX_NUMBER)?, 2),
            [b'[' | b'{', ..] => return Err(cursor.unexpected(WHAT)),
            _ => (word(cursor, MAX_NUMBER, WHAT)?, 0),
        };
        let number = match text {
            b"null" if json && quotes == 0 => f64::NAN,
            _ => self.parse(text).map_err(|error| cursor.fail(error))?,
        };
        cursor.skip(text.len() + quotes);
        Ok(number)
    }

    fn parse(&self, text: &[u8]) -> Result<f64> {
        limits::check("a number's length in bytes", text.len() as u64, MAX_NUMBER)?;
        let shown = || quote(&String::from_utf8_lossy(text));
        let number: f64 =
            fast_float2::parse(text).map_err(|_| Fault::Syntax { expected: WHAT, found: shown() })?;
        if number.is_finite() {
            Ok(self.avoid_false_tie(number, text))
        } else if !text.iter().any(u8::is_ascii_digit) {
            Ok(number)
        } else if self.saturate {
            Ok(f64::MAX.copysign(number))
        } else {
            let range = format!("magnitudes up to {:.4e}", f64::MAX);
            Err(Fault::OutOfRange { value: shown(), target: "float64", range }.with(&[Remedy::Saturate]))
        }
    }

    /// Digits just beside the middle between two floats may round to the very middle as a double.
    /// One step back toward the digits makes the later rounding to float the right one.
    #[inline]
    fn avoid_false_tie(&self, number: f64, text: &[u8]) -> f64 {
        let may_be_tie = self.rounds_once && number.to_bits().trailing_zeros() >= 28;
        if !may_be_tie || f64::from(number as f32) == number {
            return number;
        }
        match fast_float2::parse::<f32, _>(text) {
            Ok(float) if float > number as f32 => number.next_up(),
            Ok(float) if float < number as f32 => number.next_down(),
            _ => number,
        }
    }
}
