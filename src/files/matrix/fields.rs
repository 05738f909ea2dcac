//! Cuts text into lines and fields, without its comments. A line may be of any length.

use std::fmt::Display;
use std::io::{self, Read};

use super::buffer::Buffer;
use super::{Decimal, FirstColumn, TextOptions};
use crate::codec::leading_number;
use crate::files::csv::{self, Dialect, Fault, Text};
use crate::files::input::unreadable;
use crate::files::{Error, FileFormat, Input, Result};

/// Bytes in a field. A number needs far fewer, but a row's name may be a sentence.
const MAX_FIELD: usize = 64 << 10;
/// What a spreadsheet shows for a formula that failed. These start no comment.
const FAILED_FORMULAS: [&str; 9] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"];

pub(super) struct Fields {
    name: String,
    text: Buffer,
    /// A space stands for any run of spaces and tabs.
    pub separator: u8,
    reader: csv::Fields,
    field: Vec<u8>,
    len: usize,
    /// The line that the last field is on, from 1.
    pub line: u64,
    /// Line ends that were read since that line began.
    line_ends: u64,
    /// A line feed after a carriage return ends no further line.
    is_after_return: bool,
    has_more: bool,
    starts_line: bool,
    /// Whether nothing followed the last separator of this line.
    pub ends_empty: bool,
    /// Whether rows have names, which may start with `#` as word pieces and hashtags do.
    has_index: bool,
    has_begun: bool,
}

impl Fields {
    pub fn new(input: Input, format: FileFormat, options: TextOptions) -> Result<Self> {
        let (name, text) = (input.name().to_owned(), Text::open(input)?);
        let commas_separate = format != FileFormat::Tsv && options.decimal != Some(Decimal::Comma);
        let separator = separator(&text.sample, commas_separate);
        let text: Box<dyn Read + Send> = Box::new(text.into_reader().chain(&b"\n"[..]));
        let text = if separator == b' ' { Box::new(TabsAsSpaces(text)) } else { text };
        Ok(Self {
            name,
            text: Buffer::new(text),
            separator,
            reader: csv::Fields::new(Dialect { separator, ..Dialect::default() }),
            // With the start of a failed formula.
            field: vec![0; MAX_FIELD + 8],
            len: 0,
            line: 1,
            line_ends: 0,
            is_after_return: false,
            has_more: false,
            starts_line: false,
            ends_empty: false,
            has_index: options.first_column == Some(FirstColumn::Index),
            has_begun: false,
        })
    }

    /// Moves to the next line that is neither blank nor a comment. False at the end.
    pub fn next_line(&mut self) -> Result<bool> {
        while self.next_field()? {}
        loop {
            self.line += std::mem::take(&mut self.line_ends);
            match self.skip_spaces()? {
                None => return Ok(false),
                Some(b'\r' | b'\n') => self.skip_line()?,
                Some(_) => {
                    (self.has_more, self.starts_line, self.ends_empty) = (true, true, false);
                    return Ok(true);
                }
            }
        }
    }

    /// Moves to the next field of this line. False at its end.
    pub fn next_field(&mut self) -> Result<bool> {
        if !self.has_more {
            return Ok(false);
        }
        self.len = 0;
        let is_first = std::mem::take(&mut self.starts_line);
        match self.skip_spaces()? {
            Some(b'#') if !self.starts_row_name() => self.read_comment(),
            None | Some(b'\r' | b'\n') => {
                self.ends_empty = self.separator != b' ';
                self.skip_line().map(|()| false)
            }
            Some(b'"') if is_first && self.separator.is_ascii_whitespace() && self.read_word()? => Ok(true),
            Some(first) => self.read_field(first == b'"').map(|()| true),
        }
    }

    /// Moves past the next fields of a line that has begun, for as long as each is plainly a number
    /// with a decimal point, has a separator behind it, and is taken. Returns how many.
    pub fn pass_fractions(&mut self, mut take: impl FnMut(f64) -> bool) -> u64 {
        let (all, mut used, mut count) = (self.text.held(), 0, 0);
        while self.has_more
            && let rest = &all[used..]
            && let Some((number, len)) = leading_number(rest)
            && rest.get(len) == Some(&self.separator)
            // With three digits behind it, the point might set off thousands.
            && let [b'0', b'.', _, ..] | [b'1'..=b'9', b'.', _, _, _, _, ..] =
                &rest[usize::from(rest[0] == b'-')..len]
            && len < MAX_FIELD
            && number.is_finite()
            && take(number)
        {
            (used, count) = (used + len + 1, count + 1);
        }
        self.text.consume(used);
        count
    }

    pub fn field(&self) -> &[u8] {
        self.field[..self.len].trim_ascii()
    }

    /// A fault on this line.
    pub fn fault(&self, cause: impl Display) -> Error {
        Error::File(format!("{}: line {}{cause}", self.name, self.line))
    }

    /// Where rows have names, a comment must come before them all and have a space after its `#`.
    fn starts_row_name(&self) -> bool {
        self.has_index && (self.has_begun || !self.text.held().starts_with(b"# "))
    }

