//! The forms that a tensor takes, with a reader and a writer for each.
//!
//! A reader turns input into a [`Header`] and then into calls on a [`Sink`]. A writer is given
//! labels and cells that are already converted and in order. Both serve any number of tensors.

mod array;
mod binary;
mod blocks;
mod counter;
mod cursor;
mod format;
mod hex;
mod impostors;
mod json;
mod literal;
mod reader;
mod summarizer;
mod summary;
mod text;
mod writer;

pub use array::Array;
pub(crate) use array::{ArrayOptions, ArrayReader, ArrayWriter, Origin};
pub(crate) use blocks::{Addresses, Blocks};
pub(crate) use cursor::{Cursor, Halt, Step};
pub use format::Format;
#[cfg(feature = "files")]
pub(crate) use impostors::GIT_LFS;
#[cfg(feature = "documents")]
pub(crate) use json::{has_byte, needs_escapes};
pub(crate) use reader::{Content, Header, Reader, RowShape, Sink};
pub(crate) use summarizer::Summarizer;
pub use summary::Summary;
pub(crate) use text::TextOptions;
#[cfg(any(feature = "documents", feature = "files"))]
pub(crate) use text::leading_number;
#[cfg(feature = "app")]
pub(crate) use text::print_floats;
pub use writer::Output;
pub(crate) use writer::{Extent, Writer};
