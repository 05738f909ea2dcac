//! JSON as slices of its text. A value is found by its brackets, and only checked where it is read,
//! so that the numbers of a tensor are parsed once and all else can be copied as it is.

use std::borrow::Cow;

use memchr::{memchr2, memchr3};
use serde_json::value::RawValue;

use super::cells::{Cells, null_cell};
use super::kind::Kind;
use super::text::{read_prose, short_len};
use crate::codec::{leading_number, needs_escapes};
use crate::documents::error::{Error, Reason, Result, invalid, malformed};
use crate::documents::limits::{MAX_DEPTH, MAX_MEMBERS, too_deep};
use crate::escape::quoted;

/// One value, with no space around it.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

/// The members of an object, in order. No key occurs twice.
#[derive(Default)]
pub struct Members<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Members<'a> {
    #[inline]
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| *value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &**key)
    }

    #[inline(always)]
    fn push(&mut self, member: (Cow<'a, str>, Json<'a>)) -> Result {
        if self.0.len() == MAX_MEMBERS {
            return Err(too_many_members());
        }
        self.0.push(member);
        Ok(())
    }

    fn checked(self) -> Result<Self> {
        let twice = if self.0.len() <= 16 {
            self.keys()
                .enumerate()
                .find(|(at, key)| self.keys().take(*at).any(|other| other == *key))
                .map(|at| at.1)
        } else {
            let mut keys: Vec<_> = self.keys().collect();
            keys.sort_unstable();
            keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
        };
        match twice {
            Some(key) => Err(malformed(format!("the key {} occurs twice", quoted(key)))),
            None => Ok(self),
        }
    }
}

impl<'a> Json<'a> {
    /// What a splitter takes for one record.
    pub fn of_record(bytes: &'a [u8]) -> Result<Self> {
        let text = simdutf8::compat::from_utf8(bytes.trim_ascii()).map_err(|error| {
            malformed(format!(
                "byte {} of the record is not UTF-8; save the file as UTF-8",
                error.valid_up_to()
            ))
        })?;
        if text.starts_with('{') { Ok(Self(text)) } else { Err(unexpected("a JSON object", text)) }
    }

    /// Text that is to be one value.
    pub fn of_text(text: &'a str) -> Self {
        Self(text.trim_ascii())
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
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

    /// What follows the opening bracket of a list or an object.
    pub fn inside(self) -> &'a str {
        self.0.get(1..).unwrap_or_default().trim_ascii_start()
    }

