//! Inputs that have rows and columns.

#[cfg(not(feature = "parquet"))]
mod absent;
#[cfg(feature = "parquet")]
mod check;
#[cfg(feature = "parquet")]
mod column;
mod matrix;
#[cfg(feature = "parquet")]
mod table;

#[cfg(not(feature = "parquet"))]
pub use absent::Table;
#[cfg(feature = "parquet")]
pub use column::Column;
pub use matrix::{Matrix, MatrixRows};
#[cfg(feature = "parquet")]
pub use table::{Batch, Table, empty_array};
