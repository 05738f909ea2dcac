//! What can be asked for a field. Flags, `--field`, mappings and the Python module all read this table.

use super::error::{Result, bad_mapping};
use super::id::check_part;
use super::names::hint;
use super::values::Epoch;
use crate::codec::{Conversion, ElementType, Normalize, Rounding};
use crate::escape::quoted;

/// What a field's or an input's values go through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub(crate) conversion: Conversion,
    pub(crate) pad: bool,
    pub(crate) bytes: Option<ElementType>,
    pub(crate) epoch: Option<Epoch>,
    /// The namespace of the documents that a reference's bare keys stand for.
    pub(crate) parent: Option<String>,
}

/// What follows the name of an option or a key.
#[derive(Clone, Copy)]
pub enum Takes {
    /// Nothing, or else `true` or `false`.
    Switch,
    /// One of these words. The first string stands for it in a manual.
    Choice(&'static str, fn() -> Vec<&'static str>),
    /// A finite number.
    Number(&'static str),
    /// Any text.
    Text(&'static str),
    /// Any text, which may be given several times.
    Texts(&'static str),
    /// The path of a file.
    File,
}

/// One row of a table of options, which sets a part of a `T`.
pub struct Knob<T> {
    /// As a flag has it, without the dashes.
    pub name: &'static str,
    /// Its value.
    pub takes: Takes,
    /// A line for the manual.
    pub help: &'static str,
    /// It is given a value that suits `takes`.
    pub(crate) set: fn(&mut T, &str) -> Result,
}

impl<T> Knob<T> {
    /// The row of this `name`, or an error that calls it a `what`.
    pub(crate) fn find<'a>(
        table: impl Iterator<Item = &'a Self> + Clone,
        others: &[&'static str],
        name: &str,
        what: &str,
    ) -> Result<&'a Self> {
        table.clone().find(|knob| knob.name == name).ok_or_else(|| {
            let hint = hint(name, table.map(|knob| knob.name).chain(others.iter().copied()));
            bad_mapping(format!("{} is not {what}{hint}", quoted(name)))
        })
    }

    pub(crate) fn apply(&self, to: &mut T, value: Option<&str>) -> Result {
        let wrong = |expected: String| Err(bad_mapping(format!("{}: expected {expected}", self.name)));
        match (self.takes, value) {
            (Takes::Switch, None) => (self.set)(to, "true"),
            (Takes::Switch, Some(word)) if word != "true" && word != "false" => {
                wrong("true or false".to_owned())
            }
            (Takes::Choice(_, choices), _) => {
                match choices()
                    .into_iter()
                    .find(|choice| value.is_some_and(|word| word.eq_ignore_ascii_case(choice)))
                {
                    Some(choice) => (self.set)(to, choice),
                    None => wrong(format!("one of {}", choices().join(", "))),
                }
            }
            (Takes::Number(_), _)
                if !value.and_then(|text| text.parse().ok()).is_some_and(f64::is_finite) =>
            {
                wrong("a finite number".to_owned())
            }
            (_, None | Some("")) => wrong("a value".to_owned()),
            (_, Some(value)) => (self.set)(to, value),
        }
    }
}

const ROUNDINGS: [(&str, Rounding); 4] = [
    ("vespa", Rounding::Vespa),
    ("nearest-even", Rounding::NearestEven),
    ("toward-zero", Rounding::TowardZero),
    ("exact", Rounding::Exact),
];
const NORMS: [(&str, Normalize); 2] = [("l2", Normalize::L2), ("max", Normalize::Max)];
const EPOCHS: [(&str, Epoch); 2] = [("s", Epoch::Seconds), ("ms", Epoch::Milliseconds)];

fn names<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|(name, _)| *name).collect()
}

fn chosen<T: Copy>(choices: &[(&str, T)], name: &str) -> Option<T> {
    choices.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
}

pub(crate) fn put<T>(place: &mut T, value: T) -> Result {
    *place = value;
    Ok(())
}

