//! The second reading: the numbers, each checked where it stands.

use super::Decimal;
use super::fields::Fields;
use super::layout::Layout;
use super::number::{self, Field};
use crate::codec::ElementType;
use crate::files::{Result, quoted};

/// Bytes of elements that are passed on at a time.
const PIECE: usize = 64 << 10;

pub(super) struct Values {
    fields: Fields,
    layout: Layout,
    is_single: bool,
    /// Fields of this line so far, and how many there were up to the last that was not empty.
    column: u64,
    width: u64,
}

impl Values {
    pub fn new(fields: Fields, layout: Layout, is_single: bool) -> Self {
        Self { fields, layout, is_single, column: 0, width: 0 }
    }

    /// Appends elements, or none at the end. A line is checked before its last element is given.
    pub fn next(&mut self, piece: &mut Vec<u8>) -> Result {
        let Layout { start, columns, has_index, .. } = self.layout;
        let (index, expected) = (u64::from(has_index), columns + u64::from(has_index));
        while piece.len() < PIECE || self.column >= expected {
            if !self.fields.next_field()? {
                if self.width != 0 && self.width != expected {
                    let width = self.width;
                    return Err(self.fields.fault(format!(
                        " has {width} values, and line {start} has {expected}; rows must be alike, and a line that is none must start with #"
                    )));
                }
                (self.column, self.width) = (0, 0);
                if self.fields.next_line()? {
                    continue;
                }
                break;
            }
            self.column += 1;
            if self.fields.line < start || self.fields.field().is_empty() {
                continue;
            }
            let before = std::mem::replace(&mut self.width, self.column).max(index);
            if before + 1 < self.column {
                return Err(self
                    .fields
                    .fault(format!(", column {}: the field is empty; {MISSING}", before + 1)));
            } else if self.column > index && self.column <= expected {
                let element = self.element().map_err(|cause| {
                    let text = quoted(&String::from_utf8_lossy(self.fields.field()));
                    self.fields.fault(format!(", column {}: {text} {cause}", self.column))
                });
                piece.extend(element?);
                self.take_fractions(expected - self.column, piece);
            }
        }
        Ok(())
    }

    /// Takes up to `most` of the numbers that follow one, as far as they need no closer look.
    fn take_fractions(&mut self, most: u64, piece: &mut Vec<u8>) {
        if (self.layout.decimal, self.layout.element_type) != (Decimal::Point, ElementType::Float64) {
            return;
        }
        let (is_single, end) = (self.is_single, piece.len() + (PIECE as u64).min(8 * most) as usize);
        self.column += self.fields.pass_fractions(|double| {
            let number = if is_single { f64::from(double as f32) } else { double };
            // Rounding twice goes wrong only by way of the middle between two floats.
            let is_sure = number == double || (number.is_finite() && double.to_bits().trailing_zeros() < 28);
            let is_taken = is_sure && piece.len() < end;
            if is_taken {
                piece.extend_from_slice(&number.to_le_bytes());
            }
            is_taken
        });
        self.width = self.column;
    }

    fn element(&self) -> Result<[u8; 8], String> {
        let (text, Layout { decimal, element_type, .. }) = (self.fields.field(), self.layout);
        if let Some(value) = number::integer(text) {
            if element_type != ElementType::Float64 {
                return Ok((value as u64).to_le_bytes());
            } else if value as f64 as i128 != value {
                return Err("is an integer that float64, which the others need, cannot hold; write it with a point to have it rounded".into());
            }
            // Integers are never rounded in silence, so this one does not go by way of float32.
            return Ok((value as f64).copysign(if text[0] == b'-' { -1.0 } else { 1.0 }).to_le_bytes());
        }
        let digits = number::with_point(text, decimal);
        if self.is_single
            && let Ok(single) = fast_float2::parse::<f32, _>(&digits)
            && single.is_finite()
        {
            return Ok(f64::from(single).to_le_bytes());
        }
        match fast_float2::parse::<f64, _>(&digits) {
            Ok(double) if double.is_infinite() && text.iter().any(u8::is_ascii_digit) => {
                Err("is out of range for float64".into())
            }
            Ok(double) => Ok(double.to_le_bytes()),
            Err(_) => Err(self.why_not(text)),
        }
    }

    fn why_not(&self, text: &[u8]) -> String {
        let Layout { start, has_size, has_names, decimal, .. } = self.layout;
        let has_marks =
            text.last().is_some_and(u8::is_ascii_digit) && text.iter().any(|byte| b".,".contains(byte));
        let is_numeric = text.iter().all(|byte| b"0123456789+-., eE".contains(byte));
        match Field::of(text) {
            Field::Missing => format!("is no number; {MISSING}"),
            _ if has_marks && is_numeric => {
                let (own, other) = match decimal {
                    Decimal::Point if self.fields.separator == b' ' => ("point", "--decimal comma or --from csv"),
                    Decimal::Point => ("point", "--decimal comma"),
                    Decimal::Comma => ("comma", "--decimal point"),
                };
                format!("is not a number with a decimal {own}; save without separators of thousands, or use {other}")
            }
            _ if self.fields.line == start && !has_size && !has_names => {
                "is not a number; if this line names the columns, use --first-line names, and start a title with #".into()
            }
            _ => "is not a number".into(),
        }
    }
}

const MISSING: &str = "a tensor has no missing values, so write a number or nan";
