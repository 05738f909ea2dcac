//! All fields as the columns of an Arrow table.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};

use super::blocks::Blocks;
use super::builder::Builder;
use super::columns::Columns;
use super::hits::Hits;
use super::rows::Row;
use super::survey::{SAMPLE, Survey};
use crate::codec::limits::Meter;
use crate::documents::error::{Error, Place, Reason, Result, invalid, mismatch};
use crate::documents::field_type::FieldType;
use crate::documents::id;
use crate::documents::limits::{MAX_DOCUMENT, MEMBER, PIECE, Room, STEP};
use crate::documents::remedy::Remedy;
use crate::documents::report::{Note, Report};
use crate::documents::split::Chunk;
use crate::documents::tensors::own_type;
use crate::documents::values::{Cells, Json};
use crate::documents::vespa::Entries;

/// What the plans and the empty buffers of a column take.
const COLUMN: usize = 2048;

/// Makes tables of documents and hits, with one thread's compiled plans and buffers.
pub struct Extractor {
    columns: Arc<Columns>,
    ids: Builder,
    builders: Vec<(Builder, Option<Blocks>)>,
    /// That of the tables, once one has been made.
    schema: Option<SchemaRef>,
    /// The bytes that a row of nulls takes.
    null_size: usize,
    /// The bytes of this step's rows, near enough.
    size: usize,
    cells: Cells,
    room: Room,
}

impl Extractor {
    /// The key under which a column's metadata has its tensor type.
    pub const TYPE_KEY: &str = "vespa.type";

