//! Writes one tensor: what its format puts first, and then what the codec gives.

use super::options::Options;
use super::plan;
use crate::cli::failure::{Failure, Result};
use crate::cli::files::{FileFormat, Input, Output, npy, safetensors};
use crate::cli::numbers::Numbers;
use crate::cli::tensor::Tensor;
use crate::cli::wording;
use crate::codec::{CellType, Description, ElementType};

pub fn tensor(
    input: &mut Input,
    tensor: &Tensor,
    output: &mut Output,
    to: FileFormat,
    options: &Options,
) -> Result {
    let (plan, element_type) = plan::make(input, tensor, to, options)?;
    let (mut begun, mut matrix) = (false, None);
    let write = |description: &Description, bytes: &[u8]| {
        if !std::mem::replace(&mut begun, true) {
            let element_type = element_type.unwrap_or(description.element_type);
            output.write(&header(tensor, description, element_type, to, options)?)?;
            matrix = (to == FileFormat::Text).then(|| Matrix {
                numbers: Numbers::new(element_type.layout(), options.precision),
                columns: description.shape().last().copied().unwrap_or(1),
                printed: 0,
                text: Vec::new(),
            });
        }
        match &mut matrix {
            Some(matrix) => output.write(matrix.print(bytes, tensor)?),
            None => output.write(bytes),
        }
    };
    tensor.transcode(input, plan, |_, _| {}, write)?;
    if to.encoded().is_some() && !to.is_binary() { output.write(b"\n") } else { Ok(()) }
}

/// Also refuses what the format cannot hold.
fn header(
    tensor: &Tensor,
    description: &Description,
    element_type: ElementType,
    to: FileFormat,
    options: &Options,
) -> Result<Vec<u8>> {
    let (subject, ty, shape) = (&tensor.subject, &description.ty, description.shape());
    let unfit = |cause: String| Failure::Tensor(format!("{subject}: {cause}"));
    if ty.is_scalar() && options.cell_type.is_some_and(|cells| cells != CellType::Double) {
        return Err(Failure::Usage(format!(
            "{subject}: --cell-type cannot apply to a scalar, which Vespa keeps as a double"
        )));
    }
    if to.encoded().is_none() && !ty.is_dense() {
        let extension = to.extension();
        return Err(unfit(format!(
            "{ty} has labels, for which .{extension} has no place; write .json or .tbf, which keep them"
        )));
    }
    match (to, &shape[..]) {
        (FileFormat::Npy, _) => npy::header(element_type, &shape)
            .ok_or_else(|| unfit("an .npy file cannot hold bfloat16; use --element-type float32".to_owned())),
        (FileFormat::Safetensors, _) => {
            let name = tensor.name.as_ref().or(options.tensor.as_ref());
            Ok(safetensors::header(name.map_or("tensor", String::as_str), element_type, &shape))
        }
        (FileFormat::Text, []) => Ok("1 1\n".into()),
        (FileFormat::Text, [columns]) => Ok(format!("1 {columns}\n").into()),
        (FileFormat::Text, [rows, columns]) => Ok(format!("{rows} {columns}\n").into()),
        (FileFormat::Text, _) => {
            Err(unfit(format!("the shape is {shape:?}, and a matrix has two axes; use --to json")))
        }
        _ => Ok(Vec::new()),
    }
}

/// Lays elements out with a row on each line.
struct Matrix {
    numbers: Numbers,
    columns: u64,
    printed: u64,
    text: Vec<u8>,
}

impl Matrix {
    fn print(&mut self, elements: &[u8], tensor: &Tensor) -> Result<&[u8]> {
        self.text.clear();
        let after = || {
            self.printed += 1;
            if self.printed.is_multiple_of(self.columns) { b'\n' } else { b' ' }
        };
        let printed = self.numbers.print(elements, &mut self.text, after);
        printed.map_err(|error| wording::explain(&error, &tensor.subject, |_| None))?;
        Ok(&self.text)
    }
}
