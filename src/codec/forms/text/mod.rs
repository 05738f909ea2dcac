//! What hex, JSON and literals have in common.

mod address;
mod block;
mod digits;
mod fraction;
mod known_type;
mod list;
mod number;
mod print;
mod scan;
mod shortest;

pub(super) use self::shortest::push_number;
pub(super) use address::Address;
pub(super) use block::BlockReader;
pub(crate) use block::TextOptions;
pub(super) use digits::DigitReader;
pub(super) use known_type::KnownType;
pub(super) use number::Numbers;
#[cfg(any(feature = "documents", feature = "files"))]
pub(crate) use number::leading_number;
pub(super) use print::Printer;
pub(super) use scan::*;
#[cfg(feature = "app")]
pub(crate) use shortest::print_floats;
