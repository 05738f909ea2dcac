//! Little-endian elements with no header, as `tofile` and `memmap` leave them.

use super::{Input, Reading, Result, StoredArray, npy};

/// The type gives the shape, and the file's length may give one size that it leaves open.
pub(super) fn describe(input: &mut Input, reading: &Reading) -> Result<StoredArray> {
    let (Some(element_type), Some(ty)) = (reading.source_type, reading.ty) else {
        return Err(input.question(
            "raw bytes need their elements and their shape, as in --source-type float32 --type 'tensor<float>(x[],y[384])'",
        ));
    };
    if input.start(npy::MAGIC.len())? == npy::MAGIC {
        return Err(
            input.question("this is an .npy file, whose header is no part of the array; use --from npy")
        );
    }
    let mut sizes: Vec<_> = ty.mapped().chain(ty.indexed()).map(|axis| axis.fixed_size()).collect();
    if let (Some(Some(last)), true) = (sizes.last_mut(), reading.packs_bits) {
        *last *= 8;
    }
    let shape = |open| sizes.iter().map(|size| size.unwrap_or(open)).collect();
    let open = match sizes.iter().filter(|size| size.is_none()).count() {
        0 => 1,
        1 => {
            let (len, step) = (input.measure()?, StoredArray::new(element_type, shape(1)).byte_len());
            if len == 0 {
                return Err(input.fault("the file is empty"));
            } else if !len.is_multiple_of(step) {
                return Err(input.fault(format!(
                    "the file has {len} bytes, and {ty} of {} takes a multiple of {step}; check --type and --source-type",
                    element_type.name()
                )));
            }
            len / step
        }
        _ => return Err(input.question("a file's length tells only one size; give the others in --type")),
    };
    let array = StoredArray::new(element_type, shape(open));
    input.declare_rest(array.byte_len(), "--type with --source-type")?;
    Ok(array)
}
