//! Between reader and writer: converts cells, checks labels, and holds what cannot yet go out.

mod held;
mod sink;
mod state;

pub(super) use state::{Pipeline, Running};
