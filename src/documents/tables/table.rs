//! Parquet and Arrow files, read as batches of rows.

use std::cell::Cell;
use std::convert::Infallible;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader, new_empty_array};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{Field, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::documents::source::Jobs;
use crate::documents::{Outcome, PIECE, parallel};
use crate::files::{Content, Error, Input, Result};

pub struct Table {
    name: Arc<str>,
    reader: Reader,
}

enum Reader {
    Parquet(Content, ArrowReaderMetadata),
    Arrow(Box<dyn RecordBatchReader + Send>),
}

pub struct Batch {
    pub rows: RecordBatch,
    pub first_row: u64,
    /// Its share of the file.
    pub bytes: u64,
}

impl Table {
    pub fn parquet(mut input: Input) -> Result<Self> {
        let name: Arc<str> = input.name().into();
        let file = input.content()?;
        let metadata = guard(&name, || ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()))?;
        Ok(Self { name, reader: Reader::Parquet(file, metadata) })
    }

    pub fn arrow_file(mut input: Input) -> Result<Self> {
        let name: Arc<str> = input.name().into();
        let file = input.content()?;
        let reader = guard(&name, || FileReader::try_new_buffered(file, None))?;
        Ok(Self { name, reader: Reader::Arrow(Box::new(reader)) })
    }

    pub fn arrow_stream(input: Input) -> Result<Self> {
        let name: Arc<str> = input.name().into();
        let reader = guard(&name, || StreamReader::try_new(input, None))?;
        Ok(Self { name, reader: Reader::Arrow(Box::new(reader)) })
    }

    pub fn schema(&self) -> SchemaRef {
        match &self.reader {
            Reader::Parquet(_, metadata) => metadata.schema().clone(),
            Reader::Arrow(reader) => reader.schema(),
        }
    }

    /// Runs of batches, which may have other columns beside the `wanted`. A run is decoded by the
    /// thread that goes through it.
    pub fn runs(self, wanted: impl Fn(&str) -> bool) -> Jobs<Jobs<Batch>> {
        let Self { name, reader } = self;
        let (file, metadata) = match reader {
            Reader::Parquet(file, metadata) => (file, metadata),
            Reader::Arrow(reader) => return each_alone(sliced(batches(name, reader, 0, None))),
        };
        let columns = metadata.schema().fields().iter().enumerate();
        let roots = columns.filter(|(_, column)| wanted(column.name())).map(|(root, _)| root);
        let mask = ProjectionMask::roots(metadata.parquet_schema(), roots);
        let mut next_row = 0u64;
        Box::new((0..metadata.metadata().num_row_groups()).flat_map(move |index| {
            let group = metadata.metadata().row_group(index);
            let (rows, bytes) = (group.num_rows().max(0) as u64, decoded_bytes(group, &mask));
            let batch_rows = (PIECE as u64 / (bytes / rows.max(1)).max(64)).max(1);
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone())
                .with_row_groups(vec![index])
                .with_projection(mask.clone())
                .with_batch_size(batch_rows as usize);
            let stored =
                group.columns().iter().fold(0.0, |sum, column| sum + column.compressed_size() as f64);
            let run = match guard(&name, || builder.build()) {
                Ok(reader) => batches(name.clone(), Box::new(reader), next_row, Some((rows, stored))),
                Err(error) => Box::new(std::iter::once(Err(error))),
            };
            next_row = next_row.saturating_add(rows);
            // A worker could not get far ahead in a larger group, so that is decoded here and shared out.
            if rows / batch_rows <= 2 * parallel::pieces_ahead() as u64 {
                Box::new(std::iter::once(Ok(run)))
            } else {
                each_alone(run)
            }
        }))
    }
}

/// An array with no rows, whose type can be checked as any other's.
pub fn empty_array(field: &Field) -> Outcome<ArrayRef> {
    let array = guard("", || Ok::<_, Infallible>(new_empty_array(field.data_type())));
    array.map_err(|_| format!("{} is not a sound type", field.data_type()))
}

/// An estimate, for the columns in `mask`.
fn decoded_bytes(group: &RowGroupMetaData, mask: &ProjectionMask) -> u64 {
    let columns = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
    let sizes = columns.map(|(_, column)| {
        // A dictionary makes the pages smaller than their values.
        let texts = column.unencoded_byte_array_data_bytes().unwrap_or(0);
        column.uncompressed_size().max(texts).max(column.num_values().saturating_mul(4))
    });
    sizes.fold(0, i64::saturating_add).max(0) as u64
}

/// `declared` is the number of rows and their bytes in the file, where those are known.
fn batches(
    name: Arc<str>,
    mut reader: Box<dyn RecordBatchReader + Send>,
    start: u64,
    declared: Option<(u64, f64)>,
) -> Jobs<Batch> {
    let mut count = 0;
    Box::new(std::iter::from_fn(move || {
        let rows = match (guard(&name, || reader.next().transpose()), declared) {
            (Err(error), _) => return Some(Err(error)),
            (Ok(None), Some((rows, _))) if rows != count => {
                return Some(Err(damaged(
                    &name,
                    format!("a row group declares {rows} rows, and has {count}"),
                )));
            }
            (Ok(rows), _) => rows?,
        };
        let (first_row, len) = (start.saturating_add(count), rows.num_rows() as u64);
        count += len;
        let in_memory = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0) as u64;
        let bytes = match declared {
            Some((all, stored)) => (stored * len as f64 / all as f64) as u64,
            None => rows.columns().iter().map(in_memory).sum(),
        };
        Some(Ok(Batch { rows, first_row, bytes }))
    }))
}

/// An Arrow file has batches of any size.
fn sliced(batches: Jobs<Batch>) -> Jobs<Batch> {
    Box::new(batches.flat_map(|batch| -> Jobs<Batch> {
        let Ok(Batch { rows, first_row, bytes }) = batch else { return Box::new(std::iter::once(batch)) };
        let len = rows.num_rows();
        let row_bytes = bytes as usize / len.max(1);
        let step = (PIECE / row_bytes.max(64)).max(1);
        Box::new((0..len).step_by(step).map(move |at| {
            let count = step.min(len - at);
            Ok(Batch {
                rows: rows.slice(at, count),
                first_row: first_row + at as u64,
                bytes: (count * row_bytes) as u64,
            })
        }))
    }))
}

fn each_alone(batches: Jobs<Batch>) -> Jobs<Jobs<Batch>> {
    Box::new(batches.map(|batch| batch.map(|batch| Box::new(std::iter::once(Ok(batch))) as Jobs<Batch>)))
}

/// The libraries panic on some damaged files, and that is a fault of the file like any other.
fn guard<T, E: Display>(name: &str, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.map_err(|_| damaged(name, "its parts do not fit together"))?.map_err(|error| damaged(name, error))
}

fn damaged(name: &str, cause: impl Display) -> Error {
    Error::File(format!("{name}: the table cannot be read, and may be damaged or cut short: {cause}"))
}

impl Length for Content {
    fn len(&self) -> u64 {
        self.len()
    }
}

/// Threads can read this at once. The library's own reader of files moves a position that they share.
impl ChunkReader for Content {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.len().saturating_sub(start) {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
