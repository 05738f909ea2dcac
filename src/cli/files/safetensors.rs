//! The header of a `.safetensors` file. The library checks it; the elements are never all in memory.

use std::collections::BTreeMap;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::{Input, StoredArray};
use crate::cli::failure::{Failure, Result};
use crate::cli::terminal::quoted;
use crate::codec::ElementType::{self, *};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
/// The one key of the header that is not a tensor's name.
pub const METADATA_KEY: &str = "__metadata__";

fn dtype(element_type: ElementType) -> Dtype {
    match element_type {
        Float64 => Dtype::F64,
        Float32 => Dtype::F32,
        Float16 => Dtype::F16,
        BFloat16 => Dtype::BF16,
        Int8 => Dtype::I8,
        Int16 => Dtype::I16,
        Int32 => Dtype::I32,
        Int64 => Dtype::I64,
        UInt8 => Dtype::U8,
        UInt16 => Dtype::U16,
        UInt32 => Dtype::U32,
        UInt64 => Dtype::U64,
        Bool => Dtype::BOOL,
    }
}

/// The header of a file with one tensor.
pub fn header(name: &str, element_type: ElementType, shape: &[u64]) -> Vec<u8> {
    let bytes = shape.iter().product::<u64>() * element_type.size() as u64;
    let entry = serde_json::json!({"dtype": dtype(element_type), "shape": shape, "data_offsets": [0, bytes]});
    let mut text = serde_json::json!({ name: entry }).to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    [&(text.len() as u64).to_le_bytes()[..], &text].concat()
}

pub struct Index {
    /// In the order of their elements, so that a pipe need not go back.
    pub entries: Vec<Entry>,
    pub metadata: BTreeMap<String, String>,
}

pub struct Entry {
    pub name: String,
    /// The offset of the elements in the file.
    pub start: u64,
    pub info: TensorInfo,
}

impl Index {
    pub fn read(input: &mut Input) -> Result<Self> {
        let mut text = Vec::new();
        input.read_exact(8, &mut text)?;
        if text == b"version " {
            return Err(input.fault("this is a Git LFS pointer, not the weights; get them with git lfs pull"));
        }
        let len = text.drain(..).rev().fold(0, |len, byte| len << 8 | u64::from(byte));
        if len > MAX_HEADER {
            return Err(input.fault(format!(
                "this is not a safetensors file: its header would have {len} bytes, and the limit is {MAX_HEADER}"
            )));
        }
        input.read_exact(len, &mut text)?;
        let header: Metadata = serde_json::from_slice(&text)
            .map_err(|error| input.fault(format!("the safetensors header is damaged: {error}")))?;
        input.declare_rest(header.data_len() as u64)?;

        let entry = |(name, info): (String, &TensorInfo)| Entry {
            name,
            start: input.position() + info.data_offsets.0 as u64,
            info: info.clone(),
        };
        let mut entries: Vec<_> = header.tensors().into_iter().map(entry).collect();
        entries.sort_by(|a, b| (a.info.data_offsets, &a.name).cmp(&(b.info.data_offsets, &b.name)));
        Ok(Self { entries, metadata: header.metadata().clone().into_iter().flatten().collect() })
    }

    /// Which entry is called `name`, or with no name is the only one.
    pub fn find(&self, input: &Input, name: Option<&str>) -> Result<usize> {
        let file = input.name();
        match (name, self.entries.len()) {
            (_, 0) => Err(input.fault("the file holds no tensors")),
            (None, 1) => Ok(0),
            (None, count) => Err(Failure::Usage(format!(
                "{file} holds {count} tensors; choose one with --tensor, such as {}, or end the output with / to get a folder of all",
                quoted(&self.entries[0].name)
            ))),
            (Some(name), _) => match self.entries.iter().position(|entry| entry.name == name) {
                Some(found) => Ok(found),
                None => Err(Failure::Usage(format!(
                    "{file} has no tensor {}; the nearest names are {}, and tensorwire inspect lists all",
                    quoted(name),
                    self.nearest(name)
                ))),
            },
        }
    }

    /// Names that contain `wanted` come first, since people leave out a model's prefix.
    fn nearest(&self, wanted: &str) -> String {
        let wanted = wanted.to_lowercase();
        let mut names: Vec<_> = self.entries.iter().map(|entry| &entry.name).collect();
        names.sort_by_cached_key(|name| {
            let name = name.to_lowercase();
            (!name.contains(&wanted), strsim::levenshtein(&name, &wanted))
        });
        names.iter().take(3).map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
    }
}

impl Entry {
    /// Fails for a dtype that the codec lacks.
    pub fn array(&self) -> Result<StoredArray, String> {
        let own = self.info.dtype;
        let Some(element_type) = ElementType::ALL.into_iter().find(|&known| dtype(known) == own) else {
            return Err(match own {
                Dtype::C64 => {
                    "dtype C64 is complex; save the real and imaginary parts, each by itself".to_owned()
                }
                _ => format!("dtype {own} cannot be read; save the tensor as bfloat16 or float32"),
            });
        };
        let shape = self.info.shape.iter().map(|&size| size as u64).collect();
        Ok(StoredArray { layout: element_type.layout(), shape, fortran_order: false })
    }
}
