//! What is settled before the first row is made.

use compact_str::CompactString;
use foldhash::HashMap;

use super::rows::Selection;
use crate::documents::field_type::FieldType;
use crate::documents::report::Note;

/// The columns of a table and their types. Threads share it.
pub struct Columns {
    pub(super) selection: Selection,
    pub(super) all: Vec<Column>,
    /// By the names that rows have for them.
    pub(super) places: HashMap<CompactString, usize>,
    /// The place of the hits' scores.
    pub(super) score: Option<usize>,
    /// Warnings about the types.
    pub notes: Vec<Note>,
}

pub struct Column {
    pub name: String,
    pub ty: FieldType,
    /// Whether the schema or a setting gives the type, so that it does not rest on the sample.
    pub is_declared: bool,
    /// For each mapped dimension of a tensor, whether its labels count from 0.
    pub numbered: Vec<bool>,
}
