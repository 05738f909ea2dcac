//! Vespa's tensor JSON. It is read piece by piece, and never as a tree.

mod body;
mod read;
mod token;
mod write;

pub(super) use read::JsonReader;
pub(super) use write::JsonWriter;
