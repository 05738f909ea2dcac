//! Finds where records end, so that other threads can parse them, and gives one record's fields.

use std::borrow::Cow;
use std::ops::Range;

use csv_core::Reader;
use memchr::{memchr, memchr2};

use super::{Dialect, Quotes};

/// As many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

pub struct Record {
    /// Without its line end.
    pub span: Range<usize>,
    /// The parser would drop such quotes, or take further lines into the field, and not say so.
    pub fault: Option<&'static str>,
}

const GOES_ON: &str = "a field goes on after its closing quote; if quotes within it are written \\\", add --quotes backslash; or if no field is quoted, add --quotes none";
const NOT_CLOSED: &str =
    "a quote is never closed, so the file may be cut short; if no field is quoted, add --quotes none";

impl Dialect {
    pub fn end(self) -> u8 {
        self.line_end.unwrap_or(b'\n')
    }

    /// The record at `start`, and where the next starts. `None` if more text is needed, or none is left.
    pub fn record(self, text: &[u8], start: usize, has_ended: bool) -> Option<(Record, usize)> {
        let (mut at, mut fault) = (start, None);
        let end = loop {
            let Some(next) = memchr2(b'"', self.end(), text.get(at..)?) else {
                break (has_ended && start < text.len()).then_some(text.len())?;
            };
            at += next;
            if text[at] != b'"' {
                break at;
            } else if self.quotes == Quotes::None || (at > start && text[at - 1] != self.separator) {
                at += 1;
            } else if let Some(len) = self.quoted_len(&text[at..]) {
                at += len;
                if text.get(at).is_some_and(|next| ![self.separator, b'\r', self.end()].contains(next)) {
                    fault = Some(GOES_ON);
                }
            } else {
                fault = Some(NOT_CLOSED);
                break has_ended.then_some(text.len())?;
            }
        };
        let returns = text[start..end].iter().rev().take_while(|&&byte| byte == b'\r').count();
        Some((Record { span: start..end - returns, fault }, text.len().min(end + 1)))
    }

    /// That of a field that starts with a quote, up to and with the one that closes it.
    fn quoted_len(self, text: &[u8]) -> Option<usize> {
        let mut at = 1;
        loop {
            let rest = text.get(at..)?;
            at += if self.quotes == Quotes::Backslash {
                memchr2(b'"', b'\\', rest)
            } else {
                memchr(b'"', rest)
            }?;
            if text[at] == b'"' && text.get(at + 1) != Some(&b'"') {
                return Some(at + 1);
            }
            at += 2;
        }
    }
}

/// Gives the fields of records.
pub struct Fields {
    dialect: Dialect,
    parser: Reader,
}

impl Fields {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, parser: dialect.parser() }
    }

    /// Those of a record that has no fault. `None` if there are more than [`MAX_COLUMNS`].
    pub fn of<'r>(&mut self, mut record: &'r [u8]) -> Option<Vec<Cow<'r, [u8]>>> {
        let (Dialect { separator, quotes, .. }, mut fields) = (self.dialect, Vec::new());
        while fields.len() < MAX_COLUMNS {
            let is_quoted = quotes != Quotes::None && record.starts_with(b"\"");
            let quoted = if is_quoted { self.dialect.quoted_len(record).unwrap_or(record.len()) } else { 0 };
            let len = memchr(separator, &record[quoted..]).map_or(record.len(), |len| quoted + len);
            // The parser takes a byte at a time, which for vectors would be a third of all the work.
            fields.push(match &record[..len] {
                plain if !is_quoted => plain.into(),
                [b'"', inner @ .., b'"'] if memchr2(b'"', b'\\', inner).is_none() => inner.into(),
                escaped => self.unescape(escaped).into(),
            });
            let Some(rest) = record.get(len + 1..) else { return Some(fields) };
            record = rest;
        }
        None
    }

    fn unescape(&mut self, field: &[u8]) -> Vec<u8> {
        let mut text = vec![0; field.len()];
        self.parser.reset();
        let (_, _, len, _) = self.parser.read_record(field, &mut text, &mut [0]);
        text.truncate(len);
        text
    }
}
