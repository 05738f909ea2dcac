//! Converts a safetensors file into a folder, with a file for each tensor.

use std::fs;
use std::path::Path;

use super::options::Options;
use super::{file_names, write};
use crate::cli::failure::{Failure, Result};
use crate::cli::files::safetensors::{Entry, Index};
use crate::cli::files::{FileFormat, Input, Output};
use crate::cli::tensor::Tensor;
use crate::cli::terminal::{quoted, report};
use crate::codec::CellType;

/// A tensor that cannot be converted is reported, and does not stop the others.
pub fn convert(source: &Path, folder: &Path, to: FileFormat, options: &Options) -> Result {
    let mut input = Input::open(source)?;
    let index = Index::read(&mut input)?;
    // Named all together, so that a tensor gets the same file when it is converted alone.
    let stems = file_names::stems(index.entries.iter().map(|entry| entry.name.as_str()));
    let chosen = match options.tensor.as_deref() {
        None if !index.entries.is_empty() => 0..stems.len(),
        name => index.find(&input, name).map(|found| found..found + 1)?,
    };
    fs::create_dir_all(folder)
        .map_err(|error| Failure::Fatal(format!("cannot make the folder {}: {error}", folder.display())))?;

    let (count, mut failed) = (chosen.len(), 0);
    let source = source.canonicalize().ok();
    for (entry, stem) in chosen.map(|number| (&index.entries[number], &stems[number])) {
        let path = folder.join(format!("{stem}.{}", to.extension()));
        let outcome = if source.is_some() && path.canonicalize().ok() == source {
            Err(Failure::Tensor(format!(
                "tensor {} would replace the input; choose another folder",
                quoted(&entry.name)
            )))
        } else {
            convert_one(&mut input, entry, &path, to, options)
        };
        match outcome {
            Ok(()) if *stem == entry.name => {}
            Ok(()) => note(&input, entry, &format!("is in {}", path.display())),
            Err(Failure::Tensor(message) | Failure::Usage(message)) => {
                failed += 1;
                input.without_progress(|| report("error", &message));
            }
            Err(failure) => return Err(failure),
        }
    }
    input.end()?;
    if failed > 0 {
        let (written, folder) = (count - failed, folder.display());
        return Err(Failure::Fatal(format!(
            "{failed} of {count} tensors could not be converted; wrote {written} to {folder}"
        )));
    }
    Ok(())
}

fn convert_one(input: &mut Input, entry: &Entry, path: &Path, to: FileFormat, options: &Options) -> Result {
    let tensor = Tensor::of_entry(input, entry)?;
    let mut options = options.clone();
    // Many models have a counter among their weights, which should not stand in the way.
    if entry.info.shape.is_empty() && options.cell_type.take_if(|cells| *cells != CellType::Double).is_some()
    {
        note(input, entry, "is a scalar, which Vespa keeps as a double");
    }
    let mut output = Output::replace(path)?;
    write::tensor(input, &tensor, &mut output, to, &options)?;
    output.finish()
}

fn note(input: &Input, entry: &Entry, text: &str) {
    input.without_progress(|| report("note", &format!("tensor {} {text}", quoted(&entry.name))));
}
