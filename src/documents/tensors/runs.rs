//! An Arrow column as rows for the codec, for callers who want only the tensors.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Field;

use super::gather::Levels;
use crate::codec::limits::Meter;
use crate::codec::{ElementType, Labels, Layout};
use crate::documents::error::{Place, Result, invalid};
use crate::documents::limits::Room;
use crate::documents::values::{Cells, Column, Json, Value, column_of};

/// Rows that follow each other, and share all but their number of blocks.
#[derive(Debug)]
pub struct Run {
    /// How many there are.
    pub rows: usize,
    /// `None` if no row has an element to tell it.
    pub element_type: Option<ElementType>,
    /// Of a dense row, or of a block.
    pub shape: Vec<u64>,
    /// For each row of a mapped type.
    pub block_counts: Vec<u32>,
    /// Of all blocks, unless they are numbered.
    pub labels: Labels,
    /// Little-endian, in row-major order.
    pub data: Vec<u8>,
}

/// Gives the runs of a column in order, and in the place of a bad row its error.
pub struct Runs {
    column: Column,
    levels: Levels,
    cells: Cells,
    /// That of one run.
    room: Room,
    next: usize,
    run_bytes: usize,
}

impl Runs {
    /// A run ends with the row that takes it past `run_bytes`. Memory is asked of `meter`, if there is one.
    pub fn new(
        field: &Field,
        array: &ArrayRef,
        mut levels: Levels,
        run_bytes: usize,
        meter: Option<Arc<dyn Meter>>,
    ) -> Self {
        levels.takes_structs = true;
        Self {
            column: column_of(field, array),
            levels,
            room: Room::new(meter.clone()),
            cells: Cells::new(Room::new(meter)),
            next: 0,
            run_bytes,
        }
    }

    /// About how many bytes it has gathered, for bad rows too.
    pub fn work(&self) -> u64 {
        self.cells.work()
    }

    fn gather(&mut self) -> Result {
        let value = Value::of(&self.column, self.next);
        if value.is_null() {
            return Err(invalid("the tensor is missing; leave it out, or give one in its place"));
        }
        let json = value.text().filter(|text| text.starts_with(['[', '{'])).map(Json::of_text);
        self.levels.gather(json.map_or(value, Value::Json), &mut self.cells).map(drop)
    }
}

impl Iterator for Runs {
    type Item = Result<Run>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut run, mut size, mut kind) = (None::<Run>, 0, None::<(Layout, bool)>);
        while self.next < self.column.array.len() && size <= self.run_bytes {
            if let Err(error) = self.gather().and_then(|()| self.room.cover(size + self.cells.size())) {
                if error.is_shortage() {
                    return Some(Err(error));
                }
                // After other rows it is met again, by the next call.
                self.next += usize::from(run.is_none());
                return Some(
                    run.ok_or_else(|| error.without_remedies().at(Place::Row(self.next as u64 - 1))),
                );
            }
            let Cells { layout, blocks, shape, labels, data, .. } = &self.cells;
            let shape = if *blocks == Some(0) { &self.levels.block } else { shape };
            let run = run.get_or_insert_with(|| {
                let (block_counts, labels) = Default::default();
                let data = Vec::with_capacity(
                    data.len()
                        .saturating_mul(self.column.array.len() - self.next)
                        .min(self.run_bytes + data.len()),
                );
                Run { rows: 0, element_type: None, shape: shape.clone(), block_counts, labels, data }
            });
            let own = (*layout, labels.is_empty());
            if run.shape != *shape || (*blocks != Some(0) && *kind.get_or_insert(own) != own) {
                break;
            }
            run.element_type = kind.map(|(layout, _)| layout.element_type);
            run.rows += 1;
            run.block_counts.extend(blocks.map(|count| count as u32));
            run.labels.extend(labels.iter());
            run.data.extend_from_slice(data);
            size += self.cells.size() + 64;
            self.next += 1;
        }
        run.map(Ok)
    }
}
