//! `tensorwire extract`.

mod matrix;
mod parquet;
mod steps;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use super::corpus::parallel::Jobs;
use super::corpus::source::{Content, Source, Sources};
use super::corpus::tally::{Counts, Tally};
use super::corpus::words::failure;
use super::corpus::{Corpus, CorpusArgs};
use super::failure::{Failure, Result, refuse};
use super::knobs::{ExtractKeys, Given};
use crate::documents::{Origin, SAMPLE, Survey};
use crate::files::{self, Error, Output};

const EXAMPLES: &str = "\
Examples:
  vespa visit | tensorwire extract - --schema doc.sd --output corpus.parquet
  tensorwire extract visit.jsonl.zst --field embedding --output embedding.npy
  vespa query 'select * from doc where true' | tensorwire extract - --output hits.parquet

An input is what vespa visit, /document/v1 or a query gives, or a feed file.
Exits with 1 for bad input and 2 for bad usage. A failure leaves an old output file as it was.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The .parquet or .npy file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The output's format [default: by its extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Form>,
    /// A field or a feature to write. A matrix takes one [default: all]
    #[arg(long = "field", value_name = "NAME")]
    fields: Vec<String>,
    /// The file for the id of each row of a matrix [default: NAME.ids.txt, beside NAME.npy]
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    #[command(flatten)]
    keys: Given<ExtractKeys>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Parquet,
    Npy,
}

pub fn run(args: Args) -> Result {
    let by_name = || Form::from_str(args.output.extension()?.to_str()?, true).ok();
    let form = args.to.or_else(by_name).ok_or_else(|| {
        Failure::Usage(format!(
            "cannot tell the format of {}; give it with --to parquet or npy",
            args.output.display()
        ))
    })?;
    let is_matrix = form == Form::Npy;
    refuse(is_matrix && args.fields.len() != 1, "a matrix holds one field; name it with --field")?;
    refuse(is_matrix && args.keys.has("labelled"), "--labelled applies only to Parquet")?;
    refuse(
        !is_matrix && args.ids.is_some(),
        "--ids applies only to a matrix; Parquet has the ids as a column",
    )?;
    let ids = is_matrix.then(|| args.ids.unwrap_or_else(|| args.output.with_extension("ids.txt")));
    let corpus = args.corpus.settle(&args.keys, args.output, ids.as_deref().as_slice())?;
    corpus.run("row", || write(&corpus, args.fields, ids.as_deref()))
}

/// With `ids`, the output is a matrix.
fn write(corpus: &Corpus, fields: Vec<String>, ids: Option<&Path>) -> files::Result<Counts> {
    let sources = Sources::open(&corpus.inputs, None, |Source { file, content }| match content {
        Content::Text(text) if text.origin.is_none_or(|origin| origin == Origin::Vespa) => Ok(()),
        _ => Err(not_from_vespa(&file.name)),
    })?;
    let mut tally = Tally::try_new(corpus.rejects.as_deref(), sources.total_bytes)?;
    let mut output = Output::open(&corpus.output)?;
    let mut jobs = sources.jobs(|Source { file, content }| match content {
        Content::Text(text) => Ok(text.jobs(move |chunk| (file.clone(), chunk))),
        _ => Err(not_from_vespa(&file.name)),
    });

    let (mut survey, mut sample, mut bytes) =
        (Survey::new(corpus.mapping.clone(), fields, None), Vec::new(), 0);
    while let Some(job) = (bytes < SAMPLE).then(|| jobs.next()).flatten() {
        job.iter().for_each(|((_, chunk), _)| survey.add(chunk));
        bytes += job.as_ref().map_or(SAMPLE, |((_, chunk), _)| chunk.size());
        sample.push(job);
    }
    // A fault in the file is likely to be why a field is missing.
    let columns =
        survey.finish().map_err(|error| sample.pop().and_then(Result::err).unwrap_or(failure(error)))?;
    let (columns, jobs): (_, Jobs<_>) = (Arc::new(columns), Box::new(sample.into_iter().chain(jobs)));
    let ids = match ids {
        Some(path) => Some(matrix::write(corpus, jobs, &columns, &mut output, path, &mut tally)?),
        None => parquet::write(corpus, jobs, &columns, &mut output, &mut tally).map(|()| None)?,
    };
    let counts = tally.finish()?;
    ids.into_iter().chain([output]).try_for_each(Output::finish).map(|()| counts)
}

fn not_from_vespa(name: &str) -> Error {
    Error::File(format!(
        "{name}: this has no documents or hits of Vespa's, which have an id and \"fields\"; tensorwire feed makes those of a table"
    ))
}
