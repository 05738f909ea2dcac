//! Finds where records end, so that other threads can parse them, and gives one record's fields.

use std::ops::Range;

use csv_core::Reader;
use memchr::{memchr, memchr2};

use super::{Dialect, Quotes};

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

/// A parser with its buffers.
pub struct Fields {
    parser: Reader,
    end: u8,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Fields {
    /// A record may have `most` fields.
    pub fn new(dialect: Dialect, most: usize) -> Self {
        let mut fields =
            Self { parser: dialect.parser(), end: dialect.end(), text: vec![0], ends: vec![0; most + 1] };
        fields.reset();
        fields
    }

    /// A new parser would drop a byte-order mark from whichever record a thread starts with.
    fn reset(&mut self) {
        self.parser.reset();
        self.parser.read_record(&[self.end], &mut self.text, &mut self.ends);
    }

    /// Those of a record that has no fault. `None` if there are too many.
    pub fn of(&mut self, record: &[u8]) -> Option<impl ExactSizeIterator<Item = &[u8]> + Clone> {
        if self.text.len() <= record.len() {
            self.text.resize(record.len() + 1, 0);
        }
        let (mut written, mut count) = (0, 0);
        for part in [record, &[self.end]].into_iter().filter(|part| !part.is_empty()) {
            let (_, _, bytes, ends) =
                self.parser.read_record(part, &mut self.text[written..], &mut self.ends[count..]);
            (written, count) = (written + bytes, count + ends);
        }
        if count == self.ends.len() {
            self.reset();
            return None;
        }
        let (text, ends) = (&self.text, &self.ends);
        Some(
            (0..count)
                .map(move |index| &text[index.checked_sub(1).map_or(0, |last| ends[last])..ends[index]]),
        )
    }
}
