//! `tensorwire convert`.

mod file_names;
mod folder;
mod options;
mod plan;
mod write;

use std::path::PathBuf;

use clap::ValueHint;

use self::options::Options;
use super::failure::{Result, refuse};
use super::files::{FileFormat, Input, Output};
use super::tensor::Tensor;

const EXAMPLES: &str = "\
Examples:
  tensorwire convert weights.npy weights.tbf --cell-type bfloat16
  tensorwire convert weights.npy weights.json --type 'tensor<float>(vocab[],hidden[384])'
  tensorwire convert model.safetensors constants/
  tensorwire convert model.safetensors bias.npy --tensor pooler.dense.bias
  tensorwire convert embedding.npy - --to hex --pack-bits
  tensorwire convert unit.npy unit.tbf --cell-type int8 --scale 127 --rounding nearest-even
  tensorwire convert weights.tbf - --to text --precision 8
  echo 3F80C000 | tensorwire convert - - --from hex --to json --type 'tensor<bfloat16>(x[2])'

Exits with 1 for bad input and 2 for bad usage. A failure leaves an old output file as it was.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to read, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// The file to write, - for standard output, or a folder for all tensors of a safetensors file
    output: PathBuf,
    /// The input's format [default: by its extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true, hide_possible_values = true)]
    from: Option<FileFormat>,
    /// The output's format [default: by its extension; tbf in a folder]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<FileFormat>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result {
    let from = FileFormat::of_input(&args.input, args.from)?;
    if args.wants_folder(from) {
        refuse(
            from != FileFormat::Safetensors,
            "the output is a folder, which only a safetensors file converts into; name a file",
        )?;
        let to = args.to.unwrap_or(FileFormat::Tbf);
        args.options.check(from, to)?;
        return folder::convert(&args.input, &args.output, to, &args.options);
    }
    let to = FileFormat::of_output(&args.output, args.to)?;
    args.options.check(from, to)?;

    let mut input = Input::open(&args.input)?;
    let mut output = Output::open(&args.output)?;
    if output.is_terminal() {
        refuse(
            to.is_binary(),
            "binary output would garble the terminal; redirect it, or use --to json or --to text",
        )?;
        input.hide_progress();
    }
    let tensor = Tensor::open(&mut input, from, args.options.tensor.as_deref())?;
    write::tensor(&mut input, &tensor, &mut output, to, &args.options)?;
    input.end()?;
    output.finish()
}

impl Args {
    fn wants_folder(&self, from: FileFormat) -> bool {
        let (path, text) = (&self.output, self.output.as_os_str());
        let all_tensors = from == FileFormat::Safetensors && self.options.tensor.is_none();
        let new_bare_name = path.extension().is_none() && path.symlink_metadata().is_err();
        text != "-"
            && (text.as_encoded_bytes().ends_with(b"/") || path.is_dir() || (all_tensors && new_bare_name))
    }
}