    /// Takes a word that starts with a quote which its line never closes. Vocabularies have those.
    fn read_word(&mut self) -> Result<bool> {
        let text = self.text.ahead(MAX_FIELD).map_err(|error| unreadable(&self.name, &error))?;
        let line = text[..text.len().min(MAX_FIELD)]
            .split(|byte| matches!(byte, b'\r' | b'\n'))
            .next()
            .unwrap_or_default();
        let is_closed = line.iter().filter(|&&byte| byte == b'"').count() % 2 == 0;
        let Some(len) = line.iter().position(|&byte| byte == self.separator).filter(|_| !is_closed) else {
            return Ok(false);
        };
        self.field[..len].copy_from_slice(&line[..len]);
        self.text.consume(len + 1);
        (self.len, self.has_begun, self.is_after_return) = (len, true, false);
        Ok(true)
    }

    fn read_field(&mut self, is_quoted: bool) -> Result {
        let text = self.text.ahead(MAX_FIELD + 1).map_err(|error| unreadable(&self.name, &error))?;
        let csv::Field { text: own, end, fault } = self.reader.first(text);
        // The text ends with a line feed, so a field that has no end is too long.
        let (next, is_cut) = (text.get(end).copied(), text.len() > MAX_FIELD);
        let fault = match fault {
            Some(Fault::NotClosed) if !is_cut => " has a quote that is never closed".to_owned(),
            _ if end > MAX_FIELD => format!(" has a field of more than {MAX_FIELD} bytes"),
            Some(_) => " has a field that goes on after its closing quote".to_owned(),
            _ => String::new(),
        };
        if !fault.is_empty() {
            return Err(self.fault(fault));
        }
        self.field[self.len..][..own.len()].copy_from_slice(&own);
        self.len += own.len();
        self.text.consume(end + 1);
        let ends_line = next != Some(self.separator);
        self.is_after_return = next == Some(b'\r');
        let field = &self.field[..self.len];
        self.line_ends += u64::from(ends_line);
        (self.has_more, self.has_begun) = (!ends_line, true);
        if is_quoted {
            let within = field.iter().filter(|&&byte| byte == b'\n').count() as u64;
            if within > 0 && self.separator.is_ascii_whitespace() {
                // Such files are often written with no thought of quotes, and rows would be lost in one.
                return Err(self.fault(" has a quote that is not closed on that line"));
            }
            self.line_ends += within;
        } else if let Some(end) = field.windows(2).position(|pair| pair == b" #")
            && super::number::starts_like_one(field)
        {
            self.len = end;
            if !ends_line {
                self.skip_line()?;
            }
        }
        Ok(())
    }

    /// Passes over a comment, unless it is a failed formula: that is a field, and no number.
    fn read_comment(&mut self) -> Result<bool> {
        let mut start = Vec::new();
        while let Some(next) = self.peek()? {
            start.push(next);
            let Some(formula) = FAILED_FORMULAS.iter().find(|formula| formula.as_bytes().starts_with(&start))
            else {
                break;
            };
            if formula.len() == start.len() {
                self.len = start.len() - 1;
                self.field[..self.len].copy_from_slice(&start[..self.len]);
                return self.read_field(false).map(|()| true);
            }
            self.text.consume(1);
        }
        self.is_after_return = false;
        self.skip_line().map(|()| false)
    }

    fn skip_line(&mut self) -> Result {
        self.has_more = false;
        while let Some(next) = self.peek()? {
            self.text.consume(1);
            let was_after_return = std::mem::replace(&mut self.is_after_return, next == b'\r');
            if matches!(next, b'\r' | b'\n') {
                self.line_ends += u64::from(next == b'\r' || !was_after_return);
                break;
            }
        }
        Ok(())
    }

    /// Returns the first other byte, which stays unread.
    fn skip_spaces(&mut self) -> Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(b' ') => self.text.consume(1),
                other => return Ok(other),
            }
        }
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        let text = self.text.ahead(1).map_err(|error| unreadable(&self.name, &error))?;
        Ok(text.first().copied())
    }
}

/// The first that at least half of the lines with a digit have outside quotes. Semicolons and tabs
/// come before commas, which may then be decimal.
fn separator(sample: &[u8], commas_separate: bool) -> u8 {
    let (mut lines, mut votes) = (0, [(b';', 0), (b'\t', 0), (b',', 0)]);
    for line in sample.split(|byte| matches!(byte, b'\r' | b'\n')) {
        let uncommented = line.split(|&byte| byte == b'#').next().unwrap_or_default();
        if uncommented.iter().any(u8::is_ascii_digit) {
            lines += 1;
            let unquoted = uncommented.trim_ascii().split(|&byte| byte == b'"').step_by(2);
            for (separator, count) in &mut votes {
                *count += usize::from(unquoted.clone().any(|part| separates(*separator, part)));
            }
        }
    }
    let is_chosen = |&(separator, count): &(u8, usize)| {
        count > 0 && 2 * count >= lines && (commas_separate || separator != b',')
    };
    votes.into_iter().find(is_chosen).map_or(b' ', |(separator, _)| separator)
}

/// A tab after a comma only lines values up.
fn separates(separator: u8, text: &[u8]) -> bool {
    text.contains(&separator) && !(separator == b'\t' && text.windows(2).any(|pair| pair == b",\t"))
}

struct TabsAsSpaces<R>(R);

impl<R: Read> Read for TabsAsSpaces<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        Ok(count)
    }
}
