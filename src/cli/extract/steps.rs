//! Drives either kind of extraction on all threads.

use std::sync::Arc;

use crate::cli::corpus::Corpus;
use crate::cli::corpus::parallel::{self, Jobs, Worker};
use crate::cli::corpus::source::File;
use crate::cli::corpus::tally::Tally;
use crate::cli::corpus::words::in_file;
use crate::documents::{self, Chunk, Entries, Report};
use crate::files::Result;

pub type Job = (Arc<File>, Chunk<'static>);

/// What the engine has for one kind of output.
pub trait Stepper: Send + 'static {
    type Rows: Send;

    /// The next rows, and whether there may be more.
    fn step(
        &mut self,
        entries: &mut Entries,
        keeps_rejects: bool,
        report: &mut Report,
    ) -> documents::Result<(Self::Rows, bool)>;

    fn size(rows: &Self::Rows) -> usize;
}

struct Stepping<S> {
    stepper: S,
    keeps_rejects: bool,
}

impl<S: Stepper> Worker for Stepping<S> {
    type Job = Job;
    /// With its share of the file.
    type Piece = (Arc<File>, usize, S::Rows, Report);

    fn work(&mut self, (file, chunk): Job, emit: &mut dyn FnMut(Self::Piece, usize) -> Result) -> Result {
        let (mut entries, mut bytes) = (Entries::new(&chunk), chunk.size());
        loop {
            let mut report = Report::default();
            let (rows, has_more) = self
                .stepper
                .step(&mut entries, self.keeps_rejects, &mut report)
                .map_err(in_file(&file.name))?;
            let size = S::size(&rows) + report.size();
            emit((file.clone(), std::mem::take(&mut bytes), rows, report), size)?;
            if !has_more {
                return Ok(());
            }
        }
    }
}

pub fn run<S: Stepper>(
    corpus: &Corpus,
    jobs: Jobs<Job>,
    stepper: impl Fn() -> Result<S>,
    tally: &mut Tally,
    mut write: impl FnMut(S::Rows) -> Result,
) -> Result {
    let worker = || Ok(Stepping { stepper: stepper()?, keeps_rejects: corpus.rejects.is_some() });
    parallel::run(corpus.threads, jobs, worker, |(file, bytes, rows, report)| {
        tally.add(&file.name, bytes as u64, report).and_then(|()| write(rows))
    })
}
