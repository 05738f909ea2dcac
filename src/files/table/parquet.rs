//! Parquet, a row group at a time.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::{DataType, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use super::batch::{Batch, Run, Runs, damaged, each_alone, guard};
use super::columns::{Next, Reader};
use super::logical;
use super::pace::{Group, Pace};
use crate::files::{Content, Input, Result};

/// A worker could not get far ahead in a larger group, so that is decoded by one thread and shared out.
const MAX_RUN: u64 = 48 << 20;

pub struct Parquet {
    name: Arc<str>,
    file: Arc<Content>,
    metadata: Arc<ParquetMetaData>,
    pub schema: SchemaRef,
    /// The row groups to read.
    pub kept: Range<usize>,
}

impl Parquet {
    pub fn open(mut input: Input) -> Result<Self> {
        let (name, file) = (Arc::<str>::from(input.name()), input.content()?);
        let loaded = guard(&name, || ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()))?;
        let fields = logical::fields(loaded.schema().fields(), loaded.metadata().file_metadata());
        let schema = Schema::new_with_metadata(fields, loaded.schema().metadata().clone());
        let metadata = loaded.metadata().clone();
        Ok(Self {
            name,
            file: file.into(),
            kept: 0..metadata.num_row_groups(),
            metadata,
            schema: schema.into(),
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = (u64, u64)> {
        self.metadata.row_groups().iter().map(|group| (group.num_rows().max(0) as u64, stored_bytes(group)))
    }

    pub fn runs(self, piece: usize, wanted: impl Fn(&str) -> bool) -> Runs {
        let mut next_row =
            self.groups().take(self.kept.start).map(|(rows, _)| rows).fold(0, u64::saturating_add);
        let Self { name, file, metadata, schema, kept } = self;
        let roots = || schema.fields().iter().enumerate().filter(|(_, column)| wanted(column.name()));
        let stored = metadata.file_metadata().schema_descr();
        let null_row = roots().map(|(_, column)| null_size(column.data_type())).fold(64, u64::saturating_add);
        let roots: Arc<[usize]> = roots().map(|(root, _)| root).collect();
        let mask = ProjectionMask::roots(stored, roots.iter().copied());
        Box::new((kept.start..kept.end.min(metadata.num_row_groups())).flat_map(move |index| -> Runs {
            let group = metadata.row_group(index);
            let rows = group.num_rows().max(0) as u64;
            let size = decoded_bytes(group, &mask).max(rows.saturating_mul(null_row));
            let row_bytes = (size / rows.max(1)).max(1) as usize;
            let pace = Arc::new(Pace { rows: (piece / row_bytes).max(1), ..Pace::default() });
            let batches = Batches {
                name: name.clone(),
                stored: stored_bytes(group) as f64,
                group: Group { file: file.clone(), metadata: metadata.clone(), index, pace },
                schema: schema.clone(),
                roots: roots.clone(),
                reader: None,
                row_bytes,
                start: next_row,
                rows,
                done: 0,
            };
            next_row = next_row.saturating_add(rows);
            match size {
                ..=MAX_RUN => {
                    Box::new([Ok(Run { batches: Box::new(batches), size: size as usize })].into_iter())
                }
                _ => each_alone(batches),
            }
        }))
    }
}

fn stored_bytes(group: &RowGroupMetaData) -> u64 {
    group.columns().iter().map(|column| column.compressed_size()).fold(0, i64::saturating_add).max(0) as u64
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

/// A null takes all the room of a list of fixed size, though the file has nothing for it.
fn null_size(ty: &DataType) -> u64 {
    match ty {
        DataType::FixedSizeList(item, size) => {
            null_size(item.data_type()).saturating_mul(size.unsigned_abs().into())
        }
        DataType::Struct(members) => {
            members.iter().map(|member| null_size(member.data_type())).fold(0, u64::saturating_add)
        }
        other => other.primitive_width().unwrap_or(4) as u64,
    }
}

/// Those of one row group.
struct Batches {
    name: Arc<str>,
    group: Group,
    schema: SchemaRef,
    /// The columns that are wanted.
    roots: Arc<[usize]>,
    reader: Option<Reader>,
    /// The group's bytes in the file, and those of a mean row when it is decoded.
    stored: f64,
    row_bytes: usize,
    /// The number of its first row in the file.
    start: u64,
    rows: u64,
    done: u64,
}

impl Batches {
    fn read(&mut self) -> Result<Option<Batch>> {
        let Self { name, group, schema, roots, reader, rows, done, .. } = self;
        let mut is_first = *done == 0;
        let batch = loop {
            let read = guard(name, || {
                let reader = match &mut *reader {
                    Some(reader) => reader,
                    slot => slot.insert(Reader::try_new(group, schema, roots, *done as usize, is_first)?),
                };
                group.pace.batches.fetch_add(1, Relaxed);
                reader.next(group.pace.rows)
            });
            let rows = match (read, group.pace.fewer.load(Relaxed)) {
                (_, fewer @ 1..) => fewer,
                (Err(error), _) => return Err(error),
                (Ok(Next::Rows(batch)), _) => break Some(batch),
                (Ok(Next::End), _) => break None,
                (Ok(Next::NoVectors), _) => group.pace.rows,
            };
            (*reader, group.pace, is_first) = (None, Arc::new(Pace { rows, ..Pace::default() }), false);
        };
        let Some(batch) = batch else {
            let fault = || damaged(name, format!("a row group declares {rows} rows, and has {done}"));
            return if rows == done { Ok(None) } else { Err(fault()) };
        };
        let (len, first_row) = (batch.num_rows(), self.start.saturating_add(*done));
        *done += len as u64;
        let size = (len * self.row_bytes).max(group.pace.size.load(Relaxed));
        Ok(Some(Batch {
            rows: batch,
            first_row,
            bytes: (self.stored * len as f64 / *rows as f64) as u64,
            size,
        }))
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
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
