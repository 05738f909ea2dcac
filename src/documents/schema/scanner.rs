//! The words, comments, strings and braces of the schema language.

use crate::codec::TensorType;
use crate::documents::error::{Error, Result, bad_schema};
use crate::escape::quoted;

#[derive(Clone)]
pub struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

const UNCLOSED: &str = "the file ends where a '}' is missing";

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text.trim_start_matches('\u{FEFF}') }
    }

    pub fn line(&self) -> u64 {
        1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count() as u64
    }

    pub fn is_done(&mut self) -> bool {
        self.skip_space();
        self.rest.is_empty()
    }

    pub fn is_at(&mut self, token: &str) -> bool {
        self.skip_space();
        self.rest.starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.is_at(token) && !self.take(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("'{token}'"))) }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.is_at(word) && self.word_len() == word.len() && self.eat(word)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.skip_space();
        match self.word_len() {
            0 => Err(self.unexpected(what)),
            len => Ok(self.take(len)),
        }
    }

    /// What follows the word `tensor`.
    pub fn tensor_type(&mut self) -> Result<TensorType> {
        let at = self.rest.find(')').ok_or_else(|| bad_schema("a ')' is missing"))?;
        format!("tensor{}", self.take(at + 1)).parse().map_err(|error| bad_schema(format!("{error}")))
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        bad_schema(match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {expected}, but found {}", quoted(found)),
            None => format!("expected {expected}, but the text ends"),
        })
    }

    /// Passes over `key: value`, or some words and their block.
    pub fn skip_statement(&mut self) -> Result {
        if self.eat_word("raw-as-base64-in-summary") && !self.is_at(":") {
            return Ok(());
        }
        loop {
            if self.eat("{") {
                return self.skip_block();
            } else if self.eat(":") {
                return self.word("a value").map(drop);
            } else if !(self.eat(",") || self.eat(".")) {
                self.word("a name, '{' or '}'")?;
            }
        }
    }

    /// Passes over all up to the brace that closes the one just taken.
    pub fn skip_block(&mut self) -> Result {
        self.skip_block_but(|_| Ok(false))
    }

    /// As [`skip_block`](Self::skip_block). `read` may take any part whose braces match, and says if it did.
    pub fn skip_block_but(&mut self, mut read: impl FnMut(&mut Self) -> Result<bool>) -> Result {
        let mut depth = 1usize;
        while depth > 0 {
            if read(self)? {
                continue;
            }
            if self.eat_word("expression") {
                self.skip_expression()?;
                continue;
            }
            let first = self.rest.chars().next().ok_or_else(|| bad_schema(UNCLOSED))?;
            let len = match first {
                '"' | '\'' => self.string_len(first),
                _ => self.word_len().max(first.len_utf8()),
            };
            depth = depth + usize::from(first == '{') - usize::from(first == '}');
            self.take(len);
        }
        Ok(())
    }

    /// Passes over a value that may have brackets, up to the end of its line or of its block.
    pub fn skip_value(&mut self) -> Result {
        let mut depth = 0usize;
        self.skip_space();
        loop {
            let first = self.rest.chars().next().ok_or_else(|| bad_schema(UNCLOSED))?;
            match first {
                '\n' | '\r' | '}' | '#' if depth == 0 => return Ok(()),
                'q' if depth == 0 && self.rest.starts_with("query(") => return Ok(()),
                '{' | '[' => depth += 1,
                '}' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.take(if matches!(first, '"' | '\'') { self.string_len(first) } else { first.len_utf8() });
        }
    }

    /// In an expression Vespa counts braces, and knows neither strings nor comments.
    fn skip_expression(&mut self) -> Result {
        let is_line = self.rest.trim_start_matches(' ').starts_with(':');
        if !is_line && !self.rest.trim_start().starts_with('{') {
            return Ok(());
        }
        let mut depth = 0usize;
        for (at, byte) in self.rest.bytes().enumerate() {
            let end = match (byte, depth) {
                (b'\n' | b'}', 0) if is_line => at,
                (b'}', 1) if !is_line => at + 1,
                _ => {
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    continue;
                }
            };
            self.take(end);
            return Ok(());
        }
        Err(bad_schema(UNCLOSED))
    }

    /// Only the indexing language has escapes, and its strings end on their line.
    fn string_len(&self, quote: char) -> usize {
        let (inside, mut is_escaped) = (&self.rest[1..], false);
        let escaped_end = inside.find(|char| {
            let ends = char == '\n' || (char == quote && !is_escaped);
            is_escaped = char == '\\' && !is_escaped;
            ends
        });
        let end = escaped_end.filter(|&at| inside[at..].starts_with(quote)).or_else(|| inside.find(quote));
        end.map_or(1, |at| at + 2)
    }

    fn word_len(&self) -> usize {
        self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count()
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|char| char != '\n' && char != '\r').trim_start();
        }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }
}
