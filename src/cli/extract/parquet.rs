//! All fields as the columns of a Parquet file.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::steps::{self, Job, Stepper};
use crate::cli::corpus::Corpus;
use crate::cli::corpus::parallel::Jobs;
use crate::cli::corpus::tally::Tally;
use crate::cli::corpus::words::failure;
use crate::documents::{self, Columns, Entries, Extractor, Report};
use crate::files::{Error, Output, Result};

/// A row group is held in memory until it is whole. Groups of this size are read on all cores.
const GROUP_BYTES: usize = 16 << 20;

pub fn write(
    corpus: &Corpus,
    jobs: Jobs<Job>,
    columns: &Arc<Columns>,
    output: &mut Output,
    tally: &mut Tally,
) -> Result {
    if output.is_terminal() {
        return Err(Error::Request(
            "Parquet would garble the terminal; redirect it, or name a file".to_owned(),
        ));
    }
    columns.notes.iter().for_each(|note| tally.note(note.clone()));
    let extractor = || Extractor::new(columns.clone(), None);
    let schema = extractor().finish().map_err(failure)?.schema();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties(&schema)?)).map_err(unwritable)?;
    steps::run(
        corpus,
        jobs,
        || Ok(extractor()),
        tally,
        |table| {
            writer.write(&table).map_err(unwritable)?;
            output.write(writer.inner())?;
            writer.inner_mut().clear();
            Ok(())
        },
    )?;
    output.write(&writer.into_inner().map_err(unwritable)?)
}

impl Stepper for Extractor {
    type Rows = RecordBatch;

    fn step(
        &mut self,
        entries: &mut Entries,
        keeps_rejects: bool,
        report: &mut Report,
    ) -> documents::Result<(RecordBatch, bool)> {
        self.step(entries, keeps_rejects, report)
    }

    /// The writer takes some times as much again, for the levels and the place of each cell.
    fn size(table: &RecordBatch) -> usize {
        4 * table.get_array_memory_size()
    }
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
        if schema.field(leaves.get_column_root_idx(index)).metadata().contains_key(Columns::TYPE_KEY)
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