macro_rules! converts {
    ($name:literal, $takes:expr, $with:ident, $value:expr, $help:literal) => {
        Knob {
            name: $name,
            takes: $takes,
            help: $help,
            set: |options, word| {
                let value: fn(&str) -> _ = $value;
                options.conversion = options.conversion.$with(value(word));
                Ok(())
            },
        }
    };
    ($name:literal, $with:ident, $help:literal) => {
        converts!($name, Takes::Switch, $with, |word| word == "true", $help)
    };
}

/// The options that any tensor takes, in a document or not.
pub static CONVERSIONS: [Knob<Options>; 9] = [
    converts!(
        "truncate",
        with_truncate,
        "Keep the leading elements of the last axis, as many as the type takes"
    ),
    converts!(
        "normalize",
        Takes::Choice("BY", || names(&NORMS)),
        with_normalize,
        |word| chosen(&NORMS, word),
        "Divide each vector along the last axis by its length or its greatest magnitude, before any scale"
    ),
    converts!(
        "scale",
        Takes::Number("FACTOR"),
        with_scale,
        |word| word.parse::<f64>().ok(),
        "Multiply each value by this: 127 turns unit vectors into int8"
    ),
    converts!(
        "pack-bits",
        with_pack_bits,
        "Store one bit per element along the last axis: 1 if it is above zero"
    ),
    converts!(
        "rounding",
        Takes::Choice("MODE", || names(&ROUNDINGS)),
        with_rounding,
        |word| chosen(&ROUNDINGS, word).unwrap_or_default(),
        "For a value that the output cannot hold exactly. The default, vespa, rounds between floating types as Vespa does, and is exact to and from integers"
    ),
    converts!("saturate", with_saturate, "Clamp values that are out of range, which are otherwise refused"),
    converts!(
        "reinterpret",
        with_reinterpret,
        "The numbers are the cells' bits: uint8 or 128 to 255 for int8, and 16-bit integers for bfloat16"
    ),
    converts!("drop-zeros", with_drop_zeros, "Leave out the blocks whose cells all come out as zero"),
    converts!("reject-non-finite", with_reject_non_finite, "Refuse NaN and infinity"),
];

/// The options that say how a column is read.
pub static READINGS: [Knob<Options>; 4] = [
    Knob {
        name: "pad",
        takes: Takes::Switch,
        help: "With pack-bits, take a vector that does not fill its last byte",
        set: |options, word| put(&mut options.pad, word == "true"),
    },
    Knob {
        name: "bytes",
        takes: Takes::Choice("TYPE", || ElementType::ALL.map(ElementType::name).to_vec()),
        help: "Binary data or base64 holds little-endian elements of this type",
        set: |options, word| {
            put(&mut options.bytes, ElementType::ALL.into_iter().find(|own| own.name() == word))
        },
    },
    Knob {
        name: "epoch",
        takes: Takes::Choice("UNIT", || names(&EPOCHS)),
        help: "Count a time from 1970 in this unit",
        set: |options, word| put(&mut options.epoch, chosen(&EPOCHS, word)),
    },
    Knob {
        name: "parent",
        takes: Takes::Text("NAMESPACE"),
        help: "A reference's bare key is that of a document in this namespace",
        set: |options, word| {
            check_part("the namespace", word).and_then(|()| put(&mut options.parent, Some(word.into())))
        },
    },
];

impl Options {
    /// The row of an option. `others` are the keys that may stand beside the options.
    pub(crate) fn knob(name: &str, others: &[&'static str]) -> Result<&'static Knob<Self>> {
        Knob::find(CONVERSIONS.iter().chain(&READINGS), others, name, "an option")
    }

    /// Sets an option of [`CONVERSIONS`] or [`READINGS`]. A switch needs no value.
    pub fn set(&mut self, name: &str, value: Option<&str>) -> Result {
        Self::knob(name, &[])?.apply(self, value)
    }

    /// What the codec is to do. It refuses the options that do not go together.
    pub fn conversion(&self) -> Conversion {
        self.conversion
    }
}
