//! Parquet and Arrow files, read as batches of rows.

mod batch;
mod columns;
mod ipc;
mod logical;
mod pace;
mod parquet;
mod vectors;

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
pub use batch::{Run, Runs};

use self::batch::guard;
use self::ipc::Ipc;
use self::parquet::Parquet;
use super::{Input, Result};

pub struct Table {
    name: String,
    reader: Reader,
}

enum Reader {
    Parquet(Parquet),
    Arrow(Ipc),
}

impl Table {
    pub fn parquet(input: Input) -> Result<Self> {
        Ok(Self { name: input.name().to_owned(), reader: Reader::Parquet(Parquet::open(input)?) })
    }

    pub fn arrow_file(input: Input) -> Result<Self> {
        Ok(Self { name: input.name().to_owned(), reader: Reader::Arrow(Ipc::of_file(input)?) })
    }

    pub fn arrow_stream(input: Input) -> Result<Self> {
        Ok(Self { name: input.name().to_owned(), reader: Reader::Arrow(Ipc::of_stream(input)?) })
    }

    pub fn schema(&self) -> SchemaRef {
        match &self.reader {
            Reader::Parquet(parquet) => parquet.schema.clone(),
            Reader::Arrow(ipc) => ipc.schema.clone(),
        }
    }

    /// Its columns with no rows, whose types can be checked as any other's.
    pub fn no_rows(&self) -> Result<RecordBatch> {
        guard(&self.name, || Ok::<_, String>(RecordBatch::new_empty(self.schema())))
    }

    /// The rows and the stored bytes of each row group. Only Parquet has them.
    pub fn groups(&self) -> Option<impl Iterator<Item = (u64, u64)>> {
        match &self.reader {
            Reader::Parquet(parquet) => Some(parquet.groups()),
            Reader::Arrow(_) => None,
        }
    }

    /// Leaves out Parquet's other row groups. Rows keep their numbers.
    pub fn keep(&mut self, groups: Range<usize>) {
        if let Reader::Parquet(parquet) = &mut self.reader {
            parquet.kept = groups;
        }
    }

    /// Runs of batches of about `piece` bytes, which may have other columns beside the `wanted`.
    pub fn runs(self, piece: usize, wanted: impl Fn(&str) -> bool) -> Runs {
        match self.reader {
            Reader::Parquet(parquet) => parquet.runs(piece, wanted),
            Reader::Arrow(ipc) => ipc.runs(piece),
        }
    }
}
