//! Keeps resident memory near the budget.
//!
//! The allocator holds on to what is freed, which spares the next large call its page faults. That
//! is left alone until the process passes a mark, or falls idle. The threads that use the memory do
//! the looking, and wait while it is given back, so that they cannot outrun that however many they are.

use std::cell::Cell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::service::Budget;

/// A thread touches a few mebibytes in this time.
const LOOK_EVERY: Duration = Duration::from_millis(1);
/// After this long with no large work, and at most twice as long, all free memory goes back.
const IDLE: Duration = Duration::from_secs(2);
/// With less of the budget in use, no work is large.
const LARGE_WORK: u64 = 1 << 20;
/// The program and its threads, beside what calls hold.
const PROGRAM: u64 = 32 << 20;

thread_local! {
    /// When this thread last looked, in microseconds from the start, unless it has tidied up since.
    static LOOKED: Cell<Option<u64>> = const { Cell::new(None) };
}

pub struct Resident {
    budget: Arc<Budget>,
    mark: u64,
    /// Only Linux has this. Elsewhere memory goes back when the allocator sees fit, and when idle.
    statm: Option<File>,
    started: Instant,
    /// Microseconds from the start to the last look by any thread.
    looked: AtomicU64,
    has_huge_pages: AtomicBool,
    releasing: Mutex<()>,
}

impl Resident {
    pub fn new(budget: Arc<Budget>) -> Self {
        // In KiB. Left alone, the allocator gives back only whole huge pages, and keeps all between.
        mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_min_size, 64);
        let statm = File::open("/proc/self/statm").ok();
        Self {
            mark: budget.for_large_calls() + PROGRAM,
            budget,
            statm,
            started: Instant::now(),
            looked: AtomicU64::new(0),
            has_huge_pages: AtomicBool::new(true),
            releasing: Mutex::default(),
        }
    }

    /// To be called between steps of work.
    pub fn look(&self) {
        if self.budget.used() < LARGE_WORK {
            return;
        }
        let now = self.started.elapsed().as_micros() as u64;
        if LOOKED.get().is_some_and(|then| now < then + LOOK_EVERY.as_micros() as u64) {
            return;
        }
        LOOKED.set(Some(now));
        self.looked.store(now, Relaxed);
        let Some(bytes) = self.bytes() else { return };
        self.allow_huge_pages(bytes < self.mark / 2);
        if bytes > self.mark {
            // The allocator lets one thread give memory back, and sends the others on. They would
            // take more for as long as that one is kept off its core, so here they wait for it.
            let _turn = self.releasing.lock().unwrap_or_else(PoisonError::into_inner);
            if self.bytes().is_some_and(|bytes| bytes > self.mark) {
                mimalloc::collect(true);
            }
        }
    }

    /// Huge pages make large calls faster. But a byte then takes 2 MiB, and the kernel fills in
    /// again what has been given back.
    fn allow_huge_pages(&self, allowed: bool) {
        if self.has_huge_pages.swap(allowed, Relaxed) != allowed {
            #[cfg(target_os = "linux")]
            rustix::thread::disable_transparent_huge_pages(!allowed).ok();
        }
    }

    /// To be called by a thread that is about to sleep. What it has freed is its own until it
    /// collects, and no other thread can do that for it.
    pub fn tidy_thread() {
        if LOOKED.take().is_some() {
            mimalloc::collect(false);
        }
    }

    pub async fn release_when_idle(self: Arc<Self>) {
        loop {
            let looked = self.looked.load(Relaxed);
            tokio::time::sleep(IDLE).await;
            if self.looked.load(Relaxed) == looked {
                self.allow_huge_pages(false);
                mimalloc::collect(true);
            }
        }
    }

    fn bytes(&self) -> Option<u64> {
        let mut line = [0; 128];
        let len = self.statm.as_ref()?.read_at(&mut line, 0).ok()?;
        let pages: u64 = str::from_utf8(&line[..len]).ok()?.split(' ').nth(1)?.parse().ok()?;
        Some(pages * rustix::param::page_size() as u64)
    }
}
