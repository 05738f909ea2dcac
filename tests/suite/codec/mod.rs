//! The codec, with no server around it.

mod arrays;
mod limits;
mod ordinary_input;
mod properties;
mod remedies;
mod reuse;
mod rows;
mod shaping;
mod spill;
mod steps;
mod summary;
mod text;
mod vectors;
