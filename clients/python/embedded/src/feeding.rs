//! Tables and records to the lines of a feed.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Schema};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensorwire::documents::{Batch, Feeder, Heading, Lines, Mapping, Note, in_mapping};

use crate::arrow::Chunks;
use crate::buffers::Sink;
use crate::memory;
use crate::records::Opener;
use crate::refusal::{DocumentFault, refused};

/// Records are copied until they take this, and then converted without the GIL.
const RECORD_BYTES: usize = 128 << 10;
/// Lines are gathered up to this, which stays in the cache, before they go to Python.
const HELD: usize = 1 << 20;
/// Less input than this takes less time than it may take to get the GIL back.
pub const SHORT_WORK: usize = 64 << 10;
/// The machine is asked for its free memory once for so many bytes of results.
const UNCHECKED: usize = 64 << 20;

/// The lines, their lengths as `u32`, their ids with a NUL after each, the bad rows and the warnings.
pub type Fed<'py> = (Bound<'py, PyAny>, Vec<u8>, String, Vec<DocumentFault>, Vec<String>);

/// What one call leaves for the next: its choices, its compiled plans and its buffer.
pub struct Spare((bool, bool), Feeder, Lines);

/// One call.
pub struct Feeding<'a, 'py> {
    mapping: &'a Arc<Mapping>,
    is_update: bool,
    keeps_rejects: bool,
    tick: &'a Bound<'py, PyAny>,
    feeder: Feeder,
    lines: Lines,
    /// The lines of earlier steps.
    sink: Option<Sink<'py>>,
    lengths: Vec<u8>,
    ids: String,
    bad: Vec<DocumentFault>,
    notes: BTreeSet<Note>,
    unchecked: usize,
    /// The most bytes that the lines have held.
    largest: usize,
}

impl<'a, 'py> Feeding<'a, 'py> {
    /// `tick` is called between steps, and may raise.
    pub fn new(
        mapping: &'a Arc<Mapping>,
        is_update: bool,
        keeps_rejects: bool,
        tick: &'a Bound<'py, PyAny>,
        spare: Option<Spare>,
    ) -> Self {
        let choices = (is_update, keeps_rejects);
        let Spare(_, feeder, lines) = spare.filter(|spare| spare.0 == choices).unwrap_or_else(|| {
            let feeder = Feeder::new(mapping.clone()).with_update(is_update).with_meter(memory::meter());
            let feeder = if keeps_rejects { feeder.with_rejects(false) } else { feeder };
            Spare(choices, feeder, Lines::new(Some(memory::meter())))
        });
        let (sink, lengths, ids, bad, notes, unchecked, largest) = Default::default();
        Self {
            mapping,
            is_update,
            keeps_rejects,
            tick,
            feeder,
            lines,
            sink,
            lengths,
            ids,
            bad,
            notes,
            unchecked,
            largest,
        }
    }

    pub fn table(mut self, table: &Bound<'py, PyAny>) -> PyResult<(Fed<'py>, Spare, usize)> {
        let mut chunks = Chunks::of(table)?;
        let DataType::Struct(fields) = chunks.field.data_type() else {
            return Err(PyValueError::new_err("this is one column, and documents come from a table"));
        };
        let no_rows = RecordBatch::new_empty(Schema::new(fields.clone()).into());
        let heading =
            Heading::try_new(self.mapping, self.is_update, Some(&no_rows), &[], false).map_err(refused)?;
        self.notes.extend(heading.notes.iter().cloned());
        let mut first_row = 0;
        while let Some(chunk) = chunks.next(table.py())? {
            if chunk.null_count() > 0 {
                return Err(PyValueError::new_err("a whole row of the table is null"));
            }
            let rows = RecordBatch::from(chunk.as_struct());
            self.run(Batch::table(&heading, &rows).with_first_row(first_row), rows.num_rows() > 16)?;
            first_row += rows.num_rows() as u64;
        }
        self.finish()
    }

    pub fn records(
        mut self,
        records: &Bound<'py, PyAny>,
        opener: &Opener,
    ) -> PyResult<(Fed<'py>, Spare, usize)> {
        let (mut records, mut held, mut first_row) = (records.try_iter()?, Vec::new(), 0);
        loop {
            let mut size = 0;
            while let Some(record) = (size < RECORD_BYTES).then(|| records.next()).flatten() {
                held.push(opener.record(&record?, |column| self.mapping.tensor_of_column(column))?);
                size += held.last().map_or(0, |record| record.size());
            }
            self.run(Batch::records(&held).with_first_row(first_row), size > SHORT_WORK)?;
            if size < RECORD_BYTES {
                return self.finish();
            }
            first_row += held.drain(..).len() as u64;
        }
    }

    fn run(&mut self, mut batch: Batch, mut is_long: bool) -> PyResult<()> {
        let py = self.tick.py();
        loop {
            if self.lines.text().len() > HELD {
                self.flush()?;
            }
            let (before, had) = (self.lines.size(), self.lines.ids().len());
            let Self { feeder, lines, .. } = self;
            let mut step = || feeder.step(&mut batch, lines);
            let has_more = if is_long { py.detach(step) } else { step() }.map_err(refused)?;
            let ids = self.lines.ids();
            (had..ids.len()).for_each(|line| self.ids.extend([ids.get(line), "\0"]));
            self.lengths.extend(self.lines.lengths().skip(had).flat_map(u32::to_ne_bytes));
            self.unchecked += self.lines.size() - before;
            self.largest = self.largest.max(self.lines.size());
            self.notes.append(&mut self.lines.report.notes);
            for bad in self.lines.report.bad.drain(..) {
                if !self.keeps_rejects {
                    return Err(refused(bad.error));
                }
                self.bad.push(bad.error.into());
            }
            if self.unchecked > UNCHECKED {
                memory::check(2 * std::mem::take(&mut self.unchecked) as u64)?;
            }
            py.check_signals()?;
            self.tick.call0()?;
            if !has_more {
                return Ok(());
            }
            is_long = true;
        }
    }

    fn flush(&mut self) -> PyResult<()> {
        if !self.lines.text().is_empty() {
            let sink = match &mut self.sink {
                Some(sink) => sink,
                slot => slot.insert(Sink::new(self.tick.py())?),
            };
            sink.append(self.lines.text())?;
        }
        self.lines.clear();
        Ok(())
    }

    /// Also gives what the next call can use, and its size.
    fn finish(mut self) -> PyResult<(Fed<'py>, Spare, usize)> {
        let lines = match self.sink.take() {
            Some(mut sink) => sink.append(self.lines.text()).and_then(|()| sink.finish())?,
            None => PyBytes::new(self.tick.py(), self.lines.text()).into_any(),
        };
        self.lines.clear();
        let notes = self.notes.iter().map(|note| note.worded(in_mapping)).collect();
        let fed = (lines, self.lengths, self.ids, self.bad, notes);
        Ok((fed, Spare((self.is_update, self.keeps_rejects), self.feeder, self.lines), self.largest))
    }
}
