//! The header of numpy's `.npy` format, versions 1 to 3.

use super::{Input, Result, StoredArray, quoted};
use crate::codec::ElementType::{self, *};
use crate::codec::{ByteOrder, Layout};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// A plain array's header has a few hundred bytes. numpy itself reads no more than 10,000.
const MAX_HEADER: u64 = 1 << 20;

pub(super) const SCALES: &str = "such values mean nothing without the checkpoint's scales, so apply those and save as bfloat16 or float32";

/// numpy's own limit.
const MAX_AXES: usize = 64;

/// What numpy writes, and then the other spellings that it reads, beside each type's own name.
const CODES: [(&[&str], ElementType); 12] = [
    (&["f8", "d", "double", "float"], Float64),
    (&["f4", "f", "single"], Float32),
    (&["f2", "e", "half"], Float16),
    (&["i1", "b", "byte"], Int8),
    (&["i2", "h", "short"], Int16),
    (&["i4", "i", "intc"], Int32),
    // A long has four bytes on Windows, and such a file is then found to be too short.
    (&["i8", "q", "l", "n", "p", "longlong", "long", "int", "int_", "intp"], Int64),
    (&["u1", "B", "ubyte"], UInt8),
    (&["u2", "H", "ushort"], UInt16),
    (&["u4", "I", "uintc"], UInt32),
    (&["u8", "Q", "L", "N", "P", "ulonglong", "ulong", "uint", "uintp"], UInt64),
    (&["b1", "?", "bool_"], Bool),
];

/// Fails for what numpy could not load.
pub fn header(element_type: ElementType, shape: &[u64]) -> Result<Vec<u8>, String> {
    let Some(([code, ..], _)) = CODES.iter().find(|(_, known)| *known == element_type) else {
        return Err(
            "an .npy file cannot hold bfloat16; use --element-type float32, or write safetensors".to_owned()
        );
    };
    if shape.len() > MAX_AXES {
        return Err(format!(
            "the array has {} axes, and numpy loads at most {MAX_AXES}; write safetensors",
            shape.len()
        ));
    }
    let order = if element_type.size() == 1 { '|' } else { '<' };
    let sizes: Vec<_> = shape.iter().map(u64::to_string).collect();
    let sizes = sizes.join(", ") + if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}), }}");
    // The elements start at a multiple of 64 bytes, so that they can be mapped into memory.
    let start = MAGIC.len() + 4;
    let width = (start + text.len() + 1).next_multiple_of(64) - start - 1;
    let text = format!("{text:width$}\n");
    Ok([MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat())
}

pub fn read_header(input: &mut Input) -> Result<StoredArray> {
    let mut start = Vec::new();
    input.read(MAGIC.len() as u64, &mut start)?;
    if !MAGIC.starts_with(&start) {
        return Err(input.fault(match start[..] {
            [b'P', b'K', ..] => "this is a zip archive, not an .npy file; if numpy.savez wrote it, use --from npz",
            [0x80, 2..=5, ..] => "this is a Python pickle, not an .npy file; load it, and use numpy.save",
            _ => "this is not an .npy file; if it has another format, give that with --from, which is raw for bytes with no header",
        }));
    }
    input.read_exact(2, &mut start)?;
    let width = match (start[6], start[7]) {
        (1, 0) => 2,
        (2 | 3, 0) => 4,
        (major, minor) => {
            return Err(
                input.fault(format!("the .npy version is {major}.{minor}, and only 1.0 to 3.0 are known"))
            );
        }
    };
    input.read_exact(width, &mut start)?;
    let len = start[8..].iter().rev().fold(0, |len, &byte| len << 8 | u64::from(byte));
    if len > MAX_HEADER {
        return Err(input.fault(format!("the header declares {len} bytes, and the limit is {MAX_HEADER}")));
    }
    let mut text = Vec::new();
    input.read_exact(len, &mut text)?;
    let array = parse(&String::from_utf8_lossy(&text)).map_err(|cause| input.fault(cause))?;
    input.declare_rest(array.byte_len(), "its header")?;
    Ok(array)
}

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, with its keys in any order.
fn parse(header: &str) -> Result<StoredArray, String> {
    let damaged = || format!("the .npy header is damaged: {}", quoted(header.trim()));
    let text: String = header.replace('"', "'").split_whitespace().collect();
    if text.contains("'descr':[") {
        return Err(
            "the array is structured, and a tensor has no fields; save one field, as array['name']".into()
        );
    }
    let mut rest = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).ok_or_else(damaged)?;
    let (mut descr, mut order, mut shape) = (None, None, None);
    while !rest.is_empty() {
        let (key, tail) = rest.split_once(':').ok_or_else(damaged)?;
        let tuple_len = if tail.starts_with('(') { tail.find(')').ok_or_else(damaged)? } else { 0 };
        let (value, tail) =
            tail.split_at(tail[tuple_len..].find(',').map_or(tail.len(), |at| tuple_len + at));
        let slot = match key {
            "'descr'" => &mut descr,
            "'fortran_order'" => &mut order,
            "'shape'" => &mut shape,
            _ => return Err(damaged()),
        };
        if slot.replace(value).is_some() {
            return Err(damaged());
        }
        rest = tail.strip_prefix(',').unwrap_or(tail);
    }
    let descr = descr.and_then(|descr| descr.strip_prefix('\'')?.strip_suffix('\'')).ok_or_else(damaged)?;
    let (Some(order @ ("True" | "False")), Some(shape)) = (order, shape.and_then(sizes)) else {
        return Err(damaged());
    };
    Ok(StoredArray { layout: layout(descr)?, fortran_order: order == "True" && shape.len() > 1, shape })
}

fn sizes(tuple: &str) -> Option<Vec<u64>> {
    let sizes = tuple.strip_prefix('(')?.strip_suffix(')')?.split_terminator(',');
    // Python 2 wrote 3L.
    sizes.map(|size| size.strip_suffix('L').unwrap_or(size).parse().ok()).collect()
}

fn layout(descr: &str) -> Result<Layout, String> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let order = match descr.chars().next() {
        Some('<') => ByteOrder::Little,
        Some('>') => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    if let Some(&(_, element_type)) =
        CODES.iter().find(|(codes, known)| codes.contains(&code) || known.name() == code)
    {
        return Ok(Layout { element_type, order });
    }
    let (what, way_out) = match code.as_bytes() {
        [b'O', ..] => {
            ("pickled Python objects", "save numbers, as numpy.array(array.tolist(), dtype='float32')")
        }
        [b'c' | b'F' | b'D', ..] => ("complex numbers", "save array.real and array.imag, each by itself"),
        [b'U' | b'S', ..] => ("strings", "if they spell numbers, save array.astype('float64')"),
        [b'M' | b'm', ..] => ("dates or times", "save array.astype('int64')"),
        b"V2" => (
            "opaque pairs of bytes, which is how numpy saves bfloat16",
            "save array.astype('float32') and use --cell-type bfloat16, which loses nothing, or save as safetensors",
        ),
        b"V1" | b"f1" => ("floats of 8 bits, or opaque bytes", SCALES),
        [b'V', ..] => ("opaque bytes", "save array.astype('float32')"),
        _ => ("elements of a type that cannot be read", "save array.astype('float64')"),
    };
    Err(format!("the array has dtype {}: {what}; {way_out}", quoted(descr)))
}
