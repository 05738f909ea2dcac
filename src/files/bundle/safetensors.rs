//! The header of a `.safetensors` file. The library checks it; the elements are never all in memory.

use std::collections::BTreeMap;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::{Bundle, Entry, Place};
use crate::codec::ElementType::{self, *};
use crate::files::npy::SCALES;
use crate::files::{Error, Input, Result, StoredArray};

/// The format's own limit.
pub(super) const MAX_HEADER: u64 = 100_000_000;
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

/// The tensors in the order of their elements, and the metadata.
pub(super) type Listing = (Vec<Entry>, BTreeMap<String, String>);

pub(super) fn read(input: &mut Input, shard: Option<usize>) -> Result<Listing> {
    let mut text = Vec::new();
    input.read_exact(8, &mut text)?;
    let len = text.drain(..).rev().fold(0, |len, byte| len << 8 | u64::from(byte));
    if len > MAX_HEADER {
        return Err(input.fault(format!(
            "this is not a safetensors file: its header would have {len} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    input.read_exact(len, &mut text)?;
    let header: Metadata = serde_json::from_slice(&text)
        .map_err(|error| input.fault(format!("the safetensors header is damaged: {error}")))?;
    input.declare_rest(header.data_len() as u64, "its header")?;

    let mut tensors: Vec<_> = header.tensors().into_iter().collect();
    tensors.sort_by(|(a, at_a), (b, at_b)| (at_a.data_offsets, a).cmp(&(at_b.data_offsets, b)));
    let entry = |(name, info): (String, &TensorInfo)| {
        let shape: Vec<_> = info.shape.iter().map(|&size| size as u64).collect();
        let unfit = |cause| Error::File(format!("{}: {cause}", Bundle::subject(input.name(), &name)));
        let array = element_type(info.dtype).map(|own| StoredArray::new(own, shape.clone())).map_err(unfit);
        let (start, end) = (info.data_offsets.0 as u64, info.data_offsets.1 as u64);
        let place = Place::Offset { shard, start: input.position() + start };
        Entry { name, dtype: info.dtype.to_string(), shape, bytes: end - start, array, place }
    };
    Ok((tensors.into_iter().map(entry).collect(), header.metadata().clone().into_iter().flatten().collect()))
}

fn element_type(own: Dtype) -> Result<ElementType, String> {
    ElementType::ALL.into_iter().find(|&known| dtype(known) == own).ok_or_else(|| match own {
        Dtype::C64 => "dtype C64 is complex; save the real and imaginary parts, each by itself".to_owned(),
        _ if own.bitsize() <= 8 => format!("dtype {own} has floats of {} bits; {SCALES}", own.bitsize()),
        _ => format!("dtype {own} cannot be read; save the tensor as bfloat16 or float32"),
    })
}
