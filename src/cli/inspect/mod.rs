//! `tensorwire inspect`.

mod listing;
mod preview;
mod report;
mod table;

use std::path::{Path, PathBuf};

use clap::ValueHint;

use self::preview::Preview;
use self::report::Report;
use super::corpus::source::{self, Hints, Source};
use super::failure::{Result, refuse};
use super::reading;
use super::tensor::Tensor;
use crate::codec::{Conversion, Rounding, Target, TensorType};
use crate::files::csv::{self, Quotes};
use crate::files::folder::Others;
use crate::files::{Bundle, FileFormat, Input, Output};

const EXAMPLES: &str = "\
Examples:
  tensorwire inspect weights.tbf
  tensorwire inspect weights.npy --json
  tensorwire inspect model.safetensors
  tensorwire inspect model.safetensors --tensor pooler.dense.bias
  echo '[1, 2, 3]' | tensorwire inspect - --from json --type 'tensor<float>(x[3])'

Of a table, such as corpus.parquet, corpus.csv or a folder, it lists the columns, and prints a schema and a mapping
to start from.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to read, a folder of tables, or - for standard input
    #[arg(value_hint = ValueHint::AnyPath)]
    file: PathBuf,
    /// The file's format [default: by its first bytes or its extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,
    /// The type that a Vespa tensor must have; needed for text that has no type, and for raw bytes
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<TensorType>,
    /// Describe this tensor of a safetensors or .npz file, in place of listing all
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,
    /// Read CSV or TSV as a table, which writes a quote within a field in this way
    #[arg(long, value_name = "HOW")]
    quotes: Option<Quotes>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: reading::Args,
}

pub fn run(args: &Args) -> Result {
    if args.file.is_dir() {
        let is_wanted = |format| args.from.is_none_or(|from| from == format);
        let first = &source::files(std::slice::from_ref(&args.file), &Others::default(), is_wanted)?[0];
        return show_table(args, first, Input::open_any(first)?, args.from);
    }
    let from = FileFormat::of_input(&args.file, args.from)?;
    let is_csv = matches!(from, FileFormat::Csv | FileFormat::Tsv);
    refuse(args.quotes.is_some() && !is_csv, "--quotes applies only to csv and tsv")?;
    args.reading.check(from)?;
    refuse(
        args.tensor.is_some() && !from.has_names(),
        "--tensor applies only to a safetensors or .npz file",
    )?;
    refuse(
        args.ty.is_some() && from.encoded().is_none() && from != FileFormat::Raw,
        "--type applies only to a Vespa tensor or raw bytes, not to an array",
    )?;

    let mut input = Input::open(&args.file)?;
    if from.is_table()
        || args.quotes.is_some()
        || (is_csv && !args.reading.is_given() && csv::Table::is_in(&mut input, from)?)
    {
        return show_table(args, &args.file, input, Some(from));
    }
    let text = if from.has_names() && args.tensor.is_none() {
        let bundle = Bundle::open(input, from, None)?;
        let text = if args.json { format!("{:#}\n", listing::json(&bundle)) } else { listing::text(&bundle) };
        bundle.end().map(|()| text)?
    } else {
        let (tensor, mut input) =
            Tensor::open(input, from, &args.reading.with(args.tensor.as_deref(), args.ty.as_ref()))?;
        let report = examine(&mut input, &tensor, args.ty.as_ref().filter(|_| tensor.array().is_none()))?;
        input.end()?;
        if args.json { format!("{:#}\n", report.json()) } else { report.text() }
    };
    Ok(Output::stdout()?.write(text.as_bytes())?)
}

fn show_table(args: &Args, path: &Path, input: Input, from: Option<FileFormat>) -> Result {
    refuse(
        args.reading.is_given() || args.tensor.is_some() || args.ty.is_some(),
        "a table takes only --from, --quotes and --json",
    )?;
    let hints = Hints { from, quotes: args.quotes.unwrap_or_default(), ..Hints::default() };
    let outline = table::outline(Source::of_input(path, input, &hints)?)?;
    let text = if args.json { format!("{:#}\n", table::json(&outline)) } else { table::text(&outline) };
    Ok(Output::stdout()?.write(text.as_bytes())?)
}

fn examine(input: &mut Input, tensor: &Tensor, ty: Option<&TensorType>) -> Result<Report> {
    let mut plan = tensor.plan(ty, Conversion::default(), Target::Summary);
    if tensor.array().is_some() {
        // The figures are doubles, so a 64-bit integer need not be exact.
        plan.conversion.rounding = Rounding::NearestEven;
    }
    let mut preview = Preview::new(tensor, &plan);
    let done = tensor.transcode(input, plan, |chunk, last| preview.watch(chunk, last), |_, _| Ok(()))?;
    let (description, summary) = done.description().zip(done.summary()).expect("a whole tensor has both");
    Ok(Report {
        ty: description.ty.clone(),
        array: tensor.array().cloned(),
        summary,
        preview: preview.text(),
    })
}
