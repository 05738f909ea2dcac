//! The constants of the format.

/// The bits of the tag: which parts follow it.
pub(super) const HAS_MAPPED: u64 = 1;
pub(super) const HAS_INDEXED: u64 = 2;
pub(super) const HAS_CELL_TYPE: u64 = 4;

/// Marks an int of four bytes.
pub(super) const WIDE: u32 = 1 << 31;
