//! A position in the input that has arrived so far.
//!
//! Readers parse one small unit at a time as if all input were there. If it runs out, they halt,
//! and are later run again from the last commit with more. So only this file and `InputBuffer` know that
//! input is cut.

use crate::codec::error::{Error, Fault, Place, quote};

/// Why a reader stopped.
pub(crate) enum Halt {
    /// It needs more input, starting with this.
    More(&'static str),
    /// It has worked long enough for one call.
    Pause,
    Fail(Error),
}

pub(crate) type Step<T = ()> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fail(error)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fail(fault.into())
    }
}

pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    committed: usize,
    /// The offset of `bytes` in the whole input.
    base: u64,
    last: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], base: u64, last: bool) -> Self {
        Self { bytes, at: 0, committed: 0, base, last }
    }

    /// Whether no input will follow [`rest`](Self::rest).
    pub fn is_last(&self) -> bool {
        self.last
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.at += count;
    }

    /// The offset in the whole input.
    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    /// Goes to an offset that is not before the last commit.
    pub fn seek(&mut self, offset: u64) {
        self.at = (offset - self.base) as usize;
    }

    /// Everything before this point is dealt with, and will not be shown again.
    #[inline]
    pub fn commit(&mut self) {
        self.committed = self.at;
    }

    pub fn committed(&self) -> usize {
        self.committed
    }

    #[inline]
    pub fn take(&mut self, count: usize, what: &'static str) -> Step<&'a [u8]> {
        let taken = self.rest().get(..count).ok_or(Halt::More(what))?;
        self.at += count;
        Ok(taken)
    }

    /// Succeeds only where the tensor may end.
    pub fn end(&self) -> Step {
        match self.rest() {
            [] if self.last => Ok(()),
            [] => Err(Halt::More("the end")),
            _ => Err(self.fail(Fault::Trailing)),
        }
    }

    /// Skips white space. Between units it is dropped at once, so any amount takes no memory.
    #[inline]
    pub fn skip_space(&mut self) {
        let between_units = self.at == self.committed;
        while self.bytes.get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
        if between_units {
            self.commit();
        }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self, what: &'static str) -> Step<u8> {
        if self.bytes.get(self.at).is_none_or(|&byte| byte <= b' ') {
            self.skip_space();
        }
        self.bytes.get(self.at).copied().ok_or(Halt::More(what))
    }

    /// Takes `byte` if it is next, after white space.
    #[inline]
    pub fn eat(&mut self, byte: u8, what: &'static str) -> Step<bool> {
        let found = self.peek(what)? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline]
    pub fn expect(&mut self, byte: u8, what: &'static str) -> Step {
        if self.eat(byte, what)? { Ok(()) } else { Err(self.unexpected(what)) }
    }

    /// Whether the rest starts with `prefix`, as soon as that can be told.
    pub fn starts_with(&self, prefix: &[u8]) -> Step<bool> {
        if !self.last && self.rest().len() < prefix.len() && prefix.starts_with(self.rest()) {
            return Err(Halt::More("more text"));
        }
        Ok(self.rest().starts_with(prefix))
    }

    /// A fault at this point.
    #[cold]
    pub fn fail(&self, error: impl Into<Error>) -> Halt {
        Halt::Fail(error.into().or_at(Place::Byte(self.offset())))
    }

    /// The fault of finding the next character in place of what was `expected`.
    #[cold]
    pub fn unexpected(&self, expected: &'static str) -> Halt {
        let rest = self.rest();
        let found = match rest.first() {
            None => return Halt::More(expected),
            Some(byte) if byte.is_ascii() => quote(&char::from(*byte).to_string()),
            Some(byte) => format!("the byte 0x{byte:02X}"),
        };
        self.fail(Fault::Syntax { expected, found })
    }
}