    pub fn string(self) -> Result<Cow<'a, str>> {
        let inside = self.between_quotes()?;
        if !needs_escapes(inside) {
            return Ok(inside.into());
        }
        let mut text = String::with_capacity(inside.len());
        let is_read = read_prose(inside, |part| text.push_str(part)).is_some();
        if is_read { Ok(text.into()) } else { self.unescaped().map(Cow::Owned) }
    }

    /// Appends the [`string`](Self::string), and spares it a buffer of its own.
    pub fn append_string(self, out: &mut Vec<u8>) -> Result {
        let start = out.len();
        if read_prose(self.between_quotes()?, |part| out.extend_from_slice(part.as_bytes())).is_none() {
            out.truncate(start);
            out.extend_from_slice(self.unescaped()?.as_bytes());
        }
        Ok(())
    }

    #[inline]
    fn between_quotes(self) -> Result<&'a str> {
        let inside = self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inside.ok_or_else(|| unexpected("a string in double quotes", self.0))
    }

    fn unescaped(self) -> Result<String> {
        serde_json::from_str(self.0).map_err(|error| not_json(&error, self.0))
    }

    pub fn kind(self) -> Result<Kind<'a>> {
        Ok(match self.0 {
            _ if self.is_string() => Kind::Text(self.string()?),
            _ if self.is_list() => Kind::List,
            _ if self.is_object() => Kind::Map,
            "null" => Kind::Null,
            "true" | "false" => Kind::Bool(self.0 == "true"),
            // As Python's json module writes them.
            "NaN" => Kind::Float(f64::NAN),
            "Infinity" => Kind::Float(f64::INFINITY),
            "-Infinity" => Kind::Float(f64::NEG_INFINITY),
            digits => {
                let is_whole = is_whole(digits).ok_or_else(|| unexpected("a value", digits))?;
                let whole = (is_whole && digits != "-0").then(|| digits.parse().ok()).flatten();
                whole.map_or(Kind::Decimal(digits.into()), Kind::Integer)
            }
        })
    }

    pub fn members(self) -> Result<Members<'a>> {
        let mut members = Members(Vec::with_capacity(8));
        for entry in self.entries()? {
            members.push(entry?)?;
        }
        members.checked()
    }

    /// The object that starts `text`, and its members. `read` is given each key and the text from its
    /// value on. It may read the value itself and give its length, which spares a search for its end.
    pub fn leading_object(
        text: &'a str,
        mut read: impl FnMut(&str, &'a str) -> Result<Option<usize>>,
    ) -> Result<(Self, Members<'a>)> {
        let (Entries(mut parts), mut members) = (Self(text).entries()?, Members(Vec::with_capacity(8)));
        while parts.advance_within()? {
            let key = parts.take_key()?;
            let value =
                read(&key, parts.rest)?.map(|len| parts.skip(len)).map_or_else(|| parts.take(), Ok)?;
            members.push((key, value))?;
        }
        Ok((Self(&text[..text.len() - parts.rest.len()]), members.checked()?))
    }

    /// As [`leading_object`](Self::leading_object), for a list whose items `read` takes. Gives its length.
    pub fn leading_list(text: &'a str, mut read: impl FnMut(&'a str) -> Result<usize>) -> Result<usize> {
        let Items(mut parts) = Self(text).items()?;
        while parts.advance_within()? {
            parts.skip(read(parts.rest)?);
        }
        Ok(text.len() - parts.rest.len())
    }

    /// Refuses any text after a `part` that starts this.
    pub fn check_is_all(self, part: Self) -> Result {
        match &self.0[part.0.len()..] {
            "" => Ok(()),
            more => Err(unexpected("the end of the value", more)),
        }
    }

    /// The members of an object, in which a key may occur twice.
    pub fn entries(self) -> Result<Entries<'a>> {
        if self.is_object() {
            Ok(Entries(Parts::of(self, b'}')))
        } else {
            Err(unexpected("an object", self.0))
        }
    }

    pub fn items(self) -> Result<Items<'a>> {
        if self.is_list() { Ok(Items(Parts::of(self, b']'))) } else { Err(unexpected("a list", self.0)) }
    }

    /// The first member of this name, in what may be an object.
    pub fn member(self, name: &str) -> Option<Self> {
        let entries = Entries(Parts::of(Some(self).filter(|json| json.is_object())?, b'}'));
        entries.map_while(Result::ok).find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Appends the value as it is written, but for the space between its parts.
    pub fn copy_to(self, out: &mut Vec<u8>) -> Result {
        serde_json::from_str::<&RawValue>(self.0).map_err(|error| not_json(&error, self.0))?;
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

    /// Appends a number.
    pub fn push_cell(self, cells: &mut Cells) -> Result {
        cells.push_double(match fast_float2::parse::<f64, _>(self.0) {
            Ok(number) if number.is_finite() => number,
            _ => cell_of(self.kind()?)?,
        })
    }

    /// Appends the items of a list and counts them, unless they are lists or objects.
    pub fn push_cells(self, cells: &mut Cells) -> Result<Option<u64>> {
        if self.inside().starts_with(['[', '{']) {
            return Ok(None);
        }
        let (Items(mut parts), mut count) = (self.items()?, 0);
        while parts.advance()? {
            count += 1;
            match leading_number(parts.rest.as_bytes()) {
                Some((number, len)) if number.is_finite() => {
                    cells.push_double(number)?;
                    parts.rest = parts.rest[len..].trim_ascii_start();
                }
                _ => parts.take()?.push_cell(cells)?,
            }
        }
        Ok(Some(count))
    }
}

/// Whether a number has neither a fraction nor an exponent. `None` for what JSON does not take for one.
fn is_whole(number: &str) -> Option<bool> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let mut rest = match number.strip_prefix('-').unwrap_or(number).as_bytes() {
        [b'0', rest @ ..] => rest,
        whole => after_digits(whole)?,
    };
    let is_whole = rest.is_empty();
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent)?;
    }
    rest.is_empty().then_some(is_whole)
}

