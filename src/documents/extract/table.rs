//! All fields as the columns of an Arrow table.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::blocks::Blocks;
use super::columns::Columns;
use super::hits::Hits;
use super::rows::Row;
use super::series::Series;
use super::survey::SAMPLE;
use crate::codec::limits::Meter;
use crate::documents::error::{Error, Result, invalid, mismatch};
use crate::documents::field_type::FieldType;
use crate::documents::limits::{Room, STEP};
use crate::documents::remedy::Remedy;
use crate::documents::report::{Note, Report};
use crate::documents::tensors::own_type;
use crate::documents::values::{Cells, Json};
use crate::documents::vespa::Entries;

/// What the plans and the empty buffers of a column take.
pub const COLUMN: usize = 2048;

/// Makes tables of documents and hits, with one thread's compiled plans and buffers.
pub struct Extractor {
    pub(super) columns: Arc<Columns>,
    ids: Series,
    /// One for each column.
    series: Vec<Series>,
    /// For each column that is a tensor.
    blocks: Vec<Option<Blocks>>,
    /// The bytes that a row of nulls takes.
    null_size: usize,
    /// The bytes of this step's rows, near enough.
    size: usize,
    cells: Cells,
    room: Room,
}

impl Extractor {
    /// Memory is asked of `meter`, if there is one.
    pub fn new(columns: Arc<Columns>, meter: Option<Arc<dyn Meter>>) -> Self {
        let room = Room::new(meter);
        let all = columns.all.iter().map(|column| {
            (Series::new(&column.ty, &column.numbered), column.ty.tensor().map(|ty| Blocks::new(ty, &room)))
        });
        let (series, blocks): (Vec<_>, _) = all.unzip();
        let null_size = series.iter().map(|series| series.null_size() + 8).sum();
        let (ids, cells) = (Series::new(&FieldType::String, &[]), Cells::new(room.another()));
        Self { columns, ids, series, blocks, null_size, size: 0, cells, room }
    }

    /// The next rows, up to about a mebibyte and a half, and whether there may be more. A bad row
    /// goes to `report`, with its text if rejects are kept, and else ends the step.
    pub fn step(
        &mut self,
        entries: &mut Entries,
        keeps_rejects: bool,
        report: &mut Report,
    ) -> Result<(RecordBatch, bool)> {
        let columns = self.columns.clone();
        let has_more = loop {
            let Some((text, row)) = columns.selection.next(entries, report) else { break false };
            if let Err(error) = row.and_then(|row| self.add(&row, &[], report)) {
                if error.is_shortage() {
                    return Err(error);
                }
                report.reject(error.at(entries.place_of(text)), keeps_rejects.then(|| text.to_vec()));
                if !keeps_rejects {
                    break true;
                }
            }
            if self.size + report.size() > STEP {
                break true;
            }
        };
        self.finish().map(|table| (table, has_more))
    }

    /// The rows since the last call, which may be none.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        let table = self.columns.table(&self.ids, &self.series);
        self.series.iter_mut().chain([&mut self.ids]).for_each(Series::clear);
        self.size = 0;
        self.cells.shrink();
        table
    }

    /// As [`finish`](Self::finish), with no copy.
    pub(super) fn take(&mut self) -> Hits {
        self.cells.shrink();
        Hits {
            columns: self.columns.clone(),
            ids: self.ids.take(),
            series: self.series.iter_mut().map(Series::take).collect(),
            size: std::mem::take(&mut self.size) + COLUMN * self.series.len(),
        }
    }

    /// `places` has the columns of the row's values, as far as the caller knows them.
    pub(super) fn add(&mut self, row: &Row, places: &[Option<usize>], report: &mut Report) -> Result {
        // A null takes all the room of a dense tensor, so a row may be far larger than its text.
        self.size += self.null_size + row.id.len();
        let before = self.ids.len;
        let added = self.room.cover(self.size).and_then(|()| self.add_values(row, places, report));
        let added = added.and_then(|()| self.ids.push_text(&row.id));
        for series in &mut self.series {
            match added {
                Ok(()) if series.len == before => series.push_null(),
                Ok(()) => {}
                Err(_) => series.truncate(before),
            }
        }
        added.map(|()| report.written += 1).map_err(|error| error.with_id(&row.id))
    }

    fn add_values(&mut self, row: &Row, places: &[Option<usize>], report: &mut Report) -> Result {
        for (at, (name, value)) in row.values.iter().enumerate().filter(|(_, (_, value))| !value.is_null()) {
            let selection = &self.columns.selection;
            match places.get(at).copied().flatten().or_else(|| self.columns.places.get(&**name).copied()) {
                Some(place) => self.add_value(place, *value).map_err(|error| error.in_field(name))?,
                None if !row.is_hit
                    && selection.mapping.schema.is_some()
                    && selection.declared(name).is_none() =>
                {
                    report.note(Note::UnknownField(name.to_string()));
                }
                None => return Err(by_sample(mismatch("it has no column")).in_field(name)),
            }
        }
        Ok(())
    }

    fn add_value(&mut self, place: usize, value: Json) -> Result {
        let (column, series, blocks) =
            (&self.columns.all[place], &mut self.series[place], &mut self.blocks[place]);
        if blocks.is_none() {
            self.size += series.growth() * value.text().len();
            self.room.cover(self.size)?;
        }
        match blocks {
            _ if series.len > self.ids.len => Err(invalid("it occurs twice")),
            Some(blocks) => {
                if series.push_dense(|elements| blocks.decoder.append_hex(value, elements)) {
                    return Ok(());
                }
                let Some(read) = blocks.read(value, column.numbered.contains(&true), &mut self.cells)? else {
                    return Ok(());
                };
                if !column.numbered.is_empty() {
                    self.size += read.size();
                    self.room.cover(self.size)?;
                }
                series.push_blocks(&read, read.order, 0)
            }
            None if column.is_declared => series.push_value(value, &column.ty, false),
            None if own_type(value).is_some() => Err(by_sample(invalid("it is a tensor"))),
            None => series.push_value(value, &column.ty, true).map_err(by_sample),
        }
    }
}

fn by_sample(error: Error) -> Error {
    error
        .and(format_args!(", as the first {} MiB of the input settled the columns", SAMPLE >> 20))
        .or(Remedy::GiveType)
}
