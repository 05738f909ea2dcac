//! Cell and element types, tensor types and labels.

mod element;
mod labels;
mod parse;
mod tensor_type;

pub(crate) use element::Layout;
pub use element::{ByteOrder, CellType, ElementType};
pub(crate) use labels::LabelSlice;
pub use labels::Labels;
pub use tensor_type::{Dimension, Size, TensorType};
