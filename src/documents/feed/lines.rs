//! What a step gives.

use std::sync::Arc;

use crate::codec::Labels;
use crate::codec::limits::Meter;
use crate::documents::limits::{PIECE, Room, STEP};
use crate::documents::out::Out;
use crate::documents::report::Report;

/// Lines of a feed, with their ids and the rows that gave none.
#[derive(Default)]
pub struct Lines {
    pub(super) out: Out,
    pub(super) ids: Labels,
    /// The lines that were made of rows and are puts, by their numbers in `ids`.
    pub(super) puts: Vec<bool>,
    /// The counts, the bad rows and the warnings.
    pub report: Report,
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
        self.puts[line]
    }

    /// The memory that they hold, near enough.
    pub fn size(&self) -> usize {
        self.text().len() + self.ids.allocated() + self.report.size()
    }

    /// Whether a step that began at `size` has made enough.
    pub(super) fn has_grown(&self, size: usize) -> bool {
        self.size() - size > STEP
    }

    /// Empties them, and keeps the allocations.
    pub fn clear(&mut self) {
        self.out.bytes().clear();
        self.ids.clear();
        self.puts.clear();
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
