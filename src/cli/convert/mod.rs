//! `tensorwire convert`.

mod file_names;
mod folder;
mod numbered;
mod options;
mod plan;
mod selection;
mod write;

use std::path::PathBuf;

use clap::ValueHint;

use self::options::Options;
use self::selection::Selection;
use super::failure::{Result, refuse};
use super::flags;
use super::tensor::Tensor;
use crate::files::{ArrayFile, Bundle, Compression, FileFormat, Input, Output};

const EXAMPLES: &str = "\
Examples:
  tensorwire convert weights.npy weights.tbf --cell-type bfloat16
  tensorwire convert weights.npy weights.json --type 'tensor<float>(vocab[],hidden[384])'
  tensorwire convert weights.npy weights.json.lz4
  tensorwire convert model.safetensors constants/ --include 'pooler.*'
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
    /// The file to write, - for standard output, or a folder for all tensors of a safetensors or .npz file
    output: PathBuf,
    /// The input's format [default: by its extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,
    /// The output's format [default: by its extension; tbf in a folder]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = flags::written_format())]
    to: Option<FileFormat>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: &Args) -> Result {
    let from = FileFormat::of_input(&args.input, args.from)?;
    if args.wants_folder(from) {
        refuse(
            !from.has_names(),
            "the output is a folder, which only a safetensors file or an .npz converts into; name a file",
        )?;
        let to = args.to.unwrap_or(FileFormat::Tbf);
        args.options.check(from, to)?;
        let bundle = Bundle::open(Input::open(&args.input)?, from, args.options.tensor.as_deref())?;
        return folder::convert(bundle, &args.selection, &args.output, to, &args.options);
    }
    refuse(
        args.selection.is_given(),
        "--include and --exclude apply only where the output is a folder; for one tensor, use --tensor",
    )?;
    let to = FileFormat::of_output(&args.output, args.to)?;
    args.options.check(from, to)?;
    refuse(
        Compression::of_path(&args.output) == Some(Compression::Lz4)
            && matches!(to, FileFormat::Hex | FileFormat::JsonHex),
        "Vespa would load hex in an .lz4 constant as zeros; use --to json",
    )?;

    let input = Input::open(&args.input)?;
    let mut output = Output::open(&args.output)?;
    refuse(
        output.is_terminal() && to.is_binary(),
        "binary output would garble the terminal; redirect it, or use --to json or --to text",
    )?;
    let (tensor, mut input) = args.open_tensor(input, from)?;
    if output.is_terminal() {
        input.progress.hide();
    }
    write::tensor(&mut input, &tensor, &mut output, to, &args.options)?;
    input.end()?;
    Ok(output.finish()?)
}

impl Args {
    fn open_tensor(&self, input: Input, from: FileFormat) -> Result<(Tensor, Input)> {
        if !from.has_names() {
            return Tensor::open(input, from, &self.options.reading());
        }
        let (file, name) = (input.name().to_owned(), self.options.tensor.as_deref());
        let bundle = Bundle::open(input, from, name)?;
        let number = bundle.find(name)?;
        refuse(
            bundle.entries.len() > 1 && self.output.as_os_str() != "-" && bundle.is_read_from(&self.output),
            "the output would replace the input, whose other tensors would be lost; choose another name",
        )?;
        let ArrayFile { input, array, name, .. } = bundle.into_array(number)?;
        Ok((Tensor::of_array(&file, name, array), input))
    }

    fn wants_folder(&self, from: FileFormat) -> bool {
        let (path, text) = (&self.output, self.output.as_os_str());
        let all_tensors = from.has_names() && self.options.tensor.is_none();
        let new_bare_name = path.extension().is_none() && path.symlink_metadata().is_err();
        text != "-"
            && (text.as_encoded_bytes().ends_with(b"/") || path.is_dir() || (all_tensors && new_bare_name))
    }
}
