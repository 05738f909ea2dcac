//! The ways out of an error, for each door to put in its own options.

use crate::codec;

/// What a user can change so that a refused input goes through.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Remedy {
    /// One of the codec's.
    Convert(codec::Remedy),
    /// Keep the leading elements of a vector.
    Truncate,
    /// Keep a bit of each element.
    PackBits,
    /// Fill up the last byte of a packed vector.
    Pad,
    /// Say in which unit a time is counted.
    Epoch,
    /// Say which elements binary data holds.
    Bytes,
    /// Say in which namespace the documents are that a field refers to.
    Parent,
    /// Fill a field from a column.
    Fill {
        /// The field.
        field: String,
        /// The column.
        column: String,
    },
    /// Leave this column out.
    Skip(String),
    /// Let this column be absent.
    Optional(String),
    /// Take the members of this column as columns.
    Root(String),
    /// Write documents that have no field.
    AllowEmpty,
    /// Name the column of the ids.
    ChooseId,
    /// Give the document type.
    GiveDocumentType,
    /// Give a field's type.
    GiveType,
    /// Give the schema that the input was written with.
    GiveOldSchema,
    /// Keep a tensor's labels, though they number its blocks.
    Labelled,
}

/// A part of a mapping, as advice names it.
#[derive(Clone, Copy)]
pub enum Setting<'a> {
    /// A key, with its value if advice gives one.
    Key(&'static str, Option<&'a str>),
    /// Options of a field, with commas between them: `scale=127,saturate`.
    Options(&'static str),
    /// A field, and the column that fills it.
    Fill(&'a str, &'a str),
}

/// How a door spells a setting.
pub type Spelling = fn(Setting) -> String;

impl Remedy {
    /// A name that stays the same from release to release.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Convert(remedy) => remedy.name(),
            Self::Truncate => "TRUNCATE",
            Self::PackBits => "PACK_BITS",
            Self::Pad => "PAD",
            Self::Epoch => "EPOCH",
            Self::Bytes => "BYTES",
            Self::Parent => "PARENT",
            Self::Fill { .. } => "FILL",
            Self::Skip(_) => "SKIP",
            Self::Optional(_) => "OPTIONAL",
            Self::Root(_) => "ROOT",
            Self::AllowEmpty => "ALLOW_EMPTY",
            Self::ChooseId => "CHOOSE_ID",
            Self::GiveDocumentType => "GIVE_DOCUMENT_TYPE",
            Self::GiveType => "GIVE_TYPE",
            Self::GiveOldSchema => "GIVE_OLD_SCHEMA",
            Self::Labelled => "LABELLED",
        }
    }

    /// The advice, with each setting as `spell` has it.
    pub fn words(&self, spell: Spelling) -> String {
        use codec::Remedy::{Quantize, Reinterpret, Round, Saturate, Widen};
        let add = |purpose: &str, options| format!("{purpose}, add {}", spell(Setting::Options(options)));
        let key = |name| spell(Setting::Key(name, None));
        let set = |name, value: &str| spell(Setting::Key(name, Some(value)));
        match self {
            Self::Convert(Reinterpret) => add("if the numbers are the cells' bits", "reinterpret"),
            Self::Convert(Saturate) => add("to clamp it", "saturate"),
            Self::Convert(Round) => add("to round it", "rounding=nearest-even"),
            Self::Convert(Quantize) => add("to quantize unit vectors", "scale=127,rounding=nearest-even"),
            Self::Convert(Widen) => "give the field a wider cell type".to_owned(),
            Self::Convert(other) => other.words().to_owned(),
            Self::Truncate => add("to keep the first of them", "truncate"),
            Self::PackBits => add("for a bit of each", "pack-bits"),
            Self::Pad => add("to fill the last byte with zeros", "pad"),
            Self::Epoch => add("to count from 1970, in s or ms", "epoch=s"),
            Self::Bytes => add("if these are the bytes of a vector, with its element type", "bytes=float32"),
            Self::Parent => add("for a bare key", "parent=NAMESPACE"),
            Self::Fill { field, column } => format!("add {}", spell(Setting::Fill(field, column))),
            Self::Skip(column) => format!("to leave it out, add {}", set("skip", column)),
            Self::Optional(column) => format!("if it may be absent, add {}", set("optional", column)),
            Self::Root(column) => format!("to take its members as columns, add {}", set("root", column)),
            Self::AllowEmpty => format!("if that is meant, add {}", set("allow-empty", "")),
            Self::ChooseId => format!("name the ids' column with {}", key("id")),
            Self::GiveDocumentType => format!("give {} or {}", key("schema"), key("document-type")),
            Self::GiveType => format!("give its type with {} or {}", key("schema"), key("type")),
            Self::GiveOldSchema => {
                format!("give the schema that it was written with as {}", key("from-schema"))
            }
            Self::Labelled => format!("{} makes it hold maps", key("labelled")),
        }
    }
}

/// The spelling of a mapping's file.
pub fn in_mapping(setting: Setting) -> String {
    let option = |option: &str| match option.split_once('=') {
        None => format!("{option} = true"),
        Some((name, value)) if value.parse::<f64>().is_ok() => format!("{name} = {value}"),
        Some((name, value)) => format!("{name} = {value:?}"),
    };
    match setting {
        Setting::Key(name, None) => format!("the mapping's key {name}"),
        Setting::Key(name, Some("")) => format!("{name} = true to the mapping"),
        Setting::Key(name @ ("skip" | "optional"), Some(value)) => {
            format!("{name} = [{value:?}] to the mapping")
        }
        Setting::Key(name, Some(value)) => format!("{name} = {value:?} to the mapping"),
        Setting::Options(all) => {
            format!(
                "{} to its entry in the mapping",
                all.split(',').map(option).collect::<Vec<_>>().join(", ")
            )
        }
        Setting::Fill(field, column) => format!("{field} = {column:?} to the mapping's [fields]"),
    }
}
