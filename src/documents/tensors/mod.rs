//! Between the values of documents and the codec.

mod axes;
mod decoder;
mod encoding;
mod gather;
mod retyper;
mod runs;
mod writer;

pub use decoder::{Decoder, block_bytes, own_type};
pub use encoding::Encoding;
pub use gather::Levels;
pub use runs::{Run, Runs};
pub use writer::{Scratch, TensorWriter};
