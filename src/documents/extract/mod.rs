//! Vespa's documents and hits to a table, or one of their fields to a matrix.

mod arrow;
mod blocks;
mod builder;
mod columns;
mod guess;
mod hits;
mod matrix;
mod reader;
mod rows;
mod series;
mod survey;
mod table;

pub use columns::Columns;
pub use hits::{Hits, Stacked};
pub use matrix::{MatrixPiece, Stacker};
pub use reader::HitReader;
pub use series::{Held, Series};
pub use survey::{SAMPLE, Survey};
pub use table::Extractor;
