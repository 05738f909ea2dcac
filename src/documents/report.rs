//! What becomes of the rows of a step: their counts, the bad ones, and what the user should know.

use std::collections::BTreeSet;

use super::error::Error;
use super::remedy::{Remedy, Setting, Spelling};
use crate::escape::quoted;

/// Every record may bring a new column to name.
pub const MAX_NOTES: usize = 100;

/// All that a step says beside its output.
#[derive(Debug, Default)]
pub struct Report {
    /// Rows of output.
    pub written: u64,
    /// Sound rows that have no place in the output.
    pub left_out: u64,
    /// In the order of the input.
    pub bad: Vec<BadRow>,
    /// Warnings.
    pub notes: BTreeSet<Note>,
    /// Whether Vespa has more after the last page that this step read, if it read any.
    pub continues: Option<bool>,
    /// What `bad` takes, near enough.
    bad_bytes: usize,
}

/// A row that gave no output.
#[derive(Debug)]
pub struct BadRow {
    /// With the row's place, and its id if it has one.
    pub error: Error,
    /// How many rows this step had written before it.
    pub after: u64,
    /// The row's text, or a table's row as JSON, if that was asked for.
    pub record: Option<Vec<u8>>,
}

/// Something that is no error, and that a user would want to know once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Note {
    /// Documents of this other type are fed as they are.
    OtherTypePasses(String),
    /// This column goes nowhere, since another fills the field of its name.
    DisplacedColumn(String),
    /// This column goes nowhere, since the schema has no such field.
    UnknownColumn(String),
    /// This field of Vespa's documents is not in the schema, and is fed as it is.
    UnknownFieldPasses(String),
    /// This field of Vespa's documents is not in the schema, and gets no column.
    UnknownField(String),
    /// Documents of this other type give no row.
    OtherTypeLeftOut(String),
    /// Removes give no row.
    Removes,
    /// Updates that do more than assign give no row.
    Updates,
    /// This field looks like a tensor, but has no type.
    Untyped(String),
    /// Documents that lack this field give no row.
    Lacking(String),
    /// Vespa says that a result is degraded.
    Degraded,
    /// The last page has a continuation token.
    Continues,
}

impl Note {
    /// The warning, with each setting as `spell` has it.
    pub fn worded(&self, spell: Spelling) -> String {
        match self {
            Self::OtherTypePasses(ty) => {
                format!("documents of the other type {} pass as they are", quoted(ty))
            }
            Self::UnknownColumn(name) => {
                format!("column {} is left out: the schema's document has no such field", quoted(name))
            }
            Self::DisplacedColumn(name) => {
                format!("column {} is left out: that field is filled from another", quoted(name))
            }
            Self::UnknownFieldPasses(name) => format!(
                "field {} is not in the schema's document, and passes as it is; {}",
                quoted(name),
                Remedy::Skip(name[..name.floor_char_boundary(200)].to_owned()).words(spell)
            ),
            Self::UnknownField(name) => {
                format!("field {} is left out: the schema has no such field", quoted(name))
            }
            Self::OtherTypeLeftOut(ty) => format!("documents of the other type {} are left out", quoted(ty)),
            Self::Removes => "removes are left out".to_owned(),
            Self::Updates => "updates that do more than assign are left out".to_owned(),
            Self::Untyped(name) => format!(
                "field {} has no type, and is written as its JSON is; if it is a tensor, give {} or {}",
                quoted(name),
                spell(Setting::Key("schema", None)),
                spell(Setting::Key("type", None))
            ),
            Self::Lacking(name) => format!("documents with nothing in field {} are left out", quoted(name)),
            Self::Degraded => "a result is incomplete: Vespa says that its coverage is degraded".to_owned(),
            Self::Continues => {
                "the input is incomplete: its last page has a continuation token, so Vespa has more"
                    .to_owned()
            }
        }
    }
}

impl Report {
    pub(crate) fn note(&mut self, note: Note) {
        if self.notes.len() <= MAX_NOTES || note == Note::Degraded {
            self.notes.insert(note);
        }
    }

    pub(crate) fn reject(&mut self, error: Error, record: Option<Vec<u8>>) {
        const FIXED: usize = 512;
        let texts = [&error.id, &error.field, &error.column].into_iter().flatten().map(String::len);
        self.bad_bytes +=
            FIXED + error.problem.len() + texts.sum::<usize>() + record.as_ref().map_or(0, Vec::len);
        self.bad.push(BadRow { error, after: self.written, record });
    }

    /// Takes the bad rows so far.
    pub fn take_bad(&mut self) -> Vec<BadRow> {
        self.bad_bytes = 0;
        std::mem::take(&mut self.bad)
    }

    /// The memory that it holds, near enough.
    pub fn size(&self) -> usize {
        self.bad_bytes
    }
}
