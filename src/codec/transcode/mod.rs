//! The one path from any form to any other: a reader, the pipeline and a writer.

mod address_set;
mod cast;
mod cell_buffer;
mod input_buffer;
mod ordered_writer;
mod output_rules;
mod pass;
mod pipeline;
mod plan;
mod rows;
mod scattered_cells;
mod spilled;
mod transcoder;
mod via_array;
mod zero_filter;

pub use pass::Progress;
pub use plan::{Description, Plan, Source, Target};
pub use rows::{RowJob, Rows, RowsOutput};
pub use transcoder::{Transcoder, transcode};
