//! Writes one tensor: what its format puts first, and then what the codec gives.

use super::numbered::Numbered;
use super::options::Options;
use super::plan;
use crate::cli::failure::{Failure, Result};
use crate::cli::numbers::Numbers;
use crate::cli::tensor::Tensor;
use crate::cli::wording;
use crate::codec::{self, CellType, Description};
use crate::files::{Compression, FileFormat, Input, Output, npy, safetensors};

pub fn tensor(
    input: &mut Input,
    tensor: &Tensor,
    output: &mut Output,
    to: FileFormat,
    options: &Options,
) -> Result {
    let mut plan = plan::make(input, tensor, to, options)?;
    if output.compression() == Some(Compression::Lz4) && to == FileFormat::Json {
        plan.conversion.finite_only =
            Some("JSON has it as a string, and Vespa loads those as zeros from a compressed constant");
    }
    let (mut begun, mut matrix, mut numbered) = (false, None, None);
    let write = |description: &Description, piece: &codec::Output| {
        let bytes = match description.ty.mapped_count() {
            1 if to.encoded().is_none() => {
                let ordered = numbered.get_or_insert_with(|| Numbered::new(description)).order(piece);
                ordered.map_err(|cause| labels_refused(tensor, description, to, &format!(", and {cause}")))?
            }
            _ => &piece.bytes,
        };
        if !std::mem::replace(&mut begun, true) {
            output.write(&header(tensor, description, to, options)?)?;
            matrix = to.separator().map(|separator| Matrix {
                separator,
                numbers: Numbers::new(description.element_type.layout(), options.precision),
                columns: description.shape().last().copied().unwrap_or(1),
                printed: 0,
                text: Vec::new(),
            });
        }
        let bytes = match &mut matrix {
            Some(matrix) => matrix.print(bytes, tensor)?,
            None => bytes,
        };
        Ok(output.write(bytes)?)
    };
    tensor.transcode(input, plan, |_, _| {}, write)?;
    if to.encoded().is_some() && !to.is_binary() {
        output.write(b"\n")?;
    }
    Ok(())
}

/// Also refuses what the format cannot hold.
fn header(tensor: &Tensor, description: &Description, to: FileFormat, options: &Options) -> Result<Vec<u8>> {
    let (subject, ty, shape) = (&tensor.subject, &description.ty, description.shape());
    let element_type = description.element_type;
    let unfit = |cause: String| Failure::Tensor(format!("{subject}: {cause}"));
    if ty.is_scalar() && options.cell_type.is_some_and(|cells| cells != CellType::Double) {
        return Err(Failure::Usage(format!(
            "{subject}: --cell-type cannot apply to a scalar, which Vespa keeps as a double"
        )));
    }
    if to.encoded().is_none() && ty.mapped_count() > 1 {
        return Err(labels_refused(tensor, description, to, ""));
    }
    match (to, &shape[..]) {
        (FileFormat::Npy, _) => npy::header(element_type, &shape).map_err(unfit),
        (FileFormat::Safetensors, _) => {
            let name = tensor.name.as_ref().or(options.tensor.as_ref());
            Ok(safetensors::header(name.map_or("tensor", String::as_str), element_type, &shape))
        }
        (FileFormat::Text, []) => Ok("1 1\n".into()),
        (FileFormat::Text, [columns]) => Ok(format!("1 {columns}\n").into()),
        (FileFormat::Text, [rows, columns]) => Ok(format!("{rows} {columns}\n").into()),
        (_, [_, _, _, ..]) if to.separator().is_some() => {
            Err(unfit(format!("the shape is {shape:?}, and a matrix has two axes; use --to json")))
        }
        _ => Ok(Vec::new()),
    }
}

fn labels_refused(tensor: &Tensor, description: &Description, to: FileFormat, detail: &str) -> Failure {
    let (subject, ty, extension) = (&tensor.subject, &description.ty, to.extension());
    Failure::Tensor(format!(
        "{subject}: {ty} has labels, for which .{extension} has no place{detail}; write .json or .tbf, which keep them"
    ))
}

/// Lays elements out with a row on each line.
struct Matrix {
    numbers: Numbers,
    separator: u8,
    columns: u64,
    printed: u64,
    text: Vec<u8>,
}

impl Matrix {
    fn print(&mut self, elements: &[u8], tensor: &Tensor) -> Result<&[u8]> {
        self.text.clear();
        let after = || {
            self.printed += 1;
            if self.printed.is_multiple_of(self.columns) { b'\n' } else { self.separator }
        };
        let printed = self.numbers.print(elements, &mut self.text, after);
        printed.map_err(|error| wording::explain(&error, &tensor.subject, |_| None))?;
        Ok(&self.text)
    }
}
