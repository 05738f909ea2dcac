//! `tensorwire extract`.

use std::path::PathBuf;

use clap::ValueEnum;

use super::corpus::CorpusArgs;
use super::failure::{Failure, Result, refuse};
use crate::documents::extract::{self, Settings};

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
    /// Write this tensor's labels as the keys of a map, even where they number its blocks
    #[arg(long, value_name = "NAME")]
    labelled: Vec<String>,
    /// The file for the id of each row of a matrix [default: NAME.ids.txt, beside NAME.npy]
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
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
    refuse(is_matrix && !args.labelled.is_empty(), "--labelled applies only to Parquet")?;
    refuse(
        !is_matrix && args.ids.is_some(),
        "--ids applies only to a matrix; Parquet has the ids as a column",
    )?;
    let ids = is_matrix.then(|| args.ids.unwrap_or_else(|| args.output.with_extension("ids.txt")));
    let settings = Settings { fields: args.fields, labelled: args.labelled, matrix_ids: ids };
    args.corpus.run(args.output, &[&settings.matrix_ids], "row", |corpus| extract::run(corpus, &settings))
}
