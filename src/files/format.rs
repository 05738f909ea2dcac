//! The formats of files, and how a name and the first bytes tell them.

use std::path::Path;

use clap::ValueEnum;

use super::{Compression, Error, Input, Result, is_file};
use crate::codec::Format;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FileFormat {
    /// A numpy array (.npy)
    Npy,
    /// Named numpy arrays (.npz)
    Npz,
    /// Named arrays (.safetensors)
    Safetensors,
    /// The shards of one model (.safetensors.index.json)
    SafetensorsIndex,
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
    /// A matrix with spaces between its values (.txt)
    Text,
    /// A matrix or a table with commas (.csv)
    Csv,
    /// A matrix or a table with tabs (.tsv)
    Tsv,
    /// Little-endian elements with no header
    Raw,
    /// Vectors of float32 (.fvecs)
    Fvecs,
    /// Vectors of uint8 (.bvecs)
    Bvecs,
    /// Vectors of int32 (.ivecs)
    Ivecs,
    /// A matrix of float32 after its two sizes (.fbin)
    Fbin,
    /// A matrix of uint8 after its two sizes (.u8bin)
    U8bin,
    /// A matrix of int8 after its two sizes (.i8bin)
    I8bin,
    /// A table (.parquet)
    Parquet,
    /// A table as an Arrow IPC file or stream (.arrow, .feather)
    Arrow,
    /// Records of JSON, on a line each or in a list (.jsonl, .ndjson)
    Jsonl,
}

use FileFormat::*;

impl FileFormat {
    /// The format of the input: the one `given` with `--from`, or what [`tell`](Self::tell) says.
    /// A pipe stays unread, so only its name counts.
    pub fn of_input(path: &Path, given: Option<Self>) -> Result<Self> {
        let told = match given {
            None if is_file(path) => Self::tell(path, &mut Input::open(path)?)?,
            _ => given.or_else(|| Self::of_path(path)),
        };
        told.ok_or_else(|| unknown(path, "standard input", "--from", |format| format != JsonHex))
    }

    /// What the first bytes of an unread `input` say, or else the extension of its `path`.
    pub fn tell(path: &Path, input: &mut Input) -> Result<Option<Self>> {
        Ok(match (&input.start(8)?[..], Self::of_path(path)) {
            // These may start with any bytes.
            (_, named @ Some(Fvecs | Bvecs | Ivecs | Fbin | U8bin | I8bin | Safetensors | Tbf | Raw)) => {
                named
            }
            ([0x93, b'N', b'U', b'M', ..], _) => Some(Npy),
            ([b'P', b'K', 3, 4, ..], _) => Some(Npz),
            ([b'P', b'A', b'R', b'1' | b'E', ..0x20, ..], _) => Some(Parquet),
            ([b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xFF, 0xFF, 0xFF, 0xFF, ..], _) => Some(Arrow),
            (_, named) => named,
        })
    }

    /// The format of the output: the one `given` with `--to`, or that of its extension.
    pub fn of_output(path: &Path, given: Option<Self>) -> Result<Self> {
        match given.or_else(|| Self::of_path(path)) {
            Some(format) if format.is_writable() => Ok(format),
            Some(format) => Err(Error::Request(format!(
                "{}: .{} can be read but not written; write .npy or .safetensors",
                path.display(),
                format.extension()
            ))),
            None => Err(unknown(path, "standard output", "--to", Self::is_writable)),
        }
    }

    /// What the extension says, before any that means compression.
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = Compression::inner_name(path).to_string_lossy().to_ascii_lowercase();
        let (_, extension) = name.rsplit_once('.')?;
        // A variant's name may follow, as in model.safetensors.index.fp16.json.
        if extension == "json" && name.contains(".safetensors.index.") {
            return Some(SafetensorsIndex);
        }
        match extension {
            "feather" => Some(Arrow),
            "ndjson" => Some(Jsonl),
            _ => Self::value_variants().iter().copied().find(|format| format.extension() == extension),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Npy => "npy",
            Npz => "npz",
            Safetensors => "safetensors",
            SafetensorsIndex => "safetensors.index.json",
            Tbf => "tbf",
            Json | JsonHex => "json",
            Hex => "hex",
            Literal => "literal",
            Text => "txt",
            Csv => "csv",
            Tsv => "tsv",
            Raw => "raw",
            Fvecs => "fvecs",
            Bvecs => "bvecs",
            Ivecs => "ivecs",
            Fbin => "fbin",
            U8bin => "u8bin",
            I8bin => "i8bin",
            Parquet => "parquet",
            Arrow => "arrow",
            Jsonl => "jsonl",
        }
    }

    /// The codec's name for one of Vespa's forms; `None` for the formats that hold arrays or tables.
    pub fn encoded(self) -> Option<Format> {
        match self {
            Tbf => Some(Format::Binary),
            Json => Some(Format::Json),
            JsonHex => Some(Format::JsonHex),
            Hex => Some(Format::Hex),
            Literal => Some(Format::Literal),
            _ => None,
        }
    }

    /// What is written between the values of a matrix in text; `None` for the other formats.
    pub fn separator(self) -> Option<u8> {
        [(Text, b' '), (Csv, b','), (Tsv, b'\t')]
            .into_iter()
            .find(|&(own, _)| own == self)
            .map(|(_, byte)| byte)
    }

    /// Whether it is read as a [`Bundle`](super::Bundle).
    pub fn has_names(self) -> bool {
        matches!(self, Npz | Safetensors | SafetensorsIndex)
    }

    /// Whether it holds a table and never an array.
    pub fn is_table(self) -> bool {
        matches!(self, Parquet | Arrow | Jsonl)
    }

    /// Whether its header gives the shape of a binary array.
    pub fn is_matrix(self) -> bool {
        matches!(self, Npy | Npz | Safetensors | Fvecs | Bvecs | Ivecs | Fbin | U8bin | I8bin)
    }

    /// Whether it can be a corpus.
    pub fn has_rows(self) -> bool {
        self.is_table() || self.is_matrix() || matches!(self, Csv | Tsv)
    }

    pub fn is_writable(self) -> bool {
        !self.is_table()
            && !matches!(self, Npz | SafetensorsIndex | Fvecs | Bvecs | Ivecs | Fbin | U8bin | I8bin)
    }

    pub fn is_binary(self) -> bool {
        self.separator().is_none() && matches!(self.encoded(), None | Some(Format::Binary))
    }
}

fn unknown(path: &Path, stream: &str, flag: &str, is_choice: fn(FileFormat) -> bool) -> Error {
    let name = if path.as_os_str() == "-" { stream.into() } else { path.to_string_lossy() };
    let choices = FileFormat::value_variants().iter().filter(|&&format| is_choice(format));
    let choices: Vec<_> =
        choices.filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned())).collect();
    Error::Request(format!("cannot tell the format of {name}; give it with {flag} {}", choices.join(", ")))
}
