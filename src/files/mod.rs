//! Files and pipes, and the formats that hold arrays. Cells are the codec's business.

mod array;
mod bundle;
mod compression;
mod content;
pub mod csv;
mod error;
#[cfg(feature = "app")]
pub mod folder;
mod format;
mod input;
mod keys;
mod matrix;
pub mod npy;
mod open;
#[cfg(feature = "app")]
pub mod order;
mod output;
#[cfg(feature = "app")]
pub mod pandas;
#[cfg(feature = "app")]
pub mod partitions;
mod progress;
mod raw;
mod rows;
#[cfg(feature = "app")]
pub mod table;
mod unfinished;
mod vecs;

pub use crate::escape::{printable, quoted};
pub use array::StoredArray;
pub use bundle::{Bundle, Entry, safetensors};
pub use compression::Compression;
pub use content::Content;
pub use error::{Error, Result};
pub use format::FileFormat;
pub use input::{Input, is_file, unreadable};
pub use keys::Keys;
pub use matrix::{Decimal, FirstColumn, FirstLine, TextOptions};
pub use open::{ArrayFile, Reading, read_in_memory};
pub use output::Output;
pub use progress::Progress;
pub use rows::{Matrix, MatrixRows};
pub use unfinished::survive_size_limit;
