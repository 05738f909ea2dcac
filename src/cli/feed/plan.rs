//! The columns that rows have from elsewhere than their file.

use std::ops::Range;
use std::sync::Arc;

use crate::cli::corpus::source::{Content, File, Source};
use crate::cli::corpus::words::in_file;
use crate::documents::{self, Beside, Heading, Mapping};
use crate::files::{MatrixRows, Result};

/// What all threads know of a run.
pub struct Plan {
    pub mapping: Arc<Mapping>,
    /// Those of `--column`, with no rows.
    pub columns: Vec<(String, MatrixRows)>,
    pub numbers_rows: bool,
}

impl Plan {
    /// Whether each row's place among all matters.
    pub fn counts_rows(&self) -> bool {
        self.numbers_rows || !self.columns.is_empty()
    }

    /// With some rows of the file's `own` matrix, and these `rows` of the columns' `matrices`.
    pub fn beside<'a>(
        &'a self,
        file: &'a File,
        own: Option<(&'a MatrixRows, Range<usize>)>,
        matrices: impl IntoIterator<Item = &'a MatrixRows>,
        rows: Range<usize>,
    ) -> Result<Vec<(&'a str, Beside<'a>)>> {
        let part = |MatrixRows { layout, shape, data, count, .. }: &'a MatrixRows, rows: Range<usize>| {
            let size = data.len().checked_div(*count).unwrap_or(0);
            let data = &data[rows.start * size..rows.end * size];
            Beside::Matrix(documents::Matrix::new(layout.element_type, layout.order, shape, data))
        };
        let mut columns = Vec::new();
        if let Some((own, rows)) = own {
            columns.push((
                Heading::column_of_matrix(&self.mapping).map_err(in_file(&file.name))?,
                part(own, rows),
            ));
        }
        columns.extend(
            self.columns
                .iter()
                .zip(matrices)
                .map(|((name, _), matrix)| (&**name, part(matrix, rows.clone()))),
        );
        columns.extend(file.partitions.iter().map(|(name, value)| (&**name, Beside::Constant(value))));
        Ok(columns)
    }

    /// That of a table or a matrix.
    pub fn heading(&self, Source { file, content }: &Source) -> Result<Option<Heading>> {
        let (table, matrix) = match content {
            Content::Table(table) => (Some(file.indexed(table.no_rows()?, 0)), None),
            Content::Csv(table) if !table.is_blank() => (Some(table.no_rows()), None),
            Content::Matrix(matrix) => (None, Some(matrix.no_rows())),
            Content::Text(_) | Content::Csv(_) => return Ok(None),
        };
        let beside = self.beside(
            file,
            matrix.as_ref().map(|own| (own, 0..0)),
            self.columns.iter().map(|(_, rows)| rows),
            0..0,
        )?;
        let has_keys = matrix.is_some() || self.numbers_rows;
        Heading::try_new(&self.mapping, self.mapping.updates(), table.as_ref(), &beside, has_keys)
            .map(Some)
            .map_err(in_file(&file.name))
    }
}
