//! Checks all inputs before any output, and then cuts them into jobs.

use std::sync::{Arc, Mutex};

use super::Settings;
#[cfg(feature = "parquet")]
use super::batches;
use super::keys::Keys;
use super::mapping::Mapping;
use crate::codec::Labels;
use crate::documents::Outcome;
use crate::documents::json::Chunk;
use crate::documents::source::{Jobs, Source, Sources};
#[cfg(feature = "parquet")]
use crate::documents::tables::Batch;
use crate::documents::tables::{Matrix, MatrixRows};
use crate::documents::tally::Tally;
use crate::documents::tensors::Cells;
use crate::files::{Error, Result, quoted};

pub struct Job {
    pub file: Arc<str>,
    pub work: Work,
}

pub enum Work {
    Records(Chunk),
    Operations(Chunk),
    /// `cells` describes each row.
    Matrix {
        rows: MatrixRows,
        keys: Labels,
        cells: Cells,
        targets: Vec<usize>,
    },
    #[cfg(feature = "parquet")]
    Batches(Jobs<Batch>),
}

/// What the inputs' headers show.
pub struct Outlook<'a> {
    mapping: &'a Mapping,
    settings: &'a Settings,
    matrix_rows: u64,
    notes: Vec<String>,
}

impl<'a> Outlook<'a> {
    pub fn new(mapping: &'a Mapping, settings: &'a Settings) -> Self {
        Self { mapping, settings, matrix_rows: 0, notes: Vec::new() }
    }

    pub fn add(&mut self, name: &str, source: &Source) -> Result {
        let misuse = |cause: &str| Error::Request(format!("{name}: {cause}"));
        let Settings { id_column, ids, namespace, .. } = self.settings;
        match source {
            Source::Text(text) if text.is_empty() => return Ok(()),
            Source::Text(text) if text.is_from_vespa => {
                return match id_column.is_some() || ids.is_some() || namespace.is_some() {
                    true => Err(misuse(
                        "Vespa's documents have their ids, so --id, --ids and --namespace do not apply",
                    )),
                    false => Ok(()),
                };
            }
            Source::Matrix(_) if id_column.is_some() => {
                return Err(misuse("a matrix has no column of ids; use --ids FILE"));
            }
            Source::Text(_) | Source::Table(_) if ids.is_some() => {
                return Err(misuse("--ids is for a matrix; use --id COLUMN"));
            }
            _ => self.mapping.ids().map_err(|cause| misuse(&cause))?,
        };
        let checked = match source {
            Source::Text(_) => Ok(()),
            Source::Matrix(matrix) => {
                self.add_matrix(matrix, &self.mapping.of_matrix().map_err(|cause| misuse(&cause))?)
            }
            #[cfg(feature = "parquet")]
            Source::Table(table) => batches::check(table, self.mapping, &mut self.notes),
            #[cfg(not(feature = "parquet"))]
            Source::Table(table) => match *table {},
        };
        checked.map_err(|cause| Error::File(format!("{name}: {cause}")))
    }

    fn add_matrix(&mut self, matrix: &Matrix, filled: &[usize]) -> Outcome {
        self.matrix_rows = self.matrix_rows.saturating_add(matrix.rows());
        for (index, target) in self.mapping.targets.iter().enumerate() {
            let in_field = |cause| format!("field {}: {cause}", quoted(&target.name));
            match &target.tensor {
                _ if !filled.contains(&index) => target.missing().map_or(Ok(()), Err),
                Some(plan) => plan.encoding.check_array(matrix.row_cells()).map_err(in_field),
                None => Err(in_field(
                    "a matrix fills tensors, and neither --schema nor --type makes this one".to_owned(),
                )),
            }?;
        }
        Ok(())
    }

    pub fn finish(self, tally: &mut Tally) -> Result<Keys> {
        self.notes.into_iter().for_each(|note| tally.note(note));
        Keys::open(self.settings.ids.as_deref(), self.matrix_rows)
    }
}

pub fn of(sources: Sources, mapping: Arc<Mapping>, keys: Keys) -> Jobs<Job> {
    let keys = Arc::new(Mutex::new(keys));
    sources.jobs(move |file, source| {
        let works: Jobs<Work> = match source {
            Source::Text(text) if text.is_from_vespa => {
                Box::new(text.map(|chunk| chunk.map(Work::Operations)))
            }
            Source::Text(text) => Box::new(text.map(|chunk| chunk.map(Work::Records))),
            Source::Matrix(mut matrix) => {
                let (keys, targets) = (keys.clone(), mapping.of_matrix().map_err(Error::Request)?);
                Box::new(std::iter::from_fn(move || {
                    Some(matrix.next_rows().transpose()?.and_then(|rows| {
                        let keys = keys.lock().expect("one thread reads").take(rows.count)?;
                        Ok(Work::Matrix { rows, keys, cells: matrix.row_cells(), targets: targets.clone() })
                    }))
                }))
            }
            #[cfg(feature = "parquet")]
            Source::Table(table) => {
                Box::new(batches::runs(table, &mapping).map(|run| run.map(Work::Batches)))
            }
            #[cfg(not(feature = "parquet"))]
            Source::Table(table) => match table {},
        };
        Ok(Box::new(works.map(move |work| work.map(|work| Job { file: file.clone(), work }))))
    })
}
