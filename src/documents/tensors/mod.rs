//! Between the values of documents and the codec.

mod cells;
mod decoder;
mod encoder;
mod retyper;

pub use cells::Cells;
pub use decoder::{Decoder, own_type};
pub use encoder::{Encoder, Encoding};
pub use retyper::Retyper;

use super::{MAX_DOCUMENT, Outcome};
use crate::codec::{Error, Limits, Place, Remedy, TensorType};

pub const NULL_CELL: &str = "a cell is null, and a tensor has only numbers";

/// A few bytes of cells by address may stand for any number of zeros.
fn limits() -> Limits {
    Limits::default().with_max_output(8 * MAX_DOCUMENT as u64)
}

/// At most `u64::MAX`, which also stands for a size that is open.
pub fn block_bytes(ty: &TensorType) -> u64 {
    ty.block_len().unwrap_or(u64::MAX).saturating_mul(ty.cell_type().size() as u64)
}

/// Refuses a type of which no document could hold one block.
fn check_size(ty: &TensorType) -> Outcome {
    match block_bytes(ty) {
        _ if ty.block_len().is_none() => Err(format!("{ty} leaves a size open")),
        bytes if bytes <= MAX_DOCUMENT as u64 => Ok(()),
        bytes => Err(format!("{ty} takes {bytes} bytes, and the limit for a document is {MAX_DOCUMENT}")),
    }
}

fn explain(error: &Error) -> String {
    let place = match error.place() {
        Some(Place::Index(index)) => format!("at cell {index}: "),
        Some(Place::Block(block)) => format!("at block {block}: "),
        Some(Place::Byte(offset)) => format!("at byte {offset} of the tensor: "),
        Some(Place::Field("labels" | "type")) | None => String::new(),
        Some(Place::Field(option)) => format!("{} ", option.replace('_', "-")),
    };
    format!("{place}{}{}", error.problem(), Remedy::advice(error.remedies(), words))
}

fn words(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Reinterpret => "if the numbers are the cells' bits, add the option reinterpret in --field",
        Remedy::Saturate => "to clamp it, add the option saturate in --field",
        Remedy::Round => "add the option rounding=nearest-even in --field",
        Remedy::Quantize => {
            "to quantize unit vectors, add the options scale=127,rounding=nearest-even in --field"
        }
        Remedy::Widen => "give the field a wider cell type",
        other => other.words(),
    }
}