/// A cell that is not in a machine type of its own.
pub fn cell_of(kind: Kind) -> Result<f64> {
    match kind {
        Kind::Null => Err(null_cell()),
        Kind::Bool(bit) => Ok(bit.into()),
        Kind::Float(number) => Ok(number),
        Kind::Integer(whole) if whole as f64 as i128 == whole => Ok(whole as f64),
        Kind::Integer(whole) => Err(invalid(format!("a double cannot hold {whole} exactly"))),
        Kind::Text(word) if ["NaN", "Infinity", "-Infinity"].contains(&&*word) => {
            cell_of(Json(&word).kind()?)
        }
        Kind::Decimal(ref digits) => {
            (fast_float2::parse(&**digits).ok().filter(|number: &f64| number.is_finite()))
                .ok_or_else(|| invalid(format!("{} is too large for a double", kind.brief())))
        }
        other => Err(invalid(format!("found {}, where a cell's number belongs", other.brief()))),
    }
}

/// What is left of a list or an object.
struct Parts<'a> {
    rest: &'a str,
    close: u8,
    has_begun: bool,
    has_ended: bool,
}

impl<'a> Parts<'a> {
    fn of(json: Json<'a>, close: u8) -> Self {
        Self { rest: json.inside(), close, has_begun: false, has_ended: false }
    }

    /// Moves to the start of the next part. False at the end, after which nothing may follow.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        match self.advance_within()? {
            false if !self.rest.is_empty() => Err(unexpected("the end of the value", self.rest)),
            has_more => Ok(has_more),
        }
    }

    /// As [`advance`](Self::advance), in a longer text. At the end it moves past the bracket.
    #[inline(always)]
    fn advance_within(&mut self) -> Result<bool> {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        match self.rest.as_bytes().first() {
            Some(&next) if next == self.close => {
                self.rest = &self.rest[1..];
                Ok(false)
            }
            _ if !has_begun => Ok(true),
            Some(b',') => {
                self.rest = self.rest[1..].trim_ascii_start();
                Ok(true)
            }
            _ => Err(no_comma(self.close, self.rest)),
        }
    }

    /// The next part as `read` takes it. Nothing follows an error.
    #[inline]
    fn next<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Option<Result<T>> {
        if self.has_ended {
            return None;
        }
        let part = self.advance().and_then(|has_more| has_more.then(|| read(self)).transpose()).transpose();
        self.has_ended = !matches!(part, Some(Ok(_)));
        part
    }

    /// Takes one value, and the space after it.
    #[inline(always)]
    fn take(&mut self) -> Result<Json<'a>> {
        let (text, bytes) = (self.rest, self.rest.as_bytes());
        let len = match bytes.first() {
            Some(b'"') => string_len(bytes).ok_or_else(unclosed_string)?,
            Some(b'{') => bracketed_len(bytes, b'{', b'}')?,
            Some(b'[') => bracketed_len(bytes, b'[', b']')?,
            _ => {
                bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()
            }
        };
        if len == 0 {
            return Err(unexpected("a value", text));
        }
        Ok(self.skip(len))
    }

    #[inline]
    fn skip(&mut self, len: usize) -> Json<'a> {
        let (value, rest) = self.rest.split_at(len);
        self.rest = rest.trim_ascii_start();
        Json(value)
    }

    /// Takes a member's key and its colon.
    #[inline(always)]
    fn take_key(&mut self) -> Result<Cow<'a, str>> {
        let Some(inside) = self.rest.strip_prefix('"') else {
            return Err(unexpected("a key in double quotes", self.rest));
        };
        let key = match short_len(inside.as_bytes()) {
            Some(len) => {
                self.rest = inside[len + 1..].trim_ascii_start();
                inside[..len].into()
            }
            None => self.take()?.string()?,
        };
        self.rest =
            self.rest.strip_prefix(':').ok_or_else(|| unexpected("':'", self.rest))?.trim_ascii_start();
        Ok(key)
    }
}

