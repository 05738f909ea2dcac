//! Small blocks, many at a time, on their way from a reader to a writer.

use crate::codec::types::LabelSlice;

/// One or more whole blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<'a> {
    pub count: usize,
    pub addresses: Addresses<'a>,
    pub cells: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Addresses<'a> {
    /// Each block's label is its number, and the first has this one.
    Numbered(u64),
    /// As `Numbered`, but only the blocks in these places are left.
    Chosen(u64, &'a [usize]),
    Listed(LabelSlice<'a>),
}
