//! What can go wrong, where, and with which numbers.

use std::fmt;

/// The codec's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault and its place. The message may quote cell values, so it must not be logged.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<(Fault, Option<Place>)>);

/// Where in the input a fault is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A field of the request.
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
#[allow(missing_docs)]
pub enum Fault {
    #[error("{0}")]
    Request(&'static str),
    #[error("{text} is not a tensor type: at character {at}, expected {expected}")]
    TypeSyntax { text: String, at: usize, expected: &'static str },
    #[error("{0} is not a dimension name: use letters, digits and _, and no digit first")]
    Name(String),
    #[error("dimension {0} is named twice")]
    RepeatedDimension(String),
    #[error("dimension {0} has size 0; a Vespa dimension has 1 or more")]
    EmptyDimension(String),
    #[error("dimension {later} follows {earlier}; the binary format has them sorted by name")]
    UnsortedDimensions { earlier: String, later: String },
    #[error("the size of {0} cannot be told from the input; state it in the type or the shape")]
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
    #[error("the input ends early: expected {0}")]
    Truncated(&'static str),
    #[error("the input is cut short: {holder} needs at least {needed} more bytes, and {found} follow")]
    CutShort { needed: u64, found: u64, holder: String },
    #[error("the input goes on after the tensor's end; send one tensor at a time")]
    Trailing,
    #[error("{0} occurs twice; each address may occur once")]
    Duplicate(String),
    #[error("{0} is not valid UTF-8")]
    NotUtf8(&'static str),
    #[error("the address {problem} {name}, for {holder}")]
    Address { problem: &'static str, name: String, holder: String },
    #[error("the label {0} has both kinds of quote, which a literal cannot hold; use JSON")]
    Unquotable(String),
    #[error("{form} cannot hold {holder}: {advice}")]
    Form { form: &'static str, holder: String, advice: &'static str },
    #[error("{value} is out of range for {target}, which holds {range}; {advice}")]
    OutOfRange { value: String, target: &'static str, range: String, advice: &'static str },
    #[error("{target} cannot hold {value} exactly; {advice}")]
    Inexact { value: String, target: &'static str, advice: &'static str },
    #[error("{value} is not allowed: {cause}")]
    NotFinite { value: &'static str, cause: &'static str },
    #[error("{what} is {found}, and the limit is {limit}")]
    Limit { what: &'static str, found: u64, limit: u64 },
    #[error("the result is too large: it takes at least {needed} bytes, and the limit is {limit}")]
    OutputTooLarge { needed: u64, limit: u64 },
    #[error("{work} needs at least {needed} bytes of memory, more than one call may hold; {advice}")]
    Memory { work: &'static str, needed: u64, advice: String },
    #[error("the memory budget is in use by other calls; retry shortly")]
    Overloaded,
}

fn would_fit(cell_type: Option<&str>) -> String {
    cell_type.map(|name| format!("; that length would fit {name} cells")).unwrap_or_default()
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A fault's class, with a name that stays the same from release to release.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason { $($(#[$doc])* $variant,)* }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The stable name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

reasons! {
    /// Fields that are missing or do not go together.
    InvalidRequest = "INVALID_REQUEST",
    /// A bad type string, name or size.
    InvalidType = "INVALID_TYPE",
    /// The input is of another type than the one given.
    TypeMismatch = "TYPE_MISMATCH",
    /// Too few or too many values, digits, labels or axes.
    CountMismatch = "COUNT_MISMATCH",
    /// A view that leaves its buffer.
    InvalidView = "INVALID_VIEW",
    /// Encoded input that breaks its form's rules.
    Malformed = "MALFORMED",
    /// Encoded input that ends early.
    Truncated = "TRUNCATED",
    /// Input after the tensor's end.
    TrailingData = "TRAILING_DATA",
    /// The same labels, or the same cell, twice.
    DuplicateAddress = "DUPLICATE_ADDRESS",
    /// A tensor that the chosen form cannot hold.
    UnsupportedForm = "UNSUPPORTED_FORM",
    /// A value that would wrap or turn infinite.
    ValueOutOfRange = "VALUE_OUT_OF_RANGE",
    /// A value that would have to be rounded.
    ValueInexact = "VALUE_INEXACT",
    /// NaN or infinity where none is allowed.
    ValueNotFinite = "VALUE_NOT_FINITE",
    /// One of the fixed limits.
    LimitExceeded = "LIMIT_EXCEEDED",
    /// A result that does not fit in one message.
    ReplyTooLarge = "REPLY_TOO_LARGE",
    /// Work that can never fit in the memory allowed.
    MemoryLimit = "MEMORY_LIMIT",
    /// Work that does not fit in the memory left just now.
    Overloaded = "OVERLOADED",
}

impl Fault {
    /// This fault at a known place.
    pub fn at(self, place: Place) -> Error {
        Error(Box::new((self, Some(place))))
    }

    /// This fault in a field of the request.
    pub fn in_field(self, field: &'static str) -> Error {
        self.at(Place::Field(field))
    }
}

impl Error {
    /// What went wrong.
    pub fn fault(&self) -> &Fault {
        &self.0.0
    }

    /// Where, unless the fault is in the input as a whole.
    pub fn place(&self) -> Option<Place> {
        self.0.1
    }

    /// Adds a place to an error that has none.
    pub fn or_at(mut self, place: Place) -> Self {
        self.0.1.get_or_insert(place);
        self
    }

    /// The fault's class.
    pub fn reason(&self) -> Reason {
        use Fault::*;
        match self.fault() {
            Request(_) => Reason::InvalidRequest,
            TypeSyntax { .. } | Name(_) | RepeatedDimension(_) | EmptyDimension(_) => Reason::InvalidType,
            UnknownSize(_) => Reason::InvalidType,
            TypeMismatch { .. } => Reason::TypeMismatch,
            Count { .. } | Remainder { .. } | Surplus { .. } => Reason::CountMismatch,
            HexLength { .. } | Nesting { .. } => Reason::CountMismatch,
            View { .. } => Reason::InvalidView,
            Syntax { .. } | UnsortedDimensions { .. } | NotUtf8(_) | Address { .. } => Reason::Malformed,
            Truncated(_) | CutShort { .. } => Reason::Truncated,
            Trailing => Reason::TrailingData,
            Duplicate(_) => Reason::DuplicateAddress,
            Unquotable(_) | Form { .. } => Reason::UnsupportedForm,
            OutOfRange { .. } => Reason::ValueOutOfRange,
            Inexact { .. } => Reason::ValueInexact,
            NotFinite { .. } => Reason::ValueNotFinite,
            Limit { .. } => Reason::LimitExceeded,
            OutputTooLarge { .. } => Reason::ReplyTooLarge,
            Memory { .. } => Reason::MemoryLimit,
            Overloaded => Reason::Overloaded,
        }
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self(Box::new((fault, None)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(Place::Field(name)) => write!(f, "{name}: ")?,
            Some(Place::Byte(offset)) => write!(f, "at byte {offset}: ")?,
            Some(Place::Index(index)) => write!(f, "at index {index}: ")?,
            Some(Place::Block(block)) => write!(f, "at block {block}: ")?,
            None => {}
        }
        self.fault().fmt(f)
    }
}

impl std::error::Error for Error {}

/// Shortens text for a message, since gRPC sends messages in headers of limited size.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most)];
    if kept.len() < text.len() { format!("{kept}...") } else { kept.to_owned() }
}

/// A user's text as it goes into a message: short, quoted and with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}", shorten(text, 80))
}