pub struct Items<'a>(Parts<'a>);

impl<'a> Iterator for Items<'a> {
    type Item = Result<Json<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next(Parts::take)
    }
}

pub struct Entries<'a>(Parts<'a>);

impl<'a> Iterator for Entries<'a> {
    type Item = Result<(Cow<'a, str>, Json<'a>)>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next(|parts| Ok((parts.take_key()?, parts.take()?)))
    }
}

/// The length of the string that starts `text`, or else where its line or the text ends.
#[inline]
pub fn string_end(text: &[u8]) -> Result<usize, usize> {
    if let Some(len) = short_len(&text[1..]) {
        return Ok(len + 2);
    }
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

fn bracketed_len(text: &[u8], open: u8, close: u8) -> Result<usize> {
    let (mut at, mut depth) = (1, 1);
    while depth > 0 {
        let unclosed = || malformed(format!("the record ends where a '{}' is missing", char::from(close)));
        // Between strings there is mostly one byte, for which no search is worth setting up.
        at += match text[at..] {
            [b'"', ..] => 0,
            [b':' | b',', b'"', ..] => 1,
            _ => memchr3(b'"', open, close, &text[at..]).ok_or_else(unclosed)?,
        };
        match text[at] {
            b'"' => at += string_len(&text[at..]).ok_or_else(unclosed_string)? - 1,
            found if found == close => depth -= 1,
            _ if depth > MAX_DEPTH => return Err(too_deep()),
            _ => depth += 1,
        }
        at += 1;
    }
    Ok(at)
}

#[cold]
fn too_many_members() -> Error {
    Reason::LimitExceeded.says(format!("an object has more than the limit of {MAX_MEMBERS} keys"))
}

#[cold]
fn no_comma(close: u8, rest: &str) -> Error {
    unexpected(&format!("',' or '{}'", char::from(close)), rest)
}

#[cold]
fn unclosed_string() -> Error {
    malformed("a string is not closed on its line")
}

#[cold]
fn unexpected(expected: &str, rest: &str) -> Error {
    let is_printed = |found: &str| {
        ["'", "...", "np.", "array("].iter().any(|start| found.starts_with(start))
            || (expected == "',' or ']'"
                && found.starts_with(|first: char| first == '-' || first.is_ascii_digit()))
    };
    malformed(match &rest[..rest.floor_char_boundary(40)] {
        "" => format!("expected {expected}, but the record ends"),
        found if is_printed(found) => format!(
            "expected {expected}, but found {}, as Python prints it, which is not JSON and may have lost digits and values; write it with json.dumps, or as Parquet",
            quoted(found)
        ),
        found => format!("expected {expected}, but found {}", quoted(found)),
    })
}

/// The library's place counts from the value, and would be taken for one in the file.
fn not_json(error: &serde_json::Error, text: &str) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let near = line.floor_char_boundary(error.column().saturating_sub(20))
        ..line.floor_char_boundary(error.column() + 20);
    malformed(format!("this is not valid JSON: {cause}, near {}", quoted(&line[near])))
}
