//! One call's share of the budget, and the record of its work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::budget::{Budget, Rank, Width};
use super::status::{Cause, Refusal};
use crate::codec::limits::{Meter, Shortage};
use crate::codec::{CellType, Error, Fault};

/// The largest message that a stream's reservation covers: a chunk of 256 KiB, with room to spare.
pub const FLAT_MESSAGE: u64 = 320 << 10;
/// The largest message or reply of a narrow stream.
pub const NARROW_MESSAGE: u64 = 8 << 10;
/// Long enough for other large calls to be answered. Those that wait may be all that hold memory.
const PATIENCE: Duration = Duration::from_secs(2);
const LOOK_AGAIN: Duration = Duration::from_millis(20);

tokio::task_local! {
    /// tonic gives a message codec no way to see its request, so the account goes with the task.
    static CURRENT: Arc<Account>;
}

/// What a call holds memory for.
#[derive(Clone, Copy)]
pub enum Part {
    /// Its task and headers.
    Base,
    /// A stream's messages that wait to be read.
    Backlog,
    /// A message as it arrives.
    Received,
    /// A stream's message that is being worked on, while the next arrives.
    InHand,
    /// A message once it is decompressed.
    Inflated,
    /// A message's strings and lists, once it is parsed.
    Parsed,
    /// What the codec holds.
    Work,
    /// The result as it is made.
    Result,
    /// Replies on their way out.
    Sending,
}

impl Part {
    const ALL: [Self; 9] = {
        use Part::*;
        [Base, Backlog, Received, InHand, Inflated, Parsed, Work, Result, Sending]
    };

    /// Up to this size, the part is paid for by an admitted stream's reservation.
    fn reserved(self) -> u64 {
        match self {
            Self::Base => 0,
            Self::Backlog => u64::MAX,
            Self::Received | Self::InHand | Self::Inflated => FLAT_MESSAGE,
            Self::Parsed | Self::Work => 32 << 10,
            Self::Result | Self::Sending => 2 << 20,
        }
    }
}

/// A call's share only grows, since buffers are reused at their largest size, unless it is
/// [trimmed](Self::trim). It goes back when the last holder of the account is dropped, which for a
/// reply is when its bytes are written.
pub struct Account {
    budget: Arc<Budget>,
    share: Mutex<Share>,
    cells: [AtomicU64; CellType::ALL.len()],
    rows: [AtomicU64; 2],
}

#[derive(Clone, Copy)]
struct Share {
    parts: [u64; Part::ALL.len()],
    held: u64,
    rank: Rank,
    /// What the stream is seen to need.
    width: Width,
    /// What it has been given, once it is admitted.
    reservation: Option<Width>,
    /// Such a stream is not admitted later. The refusal may be on its way from another task, and
    /// must not follow a reply.
    was_refused: bool,
}

impl Account {
    /// An account that holds nothing yet.
    pub fn new(budget: Arc<Budget>, rank: Rank) -> Self {
        let share = Share {
            parts: [0; _],
            held: 0,
            rank,
            width: Width::Narrow,
            reservation: None,
            was_refused: false,
        };
        Self { budget, share: Mutex::new(share), cells: Default::default(), rows: Default::default() }
    }

