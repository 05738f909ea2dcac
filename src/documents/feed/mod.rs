//! Tables, matrices and Vespa's own files to a feed.

#[cfg(feature = "parquet")]
mod batches;
mod fields;
mod jobs;
mod keys;
mod mapping;
mod operations;
mod rows;
mod targets;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

use self::jobs::{Job, Work};
use self::mapping::Mapping;
use self::writer::Writer;
use super::json::Chunk;
use super::parallel::Worker;
use super::source::Sources;
use super::tally::{Counts, Tally};
use super::{Corpus, parallel, vespa};
use crate::codec::Conversion;
use crate::files::{Output, Result};

#[derive(Default)]
pub struct Settings {
    /// The schema that tensors in Vespa's forms were written with.
    pub from_schema: Option<PathBuf>,
    pub fills: Vec<Fill>,
    /// Columns that do not go to the field of their name.
    pub skipped: Vec<String>,
    pub id_column: Option<String>,
    /// A key on each line, for the rows of matrices.
    pub ids: Option<PathBuf>,
    /// Which of several named arrays is the matrix.
    pub tensor: Option<String>,
    pub namespace: Option<String>,
    /// Whether to write updates that assign each field, in place of puts.
    pub is_update: bool,
    /// Whether dense parts are numbers, in place of hex.
    pub writes_numbers: bool,
}

/// A field, and the column that fills it.
#[derive(Clone)]
pub struct Fill {
    pub field: String,
    pub column: String,
    pub conversion: Conversion,
}

pub fn run(corpus: &Corpus, settings: &Settings) -> Result<Counts> {
    let mapping = Arc::new(Mapping::try_new(corpus, settings)?);
    let mut outlook = jobs::Outlook::new(&mapping, settings);
    let sources =
        Sources::open(&corpus.inputs, settings.tensor.as_deref(), |name, source| outlook.add(name, source))?;
    let mut tally = Tally::try_new(corpus.rejects.as_deref(), sources.total_bytes, corpus.warn)?;
    let keys = outlook.finish(&mut tally)?;
    let mut output = Output::open(&corpus.output)?;
    if output.is_terminal() {
        tally.hide_progress();
    }
    let write = |(text, report): (Vec<u8>, _)| output.write(&text).and_then(|()| tally.add(report));
    parallel::run(jobs::of(sources, mapping.clone(), keys), || Writer::new(mapping.clone()), write)?;
    mapping.check_unfilled(&mut tally)?;
    // The rejects come first, so that no row is ever in neither file.
    let counts = tally.finish()?;
    output.finish().map(|()| counts)
}

/// For the fuzzer: the feed that `chunks` give, made on this thread.
pub(super) fn in_memory(corpus: &Corpus, settings: &Settings, chunks: Vec<Chunk>) -> Result<Vec<u8>> {
    let (mut writer, mut feed) = (Writer::new(Mapping::try_new(corpus, settings)?.into()), Vec::new());
    let work =
        if chunks.first().is_some_and(vespa::is_from_vespa) { Work::Operations } else { Work::Records };
    for chunk in chunks {
        writer.work(Job { file: "input".into(), work: work(chunk) }, &mut |(text, _)| {
            feed.extend(text);
            Ok(())
        })?;
    }
    Ok(feed)
}
