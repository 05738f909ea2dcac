//! The type string: `tensor<bfloat16>(token{},x[128])`.

use std::str::FromStr;

use super::{CellType, Dimension, Size, TensorType};
use crate::codec::error::{Error, Fault, Result, quote};
use crate::codec::limits::{self, MAX_TYPE};

impl FromStr for TensorType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        limits::check("a type's length in bytes", text.len() as u64, MAX_TYPE)?;
        let mut parser = Parser { text, rest: text };
        parser.expect("tensor", "\"tensor\", as in tensor<float>(x[384])")?;
        let cell_type = if parser.eat("<") { parser.cell_type()? } else { CellType::Double };
        parser.expect("(", "'('")?;
        let mut dimensions = Vec::new();
        while !parser.eat(")") {
            if !dimensions.is_empty() {
                parser.expect(",", "',' or ')'")?;
            }
            dimensions.push(parser.dimension()?);
            Self::check_rank(dimensions.len() as u64)?;
        }
        if !parser.rest.trim_ascii_start().is_empty() {
            return Err(parser.fail("nothing after ')'"));
        }
        Self::try_new(cell_type, dimensions)
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn cell_type(&mut self) -> Result<CellType> {
        let found = CellType::ALL.into_iter().find(|cell_type| self.eat(cell_type.name()));
        let cell_type = found.ok_or_else(|| self.fail("double, float, bfloat16 or int8"))?;
        self.expect(">", "'>' after double, float, bfloat16 or int8")?;
        Ok(cell_type)
    }

    fn dimension(&mut self) -> Result<Dimension> {
        let name = self
            .take_while(|byte| !(byte.is_ascii_whitespace() || matches!(byte, b'[' | b'{' | b',' | b')')));
        if name.is_empty() {
            return Err(self.fail("a dimension's name"));
        }
        if self.eat("{") {
            self.expect("}", "'}'")?;
            return Dimension::try_new(name, Size::Mapped);
        }
        self.expect("[", "a size in [], or {}")?;
        let size = match self.take_while(|byte| byte.is_ascii_digit()) {
            "" => Size::Any,
            digits => Size::fixed(name, digits.parse().unwrap_or(u64::MAX))?,
        };
        self.expect("]", "digits and ']'")?;
        Dimension::try_new(name, size)
    }

    /// `wanted` must treat all bytes outside ASCII alike, so that no character is split.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest.trim_ascii_start();
        let taken;
        (taken, self.rest) = rest.split_at(rest.bytes().take_while(|&byte| wanted(byte)).count());
        taken
    }

    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn expect(&mut self, token: &str, expected: &'static str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.fail(expected)) }
    }

    fn fail(&self, expected: &'static str) -> Error {
        let at = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        Fault::TypeSyntax { text: quote(self.text), at, expected }.into()
    }
}
