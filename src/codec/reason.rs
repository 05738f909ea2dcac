//! The classes of errors.

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A fault's class, with a name that stays the same from release to release.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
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
    /// Options that are missing or do not go together.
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
    /// A result that is larger than the caller's limit.
    OutputTooLarge = "OUTPUT_TOO_LARGE",
    /// Work that can never fit in the memory allowed.
    MemoryLimit = "MEMORY_LIMIT",
    /// Work that does not fit in the memory left just now.
    MemoryBusy = "MEMORY_BUSY",
    /// Work that can never fit in the temporary files allowed.
    SpillLimit = "SPILL_LIMIT",
    /// Work that does not fit in the temporary files left just now.
    SpillBusy = "SPILL_BUSY",
    /// A temporary file that cannot be made, written or read.
    SpillFailed = "SPILL_FAILED",
}
