//! Converts named arrays into a folder, with a file for each.

use std::fs;
use std::path::Path;

use super::options::Options;
use super::selection::Selection;
use super::{file_names, write};
use crate::cli::failure::{Failure, Result};
use crate::cli::tensor::Tensor;
use crate::cli::terminal::report;
use crate::codec::CellType;
use crate::files::{Bundle, FileFormat, Output, quoted};

/// A tensor that cannot be converted is reported, and does not stop the others.
pub fn convert(
    mut bundle: Bundle,
    selection: &Selection,
    folder: &Path,
    to: FileFormat,
    options: &Options,
) -> Result {
    // Named all together, so that a tensor gets the same file when it is converted alone.
    let stems = file_names::stems(bundle.entries.iter().map(|entry| entry.name.as_str()));
    let chosen = match options.tensor.as_deref() {
        None if !bundle.entries.is_empty() => selection.choose(&bundle)?,
        name => vec![bundle.find(name)?],
    };
    fs::create_dir_all(folder)
        .map_err(|error| Failure::Fatal(format!("cannot make the folder {}: {error}", folder.display())))?;

    let mut failed = Vec::new();
    for &number in &chosen {
        let (name, stem) = (bundle.entries[number].name.clone(), &stems[number]);
        let path = folder.join(format!("{stem}.{}", to.extension()));
        let outcome = if bundle.is_read_from(&path) {
            Err(Failure::Tensor(format!(
                "tensor {} would replace the input; choose another folder",
                quoted(&name)
            )))
        } else {
            convert_one(&mut bundle, number, &path, to, options)
        };
        match outcome {
            Ok(()) if *stem == name => {}
            Ok(()) => note(&mut bundle, number, &format!("is in {}", path.display())),
            Err(Failure::Tensor(message) | Failure::Usage(message)) => {
                failed.push(name);
                bundle.input().progress.without(|| report("error", &message));
            }
            Err(failure) => return Err(failure),
        }
    }
    bundle.end()?;
    let Some(first) = failed.first() else { return Ok(()) };
    let (failed, count, folder) = (failed.len(), chosen.len(), folder.display());
    let mut message =
        format!("{failed} of {count} tensors could not be converted; wrote {} to {folder}", count - failed);
    if failed < count {
        message +=
            &format!("; to leave tensors out, use --exclude {} or choose with --include", quoted(first));
    }
    Err(Failure::Fatal(message))
}

fn convert_one(bundle: &mut Bundle, number: usize, path: &Path, to: FileFormat, options: &Options) -> Result {
    let entry = &bundle.entries[number];
    let array = entry.array.clone().map_err(|error| Failure::Tensor(error.to_string()))?;
    let is_scalar = array.shape.is_empty();
    let tensor = Tensor::of_array(bundle.name(), Some(entry.name.clone()), array);
    let mut options = options.clone();
    // Many models have a counter among their weights, which should not stand in the way.
    if is_scalar && options.cell_type.take_if(|cells| *cells != CellType::Double).is_some() {
        note(bundle, number, "is a scalar, which Vespa keeps as a double");
    }
    bundle.go_to(number)?;
    let mut output = Output::replace(path)?;
    write::tensor(bundle.input(), &tensor, &mut output, to, &options)?;
    Ok(output.finish()?)
}

fn note(bundle: &mut Bundle, number: usize, text: &str) {
    let message = format!("tensor {} {text}", quoted(&bundle.entries[number].name));
    bundle.input().progress.without(|| report("note", &message));
}
