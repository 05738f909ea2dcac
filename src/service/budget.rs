//! The memory that all calls share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::codec::limits::Shortage;

/// A call that holds no more than this is small: an embedding, or a few dozen.
const SMALL: u64 = 256 << 10;

/// Never queues: a call that waited would fill its connection's window and starve the others.
pub struct Budget {
    total: u64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(total: u64) -> Self {
        Self { total, used: AtomicU64::new(0) }
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The most that large calls hold, together or alone. The rest is kept for small calls.
    pub fn for_large_calls(&self) -> u64 {
        self.total - self.total / 8
    }

    /// Raises one call's share from `held` to `wanted`.
    pub(super) fn grow(&self, held: u64, wanted: u64, is_probe: bool) -> Result<(), Shortage> {
        let ceiling = match wanted {
            ..=SMALL if is_probe => self.total,
            ..=SMALL => self.total - self.total / 128,
            _ => self.for_large_calls(),
        };
        if wanted > ceiling {
            return Err(Shortage::Never);
        }
        let grown = |used: u64| Some(used + (wanted - held)).filter(|&used| used <= ceiling);
        self.used.fetch_update(Relaxed, Relaxed, grown).map(drop).map_err(|_| Shortage::Busy)
    }

    pub(super) fn release(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}
