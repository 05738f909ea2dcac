//! Cuts text into chunks of whole records. They may be on a line each, span lines, or be in a list.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3};

use super::{check_encoding, string_end};
use crate::documents::{MAX_DEPTH, MAX_DOCUMENT, PIECE, too_large};
use crate::files::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub struct Chunk {
    text: Vec<u8>,
    /// Each is an object, or else what stands where one should.
    records: Vec<Range<usize>>,
    first_line: u64,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        self.records.iter().map(|range| &self.text[range.clone()])
    }

    /// Tells the line on which a part of this chunk starts. It is fast for parts that come in order.
    pub fn lines(&self) -> impl FnMut(&[u8]) -> u64 {
        let (mut counted, mut line) = (0, self.first_line);
        move |part| {
            let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
            if offset < counted {
                (counted, line) = (0, self.first_line);
            }
            line += count_lines(&self.text[std::mem::replace(&mut counted, offset)..offset]);
            line
        }
    }
}

pub struct Splitter<R> {
    name: String,
    input: R,
    /// What has been read of the next record.
    pending: Vec<u8>,
    line: u64,
    /// The blanks that start the last line.
    indent: usize,
    has_started: bool,
    in_list: bool,
    has_ended: bool,
}

impl<R: Read> Splitter<R> {
    pub fn new(name: &str, input: R) -> Self {
        let (pending, indent, has_started, in_list, has_ended) = Default::default();
        Self { name: name.to_owned(), input, pending, line: 1, indent, has_started, in_list, has_ended }
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        while !self.has_ended {
            if self.pending.len() > MAX_DOCUMENT {
                return Err(self.fault(format!("line {}: {}", self.line, too_large())));
            }
            let mut text = std::mem::take(&mut self.pending);
            // A long record is scanned anew after each read, so the reads double.
            let wanted = PIECE.max(text.len().min(MAX_DOCUMENT + 1 - text.len()));
            text.reserve_exact(wanted);
            let count = (&mut self.input).take(wanted as u64).read_to_end(&mut text);
            self.has_ended =
                count.map_err(|error| Error::File(format!("cannot read {}: {error}", self.name)))? < wanted;
            if !std::mem::replace(&mut self.has_started, true) {
                check_encoding(&text).map_err(|cause| self.fault(cause))?;
            }
            let (records, used) = self.scan(&text);
            let first_line = self.line;
            self.line += count_lines(&text[..used]);
            self.pending = if used == 0 { std::mem::take(&mut text) } else { text.split_off(used) };
            if !records.is_empty() {
                return Ok(Some(Chunk { text, records, first_line }));
            }
        }
        if self.in_list {
            return Err(self.fault(
                "the list of documents is not closed by ']', so the text may be cut short".to_owned(),
            ));
        }
        Ok(None)
    }

    fn fault(&self, cause: String) -> Error {
        Error::File(format!("{}: {cause}", self.name))
    }

    /// The whole records in `text`, and how much of it is done with.
    fn scan(&mut self, text: &[u8]) -> (Vec<Range<usize>>, usize) {
        let (mut records, mut at) = (Vec::new(), 0);
        while let Some(rest @ [first, ..]) = text.get(at..) {
            let len = match first {
                b'\n' => {
                    self.indent = blanks(&rest[1..]);
                    Some(1)
                }
                b' ' | b'\t' | b'\r' | b',' => Some(1),
                // Files that were joined have several.
                _ if rest.starts_with(BYTE_ORDER_MARK) => Some(BYTE_ORDER_MARK.len()),
                b'[' if rest[1..].trim_ascii_start().is_empty() && !self.has_ended => None,
                b'[' if !self.in_list && matches!(rest[1..].trim_ascii_start(), [b'{' | b']', ..] | []) => {
                    self.in_list = true;
                    Some(1)
                }
                b']' if self.in_list => {
                    self.in_list = false;
                    Some(1)
                }
                _ => {
                    let len = if *first == b'{' { self.object_len(rest) } else { memchr(b'\n', rest) };
                    let len = len.or(self.has_ended.then_some(rest.len()));
                    len.inspect(|len| records.push(at..at + len))
                }
            };
            let Some(len) = len else { break };
            at += len;
        }
        (records, at)
    }

    /// `None` if more text is needed.
    fn object_len(&self, text: &[u8]) -> Option<usize> {
        let (mut at, mut depth) = (1, 1);
        let is_broken = loop {
            let Some(next) = memchr3(b'"', b'{', b'}', &text[at..]) else { break self.has_ended };
            at += next;
            match text[at] {
                b'"' => match string_end(&text[at..]) {
                    Ok(len) => at += len - 1,
                    Err(len) => break self.has_ended || at + len < text.len(),
                },
                b'}' if depth == 1 => return self.stray_len(&text[at + 1..]).map(|stray| at + 1 + stray),
                b'}' => depth -= 1,
                _ if depth > 2 * MAX_DEPTH => break true,
                _ if !matches!(text[..at].trim_ascii_end().last(), Some(b':' | b',' | b'[')) => break true,
                _ => depth += 1,
            }
            at += 1;
        };
        // A broken record must not take the sound ones after it along.
        let starts_record = |&end: &usize| {
            let indent = blanks(&text[end + 1..]);
            indent <= self.indent && text.get(end + 1 + indent) == Some(&b'{')
        };
        is_broken.then(|| memchr_iter(b'\n', text).find(starts_record))?
    }

    /// How much of what follows an object belongs to its record. After a brace too many, that is
    /// the rest of the line, so that half a record cannot pass for a whole one.
    fn stray_len(&self, after: &[u8]) -> Option<usize> {
        const NEAR: usize = 64;
        match after.iter().take(NEAR).find(|byte| !matches!(byte, b' ' | b'\t' | b',')) {
            None => (self.has_ended || after.len() >= NEAR).then_some(0),
            Some(b'\n' | b'\r' | b'{') => Some(0),
            Some(&next) if next == BYTE_ORDER_MARK[0] || (next == b']' && self.in_list) => Some(0),
            Some(_) => memchr(b'\n', after),
        }
    }
}

fn blanks(text: &[u8]) -> usize {
    text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}
