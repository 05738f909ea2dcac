//! Reads fields, and finds where records end, so that other threads can read theirs.

use std::borrow::Cow;
use std::ops::Range;

use csv_core::{Reader, ReaderBuilder};
use memchr::{memchr, memchr2, memchr3};

use super::{Dialect, Quotes};

/// As many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

pub struct Record {
    /// Without its line end.
    pub span: Range<usize>,
    pub fault: Option<Fault>,
}

/// The parser would drop such quotes, or take further lines into the field, and not say so.
#[derive(Clone, Copy)]
pub enum Fault {
    GoesOn,
    NotClosed,
}

impl Fault {
    /// With the advice for a table.
    pub fn words(self) -> &'static str {
        match self {
            Self::GoesOn => {
                "a field goes on after its closing quote; if quotes within it are written \\\", add --quotes backslash; or if no field is quoted, add --quotes none"
            }
            Self::NotClosed => {
                "a quote is never closed, so the file may be cut short; if no field is quoted, add --quotes none"
            }
        }
    }
}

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
                    fault = Some(Fault::GoesOn);
                }
            } else {
                fault = Some(Fault::NotClosed);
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

/// Gives the fields of matrices and of tables.
pub struct Fields {
    dialect: Dialect,
    parser: Reader,
}

pub struct Field<'t> {
    /// Without its quotes.
    pub text: Cow<'t, [u8]>,
    /// Where the separator or the line end behind it is, or else the end of the text.
    pub end: usize,
    pub fault: Option<Fault>,
}

impl Fields {
    pub fn new(dialect: Dialect) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(dialect.separator)
            .escape((dialect.quotes == Quotes::Backslash).then_some(b'\\'))
            .build();
        Self { dialect, parser }
    }

    /// The field that starts `text`.
    #[inline]
    pub fn first<'t>(&mut self, text: &'t [u8]) -> Field<'t> {
        let Dialect { separator, quotes, line_end } = self.dialect;
        let quoted = if quotes != Quotes::None && text.starts_with(b"\"") {
            self.dialect.quoted_len(text)
        } else {
            Some(0)
        };
        let Some(quoted) = quoted else {
            return Field { text: text.into(), end: text.len(), fault: Some(Fault::NotClosed) };
        };
        let rest = memchr3(separator, line_end.unwrap_or(b'\n'), line_end.unwrap_or(b'\r'), &text[quoted..]);
        let end = rest.map_or(text.len(), |len| quoted + len);
        let fault = (quoted > 0 && !text[quoted..end].trim_ascii().is_empty()).then_some(Fault::GoesOn);
        // The parser takes a byte at a time, which for vectors would be a third of all the work.
        let text = match &text[..quoted] {
            [] => text[..end].into(),
            [b'"', inner @ .., b'"'] if memchr2(b'"', b'\\', inner).is_none() => inner.into(),
            escaped => self.unescape(escaped).into(),
        };
        Field { text, end, fault }
    }

    /// Those of a record that has no fault. `None` if there are more than [`MAX_COLUMNS`].
    pub fn of<'r>(&mut self, mut record: &'r [u8]) -> Option<Vec<Cow<'r, [u8]>>> {
        let mut fields = Vec::new();
        while fields.len() < MAX_COLUMNS {
            let Field { text, end, .. } = self.first(record);
            fields.push(text);
            let Some(rest) = record.get(end + 1..) else { return Some(fields) };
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
