//! Files and pipes, and the formats that hold arrays. Cells are the codec's business.

mod array;
mod bundle;
mod compression;
mod content;
mod error;
mod escape;
mod format;
mod input;
mod matrix;
pub mod npy;
mod open;
mod output;
mod raw;
mod unfinished;
mod vecs;

pub use array::StoredArray;
pub use bundle::{Bundle, Entry, safetensors};
pub use compression::Compression;
pub use content::Content;
pub use error::{Error, Result};
pub use escape::{printable, quoted};
pub use format::FileFormat;
pub use input::Input;
pub use matrix::{Decimal, FirstColumn, FirstLine, TextOptions};
pub use open::{ArrayFile, Reading, read_in_memory};
pub use output::Output;
pub use unfinished::survive_size_limit;
