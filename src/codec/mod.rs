//! Arrays to Vespa tensors and back, with no I/O, clock or runtime.
//!
//! A [`Plan`] says what to read and what to write. A [`Transcoder`] compiles it once, and carries it
//! out on any number of tensors: whole, cut anywhere, or as [`Rows`]. [`transcode`] does one:
//!
//! ```
//! use tensorwire::codec::{Array, ElementType, Format, Plan, Source, Target, transcode};
//!
//! let floats = [1.0f32, -2.0].map(f32::to_le_bytes).concat();
//! let source = Source::Array(Array::new(ElementType::Float32));
//! let plan = Plan::new(source, Target::Encoded(Format::Hex))
//!     .with_type("tensor<bfloat16>(x[2])".parse()?);
//! assert_eq!(transcode(plan, &floats)?.bytes, b"3F80C000");
//! # Ok::<(), tensorwire::codec::Error>(())
//! ```

mod cells;
mod error;
mod forms;
pub mod limits;
mod memory;
mod reason;
mod remedy;
mod spill;
mod transcode;
mod types;

pub use cells::{Conversion, Normalize, Rounding, instruction_set};
#[cfg(feature = "documents")]
pub(crate) use cells::{Converter, read_ahead};
#[cfg(feature = "app")]
pub(crate) use error::Fault;
pub use error::{Error, Place, Result};
#[cfg(feature = "files")]
pub(crate) use forms::GIT_LFS;
#[cfg(any(feature = "documents", feature = "files"))]
pub(crate) use forms::leading_number;
#[cfg(feature = "app")]
pub(crate) use forms::print_floats;
pub use forms::{Array, Format, Output, Summary};
#[cfg(feature = "documents")]
pub(crate) use forms::{has_byte, needs_escapes};
pub use limits::Limits;
pub use reason::Reason;
pub use remedy::Remedy;
pub use spill::{Spill, SpillError, SpillFile};
pub use transcode::{
    Description, Plan, Progress, RowJob, Rows, RowsOutput, Source, Target, Transcoder, transcode,
};
#[cfg(any(feature = "documents", feature = "files"))]
pub(crate) use types::Layout;
pub use types::{ByteOrder, CellType, Dimension, ElementType, Labels, Size, TensorType};
