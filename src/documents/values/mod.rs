//! A value of JSON, of an Arrow column or of a caller's record, seen in one way.

mod cells;
mod column;
mod datum;
mod grid;
mod json;
mod kind;
mod logical;
mod text;
mod time;
mod value;

pub use cells::{Cells, null_cell};
pub use column::{Class, Column, Data, Shape, Span};
pub use datum::{Datum, Tensor};
pub use grid::Grid;
pub use json::{Json, Members, string_end};
pub use kind::Kind;
pub use logical::{Axes, column_of};
pub use text::{check_encoding, check_text, from_base64, write_string, write_text};
pub use time::{Epoch, Time};
pub use value::Value;
