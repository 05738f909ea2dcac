//! What can go wrong, where, and with which numbers.

use std::fmt;

use super::reason::Reason;
use super::remedy::Remedy;
use super::spill::SpillError;

/// The codec's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A problem, its place and its remedies. The message may quote cell values, so it must not be logged.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, PartialEq)]
struct Parts {
    fault: Fault,
    place: Option<Place>,
    remedies: Vec<Remedy>,
}

/// Where in the input a fault is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// An option of the plan, by its name in snake case.
    Field(&'static str),
    /// An offset into encoded input, from 0.
    Byte(u64),
    /// An element or cell, counted from 0 in the order sent.
    Index(u64),
    /// A block, counted from 0 in the order sent.
    Block(u64),
}

/// The kinds of bad input. Each message documents its variant.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{text} is not a tensor type: at character {at}, expected {expected}")]
    TypeSyntax { text: String, at: usize, expected: &'static str },
    #[error("{0} is not a dimension name: use letters, digits and _, and no digit first")]
    Name(String),
    #[error("dimension {0} is named twice")]
    RepeatedDimension(String),
    #[error(
        "dimension {0} has size 0; a Vespa dimension has 1 or more, so an empty array cannot be converted"
    )]
    EmptyDimension(String),
    #[error("dimension {later} follows {earlier}; the binary format has them sorted by name")]
    UnsortedDimensions { earlier: String, later: String },
    #[error("the size of {0} cannot be told from the input")]
    UnknownSize(String),
    #[error("the input is {found}, but the type given is {expected}{hint}")]
    TypeMismatch { found: String, expected: String, hint: &'static str },
    #[error("found {found} {what}, but {holder} takes {expected}")]
    Count { what: &'static str, found: u64, expected: u64, holder: String },
    #[error("found {found} {what}, which is not a whole number of groups of {group} for {holder}")]
    Remainder { what: &'static str, found: u64, group: u64, holder: String },
    #[error("found more than the {expected} {what} that {holder} takes")]
    Surplus { what: &'static str, expected: u64, holder: String },
    #[error("found {found} hex digits, but {holder} takes {expected}{}", would_fit(*.fits))]
    HexLength { found: u64, expected: u64, holder: String, fits: Option<&'static str> },
    #[error("lists are nested {found} deep, but {holder} takes a flat list or {expected} deep throughout")]
    Nesting { found: usize, expected: usize, holder: String },
    #[error("the view reaches from byte {start} to byte {end}, but the data has {len} bytes")]
    View { start: i128, end: i128, len: usize },
    #[error("expected {expected}, but found {found}")]
    Syntax { expected: &'static str, found: String },
    #[error("{0}")]
    NotATensor(&'static str),
    #[error("the input ends early: expected {0}")]
    Truncated(&'static str),
    #[error("the input is cut short: {holder} needs at least {needed} more bytes, and {found} follow")]
    CutShort { needed: u64, found: u64, holder: String },
    #[error("the input goes on after the tensor's end, and may hold only one")]
    Trailing,
    #[error("{0} occurs twice; each address may occur once")]
    Duplicate(String),
    #[error("{0} is not valid UTF-8")]
    NotUtf8(&'static str),
    #[error("the address {problem} {name}, for {holder}")]
    Address { problem: &'static str, name: String, holder: String },
    #[error("the label {0} has both kinds of quote, which a literal cannot hold")]
    Unquotable(String),
    #[error("{form} cannot hold {holder}: {cause}")]
    Form { form: &'static str, holder: String, cause: &'static str },
    #[error("label {0} is empty, and Vespa's Java cannot read back a document that has an empty label")]
    EmptyLabel(u64),
    #[error(
        "{from} cannot be taken as the bits of {to}; the pairs are whole numbers up to 255 with int8, and 16-bit integers with bfloat16"
    )]
    NotBits { from: &'static str, to: &'static str },
    #[error("{value} is out of range for {target}, which holds {range}")]
    OutOfRange { value: String, target: &'static str, range: String },
    #[error("{target} cannot hold {value} exactly")]
    Inexact { value: String, target: &'static str },
    #[error("{value} is not allowed: {cause}")]
    NotFinite { value: &'static str, cause: &'static str },
    #[error("{what} is {found}, and the limit is {limit}")]
    Limit { what: &'static str, found: u64, limit: u64 },
    #[error("the result is too large: it takes at least {needed} bytes, and the limit is {limit}")]
    OutputTooLarge { needed: u64, limit: u64 },
    #[error("{work} needs at least {needed} bytes of memory, more than there is for one tensor")]
    Memory { work: String, needed: u64 },
    #[error("the memory is in use by other work")]
    MemoryBusy,
    #[error("{work} needs a temporary file, and {}", .error.cause())]
    Spill { work: String, error: SpillError },
}

fn would_fit(cell_type: Option<&str>) -> String {
    cell_type.map(|name| format!("; that length would fit {name} cells")).unwrap_or_default()
}

impl Fault {
    /// This fault at a known place.
    pub fn at(self, place: Place) -> Error {
        Error::from(self).or_at(place)
    }

    /// This fault in an option of the plan.
    pub fn in_field(self, field: &'static str) -> Error {
        self.at(Place::Field(field))
    }

    /// This fault with its ways out, best first.
    pub fn with(self, remedies: &[Remedy]) -> Error {
        Error(Box::new(Parts { fault: self, place: None, remedies: remedies.to_vec() }))
    }
}

impl Error {
    /// What went wrong, with no place and no advice.
    pub fn problem(&self) -> impl fmt::Display {
        &self.0.fault
    }

    /// Where, unless the fault is in the input as a whole.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// The ways out, best first.
    pub fn remedies(&self) -> &[Remedy] {
        &self.0.remedies
    }

    /// The place and the problem, for a front end that words the remedies itself.
    pub fn without_advice(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            match self.place() {
                Some(Place::Field(name)) => write!(f, "{name}: ")?,
                Some(Place::Byte(offset)) => write!(f, "at byte {offset}: ")?,
                Some(Place::Index(index)) => write!(f, "at index {index}: ")?,
                Some(Place::Block(block)) => write!(f, "at block {block}: ")?,
                None => {}
            }
            write!(f, "{}", self.problem())
        })
    }

    /// The problem's class.
    pub fn reason(&self) -> Reason {
        use Fault::*;
        match self.0.fault {
            Invalid(_) | EmptyLabel(_) | NotBits { .. } => Reason::InvalidRequest,
            TypeSyntax { .. } | Name(_) | RepeatedDimension(_) | EmptyDimension(_) => Reason::InvalidType,
            UnknownSize(_) => Reason::InvalidType,
            TypeMismatch { .. } => Reason::TypeMismatch,
            Count { .. } | Remainder { .. } | Surplus { .. } => Reason::CountMismatch,
            HexLength { .. } | Nesting { .. } => Reason::CountMismatch,
            View { .. } => Reason::InvalidView,
            Syntax { .. } | NotATensor(_) | UnsortedDimensions { .. } => Reason::Malformed,
            NotUtf8(_) | Address { .. } => Reason::Malformed,
            Truncated(_) | CutShort { .. } => Reason::Truncated,
            Trailing => Reason::TrailingData,
            Duplicate(_) => Reason::DuplicateAddress,
            Unquotable(_) | Form { .. } => Reason::UnsupportedForm,
            OutOfRange { .. } => Reason::ValueOutOfRange,
            Inexact { .. } => Reason::ValueInexact,
            NotFinite { .. } => Reason::ValueNotFinite,
            Limit { .. } => Reason::LimitExceeded,
            OutputTooLarge { .. } => Reason::OutputTooLarge,
            Memory { .. } => Reason::MemoryLimit,
            MemoryBusy => Reason::MemoryBusy,
            Spill { error: SpillError::Busy(_), .. } => Reason::SpillBusy,
            Spill { error: SpillError::Never(_), .. } => Reason::SpillLimit,
            Spill { error: SpillError::Failed(_), .. } => Reason::SpillFailed,
        }
    }

    /// Adds a place to an error that has none.
    pub fn or_at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    pub(crate) fn moved_to(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    /// Drops a remedy that would not help here.
    pub(crate) fn without(mut self, remedy: Remedy) -> Self {
        self.0.remedies.retain(|&other| other != remedy);
        self
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        fault.with(&[])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.without_advice(), Remedy::advice(self.remedies(), Remedy::words))
    }
}

impl std::error::Error for Error {}

/// Shortens text for a message, which must not grow with the input.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most)];
    if kept.len() < text.len() { format!("{kept}...") } else { kept.to_owned() }
}

/// A user's text as it goes into a message: short, quoted and with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}", shorten(text, 80))
}

impl SpillError {
    pub(crate) fn during(self, work: &str, remedies: &[Remedy]) -> Error {
        let remedies = if matches!(self, Self::Busy(_)) { &[] } else { remedies };
        Fault::Spill { work: work.to_owned(), error: self }.with(remedies)
    }
}
