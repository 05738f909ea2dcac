//! A buffered reader that can also look ahead.

use std::io::{self, Read};

const SIZE: usize = 64 << 10;

pub(super) struct Buffer {
    input: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    at: usize,
}

impl Buffer {
    pub fn new(input: Box<dyn Read + Send>) -> Self {
        Self { input, bytes: Vec::new(), at: 0 }
    }

    /// What has been read and not consumed.
    pub fn held(&self) -> &[u8] {
        &self.bytes[self.at..]
    }

    /// At least so many bytes, unless the input ends.
    #[inline]
    pub fn ahead(&mut self, least: usize) -> io::Result<&[u8]> {
        if self.held().len() < least {
            self.bytes.drain(..std::mem::take(&mut self.at));
            self.input.by_ref().take(SIZE.max(least) as u64).read_to_end(&mut self.bytes)?;
        }
        Ok(self.held())
    }

    pub fn consume(&mut self, count: usize) {
        self.at += count;
    }
}
