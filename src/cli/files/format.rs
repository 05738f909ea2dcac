//! The formats of files, and how a path tells them.

use std::path::Path;

use crate::cli::failure::{Failure, Result};
use crate::codec::Format;

pub(super) const NPZ: &str =
    "this is a zip archive such as .npz, not an .npy file; unzip it, and convert the .npy files inside";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FileFormat {
    /// A numpy array (.npy)
    Npy,
    /// Named arrays (.safetensors)
    Safetensors,
    /// Vespa's binary format (.tbf)
    Tbf,
    /// Vespa's tensor JSON (.json)
    Json,
    /// Tensor JSON with the cells in hex
    JsonHex,
    /// The cells of a dense tensor as hex digits (.hex)
    Hex,
    /// A tensor literal, as a query takes it (.literal)
    Literal,
    /// A plain matrix, for output only (.txt)
    Text,
}

use FileFormat::*;

impl FileFormat {
    /// The format of the input: the one `given` with `--from`, or that of its extension.
    pub fn of_input(path: &Path, given: Option<Self>) -> Result<Self> {
        if given.is_none() && has_extension(path, "npz") {
            return Err(Failure::Fatal(format!("{}: {NPZ}", path.display())));
        }
        match given.or_else(|| Self::of_path(path)) {
            Some(Text) => Err(Failure::Usage(format!(
                "{}: a plain matrix can be written but not read; for other text, use --from json, hex or literal",
                path.display()
            ))),
            Some(format) => Ok(format),
            None => {
                Err(unknown(path, "standard input", "--from npy, safetensors, tbf, json, hex or literal"))
            }
        }
    }

    /// The format of the output: the one `given` with `--to`, or that of its extension.
    pub fn of_output(path: &Path, given: Option<Self>) -> Result<Self> {
        let choices = "--to npy, safetensors, tbf, json, json-hex, hex, literal or text";
        given.or_else(|| Self::of_path(path)).ok_or_else(|| unknown(path, "standard output", choices))
    }

    fn of_path(path: &Path) -> Option<Self> {
        let formats = [Npy, Safetensors, Tbf, Json, Hex, Literal, Text];
        formats.into_iter().find(|format| has_extension(path, format.extension()))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Npy => "npy",
            Safetensors => "safetensors",
            Tbf => "tbf",
            Json | JsonHex => "json",
            Hex => "hex",
            Literal => "literal",
            Text => "txt",
        }
    }

    /// The codec's name for one of Vespa's forms; `None` for the formats that hold arrays.
    pub fn encoded(self) -> Option<Format> {
        match self {
            Npy | Safetensors | Text => None,
            Tbf => Some(Format::Binary),
            Json => Some(Format::Json),
            JsonHex => Some(Format::JsonHex),
            Hex => Some(Format::Hex),
            Literal => Some(Format::Literal),
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Npy | Safetensors | Tbf)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn unknown(path: &Path, stream: &str, choices: &str) -> Failure {
    let name = if path.as_os_str() == "-" { stream.into() } else { path.to_string_lossy() };
    Failure::Usage(format!("cannot tell the format of {name}; give it with {choices}"))
}
