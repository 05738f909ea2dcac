//! What can be wrong with a mapping, a table or a row, where, and how to mend it.

use std::fmt::{self, Write};

use super::remedy::{Remedy, Spelling, in_mapping};
use crate::codec;
use crate::escape::quoted;

/// The engine's result.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A problem, its place and its remedies. The message may quote values, so it must not be logged.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

/// The parts of an [`Error`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Details {
    /// The problem's class.
    pub reason: Reason,
    /// What was found and what is allowed, with no place and no advice.
    pub problem: String,
    /// The ways out, best first.
    pub remedies: Vec<Remedy>,
    /// The schema or the mapping at fault.
    pub file: Option<String>,
    /// The line or the row.
    pub place: Option<Place>,
    /// The document's key or id.
    pub id: Option<String>,
    /// The column, where a whole table is at fault.
    pub column: Option<String>,
    /// The field, or the query's input.
    pub field: Option<String>,
}

/// Where in an input a fault is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// From 1.
    Line(u64),
    /// From 0.
    Row(u64),
}

/// A problem's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// A schema that cannot be read.
    InvalidSchema,
    /// Settings that are wrong, or do not go together.
    InvalidMapping,
    /// A mapping's name that is not known.
    UnknownMapping,
    /// Columns that do not suit the mapping.
    ColumnMismatch,
    /// An id that is missing, or that Vespa would refuse.
    InvalidId,
    /// A value that its field cannot hold.
    InvalidValue,
    /// A put that would leave its document with no field.
    EmptyDocument,
    /// Text that is not the JSON that it should be.
    Malformed,
    /// A page or a result in which Vespa reports a failure.
    VespaFailure,
    /// One of the fixed limits.
    LimitExceeded,
    /// A tensor that the codec refuses, or memory that is short.
    Codec(codec::Reason),
}

impl Reason {
    /// A name that stays the same from release to release.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidSchema => "INVALID_SCHEMA",
            Self::InvalidMapping => "INVALID_MAPPING",
            Self::UnknownMapping => "UNKNOWN_MAPPING",
            Self::ColumnMismatch => "COLUMN_MISMATCH",
            Self::InvalidId => "INVALID_ID",
            Self::InvalidValue => "INVALID_VALUE",
            Self::EmptyDocument => "EMPTY_DOCUMENT",
            Self::Malformed => codec::Reason::Malformed.name(),
            Self::VespaFailure => "VESPA_FAILURE",
            Self::LimitExceeded => codec::Reason::LimitExceeded.name(),
            Self::Codec(reason) => reason.name(),
        }
    }

    /// An error of this class.
    #[cold]
    pub fn says(self, problem: impl Into<String>) -> Error {
        let (remedies, file, place, id, column, field) = Default::default();
        Error(Box::new(Details {
            reason: self,
            problem: problem.into(),
            remedies,
            file,
            place,
            id,
            column,
            field,
        }))
    }
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl Error {
    /// Adds a way out.
    pub fn or(mut self, remedy: Remedy) -> Self {
        self.0.remedies.push(remedy);
        self
    }

    /// Adds the line or the row, unless there is one.
    pub fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    /// Replaces the line or the row, for a caller who knows where a batch came from.
    pub fn move_to(&mut self, place: Place) {
        self.0.place = Some(place);
    }

    /// Adds the file, unless there is one.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    pub(crate) fn with_id(mut self, id: &str) -> Self {
        self.0.id = Some(id.to_owned());
        self
    }

    pub(crate) fn in_column(mut self, column: &str) -> Self {
        self.0.column = Some(column.to_owned());
        self
    }

    pub(crate) fn in_field(mut self, field: &str) -> Self {
        self.0.field = Some(field.to_owned());
        self
    }

    pub(crate) fn classed(mut self, reason: Reason) -> Self {
        self.0.reason = reason;
        self
    }

    /// Puts `context` before the problem.
    pub(crate) fn after(mut self, context: impl fmt::Display) -> Self {
        self.0.problem = format!("{context}{}", self.0.problem);
        self
    }

    /// Puts `more` behind the problem.
    pub(crate) fn and(mut self, more: impl fmt::Display) -> Self {
        self.0.problem = format!("{}{more}", self.0.problem);
        self
    }

    pub(crate) fn without_remedies(mut self) -> Self {
        self.0.remedies.clear();
        self
    }

    /// Whether the machine is at fault and not the row, so that no later row should be tried.
    pub fn is_shortage(&self) -> bool {
        matches!(self.reason, Reason::Codec(codec::Reason::MemoryBusy | codec::Reason::MemoryLimit))
    }

    /// The problem and its advice, with no place.
    pub fn cause(&self, spell: Spelling) -> String {
        let mut words = self.problem.clone();
        for (index, remedy) in self.remedies.iter().enumerate() {
            let _ = write!(words, "; {}{}", if index > 0 { "or " } else { "" }, remedy.words(spell));
        }
        words
    }

    /// The whole message.
    pub fn worded(&self, spell: Spelling) -> String {
        let place = self.place.map(|place| match place {
            Place::Line(line) => format!("line {line}"),
            Place::Row(row) => format!("row {row}"),
        });
        let names = [("id", &self.id), ("column", &self.column), ("field", &self.field)];
        let names =
            names.iter().filter_map(|(what, name)| Some(format!("{what} {}", quoted(name.as_ref()?))));
        let within = Some(place.into_iter().chain(names).collect::<Vec<_>>().join(", "));
        let parts = [self.file.clone(), within, Some(self.cause(spell))];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

impl From<codec::Error> for Error {
    #[cold]
    fn from(error: codec::Error) -> Self {
        use codec::Place::{Block, Byte, Field, Index};
        let place = match error.place() {
            Some(Index(index)) => format!("at cell {index}: "),
            Some(Block(block)) => format!("at block {block}: "),
            Some(Byte(offset)) => format!("at byte {offset} of the tensor: "),
            Some(Field("labels" | "type")) | None => String::new(),
            Some(Field(option)) => format!("{} ", option.replace('_', "-")),
        };
        let problem = Reason::Codec(error.reason()).says(format!("{place}{}", error.problem()));
        error.remedies().iter().copied().map(Remedy::Convert).fold(problem, Self::or)
    }
}

/// Advice names the keys of a mapping's file.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(in_mapping))
    }
}

impl std::error::Error for Error {}

pub(crate) fn invalid(problem: impl Into<String>) -> Error {
    Reason::InvalidValue.says(problem)
}

pub(crate) fn malformed(problem: impl Into<String>) -> Error {
    Reason::Malformed.says(problem)
}

pub(crate) fn bad_mapping(problem: impl Into<String>) -> Error {
    Reason::InvalidMapping.says(problem)
}

pub(crate) fn bad_schema(problem: impl Into<String>) -> Error {
    Reason::InvalidSchema.says(problem)
}

pub(crate) fn mismatch(problem: impl Into<String>) -> Error {
    Reason::ColumnMismatch.says(problem)
}
