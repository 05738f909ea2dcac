//! Many tensors of one plan, in one buffer.

mod input;
mod job;

pub use input::Rows;
pub use job::{RowJob, RowsOutput};
