//! Cuts text into chunks of whole records. They may be on a line each, span lines, or be in a list.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3};

use super::error::{Error, Place, Result, malformed};
use super::limits::{MAX_DEPTH, MAX_DOCUMENT, PIECE, too_large};
use super::values::{check_encoding, string_end};

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// Whole records of JSON.
pub struct Chunk<'a> {
    text: Cow<'a, [u8]>,
    /// Each is an object, or else what stands where one should.
    records: Vec<Range<usize>>,
    first_line: u64,
}

impl<'a> Chunk<'a> {
    /// All of a text that is in memory.
    pub fn whole(text: &'a [u8]) -> Result<Self> {
        check_encoding(text)?;
        // A result as Vespa sends it is one record, which needs no search for its end.
        if text.starts_with(b"{\"root\"") && memchr(b'\n', text.trim_ascii_end()).is_none() {
            return Ok(Self {
                text: text.into(),
                records: std::iter::once(0..text.len()).collect(),
                first_line: 1,
            });
        }
        let mut splitter = Splitter { has_ended: true, ..Splitter::new(io::empty()) };
        let (records, _) = splitter.scan(text);
        splitter.check_end().map(|()| Self { text: text.into(), records, first_line: 1 })
    }

    /// The length of its text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// The text of each record.
    pub fn records(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.records.iter().map(|range| &self.text[range.clone()])
    }

    pub(crate) fn record(&self, index: usize) -> Option<&[u8]> {
        self.records.get(index).map(|range| &self.text[range.clone()])
    }

    pub(crate) fn lines(&self) -> LineCounter<'_> {
        LineCounter { text: &self.text, counted: 0, line: self.first_line }
    }
}

/// Tells the lines on which the parts of a chunk start, which must come in order.
pub struct LineCounter<'a> {
    text: &'a [u8],
    counted: usize,
    line: u64,
}

impl LineCounter<'_> {
    pub fn place_of(&mut self, part: &[u8]) -> Place {
        let offset = (part.as_ptr().addr() - self.text.as_ptr().addr()).max(self.counted);
        self.line += count_lines(&self.text[std::mem::replace(&mut self.counted, offset)..offset]);
        Place::Line(self.line)
    }
}

/// Gives the chunks of what a reader has.
pub struct Splitter<R> {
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
    /// It reads half a mebibyte at a time, so `input` needs no buffer.
    pub fn new(input: R) -> Self {
        let (pending, indent, has_started, in_list, has_ended) = Default::default();
        Self { input, pending, line: 1, indent, has_started, in_list, has_ended }
    }

    /// The outer error is the reader's, and the inner one the text's.
    pub fn next_chunk(&mut self) -> io::Result<Result<Option<Chunk<'static>>>> {
        while !self.has_ended {
            if self.pending.len() > MAX_DOCUMENT {
                return Ok(Err(too_large().at(Place::Line(self.line))));
            }
            let mut text = std::mem::take(&mut self.pending);
            // A long record is scanned anew after each read, so the reads grow.
            let wanted = PIECE.max((text.len() / 2).min(MAX_DOCUMENT + 1 - text.len()));
            text.reserve_exact(wanted);
            self.has_ended = (&mut self.input).take(wanted as u64).read_to_end(&mut text)? < wanted;
            if !std::mem::replace(&mut self.has_started, true)
                && let Err(error) = check_encoding(&text)
            {
                return Ok(Err(error));
            }
            let (records, used) = self.scan(&text);
            let first_line = self.line;
            self.line += count_lines(&text[..used]);
            self.pending = if used == 0 { std::mem::take(&mut text) } else { text.split_off(used) };
            if !records.is_empty() {
                return Ok(Ok(Some(Chunk { text: text.into(), records, first_line })));
            }
        }
        Ok(self.check_end().map(|()| None))
    }

    fn check_end(&self) -> Result<(), Error> {
        match self.in_list {
            true => {
                Err(malformed("the list of documents is not closed by ']', so the text may be cut short"))
            }
            false => Ok(()),
        }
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
