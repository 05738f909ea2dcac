//! The codec's errors in the command's terms: flags in place of the fields of a request.

use super::failure::Failure;
use crate::codec::{Error, Fault, Place};

const PHRASES: &[(&str, &str)] = &[
    ("set saturate", "use --saturate"),
    ("set scale", "use --scale"),
    (") and rounding", ") and --rounding nearest-even"),
    ("set rounding to nearest even or toward zero", "use --rounding nearest-even or toward-zero"),
    ("pack_bits needs", "--pack-bits needs"),
    ("reject_non_finite is", "--reject-non-finite is"),
    ("use JSON_HEX", "use --to json-hex"),
    ("packed bits are sent as INT8", "save packed bits as array.view(numpy.int8)"),
    ("send other bytes", "save other bytes"),
    ("the type given is", "--type is"),
    ("in the type or the shape", "in --type"),
    ("send one tensor at a time", "a file holds one tensor"),
    ("more than one call may hold", "more than this machine has"),
    ("send it as", "write it as"),
];

/// `subject` names the tensor at fault. `position` turns an element's index into its place.
pub fn explain(error: &Error, subject: &str, position: impl Fn(u64) -> Option<Vec<u64>>) -> Failure {
    let text = reword(error.fault());
    let place = match error.place() {
        Some(Place::Field(field @ ("type" | "scale" | "pack_bits" | "unpack_bits"))) => {
            return Failure::Usage(format!("{subject}: --{} {text}", field.replace('_', "-")));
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

fn reword(fault: &Fault) -> String {
    use Fault::*;
    let text = fault.to_string();
    match fault {
        EmptyDimension(_) => format!("{text}, so an empty array cannot be converted"),
        // These quote the user's own text, which must stay as it is.
        Syntax { .. } | TypeSyntax { .. } | Name(_) | Address { .. } | Duplicate(_) | Unquotable(_) => text,
        _ => PHRASES.iter().fold(text, |text, (api, command)| text.replace(api, command)),
    }
}
