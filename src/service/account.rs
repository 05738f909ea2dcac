//! One call's share of the budget, and the record of its work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Budget, Cause, Refusal};
use crate::codec::limits::{Meter, Shortage};
use crate::codec::{CellType, Error, Fault};

tokio::task_local! {
    /// tonic gives a message codec no way to see its request, so the account goes with the task.
    static CURRENT: Arc<Account>;
}

/// What a call holds memory for.
#[derive(Clone, Copy)]
pub enum Part {
    /// Its task, headers and scratch buffers.
    Base,
    /// What the client may send on a stream while the server is not reading.
    Window,
    /// A message as it arrives.
    Received,
    /// A message's strings and lists, once it is parsed.
    Parsed,
    /// What the codec holds.
    Work,
    /// The result as it is made.
    Result,
    /// Replies on their way out.
    Sending,
}

/// A call's share only grows, since buffers are reused at their largest size. It goes back when
/// the last holder of the account is dropped, which for a reply is when its bytes are written.
pub struct Account {
    budget: Arc<Budget>,
    is_probe: bool,
    share: Mutex<Share>,
    started: Instant,
    /// Microseconds from the start to the last progress.
    progressed: AtomicU64,
    cells: [AtomicU64; CellType::ALL.len()],
}

#[derive(Default)]
struct Share {
    parts: [u64; Part::Sending as usize + 1],
    held: u64,
}

impl Account {
    /// An account that holds nothing yet. A health probe may use the last of the budget.
    pub fn new(budget: Arc<Budget>, is_probe: bool) -> Self {
        let (share, progressed, cells) = Default::default();
        Self { budget, is_probe, share, started: Instant::now(), progressed, cells }
    }

    /// Runs a call with this as its [`current`](Self::current) account.
    pub fn scope<F: Future>(self: Arc<Self>, call: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, call)
    }

    pub(super) fn current() -> Arc<Self> {
        CURRENT.get()
    }

    /// Says how much each of these parts now takes, or is about to.
    pub fn charge(&self, parts: &[(Part, u64)]) -> Result<(), Refusal> {
        let mut share = self.share();
        let mut wanted = share.parts;
        parts.iter().for_each(|&(part, bytes)| wanted[part as usize] = bytes);
        self.grow(&mut share, wanted).map_err(|shortage| match shortage {
            Shortage::Busy => Error::from(Fault::Overloaded).into(),
            Shortage::Never => Cause::MemoryLimit.because(format!(
                "the call needs {} bytes of memory, and one call may hold {}; send it as a stream of small messages",
                wanted.iter().sum::<u64>(),
                self.budget.for_large_calls(),
            )),
        })
    }

    fn grow(&self, share: &mut Share, parts: [u64; Part::Sending as usize + 1]) -> Result<(), Shortage> {
        let wanted = parts.into_iter().fold(0, u64::saturating_add);
        if wanted > share.held {
            self.budget.grow(share.held, wanted, self.is_probe)?;
            share.held = wanted;
        }
        share.parts = parts;
        Ok(())
    }

    fn share(&self) -> MutexGuard<'_, Share> {
        self.share.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    /// Notes that bytes have moved or work has been done.
    pub fn note_progress(&self) {
        self.progressed.store(self.started.elapsed().as_micros() as u64, Relaxed);
    }

    pub fn last_progress(&self) -> Instant {
        self.started + Duration::from_micros(self.progressed.load(Relaxed))
    }

    pub(super) fn count_cells(&self, cell_type: CellType, cells: u64) {
        self.cells[cell_type as usize].fetch_add(cells, Relaxed);
    }

    /// The cells of all tensors that the call has finished, in the order of [`CellType::ALL`].
    pub fn cells(&self) -> [u64; CellType::ALL.len()] {
        self.cells.each_ref().map(|cells| cells.load(Relaxed))
    }
}

impl Meter for Account {
    fn take(&self, bytes: u64) -> Result<(), Shortage> {
        let mut share = self.share();
        let mut parts = share.parts;
        parts[Part::Work as usize] = parts[Part::Work as usize].saturating_add(bytes);
        self.grow(&mut share, parts)
    }

    fn give_back(&self, bytes: u64) {
        self.share().parts[Part::Work as usize] -= bytes;
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.budget.release(self.share().held);
    }
}
