//! Vespa's typed binary format. `docs/forms.md` has its layout.

mod read;
mod write;

pub(super) use read::BinaryReader;
pub(super) use write::BinaryWriter;

/// The bits of the tag: which parts follow it.
const HAS_MAPPED: u64 = 1;
const HAS_INDEXED: u64 = 2;
const HAS_CELL_TYPE: u64 = 4;

/// Marks an int of four bytes.
const WIDE: u32 = 1 << 31;
