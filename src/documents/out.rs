//! JSON on its way out, which is charged before it grows.

use super::error::Result;
use super::limits::{MAX_DOCUMENT, Room, too_large};
use super::values::{Json, write_string};
use crate::codec::{CellType, Output};

#[derive(Default)]
pub struct Out {
    pub output: Output,
    pub room: Room,
    /// Where the document starts that is being written.
    pub start: usize,
    /// Of the tensors that have been written, in the order of [`CellType::ALL`].
    pub cells: [u64; CellType::ALL.len()],
}

impl Out {
    pub fn new(room: Room) -> Self {
        Self { room, ..Self::default() }
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.output.bytes
    }

    /// To be called before it grows by `least` bytes or more, and by about `most` at most.
    #[inline]
    pub fn reserve(&mut self, least: usize, most: usize) -> Result {
        let len = self.output.bytes.len();
        if (len - self.start).saturating_add(least) > MAX_DOCUMENT {
            return Err(too_large());
        }
        self.room.cover(len.saturating_add(most))
    }

    #[inline]
    pub fn put(&mut self, text: &str) {
        self.output.bytes.extend_from_slice(text.as_bytes());
    }

    /// Starts an item of the list that is open, or a member of the object.
    #[inline]
    pub fn next(&mut self) {
        if !matches!(self.output.bytes.last(), Some(b'{' | b'[')) {
            self.output.bytes.push(b',');
        }
    }

    #[inline]
    pub fn string(&mut self, text: &str) -> Result {
        self.reserve(text.len(), 2 * text.len()).map(|()| write_string(text, &mut self.output.bytes))
    }

    /// Starts a member of the object that is open.
    #[inline]
    pub fn key(&mut self, key: &str) -> Result {
        self.next();
        self.string(key).map(|()| self.output.bytes.push(b':'))
    }

    pub fn copy(&mut self, json: Json) -> Result {
        self.reserve(0, json.text().len()).and_then(|()| json.copy_to(&mut self.output.bytes))
    }
}
