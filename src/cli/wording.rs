//! The codec's errors in the command's terms: its flags, and positions in an array.

use super::failure::Failure;
use crate::codec::{Error, Place, Reason, Remedy};

/// The options of a plan that are flags too.
const FLAGS: &[&str] =
    &["type", "scale", "pack_bits", "unpack_bits", "reinterpret", "truncate", "normalize", "drop_zeros"];

/// `subject` names the tensor at fault. `position` turns an element's index into its place.
pub fn explain(error: &Error, subject: &str, position: impl Fn(u64) -> Option<Vec<u64>>) -> Failure {
    let text = format!("{}{}", error.problem(), Remedy::advice(error.remedies(), words));
    let place = match error.place() {
        Some(Place::Field(field)) if FLAGS.contains(&field) => {
            // These faults are worded to follow their option's name, as in "needs int8 cells".
            let follows_name = error.reason() == Reason::InvalidRequest && field != "reinterpret";
            let (flag, joint) = (field.replace('_', "-"), if follows_name { "" } else { ":" });
            return Failure::Usage(format!("{subject}: --{flag}{joint} {text}"));
        }
        Some(Place::Field(_)) | None => String::new(),
        Some(Place::Byte(offset)) => format!("at byte {offset}: "),
        Some(Place::Block(block)) => format!("at block {block}: "),
        Some(Place::Index(index)) => match position(index) {
            Some(position) => format!("at {position:?}: "),
            None => format!("at index {index}: "),
        },
    };
    Failure::Tensor(format!("{subject}: {place}{text}"))
}

fn words(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Reinterpret => "if the numbers are the cells' bits, use --reinterpret",
        Remedy::Saturate => "use --saturate to clamp it",
        Remedy::Round => "use --rounding nearest-even or toward-zero",
        Remedy::Quantize => "to quantize, use --scale (127 for unit vectors) and --rounding nearest-even",
        Remedy::Widen => "choose a wider --cell-type or --element-type",
        Remedy::UseJsonHex => "use --to json-hex",
        Remedy::UseJson => "use --to json",
        Remedy::GiveType => "give --type, with all its sizes",
        Remedy::SortAxes => {
            "name the axes in --type in sorted order, or the reverse for Fortran order, which needs no transpose"
        }
        Remedy::PutTypeFirst | Remedy::NumberBlocks | Remedy::InterleaveLabels | Remedy::ListInOrder => {
            remedy.words()
        }
    }
}
