//! One transcoder's account of the memory that grows with its input.

use std::sync::Arc;

use super::error::{Error, Fault, Result};
use super::limits::{Meter, Shortage};
use super::remedy::Remedy;
use super::spill::Spill;

/// What memory is for, and how to do without it.
#[derive(Clone, Copy)]
pub(crate) struct Purpose<'a> {
    pub work: &'a str,
    pub remedies: &'static [Remedy],
}

/// What is copied and written whole, and so cannot be cut to fit a step.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Type,
    Address,
}

/// The copies of a unit of up to this length are among a transcoder's fixed buffers.
pub(crate) const SHORT_UNIT: usize = 4 << 10;
/// Reader, pipeline and writer have four copies of an address, and JSON writes up to six bytes for
/// one of a label. A type has no escapes, and more copies.
const COPIES: u64 = 10;

/// One transcoder's share of a meter, returned when it is dropped.
pub(crate) struct Memory {
    meter: Option<Arc<dyn Meter>>,
    spill: Option<Arc<dyn Spill>>,
    held: u64,
    /// The length of each kind of [`Unit`] that there is room for.
    longest: [usize; 2],
}

impl Memory {
    pub fn new(meter: Option<Arc<dyn Meter>>) -> Self {
        Self { meter, spill: None, held: 0, longest: [SHORT_UNIT; 2] }
    }

    pub fn with_spill(mut self, spill: Option<Arc<dyn Spill>>) -> Self {
        self.spill = spill;
        self
    }

    pub fn spill(&self) -> Option<&dyn Spill> {
        self.spill.as_deref()
    }

    /// The bytes of cells above which they go to a file, if there is one to be had.
    #[inline]
    pub fn share(&self) -> Option<u64> {
        self.spill().map(Spill::share)
    }

    /// Accounts for `bytes` that the caller is about to allocate.
    pub fn take(&mut self, bytes: u64, purpose: Purpose) -> Result<()> {
        match self.meter.as_ref().map_or(Ok(()), |meter| meter.take(bytes)) {
            Ok(()) => self.held = self.held.saturating_add(bytes),
            Err(Shortage::Busy) => return Err(Fault::MemoryBusy.into()),
            Err(Shortage::Never) => return Err(self.too_much(bytes, purpose)),
        }
        Ok(())
    }

    /// Accounts for `bytes` that the caller has freed.
    pub fn give_back(&mut self, bytes: u64) {
        if let (Some(meter), 1..) = (&self.meter, bytes) {
            meter.give_back(bytes);
        }
        self.held -= bytes;
    }

    /// Accounts for a unit of `len` bytes before it is copied or written. Its buffers are kept for
    /// the next, so only the longest counts.
    #[inline]
    pub fn allow_copies(&mut self, unit: Unit, len: usize) -> Result<()> {
        if len > self.longest[unit as usize] { self.lengthen(unit, len) } else { Ok(()) }
    }

    #[cold]
    fn lengthen(&mut self, unit: Unit, len: usize) -> Result<()> {
        let work = match unit {
            Unit::Type => "copying a type with long names",
            Unit::Address => "copying a block's long labels",
        };
        self.take(COPIES * (len - self.longest[unit as usize]) as u64, Purpose { work, remedies: &[] })?;
        self.longest[unit as usize] = len;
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
            .map_err(|_| self.too_much(0, purpose))
    }

    fn too_much(&self, more: u64, Purpose { work, remedies }: Purpose) -> Error {
        Fault::Memory { work: work.to_owned(), needed: self.held.saturating_add(more) }.with(remedies)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.give_back(self.held);
    }
}
