//! Vespa's typed binary format. `docs/forms.md` has its layout.

mod read;
mod tag;
mod write;

pub(super) use read::BinaryReader;
pub(super) use write::BinaryWriter;

use super::counter::Counter;

/// For labels as this format has them: a length, and then the digits.
fn counter(first: u64) -> Counter {
    Counter::at(first, |len| [&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10][len..=len], &[]])
}
