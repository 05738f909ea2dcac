//! Vespa's documents and hits to a table, or one of their fields to a matrix.

mod blocks;
#[cfg(feature = "parquet")]
mod builder;
mod guess;
mod matrix;
mod rows;
mod survey;
#[cfg(feature = "parquet")]
mod table;

use std::path::PathBuf;
use std::sync::Arc;

use self::rows::Selection;
use self::survey::{Column, SAMPLE};
use super::Corpus;
use super::json::Chunk;
use super::source::{Jobs, Source, Sources, Text};
use super::tally::{Counts, Tally};
use crate::files::{Error, Output, Result};

#[derive(Default)]
pub struct Settings {
    /// None means all.
    pub fields: Vec<String>,
    /// Tensors that are maps even if their labels are numbers from 0.
    pub labelled: Vec<String>,
    /// With this, the output is a matrix.
    pub matrix_ids: Option<PathBuf>,
}

/// A chunk, and the name of its file.
type Job = (Arc<str>, Chunk);

/// What is settled before the first row is written.
struct Plan {
    selection: Selection,
    columns: Vec<Column>,
    keeps_rejects: bool,
}

pub fn run(corpus: &Corpus, settings: &Settings) -> Result<Counts> {
    let selection = Selection::try_new(corpus, settings)?;
    let sources = Sources::open(&corpus.inputs, None, |name, source| match source {
        Source::Text(text) if text.is_from_vespa || text.is_empty() => Ok(()),
        _ => Err(not_from_vespa(name)),
    })?;
    let mut tally = Tally::try_new(corpus.rejects.as_deref(), sources.total_bytes, corpus.warn)?;
    let mut output = Output::open(&corpus.output)?;
    let mut jobs = sources.jobs(|name, source| match source {
        Source::Text(text) => Ok(jobs_of(name, text)),
        _ => Err(not_from_vespa(&name)),
    });

    let (mut sample, mut bytes) = (Vec::new(), 0);
    while let Some(job) = (bytes < SAMPLE).then(|| jobs.next()).flatten() {
        bytes += job.as_ref().map_or(SAMPLE, |(_, chunk)| chunk.len());
        sample.push(job);
    }
    let chunks = sample.iter().flatten().map(|(_, chunk)| chunk);
    let columns = survey::columns(chunks, &selection, settings, &mut tally);
    // A fault in the file is likely to be why a field is missing.
    let columns = columns.map_err(|error| sample.pop().and_then(Result::err).unwrap_or(error))?;
    let plan = Arc::new(Plan { selection, columns, keeps_rejects: corpus.rejects.is_some() });
    let jobs: Jobs<Job> = Box::new(sample.into_iter().chain(jobs));

    let ids = match &settings.matrix_ids {
        Some(path) => Some(matrix::write(jobs, &plan, &mut output, path, &mut tally)?),
        #[cfg(feature = "parquet")]
        None => table::write(jobs, &plan, &mut output, &mut tally).map(|()| None)?,
        #[cfg(not(feature = "parquet"))]
        None => {
            let cause =
                "this build writes no Parquet; install tensorwire with its default features, or write .npy";
            return Err(Error::Request(cause.to_owned()));
        }
    };
    let counts = tally.finish()?;
    ids.into_iter().chain([output]).try_for_each(Output::finish).map(|()| counts)
}

fn jobs_of(name: Arc<str>, text: Text) -> Jobs<Job> {
    Box::new(text.map(move |chunk| chunk.map(|chunk| (name.clone(), chunk))))
}

fn not_from_vespa(name: &str) -> Error {
    Error::File(format!(
        "{name}: this has no documents or hits of Vespa's, which have an id and \"fields\"; tensorwire feed makes those of a table"
    ))
}

/// For the fuzzer: the rows that `chunks` give, made on this thread.
#[cfg(feature = "parquet")]
pub(super) fn in_memory(corpus: &Corpus, chunks: Vec<Chunk>) -> Result<usize> {
    use super::parallel::Worker;
    let (settings, mut count) = (Settings::default(), 0);
    let selection = Selection::try_new(corpus, &settings)?;
    let columns =
        survey::columns(chunks.iter(), &selection, &settings, &mut Tally::try_new(None, None, corpus.warn)?)?;
    let mut rows = table::Rows::new(Plan { selection, columns, keeps_rejects: true }.into());
    for chunk in chunks {
        rows.work(("input".into(), chunk), &mut |(batch, report)| {
            assert_eq!(batch.num_rows() as u64, report.counts.written);
            count += batch.num_rows();
            Ok(())
        })
        .expect("rows that were taken make a batch");
    }
    Ok(count)
}
