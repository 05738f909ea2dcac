//! `tensorwire feed`.

mod check;
mod columns;
mod ids;
mod jobs;
mod outlook;
mod plan;
mod repeats;
mod shard;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueHint;

use self::check::Check;
use self::columns::Column;
use self::ids::Ids;
use self::jobs::Job;
use self::outlook::Outlook;
use self::plan::Plan;
use self::shard::{Shard, Units};
use self::writer::{Piece, Writer};
use super::corpus::parallel::{self, Jobs};
use super::corpus::source::{Hints, Sources};
use super::corpus::tally::{Counts, Tally};
use super::corpus::{Corpus, CorpusArgs};
use super::failure::{Result, refuse};
use super::flags;
use super::knobs::{FeedKeys, Given, options_help};
use crate::documents::Note;
use crate::files::csv::Quotes;
use crate::files::{self, FileFormat, Keys, Output, is_file, order};

const EXAMPLES: &str = "\
Examples:
  tensorwire feed corpus/ --mapping app/items.toml | vespa feed -
  tensorwire feed corpus.csv --schema doc.sd --check
  tensorwire feed corpus/ --mapping app/items.toml --shard 3/16 --output feed/3.jsonl
  tensorwire feed meta.parquet --column embedding=e.npy --number-rows --schema doc.sd --output feed.jsonl
  tensorwire feed corpus.jsonl --schema doc.sd --id url --field bits=embedding,pack-bits --output feed.jsonl
  tensorwire feed vectors.npy --document-type doc --type 'embedding=tensor<bfloat16>(x[384])' --output feed.jsonl
  vespa visit | tensorwire feed - --schema new.sd --from-schema old.sd --output retyped.jsonl

An input is Parquet, Arrow IPC, CSV, TSV, a matrix such as .npy, JSON Lines of plain records, a feed or visit of
Vespa's, or a folder of one of these.
Exits with 1 for bad input and 2 for bad usage. A failure leaves an old output file as it was.";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n{EXAMPLES}", options_help()))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The JSON Lines file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The inputs' format [default: by their first bytes or their extension, or else JSON]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = flags::fed_format(), hide_possible_values = true)]
    from: Option<FileFormat>,
    /// How CSV and TSV write a quote within a field
    #[arg(long, value_name = "HOW", default_value = "doubled")]
    quotes: Quotes,
    /// A further column: a matrix, or a folder of them, with a row for each of the input's
    #[arg(long = "column", value_name = "NAME=FILE", value_parser = columns::parse)]
    columns: Vec<(String, PathBuf)>,
    /// Take the rows' numbers, from 0, as their keys
    #[arg(long, conflicts_with_all = ["id", "ids"])]
    number_rows: bool,
    /// A key on each line, for the rows of a matrix [default: their numbers, from 0]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "id")]
    ids: Option<PathBuf>,
    /// The matrix to read from an .npz or safetensors file that has several
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,
    /// Pair rows with keys and matrices in the order given, even where shard_10 comes before shard_2
    #[arg(long)]
    keep_order: bool,
    /// Do one share of the inputs, counted from 0, by files and Parquet's row groups. Give each run the same inputs
    #[arg(long, value_name = "INDEX/COUNT")]
    shard: Option<Shard>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    keys: Given<FeedKeys>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Checking")]
struct Checking {
    /// Convert everything, and print a report in place of the feed. Exits with 1 for bad rows or repeated ids
    #[arg(long, conflicts_with = "output")]
    check: bool,
    /// Print the report as JSON
    #[arg(long, requires = "check")]
    json: bool,
    /// The ids that are remembered to find repeats, at about 30 to 60 bytes each
    #[arg(long, value_name = "N", default_value_t = 50_000_000, requires = "check")]
    max_ids: u64,
}