    /// Runs a call with this as its [`current`](Self::current) account.
    pub fn scope<F: Future>(self: Arc<Self>, call: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, call)
    }

    pub fn current() -> Arc<Self> {
        CURRENT.get()
    }

    /// Says how much each of these parts now takes, or is about to.
    pub fn charge(&self, parts: &[(Part, u64)]) -> Result<(), Refusal> {
        self.change(|share| share.set(parts)).map_err(|lack| self.refusal(lack))
    }

    /// As [`charge`](Self::charge), but a call that is under way waits a little for room, since
    /// refusing it wastes all its time so far.
    pub async fn charge_patiently(&self, parts: &[(Part, u64)]) -> Result<(), Refusal> {
        for _ in 0..PATIENCE.div_duration_f32(LOOK_AGAIN) as u32 {
            match self.change(|share| share.set(parts)) {
                Ok(()) => return Ok(()),
                Err((Shortage::Busy, _)) if self.share().rank == Rank::UnderWay => {}
                Err(_) => break,
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        self.charge(parts)
    }

    /// Fails if that charge would, but takes nothing.
    pub fn check(&self, parts: &[(Part, u64)]) -> Result<(), Refusal> {
        let mut share = self.share();
        let mut changed = *share;
        changed.set(parts);
        let needed = self.needed(&changed);
        if needed <= share.held {
            return Ok(());
        }
        let outcome = self.budget.check(share.held, needed, share.rank);
        share.was_refused |= outcome.is_err();
        outcome.map_err(|shortage| self.refusal((shortage, needed)))
    }

    /// Lowers these parts, and gives back all that the call no longer needs.
    pub fn trim(&self, parts: &[(Part, u64)]) {
        let mut share = self.share();
        share.set(parts);
        let spare = share.held.saturating_sub(self.needed(&share));
        share.held -= spare;
        self.budget.release(spare);
    }

    /// From now on the call goes before new ones.
    pub fn promote(&self) {
        let mut share = self.share();
        if share.rank == Rank::New {
            share.rank = Rank::UnderWay;
        }
    }

    /// Sets aside a stream's window and buffers, once. After this, nothing that a stream of flat
    /// memory charges is refused.
    pub fn admit_stream(&self) -> Result<(), Refusal> {
        let admit = |share: &mut Share| share.reservation = share.reservation.or(Some(share.width));
        self.change(admit).map_err(|lack| self.refusal(lack))
    }

    /// Notes that the stream has a message or a reply above [`NARROW_MESSAGE`].
    pub fn expect_wide(&self) {
        self.share().width = Width::Wide;
    }

    pub(super) fn width(&self) -> Width {
        self.share().width
    }

    /// Whether the stream was admitted as narrow and has turned out wide.
    pub fn must_widen(&self) -> bool {
        let share = self.share();
        share.reservation.is_some_and(|reserved| reserved != share.width)
    }

    /// Waits until the stream has what it [must](Self::must_widen). The wait ends, since new calls
    /// leave room for this, and streams that have widened need no more.
    pub async fn widen(&self) -> Result<(), Refusal> {
        while self.must_widen() {
            let room = self.budget.room_to_widen();
            match self.change(|share| (share.reservation, share.rank) = (Some(Width::Wide), Rank::UnderWay)) {
                Err((Shortage::Busy, _)) => room.await,
                outcome => outcome.map_err(|lack| self.refusal(lack))?,
            }
        }
        Ok(())
    }

    /// Makes a change if the budget has room for it. A failure says how much was needed.
    fn change(&self, change: impl FnOnce(&mut Share)) -> Result<(), (Shortage, u64)> {
        let mut share = self.share();
        let mut changed = *share;
        change(&mut changed);
        let needed = self.needed(&changed);
        if share.was_refused && share.reservation.is_none() && changed.reservation.is_some() {
            return Err((Shortage::Busy, needed));
        }
        if needed > share.held {
            let outcome = self.budget.grow(share.held, needed, changed.rank);
            share.was_refused |= outcome.is_err();
            outcome.map_err(|shortage| (shortage, needed))?;
            changed.held = needed;
        }
        *share = changed;
        Ok(())
    }

    fn needed(&self, share: &Share) -> u64 {
        let Some(width) = share.reservation else {
            return share.parts.into_iter().fold(0, u64::saturating_add);
        };
        let beyond = Part::ALL.into_iter().zip(share.parts).filter(|&(part, bytes)| bytes > part.reserved());
        beyond.map(|(_, bytes)| bytes).fold(self.budget.for_stream(width), u64::saturating_add)
    }

    fn refusal(&self, (shortage, needed): (Shortage, u64)) -> Refusal {
        match shortage {
            Shortage::Busy => Error::from(Fault::MemoryBusy).into(),
            Shortage::Never => Cause::MemoryLimit.because(format!(
                "the call needs {needed} bytes of memory, and one call may hold {}; send it as a stream of small messages",
                self.budget.for_large_calls(),
            )),
        }
    }

    fn share(&self) -> MutexGuard<'_, Share> {
        self.share.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count_cells(&self, cell_type: CellType, cells: u64) {
        self.cells[cell_type as usize].fetch_add(cells, Relaxed);
    }

    pub(super) fn count_all_cells(&self, cells: [u64; CellType::ALL.len()]) {
        CellType::ALL
            .into_iter()
            .zip(cells)
            .for_each(|(cell_type, cells)| self.count_cells(cell_type, cells));
    }

    /// The cells of all tensors that the call has finished, in the order of [`CellType::ALL`].
    pub fn cells(&self) -> [u64; CellType::ALL.len()] {
        self.cells.each_ref().map(|cells| cells.load(Relaxed))
    }

    pub(super) fn count_rows(&self, ok: u64, failed: u64) {
        for (rows, count) in self.rows.iter().zip([ok, failed]) {
            rows.fetch_add(count, Relaxed);
        }
    }

    /// The rows that have succeeded, and those that have failed.
    pub fn rows(&self) -> [u64; 2] {
        self.rows.each_ref().map(|rows| rows.load(Relaxed))
    }
}

impl Share {
    fn set(&mut self, parts: &[(Part, u64)]) {
        parts.iter().for_each(|&(part, bytes)| self.parts[part as usize] = bytes);
    }
}

impl Meter for Account {
    fn take(&self, bytes: u64) -> Result<(), Shortage> {
        let take = |share: &mut Share| {
            share.parts[Part::Work as usize] = share.parts[Part::Work as usize].saturating_add(bytes);
        };
        self.change(take).map_err(|(shortage, _)| shortage)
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

#[cfg(test)]
mod tests;
