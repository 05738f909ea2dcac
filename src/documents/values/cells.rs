//! One tensor's elements and labels, on their way to or from the codec.

use crate::codec::{Conversion, Converter, Labels, Layout};
use crate::documents::error::{Error, Result, invalid};
use crate::documents::limits::{MAX_DOCUMENT, PIECE, Room, too_large};

/// A double may become one byte of a document, and a packed one less.
pub const MAX_BYTES: usize = 2 * MAX_DOCUMENT;

pub struct Cells {
    pub layout: Layout,
    /// The number of blocks, if the first axis of a mapped tensor is not in `shape`.
    pub blocks: Option<u64>,
    pub shape: Vec<u64>,
    /// Whether a type fixes the length of the last axis, so that no row can have another.
    pub is_fixed: bool,
    /// None where the blocks are numbered.
    pub labels: Labels,
    pub data: Vec<u8>,
    pub room: Room,
    /// The parts that have been walked and added nothing.
    idle: usize,
    /// What the values before this one have taken, in bytes.
    done: u64,
}

pub fn null_cell() -> Error {
    invalid("a cell is null, and a tensor has only numbers")
}

impl Cells {
    pub fn new(room: Room) -> Self {
        let (blocks, shape, is_fixed, labels, data) = Default::default();
        Self { layout: Layout::F64, blocks, shape, is_fixed, labels, data, room, idle: 0, done: 0 }
    }

    /// About how many bytes it has been given in all. A few of input can stand for any number of zeros.
    pub fn work(&self) -> u64 {
        self.done + (self.size() + self.idle) as u64
    }

    pub fn clear(&mut self) {
        self.done = self.work();
        self.shape.clear();
        self.labels.clear();
        self.data.clear();
        (self.blocks, self.is_fixed, self.idle) = (None, false, 0);
    }

    /// Lets go of what a very large tensor has left.
    pub fn shrink(&mut self) {
        if self.data.capacity() + self.labels.allocated() > 8 * PIECE {
            *self = Self { done: self.work(), ..Self::new(self.room.another()) };
        }
    }

    pub fn size(&self) -> usize {
        self.data.len() + self.labels.text_len() + size_of::<usize>() * self.labels.len()
    }

    /// To be called before it grows by `bytes`.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Result {
        match self.size().saturating_add(bytes) {
            total @ ..=MAX_BYTES => self.room.cover(total),
            _ => Err(too_large()),
        }
    }

    /// Counts a part that may add nothing. A few bytes of Arrow can stand for any number of them.
    pub fn push_work(&mut self) -> Result {
        self.idle += 1;
        if self.idle > MAX_DOCUMENT / 8 { Err(too_large()) } else { Ok(()) }
    }

    #[inline]
    pub fn push_label(&mut self, label: &str) -> Result {
        self.reserve(label.len() + size_of::<usize>()).map(|()| self.labels.push(label))
    }

    #[inline]
    pub fn push(&mut self, layout: Layout, elements: &[u8]) -> Result {
        if layout != self.layout && !self.data.is_empty() {
            return self.push_unlike(layout, elements);
        }
        self.reserve(elements.len())?;
        self.layout = layout;
        self.data.extend_from_slice(elements);
        Ok(())
    }

    #[inline]
    pub fn push_double(&mut self, number: f64) -> Result {
        self.push(Layout::F64, &number.to_ne_bytes())
    }

    /// The members of a struct may be numbers of several types, which all become doubles.
    #[cold]
    fn push_unlike(&mut self, layout: Layout, elements: &[u8]) -> Result {
        let widen = |from, elements: &[u8], out: &mut Vec<u8>| {
            Converter::new(from, Layout::F64, Conversion::default()).convert(elements, 0, out)
        };
        if self.layout != Layout::F64 {
            self.reserve(8 * self.data.len() / self.layout.size())?;
            let earlier = std::mem::take(&mut self.data);
            widen(std::mem::replace(&mut self.layout, Layout::F64), &earlier, &mut self.data)?;
        }
        self.reserve(8 * elements.len() / layout.size())?;
        Ok(widen(layout, elements, &mut self.data)?)
    }
}
