//! Parquet and Arrow files, read as batches of rows.

mod batch;
mod ipc;
mod logical;
mod pace;
mod parquet;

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

    /// Runs of batches of about `piece` bytes, which may have other columns beside the `wanted`.
    pub fn runs(self, piece: usize, wanted: impl Fn(&str) -> bool) -> Runs {
        match self.reader {
            Reader::Parquet(parquet) => parquet.runs(piece, wanted),
            Reader::Arrow(ipc) => ipc.runs(piece),
        }
    }
}
