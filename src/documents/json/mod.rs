//! JSON as slices of its text. A value is found by its brackets, and only checked where it is read,
//! so that the numbers of a tensor are parsed once and all else can be copied as it is.

mod split;

use std::borrow::Cow;

use memchr::{memchr2, memchr3};
use serde_json::value::RawValue;
pub use split::{Chunk, Splitter};

use super::tensors::{Cells, NULL_CELL};
use super::value::{Kind, Value};
use super::{MAX_DEPTH, Outcome, too_deep};
use crate::codec::Layout;
use crate::files::quoted;

/// One value, with no space around it.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

/// The members of an object, in order. No key occurs twice.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Members<'a> {
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| *value)
    }
}

impl<'a> Json<'a> {
    /// What the [`Splitter`] takes for one record.
    pub fn of_record(bytes: &'a [u8]) -> Outcome<Self> {
        let text = str::from_utf8(bytes.trim_ascii()).map_err(|error| {
            format!("byte {} of the record is not UTF-8; save the file as UTF-8", error.valid_up_to())
        })?;
        if text.starts_with('{') { Ok(Self(text)) } else { Err(unexpected("a JSON object", text)) }
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn is_empty_object(self) -> bool {
        self.is_object() && self.inside() == "}"
    }

    /// Whether the first item of a list is a string.
    pub fn starts_with_text(self) -> bool {
        self.inside().starts_with('"')
    }

    /// What follows the opening bracket of a list or an object.
    pub fn inside(self) -> &'a str {
        self.0.get(1..).unwrap_or_default().trim_ascii_start()
    }

    pub fn string(self) -> Outcome<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let inside = inside.ok_or_else(|| unexpected("a string in double quotes", self.0))?;
        if inside.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'\\')) {
            serde_json::from_str(self.0).map(Cow::Owned).map_err(|error| invalid(&error, self.0))
        } else {
            Ok(inside.into())
        }
    }

    pub fn members(self) -> Outcome<Members<'a>> {
        let mut members = Vec::new();
        self.each_member(|key, value| {
            members.push((key, value));
            Ok(())
        })?;
        let mut keys: Vec<&str> = members.iter().map(|(key, _)| &**key).collect();
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("the key {} occurs twice", quoted(pair[0]))),
            None => Ok(Members(members)),
        }
    }

    pub fn each_member(self, mut each: impl FnMut(Cow<'a, str>, Self) -> Outcome) -> Outcome {
        if !self.is_object() {
            return Err(unexpected("an object", self.0));
        }
        self.each_part('}', |rest| {
            if !rest.starts_with('"') {
                return Err(unexpected("a key in double quotes", rest));
            }
            let (key, rest) = Self::take(rest)?;
            let rest = rest.strip_prefix(':').ok_or_else(|| unexpected("':'", rest))?;
            let (value, rest) = Self::take(rest.trim_ascii_start())?;
            each(key.string()?, value).map(|()| rest)
        })
    }

    /// Appends the value as it is written, but for the space between its parts.
    pub fn copy_to(self, out: &mut Vec<u8>) -> Outcome {
        serde_json::from_str::<&RawValue>(self.0).map_err(|error| invalid(&error, self.0))?;
        let (mut rest, mut depth) = (self.0.as_bytes(), 0);
        while let Some(&first) = rest.first() {
            let len = if first == b'"' { string_len(rest).unwrap_or(rest.len()) } else { 1 };
            match first {
                b'[' | b'{' if depth == MAX_DEPTH => return Err(too_deep()),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            match len {
                1 if first.is_ascii_whitespace() => {}
                1 => out.push(first),
                _ => out.extend_from_slice(&rest[..len]),
            }
            rest = &rest[len..];
        }
        Ok(())
    }

    /// Whether `null` occurs in it outside strings.
    pub fn has_null(self) -> bool {
        let mut rest = self.0.as_bytes();
        while let Some(at) = memchr2(b'"', b'n', rest) {
            rest = &rest[at..];
            if rest.starts_with(b"null") {
                return true;
            }
            rest = &rest[if rest[0] == b'"' { string_len(rest).unwrap_or(rest.len()) } else { 1 }..];
        }
        false
    }

    /// `part` takes one member or item from the start of its text, and returns the rest.
    fn each_part(self, close: char, mut part: impl FnMut(&'a str) -> Outcome<&'a str>) -> Outcome {
        let mut rest = self.inside();
        if !rest.starts_with(close) {
            rest = part(rest)?;
            while let Some(next) = rest.strip_prefix(',') {
                rest = part(next.trim_ascii_start())?;
            }
        }
        match rest.strip_prefix(close) {
            Some("") => Ok(()),
            Some(more) => Err(unexpected("the end of the value", more)),
            None => Err(unexpected(&format!("',' or '{close}'"), rest)),
        }
    }

    /// The value at the start of `text`, and what follows it and its space.
    fn take(text: &'a str) -> Outcome<(Self, &'a str)> {
        let bytes = text.as_bytes();
        let len = match bytes.first() {
            Some(b'"') => string_len(bytes).ok_or("a string is not closed on its line")?,
            Some(b'{') => bracketed_len(bytes, b'{', b'}')?,
            Some(b'[') => bracketed_len(bytes, b'[', b']')?,
            _ => {
                bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()
            }
        };
        if len == 0 {
            return Err(unexpected("a value", text));
        }
        Ok((Self(&text[..len]), text[len..].trim_ascii_start()))
    }
}

impl<'a> Value<'a> for Json<'a> {
    fn kind(self) -> Outcome<Kind<'a>> {
        Ok(match self.0 {
            "null" => Kind::Null,
            "true" | "false" => Kind::Bool(self.0 == "true"),
            // As Python's json module writes them.
            "NaN" => Kind::Float(f64::NAN),
            "Infinity" => Kind::Float(f64::INFINITY),
            "-Infinity" => Kind::Float(f64::NEG_INFINITY),
            _ if self.is_string() => Kind::Text(self.string()?),
            _ if self.is_list() => Kind::List,
            _ if self.is_object() => Kind::Map,
            digits if serde_json::from_str::<&RawValue>(digits).is_err() => {
                return Err(unexpected("a value", digits));
            }
            digits => match digits.parse() {
                Ok(number) if digits != "-0" => Kind::Integer(number),
                _ => Kind::Decimal(digits.into()),
            },
        })
    }

    fn is_null(self) -> bool {
        self.0 == "null"
    }

    fn items(self, mut each: impl FnMut(Self) -> Outcome) -> Outcome {
        if !self.is_list() {
            return Err(unexpected("a list", self.0));
        }
        self.each_part(']', |rest| Self::take(rest).and_then(|(item, rest)| each(item).map(|()| rest)))
    }

    fn entries(self, mut each: impl FnMut(Kind<'a>, Self) -> Outcome) -> Outcome {
        self.each_member(|key, value| each(Kind::Text(key), value))
    }

    fn push_cell(self, cells: &mut Cells) -> Outcome {
        let number = match fast_float2::parse::<f64, _>(self.0) {
            Ok(number) if number.is_finite() => number,
            _ => match self.kind()? {
                Kind::Null => return Err(NULL_CELL.to_owned()),
                Kind::Bool(bit) => bit.into(),
                Kind::Float(number) => number,
                Kind::Text(word) if ["NaN", "Infinity", "-Infinity"].contains(&&*word) => {
                    return Json(&word).push_cell(cells);
                }
                kind @ Kind::Decimal(_) => return Err(format!("{} is too large for a double", kind.brief())),
                other => return Err(format!("found {}, where a cell's number belongs", other.brief())),
            },
        };
        cells.push(Layout::F64, &number.to_ne_bytes())
    }

    fn push_cells(self, cells: &mut Cells) -> Outcome<Option<u64>> {
        if self.inside().starts_with(['[', '{']) {
            return Ok(None);
        }
        let mut count = 0;
        self.each_part(']', |rest| {
            count += 1;
            match fast_float2::parse_partial::<f64, _>(rest) {
                Ok((number, len)) if number.is_finite() => {
                    cells.push(Layout::F64, &number.to_ne_bytes())?;
                    Ok(rest[len..].trim_ascii_start())
                }
                _ => Self::take(rest).and_then(|(item, rest)| item.push_cell(cells).map(|()| rest)),
            }
        })?;
        Ok(Some(count))
    }

    fn json(self) -> Option<Json<'a>> {
        Some(self)
    }
}

pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes all that is written to it");
}

/// Refuses text in UTF-16, as Windows PowerShell writes it, by its first bytes.
pub fn check_encoding(start: &[u8]) -> Outcome {
    match start {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            Err("the text is in UTF-16 or UTF-32; save it as UTF-8".to_owned())
        }
        _ => Ok(()),
    }
}

/// The length of the string that starts `text`, or else where its line or the text ends.
#[inline]
fn string_end(text: &[u8]) -> Result<usize, usize> {
    let mut at = 1;
    loop {
        let rest = text.get(at..).unwrap_or_default();
        at += memchr3(b'"', b'\\', b'\n', rest).ok_or(text.len())?;
        match text[at] {
            b'"' => return Ok(at + 1),
            b'\\' if text.get(at + 1) != Some(&b'\n') => at += 2,
            _ => return Err(at),
        }
    }
}

#[inline]
fn string_len(text: &[u8]) -> Option<usize> {
    string_end(text).ok()
}

fn bracketed_len(text: &[u8], open: u8, close: u8) -> Outcome<usize> {
    let (mut at, mut depth) = (1, 1);
    while depth > 0 {
        let unclosed = || format!("the record ends where a '{}' is missing", char::from(close));
        at += memchr3(b'"', open, close, &text[at..]).ok_or_else(unclosed)?;
        match text[at] {
            b'"' => at += string_len(&text[at..]).ok_or("a string is not closed on its line")? - 1,
            found if found == close => depth -= 1,
            _ if depth > MAX_DEPTH => return Err(too_deep()),
            _ => depth += 1,
        }
        at += 1;
    }
    Ok(at)
}

fn unexpected(expected: &str, rest: &str) -> String {
    match &rest[..rest.floor_char_boundary(40)] {
        "" => format!("expected {expected}, but the record ends"),
        found => format!("expected {expected}, but found {}", quoted(found)),
    }
}

/// The library's place counts from the value, and would be taken for one in the file.
fn invalid(error: &serde_json::Error, text: &str) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let near = line.floor_char_boundary(error.column().saturating_sub(20))
        ..line.floor_char_boundary(error.column() + 20);
    format!("this is not valid JSON: {cause}, near {}", quoted(&line[near]))
}
