//! Rows that are in memory, and how far the work on them has come.

use arrow_array::RecordBatch;

use super::beside::Beside;
use super::heading::Heading;
use crate::codec::Labels;
use crate::documents::arrays::Arrays;
use crate::documents::split::Chunk;
use crate::documents::values::{Column, Datum, column_of};
use crate::documents::vespa::Entries;

/// The input of [`Feeder::step`](super::Feeder::step).
pub struct Batch<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) beside: &'a [(&'a str, Beside<'a>)],
    pub(super) keys: Option<&'a Labels>,
    pub(super) first_row: u64,
    pub(super) next: usize,
}

pub enum Rows<'a> {
    Json(Entries<'a>),
    Table(Vec<(&'a str, Column)>, usize),
    Records(&'a [Datum]),
    /// What is left of the text.
    Lines(&'a [u8], Arrays<'a>),
}

impl<'a> Batch<'a> {
    fn of(rows: Rows<'a>) -> Self {
        Self { rows, beside: &[], keys: None, first_row: 0, next: 0 }
    }

    /// Plain records, or Vespa's own operations and pages.
    pub fn json(chunk: &'a Chunk<'a>) -> Self {
        Self::of(Rows::Json(Entries::new(chunk)))
    }

    /// A record or an operation on each line that is not blank, with `arrays` in the place of its nulls.
    pub fn lines(text: &'a [u8], arrays: Arrays<'a>) -> Self {
        Self::of(Rows::Lines(text, arrays))
    }

    /// Rows of the table whose `heading` this is.
    pub fn table(heading: &Heading, table: &'a RecordBatch) -> Self {
        let all = table.schema_ref().fields().iter().zip(table.columns());
        let read = all.filter(|(field, _)| heading.reads(field.name()));
        Self::of(Rows::Table(
            read.map(|(field, array)| (&**field.name(), column_of(field, array))).collect(),
            table.num_rows(),
        ))
    }

    /// Each is a map of columns.
    pub fn records(records: &'a [Datum]) -> Self {
        Self::of(Rows::Records(records))
    }

    /// Rows that have only what is beside them.
    pub fn bare(rows: usize) -> Self {
        Self::of(Rows::Table(Vec::new(), rows))
    }

    /// Adds columns.
    pub fn with_beside(self, beside: &'a [(&'a str, Beside<'a>)]) -> Self {
        Self { beside, ..self }
    }

    /// Gives each row's key, in place of any column.
    pub fn with_keys(self, keys: Option<&'a Labels>) -> Self {
        Self { keys, ..self }
    }

    /// Sets the number by which errors know the first row.
    pub fn with_first_row(self, first_row: u64) -> Self {
        Self { first_row, ..self }
    }
}
