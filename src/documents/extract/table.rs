//! All fields as the columns of a Parquet file.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use foldhash::HashMap;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::blocks::Blocks;
use super::builder::Builder;
use super::rows::Row;
use super::survey::SAMPLE;
use super::{Job, Plan};
use crate::documents::json::Json;
use crate::documents::parallel::{self, Worker};
use crate::documents::schema::FieldType;
use crate::documents::source::Jobs;
use crate::documents::tally::{Problem, Report, Tally};
use crate::documents::tensors::own_type;
use crate::documents::value::Value;
use crate::documents::vespa::{self, Entry};
use crate::documents::{Outcome, PIECE, id};
use crate::files::{Error, Output, Result, quoted};

/// A row group is held in memory until it is whole. Groups of this size are read on all cores.
const GROUP_BYTES: usize = 16 << 20;
/// The key under which a column's metadata has its tensor type.
const TYPE_KEY: &str = "vespa.type";

pub(super) fn write(jobs: Jobs<Job>, plan: &Arc<Plan>, output: &mut Output, tally: &mut Tally) -> Result {
    if output.is_terminal() {
        return Err(Error::Request(
            "Parquet would garble the terminal; redirect it, or name a file".to_owned(),
        ));
    }
    let schema = Rows::new(plan.clone()).finish_batch()?.schema();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties(&schema)?)).map_err(unwritable)?;
    parallel::run(
        jobs,
        || Rows::new(plan.clone()),
        |(batch, report)| {
            tally.add(report)?;
            writer.write(&batch).map_err(unwritable)?;
            output.write(writer.inner())?;
            writer.inner_mut().clear();
            Ok(())
        },
    )?;
    output.write(&writer.into_inner().map_err(unwritable)?)
}

fn properties(schema: &Schema) -> Result<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_bytes(Some(GROUP_BYTES))
        // The index of all pages would be held to the end.
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let leaves = ArrowSchemaConverter::new().convert(schema).map_err(unwritable)?;
    for (index, leaf) in leaves.columns().iter().enumerate() {
        // Cells are nearly all different, and nobody searches by them.
        if schema.field(leaves.get_column_root_idx(index)).metadata().contains_key(TYPE_KEY)
            && leaf.physical_type() != Type::BYTE_ARRAY
        {
            let is_widened = leaf.physical_type() == Type::INT32;
            properties = properties
                .set_column_dictionary_enabled(leaf.path().clone(), is_widened)
                .set_column_compression(leaf.path().clone(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
    }
    Ok(properties.build())
}

fn unwritable(error: impl Display) -> Error {
    Error::File(format!("cannot write Parquet: {error}"))
}

pub(super) struct Rows {
    plan: Arc<Plan>,
    places: HashMap<String, usize>,
    ids: Builder,
    columns: Vec<(Builder, Option<Blocks>)>,
    report: Report,
}

impl Worker for Rows {
    type Job = Job;
    type Piece = (RecordBatch, Report);

    fn work(&mut self, (file, chunk): Job, emit: &mut dyn FnMut(Self::Piece) -> Result) -> Result {
        let mut emitted = Ok(());
        let take = |rows: &mut Self, entry| {
            // A null takes all the room of a dense tensor, so a batch may be far larger than its text.
            if emitted.is_ok()
                && rows.columns.iter().map(|(builder, _)| builder.size()).sum::<usize>() > 3 * PIECE
            {
                emitted = rows.finish_batch().and_then(|batch| emit((batch, rows.report.take())));
            }
            if emitted.is_ok() { rows.add(entry) } else { Ok(()) }
        };
        vespa::each_entry(self, &file, &chunk, |rows| &mut rows.report, take);
        emitted?;
        emit((self.finish_batch()?, self.report.take()))
    }
}

impl Rows {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        let columns = plan.columns.iter();
        Self {
            places: columns.clone().map(|column| column.name.clone()).zip(0..).collect(),
            ids: Builder::new(&FieldType::String, &[]),
            columns: columns
                .map(|column| {
                    (Builder::new(&column.ty, &column.numbered), column.ty.tensor().map(Blocks::new))
                })
                .collect(),
            report: Report::new(plan.keeps_rejects),
            plan,
        }
    }

    fn finish_batch(&mut self) -> Result<RecordBatch> {
        let mut arrays = vec![self.ids.finish().map_err(unwritable)?];
        let mut fields = vec![Field::new(id::COLUMN, arrays[0].data_type().clone(), false)];
        for (column, (builder, _)) in self.plan.columns.iter().zip(&mut self.columns) {
            let array = builder.finish().map_err(unwritable)?;
            let metadata: std::collections::HashMap<_, _> =
                column.ty.tensor().map(|ty| (TYPE_KEY.to_owned(), ty.to_string())).into_iter().collect();
            fields.push(Field::new(&column.name, array.data_type().clone(), true).with_metadata(metadata));
            arrays.push(array);
        }
        RecordBatch::try_new(Schema::new(fields).into(), arrays).map_err(unwritable)
    }

    fn add(&mut self, entry: Entry) -> Result<(), Problem> {
        let is_hit = matches!(entry, Entry::Hit(_));
        let Some(row) = self.plan.selection.row(entry, &mut self.report)? else { return Ok(()) };
        let before = self.ids.len();
        let added = self.add_values(&row, is_hit).and_then(|()| Ok(self.ids.push_text(&row.id)?));
        for (builder, _) in &mut self.columns {
            match added {
                Ok(()) if builder.len() == before => builder.push_null(),
                Ok(()) => {}
                Err(_) => builder.truncate(before),
            }
        }
        added.map(|()| self.report.counts.written += 1).map_err(|problem| problem.with_id(&row.id))
    }

    fn add_values(&mut self, row: &Row, is_hit: bool) -> Result<(), Problem> {
        for (name, value) in row.values.iter().filter(|(_, value)| !value.is_null()) {
            let selection = &self.plan.selection;
            match self.places.get(&**name) {
                Some(&place) => self.add_value(place, *value).map_err(Problem::in_field(name))?,
                None if !is_hit && selection.schema.is_some() && selection.declared(name).is_none() => {
                    self.report.note(name, || {
                        Some(format!("field {} is left out: the schema has no such field", quoted(name)))
                    });
                }
                None => return Err(Problem::in_field(name)(by_sample("it has no column"))),
            }
        }
        Ok(())
    }

    fn add_value(&mut self, place: usize, value: Json) -> Outcome {
        let (column, (builder, blocks)) = (&self.plan.columns[place], &mut self.columns[place]);
        let advise = |cause: String| if column.is_declared { cause } else { by_sample(&cause) };
        match blocks {
            _ if builder.len() > self.ids.len() => Err("it occurs twice".to_owned()),
            Some(blocks) => match blocks.read(value, column.numbered.contains(&true))? {
                true => builder.push_blocks(blocks, blocks.order(), 0),
                false => Ok(()),
            },
            None if !column.is_declared && own_type(value).is_some() => {
                Err(advise("it is a tensor".to_owned()))
            }
            None => builder.push_value(value, &column.ty).map_err(advise),
        }
    }
}

fn by_sample(cause: &str) -> String {
    format!(
        "{cause}; the first {} MiB of the input settled the columns, so give its type with --schema or --type",
        SAMPLE >> 20
    )
}
