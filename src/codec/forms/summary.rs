//! What a tensor holds, in a few figures.

/// What a tensor holds, without its cells.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// All cells.
    pub cell_count: u64,
    /// One for a dense tensor.
    pub block_count: u64,
    /// Cells that are NaN.
    pub nan_count: u64,
    /// Cells that are infinite.
    pub infinite_count: u64,
    /// Cells that are zero.
    pub zero_count: u64,
    /// The least finite cell, if there is one.
    pub min: Option<f64>,
    /// The greatest finite cell, if there is one.
    pub max: Option<f64>,
    /// The compensated sum of the finite cells, if there are any.
    pub sum: Option<f64>,
    /// The compensated sum of the diagonal of a square dense matrix.
    pub trace: Option<f64>,
}
