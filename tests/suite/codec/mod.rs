//! The codec, with no server around it.

mod arrays;
mod conversions;
mod limits;
mod properties;
mod summary;
mod text;
mod vectors;
