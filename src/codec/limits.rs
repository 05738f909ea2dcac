//! Every cap, fixed or chosen by the caller.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::{Fault, Result};
use super::spill::Spill;

/// Dimensions in one tensor. Vespa has no limit; real tensors have a handful.
pub const MAX_DIMENSIONS: u64 = 128;
/// Bytes in a dimension's name.
pub const MAX_NAME: u64 = 1 << 10;
/// Bytes in a label.
pub const MAX_LABEL: u64 = 64 << 10;
/// A dimension's size and the number of blocks: the largest int of the binary format.
pub const MAX_SIZE: u64 = (1 << 31) - 1;
/// Cells in one tensor, so that no count of bytes overflows.
pub const MAX_CELLS: u64 = 1 << 56;
/// Bytes in one number in text. The exact decimal form of any double has fewer than 1,100.
pub const MAX_NUMBER: u64 = 4 << 10;
/// Bytes in a type string: the most dimensions with the longest names, and room for spaces.
pub const MAX_TYPE: u64 = 2 * MAX_DIMENSIONS * MAX_NAME;

#[inline]
pub(crate) fn check(what: &'static str, found: u64, limit: u64) -> Result<()> {
    if found > limit { Err(Fault::Limit { what, found, limit }.into()) } else { Ok(()) }
}

#[inline]
pub(crate) fn check_label(bytes: usize) -> Result<()> {
    check("a label's length in bytes", bytes as u64, MAX_LABEL)
}

/// What one transcoder may use. The default limits nothing.
#[derive(Clone)]
pub struct Limits {
    pub(crate) max_output: u64,
    pub(crate) step: usize,
    pub(crate) meter: Option<Arc<dyn Meter>>,
    pub(crate) spill: Option<Arc<dyn Spill>>,
}

impl Limits {
    /// Refuses, at once, input that declares a larger result than this many bytes.
    pub fn with_max_output(self, max_output: u64) -> Self {
        Self { max_output, ..self }
    }

    /// Pauses after reading or writing about this many bytes. Default: 256 KiB.
    ///
    /// Whatever the plan and the input, a step writes at most twice as much, or five times where
    /// zeros are dropped, and what cannot be cut: the type, one block's address, and a run of 16 KiB
    /// of labels with their escapes. A long type or address is charged to the
    /// [meter](Self::with_meter) before it is written.
    pub fn with_step(self, step: usize) -> Self {
        Self { step: step.max(1), ..self }
    }

    /// Asks `meter` before any buffer grows with the input.
    pub fn with_meter(self, meter: Arc<dyn Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Keeps held cells in a file from `spill`, where they are more than its share of memory.
    pub fn with_spill(self, spill: Arc<dyn Spill>) -> Self {
        Self { spill: Some(spill), ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_output: u64::MAX, step: 256 << 10, meter: None, spill: None }
    }
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max_output, step, .. } = self;
        f.debug_struct("Limits").field("max_output", max_output).field("step", step).finish_non_exhaustive()
    }
}

/// Grants memory for work that cannot be done in one pass.
pub trait Meter: Send + Sync {
    /// Takes `bytes` more, or takes nothing and says why.
    fn take(&self, bytes: u64) -> Result<(), Shortage>;
    /// Returns bytes that were taken.
    fn give_back(&self, bytes: u64);
}

/// Why a [`Meter`] refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// Others hold the memory now.
    Busy,
    /// It would not fit even alone.
    Never,
}

/// A [`Meter`] with a fixed number of bytes, for transcoders that do not wait for each other.
#[derive(Debug)]
pub struct Allowance(AtomicU64);

impl Allowance {
    /// An allowance of `bytes`.
    pub fn new(bytes: u64) -> Self {
        Self(bytes.into())
    }

    /// The bytes that are not taken.
    pub fn left(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Meter for Allowance {
    fn take(&self, bytes: u64) -> Result<(), Shortage> {
        let taken = self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes));
        taken.map(drop).map_err(|_| Shortage::Never)
    }

    fn give_back(&self, bytes: u64) {
        self.0.fetch_add(bytes, Relaxed);
    }
}
