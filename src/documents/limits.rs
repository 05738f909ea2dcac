//! The engine's caps, and the account that a growing buffer keeps with its caller's meter.

use std::sync::Arc;

use super::error::{Error, Reason, Result};
use crate::codec::limits::{Meter, Shortage};
use crate::codec::{self, Limits};

/// Bytes in one document, read or written: Vespa's own default limit.
pub const MAX_DOCUMENT: usize = 128 << 20;
/// Levels of lists, maps and structs in one value.
pub const MAX_DEPTH: usize = 64;
/// Keys of a record, an operation or a hit. A map or a tensor may have any number.
pub const MAX_MEMBERS: usize = 1 << 16;
/// What one of them takes while its record is worked on, in bytes for [`Room::cover`].
pub const MEMBER: usize = 80;
/// Bytes of input in one piece of work, which stays in a core's cache with its output.
pub const PIECE: usize = 512 << 10;
/// A step ends with the row that takes its output past this many bytes.
pub const STEP: usize = 3 * PIECE;

pub fn too_large() -> Error {
    let problem = format!("the document is larger than the limit of {} MiB", MAX_DOCUMENT >> 20);
    Reason::LimitExceeded.says(problem)
}

pub fn too_deep() -> Error {
    Reason::LimitExceeded.says(format!("the value is nested deeper than the limit of {MAX_DEPTH} levels"))
}

/// What one buffer has been granted. It goes back to the meter when this is dropped.
#[derive(Default)]
pub struct Room {
    pub meter: Option<Arc<dyn Meter>>,
    granted: usize,
}

impl Room {
    pub fn new(meter: Option<Arc<dyn Meter>>) -> Self {
        Self { meter, granted: 0 }
    }

    /// Room for another buffer, from the same meter.
    pub fn another(&self) -> Self {
        Self::new(self.meter.clone())
    }

    /// A few bytes of cells by address may stand for any number of zeros.
    pub fn codec_limits(&self) -> Limits {
        let limits = Limits::default().with_max_output(8 * MAX_DOCUMENT as u64);
        self.meter.iter().cloned().fold(limits, Limits::with_meter)
    }

    /// To be called before the buffer grows to `bytes`.
    #[inline]
    pub fn cover(&mut self, bytes: usize) -> Result {
        if bytes <= self.granted { Ok(()) } else { self.grow(bytes) }
    }

    /// To be called before the members of a `record` are listed. A short one has too few to matter.
    #[inline]
    pub fn cover_members(&mut self, record: &[u8]) -> Result {
        match (&self.meter, record.len()) {
            (None, _) | (_, ..=0x2000) => Ok(()),
            _ => self.cover(MEMBER * memchr::memchr_iter(b':', record).count().min(MAX_MEMBERS)),
        }
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result {
        // A vector that holds so many bytes may have room for twice as many.
        let (granted, charge) =
            (bytes.saturating_add(bytes / 4), |bytes: usize| (bytes as u64).saturating_mul(2));
        match self.meter.as_ref().map_or(Ok(()), |meter| meter.take(charge(granted - self.granted))) {
            Ok(()) => self.granted = granted,
            Err(Shortage::Busy) => {
                return Err(
                    Reason::Codec(codec::Reason::MemoryBusy).says("the memory is in use by other work")
                );
            }
            Err(Shortage::Never) => {
                let problem =
                    format!("the work needs {} bytes of memory, more than there is", charge(granted));
                return Err(Reason::Codec(codec::Reason::MemoryLimit).says(problem));
            }
        }
        Ok(())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if let (Some(meter), 1..) = (&self.meter, self.granted) {
            meter.give_back(2 * self.granted as u64);
        }
    }
}