pub fn run(args: Args) -> Result {
    let Args {
        corpus,
        output,
        from,
        quotes,
        columns,
        number_rows,
        ids,
        tensor,
        keep_order,
        shard,
        checking,
        keys,
    } = args;
    refuse(
        FileFormat::of_path(&output)
            .is_some_and(|format| !matches!(format, FileFormat::Json | FileFormat::Jsonl | FileFormat::Text)),
        "--output is named as a table or an array, but a feed is JSON Lines; name it .jsonl, or use extract",
    )?;
    let piped =
        columns.iter().map(|(_, path)| path).chain(&ids).filter(|path| path.as_os_str() == "-").count();
    refuse(piped + usize::from(corpus.reads_stdin()) > 1, "standard input can be read only once")?;
    refuse(
        shard.is_some() && corpus.writes_among_inputs(&output),
        "with --shard, the other shards would take what this one writes for input; write it outside the input's folder",
    )?;
    let (columns, shapes): (Vec<_>, Vec<_>) =
        Column::open_all(&columns, tensor.as_deref())?.into_iter().unzip();
    let read: Vec<_> =
        columns.iter().flat_map(|column| &column.paths).chain(&ids).map(PathBuf::as_path).collect();
    let corpus = corpus.settle_as(from, &keys, output, &read, &[])?;
    let is_pipe = |path: &Path| path.as_os_str() == "-" || (path.exists() && !is_file(path));
    refuse(
        shard.is_some() && corpus.inputs.iter().map(PathBuf::as_path).chain(read).any(is_pipe),
        "with --shard each run measures the same inputs, so they must be files and not pipes",
    )?;
    refuse(
        (keys.has("create") || keys.has("nulls")) && !corpus.mapping.updates(),
        "--create and --nulls apply only with --update",
    )?;
    let shapes = columns.iter().map(|column| column.name.clone()).zip(shapes).collect();
    let plan = Arc::new(Plan { mapping: corpus.mapping.clone(), columns: shapes, numbers_rows: number_rows });
    let hints = Hints { from, tensor, quotes, counts_rows: plan.counts_rows() };

    // All that can be refused before any output is.
    let start = || -> files::Result<Run> {
        let mut outlook = Outlook::new(&plan, &keys, ids.is_some());
        let mut units = shard.map(|_| Units::new(&corpus.inputs));
        let mut sources = Sources::with_hints(&corpus.inputs, hints, |source| {
            units.iter_mut().try_for_each(|units| units.add(source))?;
            outlook.add(source)
        })?;
        if !keep_order {
            let names = |paths: &[PathBuf]| -> Vec<_> {
                paths.iter().map(|path| path.display().to_string()).collect()
            };
            order::check(&if plan.counts_rows() { names(&corpus.inputs) } else { outlook.matrices.clone() })?;
            columns.iter().try_for_each(|column| order::check(&names(&column.paths)))?;
        }
        let keys = Keys::open(ids.as_deref(), outlook.matrix_rows)?;
        let notes = outlook.finish()?;
        if !columns.is_empty()
            && let Some(rows) = sources.count()?
        {
            columns.iter().try_for_each(|column| column.check(rows))?;
        }
        let share = shard
            .zip(units)
            .map(|(shard, units)| units.choose(shard, &mut sources, plan.counts_rows()))
            .transpose()?;
        let tally = Tally::try_new(corpus.rejects.as_deref(), sources.total_bytes)?;
        Ok(Run {
            corpus: &corpus,
            plan: plan.clone(),
            jobs: jobs::of(sources, plan.clone(), keys, columns, share.map(|share| share.before))?,
            is_last: share.is_none_or(|share| share.is_last),
            tally,
            notes,
        })
    };
    if checking.check { start()?.check(&checking) } else { corpus.run("document", || start()?.write()) }
}

/// Inputs that have been looked at.
struct Run<'a> {
    corpus: &'a Corpus,
    plan: Arc<Plan>,
    jobs: Jobs<Job>,
    /// Only the last page of all shows by its continuation token that more are missing.
    is_last: bool,
    tally: Tally,
    /// What the tables' headings gave.
    notes: Vec<Note>,
}

impl Run<'_> {
    fn write(self) -> files::Result<Counts> {
        let Self { corpus, plan, jobs, is_last, mut tally, notes } = self;
        notes.into_iter().for_each(|note| tally.note(note));
        let (mut output, mut ids) = (Output::open(&corpus.output)?, Ids::new(&corpus.mapping));
        if output.is_terminal() {
            tally.progress.hide();
        }
        let take = |Piece { file, bytes, mut lines, .. }| {
            ids.warn(&file, &lines, &tally);
            ids.check(&file.name, &lines)?;
            output.write(lines.text())?;
            lines.report.continues.take_if(|_| !is_last);
            tally.add(&file.name, bytes, std::mem::take(&mut lines.report))
        };
        parallel::run(
            corpus.threads,
            jobs,
            || Ok(Writer::new(plan.clone(), corpus.rejects.is_some(), false)),
            take,
        )?;
        // The rejects come first, so that no row is ever in neither file.
        let counts = tally.finish()?;
        output.finish().map(|()| counts)
    }

    fn check(self, flags: &Checking) -> Result {
        let Self { corpus, plan, jobs, is_last, mut tally, notes } = self;
        let (mut check, mut ids) = (Check::new(&corpus.mapping, flags.max_ids), Ids::new(&corpus.mapping));
        notes.into_iter().filter(|note| !check.takes(note)).for_each(|note| tally.note(note));
        let take = |Piece { file, bytes, mut lines, census }| {
            ids.warn(&file, &lines, &tally);
            check.census.add(census.unwrap_or_default(), &file.name);
            lines.ids().iter().for_each(|id| check.repeats.add(id));
            lines.report.notes.retain(|note| !check.takes(note));
            lines.report.continues.take_if(|_| !is_last);
            lines.report.bad.retain(|_| corpus.rejects.is_some());
            tally.add(&file.name, bytes, std::mem::take(&mut lines.report))
        };
        parallel::run(
            corpus.threads,
            jobs,
            || Ok(Writer::new(plan.clone(), corpus.rejects.is_some(), true)),
            take,
        )?;
        tally.finish()?;
        let report = if flags.json { format!("{:#}\n", check.json()) } else { check.text() };
        // The verdict stands though the reader has seen enough.
        let written = Output::stdout()?.write(report.as_bytes());
        check.verdict().and(written.map_err(Into::into))
    }
}
