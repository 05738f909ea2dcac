//! The tensor literal of queries and rank expressions: `tensor<float>(x[2]):[1.0, 2.0]`.

mod read;
mod write;

pub(super) use read::LiteralReader;
pub(super) use write::LiteralWriter;
