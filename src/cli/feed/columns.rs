//! The matrices of `--column`, whose rows go with the inputs' by their order.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::cli::corpus::source;
use crate::documents::{MAX_DOCUMENT, PIECE};
use crate::files::folder::Others;
use crate::files::{Error, FileFormat, Input, Matrix, MatrixRows, Result, is_file, quoted};

/// One column, which may be in several files.
pub struct Column {
    pub name: String,
    pub paths: Vec<PathBuf>,
    tensor: Option<String>,
    /// Files are closed until it is their turn. Each has the rows that are left of it.
    waiting: VecDeque<(PathBuf, Option<Matrix>, u64)>,
    rows: u64,
}

pub fn parse(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    parts
        .map(|(name, path)| (name.to_owned(), path.into()))
        .ok_or("expected NAME=FILE, as in embedding=e.npy")
}

impl Column {
    /// A name that is given again has further rows in that file. Each comes with its shape.
    pub fn open_all(given: &[(String, PathBuf)], tensor: Option<&str>) -> Result<Vec<(Self, MatrixRows)>> {
        let mut all: Vec<(Self, MatrixRows)> = Vec::new();
        for (name, path) in given {
            for path in source::files(std::slice::from_ref(path), &Others::default(), FileFormat::is_matrix)?
            {
                let matrix = open(&path, tensor)?;
                let at = all.iter().position(|(column, _)| column.name == *name).unwrap_or_else(|| {
                    let (paths, waiting, rows) = Default::default();
                    let tensor = tensor.map(str::to_owned);
                    all.push((Self { name: name.clone(), paths, tensor, waiting, rows }, matrix.no_rows()));
                    all.len() - 1
                });
                let ((column, first), own, rows) = (&mut all[at], matrix.no_rows(), matrix.rows());
                if own.shape != first.shape {
                    return Err(Error::File(format!(
                        "{}: its rows have the shape {:?}, and those of {} have {:?}",
                        path.display(),
                        own.shape,
                        column.paths[0].display(),
                        first.shape
                    )));
                }
                column.rows = column.rows.saturating_add(rows);
                column.paths.push(path.clone());
                let kept = (!is_file(&path)).then_some(matrix);
                column.waiting.push_back((path, kept, rows));
            }
        }
        Ok(all)
    }

    /// Fails unless the inputs have as many `rows`.
    pub fn check(&self, rows: u64) -> Result {
        if rows == self.rows { Ok(()) } else { Err(self.mismatch(&rows.to_string())) }
    }

    fn mismatch(&self, found: &str) -> Error {
        let more = if self.paths.len() > 1 { " and the files after it" } else { "" };
        Error::File(format!(
            "column {} has {} rows in {}{more}, and the input has {found}; they go together by their order, so there must be as many",
            quoted(&self.name),
            self.rows,
            self.paths[0].display()
        ))
    }

    /// The file that has the next row, and how many it has left. Those before it are read to their ends.
    fn current(&mut self) -> Result<Option<(&mut Matrix, &mut u64)>> {
        while let Some((_, matrix, _)) = self.waiting.pop_front_if(|(_, _, left)| *left == 0) {
            matrix.map(|mut matrix| matrix.next_rows(1)).transpose()?;
        }
        let Some((path, slot, left)) = self.waiting.front_mut() else { return Ok(None) };
        let matrix = slot.take().map_or_else(|| open(path, self.tensor.as_deref()), Ok)?;
        Ok(Some((slot.insert(matrix), left)))
    }

    /// How many rows [`take`](Self::take) can give at once.
    pub fn ready(&mut self) -> Result<usize> {
        let ready = self.current()?.map(|(matrix, left)| (*left).min(matrix.rows_in(PIECE) as u64) as usize);
        ready.ok_or_else(|| self.mismatch("more"))
    }

    pub fn take(&mut self, count: usize) -> Result<MatrixRows> {
        let mut rows = None;
        if let Some((matrix, left)) = self.current()? {
            *left -= count as u64;
            rows = matrix.next_rows(count)?.filter(|rows| rows.count == count);
        }
        rows.ok_or_else(|| self.mismatch("more"))
    }

    /// Passes over the first rows.
    pub fn skip(&mut self, mut rows: u64) -> Result {
        while let Some((_, _, left)) = self.waiting.pop_front_if(|(_, _, left)| *left <= rows) {
            rows -= left;
        }
        let Some((matrix, left)) = self.current()? else { return Ok(()) };
        *left -= rows;
        matrix.skip(rows)
    }

    /// To be called after the last row, with the inputs' count if that is yet to be checked.
    pub fn finish(&mut self, rows: Option<u64>) -> Result {
        rows.map_or(Ok(()), |rows| self.check(rows)).and_then(|()| self.current().map(drop))
    }
}

fn open(path: &Path, tensor: Option<&str>) -> Result<Matrix> {
    let mut input = Input::open_any(path)?;
    let format = FileFormat::tell(path, &mut input)?.filter(|format| format.is_matrix());
    let format = format.ok_or_else(|| {
        input.fault("--column takes a binary matrix, such as .npy; tensorwire convert makes one of text")
    })?;
    Matrix::open(input, format, tensor, MAX_DOCUMENT)
}
