//! One field as an `.npy` matrix, with the id of each row in a file beside it.

use std::path::Path;
use std::sync::Arc;

use super::steps::{self, Job, Stepper};
use crate::cli::corpus::Corpus;
use crate::cli::corpus::parallel::Jobs;
use crate::cli::corpus::tally::Tally;
use crate::cli::corpus::words::failure;
use crate::codec::ElementType;
use crate::documents::{self, Columns, Entries, MatrixPiece, Report, Stacker};
use crate::files::{Error, Output, Result, npy};

/// Returns the file of ids, which is yet to be finished.
pub fn write(
    corpus: &Corpus,
    jobs: Jobs<Job>,
    columns: &Arc<Columns>,
    output: &mut Output,
    ids: &Path,
    tally: &mut Tally,
) -> Result<Output> {
    if !output.can_rewrite() {
        return Err(Error::Request(
            "a matrix starts with its number of rows, so it has to go to a plain file".to_owned(),
        ));
    }
    let stacker = || Stacker::try_new(columns.clone()).map_err(failure);
    let (row, mut ids) = (stacker()?.row(), Output::open_beside(ids)?);
    output.write(&header(&row, 0)?)?;
    steps::run(corpus, jobs, stacker, tally, |piece| {
        output.write(&piece.elements).and_then(|()| ids.write(piece.ids.as_bytes()))
    })?;
    output.rewrite_start(&header(&row, tally.counts().written)?).map(|()| ids)
}

impl Stepper for Stacker {
    type Rows = MatrixPiece;

    fn step(
        &mut self,
        entries: &mut Entries,
        keeps_rejects: bool,
        report: &mut Report,
    ) -> documents::Result<(MatrixPiece, bool)> {
        Ok(self.step(entries, keeps_rejects, report))
    }

    fn size(piece: &MatrixPiece) -> usize {
        piece.elements.len() + piece.ids.len()
    }
}

/// It is as long for any number of rows.
fn header((element_type, sizes): &(ElementType, Vec<u64>), rows: u64) -> Result<Vec<u8>> {
    let of = |rows| npy::header(*element_type, &[&[rows], &sizes[..]].concat()).map_err(Error::File);
    let (mut longest, own) = (of(u64::MAX)?, of(rows)?);
    // The text starts after the magic and the length, and is padded with spaces up to a line break.
    let (text, end) = (own[10..].trim_ascii_end(), longest.len() - 1);
    longest[10..end].fill(b' ');
    longest[10..][..text.len()].copy_from_slice(text);
    Ok(longest)
}
