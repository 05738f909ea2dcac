//! `tensorwire inspect`.

mod listing;
mod preview;
mod report;

use std::path::PathBuf;

use clap::ValueHint;

use self::preview::Preview;
use self::report::Report;
use super::failure::{Result, refuse};
use super::files::safetensors::Index;
use super::files::{FileFormat, Input, Output};
use super::tensor::Tensor;
use crate::codec::{Rounding, Target, TensorType};

const EXAMPLES: &str = "\
Examples:
  tensorwire inspect weights.tbf
  tensorwire inspect weights.npy --json
  tensorwire inspect model.safetensors
  tensorwire inspect model.safetensors --tensor pooler.dense.bias
  echo '[1, 2, 3]' | tensorwire inspect - --from json --type 'tensor<float>(x[3])'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to read, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The file's format [default: by its extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,
    /// The type that a Vespa tensor must have; needed for text that has no type
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<TensorType>,
    /// Describe this tensor of a safetensors file, in place of listing all
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let from = FileFormat::of_input(&args.file, args.from)?;
    let has_names = from == FileFormat::Safetensors;
    refuse(args.tensor.is_some() && !has_names, "--tensor applies only to a safetensors file")?;
    refuse(
        args.ty.is_some() && from.encoded().is_none(),
        "--type applies only to a Vespa tensor, not to an array",
    )?;

    let mut input = Input::open(&args.file)?;
    let text = if has_names && args.tensor.is_none() {
        let index = Index::read(&mut input)?;
        if args.json { format!("{:#}\n", listing::json(&index)) } else { listing::text(&index) }
    } else {
        let tensor = Tensor::open(&mut input, from, args.tensor.as_deref())?;
        let report = examine(&mut input, &tensor, args.ty.as_ref())?;
        if args.json { format!("{:#}\n", report.json()) } else { report.text() }
    };
    input.end()?;
    Output::stdout()?.write(text.as_bytes())
}

fn examine(input: &mut Input, tensor: &Tensor, ty: Option<&TensorType>) -> Result<Report> {
    let mut plan = tensor.plan(ty, false, Target::Summary);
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
