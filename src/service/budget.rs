//! The memory that all calls share.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use crate::codec::limits::Shortage;

/// A call that holds no more than this is tiny: an embedding or a few.
const TINY: u64 = 64 << 10;
/// And one that holds no more than this is small: a few dozen.
const SMALL: u64 = 256 << 10;

/// What a stream of short messages and replies holds beside its window.
const NARROW: u64 = 96 << 10;
/// What one of full chunks holds: two requests, and replies being made, framed and sent.
const WIDE: u64 = 1792 << 10;

/// How much of the budget may be in use for a call still to get more, beside its size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    New,
    /// Has come so far that it goes before new calls of its size.
    UnderWay,
    /// A health check.
    Probe,
}

/// The size of a stream's messages and replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Narrow,
    Wide,
}

/// No new call queues: it would hold a window of requests that nothing pays for.
pub struct Budget {
    total: u64,
    window: u64,
    used: AtomicU64,
    room_to_widen: Notify,
}

impl Budget {
    /// `window` is what a client may send on a stream while the server does not read.
    pub fn new(total: u64, window: u64) -> Self {
        Self { total, window, used: AtomicU64::new(0), room_to_widen: Notify::new() }
    }

    pub fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub fn is_half_full(&self) -> bool {
        self.used() > self.total / 2
    }

    /// The most that new large calls hold together, and that any call holds alone.
    pub fn for_large_calls(&self) -> u64 {
        self.all_but(16)
    }

    fn for_calls_under_way(&self) -> u64 {
        self.all_but(10)
    }

    /// Each kind of call leaves some 128ths to those that go before it.
    fn all_but(&self, parts: u64) -> u64 {
        self.total - self.total * parts / 128
    }

    /// What is set aside for a stream. A narrow one counts on the room that new calls leave, should
    /// it have to widen; where that is too little, all are wide.
    pub(super) fn for_stream(&self, width: Width) -> u64 {
        let can_widen = self.for_calls_under_way() - self.for_large_calls() >= WIDE - NARROW;
        let buffers = if width == Width::Narrow && can_widen { NARROW } else { WIDE };
        (self.window + buffers).min(self.for_large_calls().saturating_sub(TINY))
    }

    /// How much may be in use for a call to hold `wanted`.
    fn ceiling(&self, wanted: u64, rank: Rank) -> Result<u64, Shortage> {
        let (ceiling, alone) = match (wanted, rank) {
            (..=SMALL, Rank::Probe) => (self.total, self.total),
            (..=TINY, _) => (self.all_but(1), self.all_but(1)),
            (..=SMALL, _) => (self.all_but(6), self.all_but(6)),
            (_, Rank::UnderWay) => (self.for_calls_under_way(), self.for_large_calls()),
            (_, Rank::New | Rank::Probe) => (self.for_large_calls(), self.for_large_calls()),
        };
        if wanted > alone { Err(Shortage::Never) } else { Ok(ceiling) }
    }

    /// What [`grow`](Self::grow) would say now.
    pub(super) fn check(&self, held: u64, wanted: u64, rank: Rank) -> Result<(), Shortage> {
        let ceiling = self.ceiling(wanted, rank)?;
        if self.used() + (wanted - held) > ceiling { Err(Shortage::Busy) } else { Ok(()) }
    }

    /// Raises one call's share from `held` to `wanted`.
    pub(super) fn grow(&self, held: u64, wanted: u64, rank: Rank) -> Result<(), Shortage> {
        let ceiling = self.ceiling(wanted, rank)?;
        let grown = |used: u64| Some(used + (wanted - held)).filter(|&used| used <= ceiling);
        self.used.fetch_update(SeqCst, SeqCst, grown).map(drop).map_err(|_| Shortage::Busy)
    }

    pub(super) fn release(&self, bytes: u64) {
        let before = self.used.fetch_sub(bytes, SeqCst);
        let line = self.for_calls_under_way().saturating_sub(WIDE - NARROW);
        if before > line && before - bytes <= line {
            self.room_to_widen.notify_waiters();
        }
    }

    /// Resolves when, after this call, room for a stream to widen next comes free.
    pub(super) fn room_to_widen(&self) -> Notified<'_> {
        self.room_to_widen.notified()
    }
}
