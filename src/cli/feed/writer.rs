//! Gives each job to the engine, on one of the threads.

use std::ops::Range;
use std::sync::Arc;

use super::jobs::{Job, Part, Rows, Work};
use super::plan::Plan;
use crate::cli::corpus::parallel::Worker;
use crate::cli::corpus::source::File;
use crate::cli::corpus::words::in_file;
use crate::codec::Labels;
use crate::documents::{Batch, Census, Chunk, Feeder, Heading, Lines, PIECE, Place, Reason};
use crate::files::{Result, csv};

pub struct Piece {
    pub file: Arc<File>,
    /// Its share of the file.
    pub bytes: u64,
    pub lines: Lines,
    /// That of the lines, in a check.
    pub census: Option<Census>,
}

pub struct Writer {
    plan: Arc<Plan>,
    feeder: Feeder,
    lines: Lines,
    is_check: bool,
}

impl Writer {
    pub fn new(plan: Arc<Plan>, has_rejects: bool, is_check: bool) -> Self {
        let feeder = Feeder::new(plan.mapping.clone());
        let feeder = if has_rejects || is_check { feeder.with_rejects(has_rejects) } else { feeder };
        Self { plan, feeder, lines: Lines::default(), is_check }
    }
}

impl Worker for Writer {
    type Job = Job;
    type Piece = Piece;

    fn work(
        &mut self,
        Job { file, heading, work }: Job,
        emit: &mut dyn FnMut(Piece, usize) -> Result,
    ) -> Result {
        let plan = self.plan.clone();
        let mut task = Task { writer: self, plan: &plan, file: &file, heading: &heading, bytes: 0, emit };
        let done = match work {
            Work::Part(part) => task.part(&part),
            Work::Run(mut run) => run.batches.try_for_each(|read| {
                let (read, beside) = (read?, plan.beside(&file, None, [], 0..0)?);
                let rows = file.indexed(read.rows, read.first_row);
                task.bytes += read.bytes;
                task.steps(
                    Batch::table(&heading, &rows).with_beside(&beside).with_first_row(read.first_row),
                    |_| None,
                )
            }),
        };
        task.flush().and(done)
    }
}

/// The work on one job.
struct Task<'a> {
    writer: &'a mut Writer,
    plan: &'a Plan,
    file: &'a Arc<File>,
    heading: &'a Heading,
    /// The share of the file that is yet to be reported.
    bytes: u64,
    emit: &'a mut dyn FnMut(Piece, usize) -> Result,
}

impl Task<'_> {
    fn part(&mut self, part: &Part) -> Result {
        self.bytes += part.bytes;
        let range = part.range.clone();
        match &*part.rows {
            Rows::Json(chunk) if self.plan.counts_rows() => self.records(part, chunk),
            Rows::Json(chunk) => self.paired(part, range, Batch::json(chunk), |_| None),
            Rows::Csv(chunk) => self.csv(part, chunk),
            Rows::Matrix(matrix) => {
                let batch = Batch::bare(range.len()).with_first_row(matrix.first + range.start as u64);
                self.paired(part, range, batch, |_| None)
            }
            Rows::Table(table, first_row) => {
                let first_row = first_row + range.start as u64;
                let rows = self.file.indexed(table.slice(range.start, range.len()), first_row);
                self.paired(part, range, Batch::table(self.heading, &rows).with_first_row(first_row), |_| {
                    None
                })
            }
        }
    }

    /// One at a time, so that a record which gives no row, or several, cannot move the others' partners.
    fn records(&mut self, part: &Part, chunk: &Chunk) -> Result {
        let mut lines = chunk.lines();
        for (row, text) in chunk.records().enumerate().take(part.range.end).skip(part.range.start) {
            let place = lines.place_of(text);
            match Chunk::whole(text) {
                Ok(one) if one.records().len() == 1 => {
                    self.paired(part, row..row + 1, Batch::json(&one), |_| Some(place))
                }
                _ => self.reject("this is not one object of JSON", place, text),
            }?;
        }
        Ok(())
    }

    fn csv(&mut self, part: &Part, chunk: &csv::Chunk) -> Result {
        let parsed = chunk.parse(part.range.clone(), |name| self.heading.reads(name));
        let (mut start, place) = (part.range.start, |row: usize| Place::Line(chunk.line(row)));
        for (end, cause) in
            parsed.bad.iter().map(|(row, cause)| (*row, Some(cause))).chain([(part.range.end, None)])
        {
            let rows = parsed.table.slice(start - part.range.start, end - start);
            self.paired(part, start..end, Batch::table(self.heading, &rows), |row| Some(place(start + row)))?;
            cause.map_or(Ok(()), |cause| self.reject(cause, place(end), chunk.record(end)))?;
            start = end + 1;
        }
        Ok(())
    }

    /// `batch` is these `rows` of the part's.
    fn paired(
        &mut self,
        part: &Part,
        rows: Range<usize>,
        batch: Batch,
        place: impl Fn(usize) -> Option<Place>,
    ) -> Result {
        let within = rows.start - part.range.start..rows.end - part.range.start;
        let own = if let Rows::Matrix(matrix) = &*part.rows { Some(matrix) } else { None };
        let beside =
            self.plan.beside(self.file, own.map(|own| (own, rows)), &part.matrices, within.clone())?;
        let keys = part.keys.as_ref().map(|all| {
            let mut keys = Labels::default();
            within.for_each(|row| keys.push(all.get(row)));
            keys
        });
        self.steps(batch.with_beside(&beside).with_keys(keys.as_ref()), place)
    }

    /// `place` says where a row of the batch is in its file, if the engine cannot know.
    fn steps(&mut self, mut batch: Batch, place: impl Fn(usize) -> Option<Place>) -> Result {
        loop {
            let Writer { feeder, lines, .. } = &mut *self.writer;
            let known = lines.report.bad.len();
            let has_more = feeder.step(&mut batch, lines).map_err(in_file(&self.file.name))?;
            for bad in &mut lines.report.bad[known..] {
                let row = if let Some(Place::Row(row)) = bad.error.place { row as usize } else { 0 };
                if let Some(place) = place(row) {
                    bad.error.move_to(place);
                }
            }
            self.flush_if_due()?;
            if !has_more {
                return Ok(());
            }
        }
    }

    fn reject(&mut self, cause: &str, place: Place, text: &[u8]) -> Result {
        self.writer.lines.report.reject(Reason::Malformed.says(cause).at(place), Some(text.to_vec()));
        self.flush_if_due()
    }

    /// A bad row may end the run, and then no later line is to be written.
    fn flush_if_due(&mut self) -> Result {
        let lines = &self.writer.lines;
        if lines.size() >= PIECE || !lines.report.bad.is_empty() { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result {
        let (lines, bytes) = (self.writer.lines.take(), std::mem::take(&mut self.bytes));
        let (size, census) =
            (lines.size(), self.writer.is_check.then(|| Census::of(&self.plan.mapping, &lines)));
        (self.emit)(Piece { file: self.file.clone(), bytes, lines, census }, size)
    }
}
