//! Arrays to Vespa tensors and back, with no I/O, clock or runtime.
//!
//! A [`Plan`] says what to read and what to write, and a [`Transcoder`] carries it out on input
//! that may be cut anywhere. [`transcode`] does so in one call:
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

pub mod cells;
mod error;
mod forms;
pub mod limits;
mod transcode;
mod types;

pub use cells::{Conversion, Rounding};
pub use error::{Error, Fault, Place, Reason, Result};
pub use forms::{Array, Format, Output, Summary, View};
pub use limits::Limits;
pub use transcode::{Description, Plan, Progress, Source, Target, Transcoder, transcode};
pub use types::{ByteOrder, CellType, Dimension, ElementType, Labels, Layout, Size, TensorType};
