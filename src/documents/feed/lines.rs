//! What a step gives.

use std::sync::Arc;

use crate::codec::limits::Meter;
use crate::codec::{CellType, Labels};
use crate::documents::error::Result;
use crate::documents::limits::{PIECE, Room};
use crate::documents::out::Out;
use crate::documents::report::Report;

/// Lines of a feed, with their ids and the rows that gave none.
#[derive(Default)]
pub struct Lines {
    pub(super) out: Out,
    pub(super) ids: Labels,
    pub(super) marks: Vec<Marks>,
    /// The counts, the bad rows and the warnings.
    pub report: Report,
}

/// What is known of a line beside its id.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub len: u32,
    pub body_start: u32,
    pub is_made_put: bool,
}

impl Lines {
    /// They ask `meter` before they grow, and give the memory back when they are dropped.
    pub fn new(meter: Option<Arc<dyn Meter>>) -> Self {
        Self { out: Out::new(Room::new(meter)), ..Self::default() }
    }

    /// Each line ends with a line feed, and has no other.
    pub fn text(&self) -> &[u8] {
        &self.out.output.bytes
    }

    /// The whole id of each line.
    pub fn ids(&self) -> &Labels {
        &self.ids
    }

    /// Whether this line is a put that was made of a row, and not one that passed through.
    pub fn is_made_put(&self, line: usize) -> bool {
        self.marks[line].is_made_put
    }

    /// The bytes of each line, with its line feed.
    pub fn lengths(&self) -> impl Iterator<Item = u32> {
        self.marks.iter().map(|marks| marks.len)
    }

    /// Where each line goes on after its id, which comes first. The rest is a body without its `{`.
    pub fn body_starts(&self) -> impl Iterator<Item = u32> {
        self.marks.iter().map(|marks| marks.body_start)
    }

    /// Those of the tensors that have been written, in the order of [`CellType::ALL`].
    pub fn cells(&self) -> [u64; CellType::ALL.len()] {
        self.out.cells
    }

    /// Makes room for so many bytes of lines, which spares them being copied as they grow.
    pub fn reserve(&mut self, bytes: usize) -> Result {
        self.out.room.cover(bytes / 2).map(|()| self.out.bytes().reserve(bytes))
    }

    /// The [`text`](Self::text), for which the meter is then no longer charged.
    pub fn into_text(mut self) -> Vec<u8> {
        std::mem::take(self.out.bytes())
    }

    /// The memory that they hold, near enough.
    pub fn size(&self) -> usize {
        self.text().len() + self.beside_text()
    }

    pub(super) fn beside_text(&self) -> usize {
        self.ids.allocated() + size_of::<Marks>() * self.marks.len() + self.report.size()
    }

    /// Empties them, and keeps the allocations.
    pub fn clear(&mut self) {
        self.out.bytes().clear();
        self.ids.clear();
        self.marks.clear();
        self.report = Report::default();
    }

    /// Takes them, and leaves room for as many again, unless these had a very large document.
    pub fn take(&mut self) -> Self {
        let mut next = Self { out: Out::new(self.out.room.another()), ..Self::default() };
        let bytes = (self.text().len() / 8 * 9).min(8 * PIECE);
        if next.out.room.cover(bytes).is_ok() {
            next.out.bytes().reserve(bytes);
        }
        std::mem::replace(self, next)
    }
}
