//! The codec's remedies in the API's words.

use crate::codec::Remedy;

pub fn words(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Reinterpret => "if the numbers are the cells' bits, set reinterpret",
        Remedy::Saturate => "set saturate to clamp it",
        Remedy::Round => "set rounding to ROUNDING_NEAREST_EVEN or ROUNDING_TOWARD_ZERO",
        Remedy::Quantize => "to quantize, set scale (127 for unit vectors) and ROUNDING_NEAREST_EVEN",
        Remedy::UseJsonHex => "use FORMAT_JSON_HEX",
        Remedy::UseJson => "use FORMAT_JSON",
        Remedy::GiveType => "set type, with all its sizes",
        Remedy::InterleaveLabels => "send labels along with their blocks",
        Remedy::Widen
        | Remedy::SortAxes
        | Remedy::PutTypeFirst
        | Remedy::NumberBlocks
        | Remedy::ListInOrder => remedy.words(),
    }
}