    /// Memory is asked of `meter`, if there is one.
    pub fn new(columns: Arc<Columns>, meter: Option<Arc<dyn Meter>>) -> Self {
        let room = Room::new(meter);
        let builders = columns.all.iter().map(|column| {
            (Builder::new(&column.ty, &column.numbered), column.ty.tensor().map(|ty| Blocks::new(ty, &room)))
        });
        let builders: Vec<_> = builders.collect();
        let null_size = builders.iter().map(|(builder, _)| builder.null_size() + 8).sum();
        let (ids, cells) = (Builder::new(&FieldType::String, &[]), Cells::new(room.another()));
        Self { columns, ids, builders, schema: None, null_size, size: 0, cells, room }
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
            if let Err(error) = row.and_then(|row| self.add(&row, report)) {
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

    /// All that is in a `body`, which is also its own sample. The first bad row is an error. `last` is
    /// the extractor of an earlier call, which is used again if it has the same columns.
    pub fn whole(
        mut survey: Survey,
        body: &[u8],
        last: &mut Option<Self>,
        report: &mut Report,
    ) -> Result<Hits> {
        let (mut room, mut held) = (survey.room(), 0);
        if body.len() > PIECE {
            // No more records than this can start, and each has its place noted.
            held = 16 * memchr::memchr2_iter(b'{', b'\n', body).count();
            room.cover(held)?;
        }
        let chunk = Chunk::whole(body)?;
        let (mut entries, mut rows) = (Entries::new(&chunk).with_room(room.another()), Vec::new());
        while let Some((text, row)) = survey.selection().next(&mut entries, report) {
            let row = row.map_err(|error| error.at(entries.place_of(text)))?;
            held += MEMBER * (2 + row.values.capacity());
            room.cover(held)?;
            survey.add_row(&row);
            if survey.work() > 8 * (MAX_DOCUMENT + body.len()) as u64 {
                return Err(Reason::LimitExceeded.says("the tensors stand for too many cells"));
            }
            rows.push((text, row));
        }
        let columns = survey.finish()?;
        let more = report.continues.filter(|more| *more).map(|_| Note::Continues);
        columns.notes.iter().cloned().chain(more).for_each(|note| report.note(note));
        let is_alike = |last: &Self| {
            Arc::ptr_eq(&last.columns.selection.mapping, &columns.selection.mapping)
                && last.columns.all == columns.all
        };
        room.cover(held + COLUMN * columns.all.len())?;
        let mut extractor =
            last.take().filter(is_alike).unwrap_or_else(|| Self::new(columns.into(), room.meter.clone()));
        for (number, (_, row)) in (0..).zip(&rows) {
            extractor.add(row, report).map_err(|error| error.at(Place::Row(number)))?;
        }
        let extractor = last.insert(extractor);
        Ok(Hits {
            size: extractor.size + COLUMN * extractor.builders.len(),
            table: extractor.finish()?,
            columns: extractor.columns.clone(),
        })
    }

    /// The rows since the last call, which may be none.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        let unsound =
            |error: ArrowError| Reason::LimitExceeded.says(format!("Arrow cannot hold the rows: {error}"));
        let builders =
            [&mut self.ids].into_iter().chain(self.builders.iter_mut().map(|(builder, _)| builder));
        let arrays = builders.map(Builder::finish).collect::<Result<Vec<_>, _>>().map_err(unsound)?;
        let schema = self.schema.get_or_insert_with(|| {
            let fields = self.columns.all.iter().zip(&self.builders).zip(&arrays[1..]).map(
                |((column, (builder, _)), array)| {
                    let mut field = builder.field(&column.name, array);
                    if let Some(ty) = column.ty.tensor() {
                        field.metadata_mut().insert(Self::TYPE_KEY.to_owned(), ty.to_string());
                    }
                    field
                },
            );
            let ids = Field::new(id::COLUMN, arrays[0].data_type().clone(), false);
            Schema::new([ids].into_iter().chain(fields).collect::<Vec<_>>()).into()
        });
        self.size = 0;
        self.cells.shrink();
        RecordBatch::try_new(schema.clone(), arrays).map_err(unsound)
    }

    fn add(&mut self, row: &Row, report: &mut Report) -> Result {
        // A null takes all the room of a dense tensor, so a row may be far larger than its text.
        self.size += self.null_size + row.id.len();
        let before = self.ids.len();
        let added = self.room.cover(self.size).and_then(|()| self.add_values(row, report));
        let added = added.and_then(|()| self.ids.push_text(&row.id));
        for (builder, _) in &mut self.builders {
            match added {
                Ok(()) if builder.len() == before => builder.push_null(),
                Ok(()) => {}
                Err(_) => builder.truncate(before),
            }
        }
        added.map(|()| report.written += 1).map_err(|error| error.with_id(&row.id))
    }

    fn add_values(&mut self, row: &Row, report: &mut Report) -> Result {
        for (name, value) in row.values.iter().filter(|(_, value)| !value.is_null()) {
            let selection = &self.columns.selection;
            match self.columns.places.get(&**name) {
                Some(&place) => self.add_value(place, *value).map_err(|error| error.in_field(name))?,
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
        let (column, (builder, blocks)) = (&self.columns.all[place], &mut self.builders[place]);
        if blocks.is_none() {
            self.size += builder.growth() * value.text().len();
            self.room.cover(self.size)?;
        }
        match blocks {
            _ if builder.len() > self.ids.len() => Err(invalid("it occurs twice")),
            Some(blocks) => {
                let Some(read) = blocks.read(value, column.numbered.contains(&true), &mut self.cells)? else {
                    return Ok(());
                };
                if !column.numbered.is_empty() {
                    self.size += read.size();
                    self.room.cover(self.size)?;
                }
                builder.push_blocks(&read, read.order, 0)
            }
            None if column.is_declared => builder.push_value(value, &column.ty, false),
            None if own_type(value).is_some() => Err(by_sample(invalid("it is a tensor"))),
            None => builder.push_value(value, &column.ty, true).map_err(by_sample),
        }
    }
}

fn by_sample(error: Error) -> Error {
    error
        .and(format_args!(", as the first {} MiB of the input settled the columns", SAMPLE >> 20))
        .or(Remedy::GiveType)
}
