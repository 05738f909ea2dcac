//! The wanted columns of one row group of Parquet, as batches.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::errors::{ParquetError, Result};

use super::pace::Group;
use super::vectors::{self, Vectors};

pub struct Reader {
    schema: SchemaRef,
    /// Each with its place in `schema`, in order.
    vectors: Vec<(usize, Vectors)>,
    others: ParquetRecordBatchReader,
}

pub enum Next {
    Rows(RecordBatch),
    End,
    /// This batch needs a reader that leaves all columns to the library.
    NoVectors,
}

impl Reader {
    /// Starts at `row`. Only a group's first reader, which starts at 0, reads vectors by itself.
    pub fn try_new(
        group: &Group,
        schema: &Schema,
        roots: &[usize],
        row: usize,
        is_first: bool,
    ) -> Result<Self> {
        let stored = group.metadata.file_metadata().schema_descr();
        let chunks = group.metadata.row_group(group.index).columns();
        let (mut vectors, mut others) = (Vec::new(), Vec::new());
        let mut leaves = (0..stored.num_columns()).filter(|_| is_first).peekable();
        for (place, &root) in roots.iter().enumerate() {
            while leaves.next_if(|&leaf| stored.get_column_root_idx(leaf) < root).is_some() {}
            let own = match leaves.peek() {
                Some(&leaf) => {
                    vectors::open(schema.field(root).data_type(), &chunks[leaf], || group.pages(leaf))?
                }
                None => None,
            };
            match own {
                Some(own) => vectors.push((place, own)),
                None => others.push(root),
            }
        }
        let levels = parquet_to_arrow_field_levels(
            stored,
            ProjectionMask::roots(stored, others),
            Some(schema.fields()),
        )?;
        let rows = group.num_rows();
        let rest = (row > 0).then(|| RowSelection::from_consecutive_ranges(std::iter::once(row..rows), rows));
        let others =
            ParquetRecordBatchReader::try_new_with_row_groups(&levels, group, group.pace.rows, rest)?;
        let mut fields = others.schema().fields().to_vec();
        vectors.iter().for_each(|&(place, _)| fields.insert(place, schema.fields()[roots[place]].clone()));
        Ok(Self { schema: Schema::new(fields).into(), vectors, others })
    }

    /// `rows` is the size of a batch, as the group's pace had it at the start.
    pub fn next(&mut self, rows: usize) -> Result<Next> {
        let batch = self.others.next().transpose()?;
        let len = batch.as_ref().map_or(0, RecordBatch::num_rows);
        let mut columns = batch.iter().flat_map(RecordBatch::columns).cloned().collect::<Vec<_>>();
        for (place, vectors) in &mut self.vectors {
            match vectors(rows)? {
                None => return Ok(Next::NoVectors),
                Some(own) if own.len() != len => {
                    return Err(ParquetError::General(
                        "its columns differ in their numbers of rows".to_owned(),
                    ));
                }
                Some(own) if len > 0 => columns.insert(*place, own),
                Some(_) => {}
            }
        }
        Ok(match batch {
            Some(_) if !self.vectors.is_empty() => {
                Next::Rows(RecordBatch::try_new(self.schema.clone(), columns)?)
            }
            batch => batch.map_or(Next::End, Next::Rows),
        })
    }
}
