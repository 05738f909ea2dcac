//! `tensorwire feed`.

mod ids;
mod jobs;
mod order;
mod outlook;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use self::ids::Ids;
use self::jobs::{Piece, Writer};
use self::outlook::Outlook;
use super::corpus::source::Sources;
use super::corpus::tally::{Counts, Tally};
use super::corpus::{Corpus, CorpusArgs, parallel};
use super::failure::{Result, refuse};
use super::knobs::{FeedKeys, Given, options_help};
use crate::files::{self, Compression, FileFormat, Keys, Output};

const EXAMPLES: &str = "\
Examples:
  tensorwire feed corpus/*.parquet --mapping app/items.toml | vespa feed -
  tensorwire feed corpus.jsonl --schema doc.sd --id url --field bits=embedding,pack-bits --output feed.jsonl
  tensorwire feed vectors.npy --document-type doc --type 'embedding=tensor<bfloat16>(x[384])' --output feed.jsonl
  vespa visit | tensorwire feed - --schema new.sd --from-schema old.sd --output retyped.jsonl

An input is Parquet, Arrow IPC, a matrix such as .npy, JSON Lines of plain records, or a feed or visit of Vespa's.
Exits with 1 for bad input and 2 for bad usage. A failure leaves an old output file as it was.";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n{EXAMPLES}", options_help()))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The JSON Lines file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// A key on each line, for the rows of a matrix [default: their numbers, from 0]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "id")]
    ids: Option<PathBuf>,
    /// The matrix to read from an .npz or safetensors file that has several
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,
    /// Pair keys with matrices in the order given, even where shard_10 comes before shard_2
    #[arg(long)]
    keep_order: bool,
    #[command(flatten)]
    keys: Given<FeedKeys>,
}

pub fn run(Args { corpus, output, ids, tensor, keep_order, keys }: Args) -> Result {
    refuse(
        is_named_as_table(&output),
        "--output is named as a table or an array, but a feed is JSON Lines; name it .jsonl, or use extract",
    )?;
    let corpus = corpus.settle(&keys, output, ids.as_deref().as_slice())?;
    refuse(
        (keys.has("create") || keys.has("nulls")) && !corpus.mapping.updates(),
        "--create and --nulls apply only with --update",
    )?;
    corpus.run("document", || {
        let mut outlook = Outlook::new(&corpus.mapping, &keys, ids.is_some());
        let sources = Sources::open(&corpus.inputs, tensor.as_deref(), |source| outlook.add(source))?;
        if !keep_order {
            order::check(&outlook.matrices)?;
        }
        let keys = Keys::open(ids.as_deref(), outlook.matrix_rows)?;
        let notes = outlook.finish()?;
        let mut tally = Tally::try_new(corpus.rejects.as_deref(), sources.total_bytes)?;
        notes.into_iter().for_each(|note| tally.note(note));
        write(&corpus, sources, keys, tally)
    })
}

fn write(corpus: &Corpus, sources: Sources, keys: Keys, mut tally: Tally) -> files::Result<Counts> {
    let (mut output, mut ids) = (Output::open(&corpus.output)?, Ids::new(&corpus.mapping));
    if output.is_terminal() {
        tally.hide_progress();
    }
    let take = |Piece { file, bytes, mut lines }| {
        ids.check(&file.name, &lines, &tally)?;
        output.write(lines.text())?;
        tally.add(&file.name, bytes, std::mem::take(&mut lines.report))
    };
    let jobs = jobs::of(sources, corpus.mapping.clone(), keys);
    parallel::run(corpus.threads, jobs, || Ok(Writer::new(corpus)), take)?;
    // The rejects come first, so that no row is ever in neither file.
    let counts = tally.finish()?;
    output.finish().map(|()| counts)
}

fn is_named_as_table(path: &Path) -> bool {
    let is_arrow = |extension: &OsStr| {
        ["parquet", "arrow", "feather"].iter().any(|own| extension.eq_ignore_ascii_case(own))
    };
    let is_array = |format| !matches!(format, FileFormat::Json | FileFormat::Text);
    Compression::inner_name(path).extension().is_some_and(is_arrow)
        || FileFormat::of_path(path).is_some_and(is_array)
}
