//! Vespa's typed binary format. `docs/forms.md` has its layout.

mod read;
mod tag;
mod write;

pub(super) use read::BinaryReader;
pub(super) use write::BinaryWriter;
