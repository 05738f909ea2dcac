//! Files and pipes, and the headers of the array formats. Cells are the codec's business.

mod array;
mod format;
mod input;
pub mod npy;
mod output;
pub mod safetensors;
mod unfinished;

pub use array::StoredArray;
pub use format::FileFormat;
pub use input::Input;
pub use output::Output;
