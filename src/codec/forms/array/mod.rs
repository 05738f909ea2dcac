//! The caller's own form: elements in a shape, with names and labels beside them.

mod description;
mod elements;
mod label_queue;
mod read;
mod shape;
mod write;

pub use description::Array;
pub(crate) use description::{ArrayOptions, Origin};
pub(crate) use read::ArrayReader;
pub(crate) use write::ArrayWriter;
