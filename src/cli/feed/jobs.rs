//! Cuts the inputs into jobs, and gives each to the engine.

use std::sync::{Arc, Mutex};

use crate::cli::corpus::Corpus;
use crate::cli::corpus::parallel::{Jobs, Worker};
use crate::cli::corpus::source::{Content, File, Source, Sources};
use crate::cli::corpus::words::in_file;
use crate::codec::Labels;
use crate::documents::{self, Batch, Beside, Chunk, Feeder, Heading, Lines, Mapping, PIECE};
use crate::files::table::Run;
use crate::files::{Keys, MatrixRows, Result};

pub struct Job {
    file: Arc<File>,
    work: Work,
}

enum Work {
    Json(Chunk<'static>),
    Matrix(MatrixRows, Labels),
    Table(Run, Arc<Heading>),
}

pub struct Piece {
    pub file: Arc<File>,
    /// Its share of the file.
    pub bytes: u64,
    pub lines: Lines,
}

/// The columns that a file's rows have from elsewhere. A `matrix` is one.
fn beside<'a>(
    mapping: &'a Mapping,
    file: &'a File,
    matrix: Option<&'a MatrixRows>,
) -> Result<Vec<(&'a str, Beside<'a>)>> {
    let mut columns = Vec::new();
    if let Some(MatrixRows { layout, shape, data, .. }) = matrix {
        let matrix = documents::Matrix::new(layout.element_type, layout.order, shape, data);
        columns
            .push((Heading::column_of_matrix(mapping).map_err(in_file(&file.name))?, Beside::Matrix(matrix)));
    }
    columns.extend(file.partitions.iter().map(|(name, value)| (&**name, Beside::Constant(value))));
    Ok(columns)
}

/// That of a table or a matrix.
pub fn heading(mapping: &Mapping, Source { file, content }: &Source) -> Result<Heading> {
    let table = if let Content::Table(table) = content { Some(table.no_rows()?) } else { None };
    let matrix = if let Content::Matrix(matrix) = content { Some(matrix.no_rows()) } else { None };
    let beside = beside(mapping, file, matrix.as_ref())?;
    Heading::try_new(mapping, mapping.updates(), table.as_ref(), &beside, matrix.is_some())
        .map_err(in_file(&file.name))
}

pub fn of(sources: Sources, mapping: Arc<Mapping>, keys: Keys) -> Jobs<Job> {
    let keys = Arc::new(Mutex::new(keys));
    sources.jobs(move |source| {
        let heading =
            matches!(source.content, Content::Table(_)).then(|| heading(&mapping, &source)).transpose()?;
        let works: Jobs<Work> = match source.content {
            Content::Text(text) => text.jobs(Work::Json),
            Content::Matrix(mut matrix) => {
                let keys = keys.clone();
                Box::new(std::iter::from_fn(move || {
                    Some(matrix.next_rows(matrix.rows_in(PIECE)).transpose()?.and_then(|rows| {
                        let (keys, size) =
                            (keys.lock().expect("one thread reads").take(rows.count)?, 4 * rows.data.len());
                        Ok((Work::Matrix(rows, keys), size))
                    }))
                }))
            }
            Content::Table(table) => {
                let heading = Arc::new(heading.unwrap_or_default());
                let runs = table.runs(PIECE, |name| heading.reads(name));
                Box::new(runs.map(move |run| {
                    run.map(|run| {
                        let size = run.size;
                        (Work::Table(run, heading.clone()), size)
                    })
                }))
            }
        };
        Ok(Box::new(
            works.map(move |work| work.map(|(work, size)| (Job { file: source.file.clone(), work }, size))),
        ))
    })
}

pub struct Writer {
    mapping: Arc<Mapping>,
    feeder: Feeder,
    lines: Lines,
}

type Emit<'a> = &'a mut dyn FnMut(Piece, usize) -> Result;

impl Writer {
    pub fn new(corpus: &Corpus) -> Self {
        let feeder = Feeder::new(corpus.mapping.clone());
        let feeder = if corpus.rejects.is_some() { feeder.with_rejects(true) } else { feeder };
        Self { mapping: corpus.mapping.clone(), feeder, lines: Lines::default() }
    }

    /// `bytes` is the batch's share of its file.
    fn write(&mut self, file: &Arc<File>, mut batch: Batch, mut bytes: u64, emit: Emit) -> Result {
        loop {
            let has_more = self.feeder.step(&mut batch, &mut self.lines).map_err(in_file(&file.name))?;
            let size = self.lines.size();
            emit(
                Piece { file: file.clone(), bytes: std::mem::take(&mut bytes), lines: self.lines.take() },
                size,
            )?;
            if !has_more {
                return Ok(());
            }
        }
    }
}

impl Worker for Writer {
    type Job = Job;
    type Piece = Piece;

    fn work(&mut self, Job { file, work }: Job, emit: &mut dyn FnMut(Piece, usize) -> Result) -> Result {
        let mapping = self.mapping.clone();
        match work {
            Work::Json(chunk) => {
                let beside = beside(&mapping, &file, None)?;
                self.write(&file, Batch::json(&chunk).with_beside(&beside), chunk.size() as u64, emit)
            }
            Work::Matrix(rows, keys) => {
                let beside = beside(&mapping, &file, Some(&rows))?;
                let batch = Batch::bare(rows.count).with_beside(&beside).with_keys(Some(&keys));
                self.write(&file, batch.with_first_row(rows.first), rows.data.len() as u64, emit)
            }
            Work::Table(mut run, heading) => {
                let beside = beside(&mapping, &file, None)?;
                run.batches.try_for_each(|read| {
                    let read = read?;
                    let batch = Batch::table(&heading, &read.rows).with_beside(&beside);
                    self.write(&file, batch.with_first_row(read.first_row), read.bytes, emit)
                })
            }
        }
    }
}
