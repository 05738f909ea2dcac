//! Every cap, and the account of memory that grows with the input.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::{Fault, Result};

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
    /// Input that declares a larger result than this many bytes is refused at once.
    pub max_output: u64,
    /// Roughly how many bytes one call reads or writes before it pauses.
    pub step: usize,
    /// Asked before any buffer grows with the input.
    pub meter: Option<Arc<dyn Meter>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_output: u64::MAX, step: 256 << 10, meter: None }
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

/// What memory is for, and how to do without it.
#[derive(Clone, Copy)]
pub(crate) struct Purpose<'a> {
    pub work: &'static str,
    pub advice: &'a str,
}

/// One transcoder's share of a meter, returned when it is dropped.
pub(crate) struct Memory {
    meter: Option<Arc<dyn Meter>>,
    held: u64,
}

impl Memory {
    pub fn new(meter: Option<Arc<dyn Meter>>) -> Self {
        Self { meter, held: 0 }
    }

    /// Accounts for `bytes` that the caller is about to allocate.
    pub fn take(&mut self, bytes: u64, purpose: Purpose) -> Result<()> {
        match self.meter.as_ref().map_or(Ok(()), |meter| meter.take(bytes)) {
            Ok(()) => self.held = self.held.saturating_add(bytes),
            Err(Shortage::Busy) => return Err(Fault::Overloaded.into()),
            Err(Shortage::Never) => return Err(self.too_much(bytes, purpose).into()),
        }
        Ok(())
    }

    /// Makes room for `more` items, at least doubling a buffer that has to grow.
    #[inline]
    pub fn reserve<T>(&mut self, buffer: &mut Vec<T>, more: u64, purpose: Purpose) -> Result<()> {
        if more <= (buffer.capacity() - buffer.len()) as u64 {
            return Ok(());
        }
        let (len, capacity) = (buffer.len() as u64, buffer.capacity() as u64);
        let wanted = len.saturating_add(more).max(2 * capacity);
        let bytes = (wanted - capacity).saturating_mul(size_of::<T>() as u64);
        self.take(bytes, purpose)?;
        buffer
            .try_reserve_exact(usize::try_from(wanted - len).unwrap_or(usize::MAX))
            .map_err(|_| self.too_much(0, purpose).into())
    }

    fn too_much(&self, more: u64, Purpose { work, advice }: Purpose) -> Fault {
        Fault::Memory { work, needed: self.held.saturating_add(more), advice: advice.to_owned() }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let (Some(meter), 1..) = (&self.meter, self.held) {
            meter.give_back(self.held);
        }
    }
}
