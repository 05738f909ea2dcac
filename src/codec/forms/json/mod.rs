//! Vespa's tensor JSON. It is read piece by piece, and never as a tree.

mod body;
mod escapes;
mod read;
mod token;
mod write;

#[cfg(feature = "documents")]
pub(crate) use escapes::{has_byte, needs_escapes};
pub(super) use read::JsonReader;
pub(super) use write::JsonWriter;
