//! Cuts the inputs into jobs, and pairs their rows with keys and matrices.

use std::iter;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;

use super::columns::Column;
use super::plan::Plan;
use super::shard::Before;
use crate::cli::corpus::parallel::Jobs;
use crate::cli::corpus::source::{self, Content, File, Sources};
use crate::codec::Labels;
use crate::documents::{Chunk, Heading, PIECE};
use crate::files::table::Run;
use crate::files::{Keys, MatrixRows, Result, csv};

pub struct Job {
    pub file: Arc<File>,
    pub heading: Arc<Heading>,
    pub work: Work,
}

pub enum Work {
    Run(Run),
    Part(Part),
}

/// Rows that have been read, and so can be counted.
pub enum Rows {
    Json(Chunk<'static>),
    Csv(csv::Chunk),
    Matrix(MatrixRows),
    /// With the number of the first in its file.
    Table(RecordBatch, u64),
}

/// Some of those, with what goes with each.
pub struct Part {
    pub rows: Arc<Rows>,
    pub range: Range<usize>,
    pub keys: Option<Labels>,
    pub matrices: Vec<MatrixRows>,
    /// Its share of the file.
    pub bytes: u64,
}

/// What goes with the rows of all inputs in turn.
struct Pairing {
    keys: Keys,
    numbers_rows: bool,
    columns: Vec<Column>,
    taken: u64,
}

impl Pairing {
    /// As many of the rows in `range` as make one job.
    fn part(&mut self, rows: &Arc<Rows>, range: Range<usize>, bytes: u64) -> Result<Part> {
        let count = self
            .columns
            .iter_mut()
            .try_fold(range.len(), |count, column| column.ready().map(|ready| ready.min(count)))?;
        let has_keys = self.numbers_rows || matches!(**rows, Rows::Matrix(_));
        let keys = has_keys.then(|| self.keys.take(count)).transpose()?;
        let matrices = self.columns.iter_mut().map(|column| column.take(count)).collect::<Result<_>>()?;
        self.taken += count as u64;
        Ok(Part { rows: rows.clone(), range: range.start..range.start + count, keys, matrices, bytes })
    }
}

/// A shard has other rows `before` it.
pub fn of(
    sources: Sources,
    plan: Arc<Plan>,
    mut keys: Keys,
    mut columns: Vec<Column>,
    before: Option<Before>,
) -> Result<Jobs<Job>> {
    if let Some(Before { rows, matrix_rows }) = before {
        keys.skip(if plan.numbers_rows { rows } else { matrix_rows })?;
        columns.iter_mut().try_for_each(|column| column.skip(rows))?;
    }
    let pairing = Arc::new(Mutex::new(Pairing { keys, numbers_rows: plan.numbers_rows, columns, taken: 0 }));
    let at_end = pairing.clone();
    let jobs = sources.jobs(move |source| {
        let heading = Arc::new(plan.heading(&source)?.unwrap_or_default());
        let works: Jobs<Work> = match source.content {
            // Nothing goes with its rows, so each thread can decode its own.
            Content::Table(table) if !plan.counts_rows() => {
                let runs = table.runs(PIECE, |name| heading.reads(name));
                Box::new(
                    runs.map(|run| run.map(|run| (run.size, run)).map(|(size, run)| (Work::Run(run), size))),
                )
            }
            content => {
                let pairing = pairing.clone();
                Box::new(read(content, &heading).flat_map(move |read| match read {
                    Ok(((rows, bytes), size)) => parts(rows, bytes, size, pairing.clone()),
                    Err(error) => Box::new(iter::once(Err(error))),
                }))
            }
        };
        let job = move |work| Job { file: source.file.clone(), heading: heading.clone(), work };
        Ok(Box::new(works.map(move |work| work.map(|(work, size)| (job(work), size)))))
    });
    let end = iter::once_with(move || {
        let Pairing { columns, taken, .. } = &mut *at_end.lock().expect("one thread reads");
        // A shard's inputs are files, which have been counted.
        let rows = before.is_none().then_some(*taken);
        columns.iter_mut().try_for_each(|column| column.finish(rows)).err().map(Err)
    });
    Ok(Box::new(jobs.chain(end.flatten())))
}

/// Rows with their share of the file.
fn read(content: Content, heading: &Heading) -> Jobs<(Rows, u64)> {
    let sized = |bytes: usize, rows| ((rows, bytes as u64), 4 * bytes);
    match content {
        Content::Text(text) => text.jobs(|chunk| {
            let bytes = chunk.size() as u64;
            (Rows::Json(chunk), bytes)
        }),
        Content::Csv(table) => Box::new(
            source::chunks(table).map(move |chunk| chunk.map(|chunk| sized(chunk.size(), Rows::Csv(chunk)))),
        ),
        Content::Matrix(mut matrix) => Box::new(
            iter::from_fn(move || matrix.next_rows(matrix.rows_in(PIECE)).transpose())
                .map(move |rows| rows.map(|rows| sized(rows.data.len(), Rows::Matrix(rows)))),
        ),
        Content::Table(table) => {
            Box::new(source::batches(table.runs(PIECE, |name| heading.reads(name))).map(|batch| {
                let (rows, first_row, bytes) = batch?;
                let held =
                    rows.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0));
                let size = held.sum();
                Ok(((Rows::Table(rows, first_row), bytes), size))
            }))
        }
    }
}

/// Short rows may go with long ones of a matrix, so they are cut further.
fn parts(rows: Rows, mut bytes: u64, size: usize, pairing: Arc<Mutex<Pairing>>) -> Jobs<Work> {
    let mut rest = 0..match &rows {
        Rows::Json(chunk) => chunk.records().len(),
        Rows::Csv(chunk) => chunk.len(),
        Rows::Matrix(matrix) => matrix.count,
        Rows::Table(table, _) => table.num_rows(),
    };
    let rows = Arc::new(rows);
    Box::new(iter::from_fn(move || {
        let range = Some(rest.clone()).filter(|rest| !rest.is_empty())?;
        let part = pairing.lock().expect("one thread reads").part(&rows, range, std::mem::take(&mut bytes));
        rest.start = part.as_ref().map_or(rest.end, |part| part.range.end);
        Some(part.map(|part| {
            let beside: usize = part.matrices.iter().map(|matrix| 4 * matrix.data.len()).sum();
            (Work::Part(part), size + beside)
        }))
    }))
}
