//! The ways out of an error, for each front end to put in its own words.

use std::fmt;

/// What a caller can change so that a refused tensor converts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Take the numbers as the cells' bits.
    Reinterpret,
    /// Clamp to the target's range.
    Saturate,
    /// Choose a way of rounding.
    Round,
    /// Scale to the range of int8, and round.
    Quantize,
    /// Choose a type that holds the value.
    Widen,
    /// Write JSON with hex in it.
    UseJsonHex,
    /// Write JSON.
    UseJson,
    /// Give the tensor's type, with all its sizes.
    GiveType,
    /// Have the axes in the order of their names.
    SortAxes,
    /// Have the type before the cells, and each address before its values.
    PutTypeFirst,
    /// Have the numbers from 0 as labels.
    NumberBlocks,
    /// Give each label just before its block.
    InterleaveLabels,
    /// List cells in their order, and not by address.
    ListInOrder,
}

impl Remedy {
    /// A name that stays the same from release to release.
    pub fn name(self) -> &'static str {
        self.name_and_words().0
    }

    /// Words that name no option.
    pub fn words(self) -> &'static str {
        self.name_and_words().1
    }

    fn name_and_words(self) -> (&'static str, &'static str) {
        match self {
            Self::Reinterpret => ("REINTERPRET", "if the numbers are the cells' bits, reinterpret them"),
            Self::Saturate => ("SATURATE", "saturate to clamp it"),
            Self::Round => ("ROUND", "choose a rounding"),
            Self::Quantize => {
                ("QUANTIZE", "to quantize, choose a scale (127 for unit vectors) and a rounding")
            }
            Self::Widen => ("WIDEN", "choose a wider type"),
            Self::UseJsonHex => ("USE_JSON_HEX", "use JSON with hex"),
            Self::UseJson => ("USE_JSON", "use JSON"),
            Self::GiveType => ("GIVE_TYPE", "give the type, with all its sizes"),
            Self::SortAxes => ("SORT_AXES", "order the axes by name, which needs no transpose"),
            Self::PutTypeFirst => {
                ("PUT_TYPE_FIRST", "put the type first in the text, and each address before its values")
            }
            Self::NumberBlocks => ("NUMBER_BLOCKS", "number the blocks from 0, which needs no check"),
            Self::InterleaveLabels => ("INTERLEAVE_LABELS", "give labels along with their blocks"),
            Self::ListInOrder => ("LIST_IN_ORDER", "list the cells in order, as \"values\" or \"blocks\""),
        }
    }

    /// What follows a problem in a message: each of `remedies` in the given `words`.
    pub fn advice(remedies: &[Self], words: impl Fn(Self) -> &'static str) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            remedies.iter().enumerate().try_for_each(|(index, &remedy)| {
                write!(f, "; {}{}", if index > 0 { "or " } else { "" }, words(remedy))
            })
        })
    }
}
