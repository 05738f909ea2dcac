//! The API's enums and the codec's.

use super::proto;
use crate::codec::{CellType, ElementType, Fault, Format, Normalize, Result, Rounding};

/// Pairs each value with its twin. Both matches are exhaustive, so a new value has to be listed.
macro_rules! twins {
    ($name:ident, $read:ident $(, $write:ident)?: $pairs:tt) => {
        twins!(@read $name, $read: $pairs);
        $(twins!(@write $name, $write: $pairs);)?
    };
    (@read $name:ident, $read:ident: { $($api:ident => $own:ident,)* }) => {
        /// `None` if it is unspecified.
        pub fn $read(field: &'static str, number: i32) -> Result<Option<$name>> {
            match proto::$name::try_from(number) {
                Ok(proto::$name::Unspecified) => Ok(None),
                $(Ok(proto::$name::$api) => Ok(Some($name::$own)),)*
                Err(_) => Err(Fault::Invalid("this server does not know the value").in_field(field)),
            }
        }
    };
    (@write $name:ident, $write:ident: { $($api:ident => $own:ident,)* }) => {
        pub fn $write(value: $name) -> i32 {
            match value {
                $($name::$own => proto::$name::$api.into(),)*
            }
        }
    };
}

twins!(CellType, cell_type, cell_type_number: {
    Double => Double,
    Float => Float,
    Bfloat16 => BFloat16,
    Int8 => Int8,
});

twins!(ElementType, element_type, element_type_number: {
    Float64 => Float64,
    Float32 => Float32,
    Float16 => Float16,
    Bfloat16 => BFloat16,
    Int8 => Int8,
    Int16 => Int16,
    Int32 => Int32,
    Int64 => Int64,
    Uint8 => UInt8,
    Uint16 => UInt16,
    Uint32 => UInt32,
    Uint64 => UInt64,
    Bool => Bool,
});

twins!(Format, format: {
    Binary => Binary,
    Hex => Hex,
    Json => Json,
    JsonHex => JsonHex,
    Literal => Literal,
});

twins!(Rounding, rounding: {
    NearestEven => NearestEven,
    TowardZero => TowardZero,
    Exact => Exact,
});

twins!(Normalize, normalize: {
    L2 => L2,
    Max => Max,
});
