//! Runs jobs on several threads, and takes their results in order, in bounded memory.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use crate::files::{Error, Result};

/// The bytes that the jobs which are not yet done may take together, unless there is only one.
const MAX_WORKING: usize = 96 << 20;
/// The bytes of the pieces that all jobs together may have made ahead of the writer.
const MAX_AHEAD: usize = 64 << 20;

/// The allocator would keep for a while what one thread has freed, as the next takes as much again.
fn release_after(bytes: usize) {
    if bytes > MAX_AHEAD {
        mimalloc::collect(true);
    }
}

pub trait Worker: Send + 'static {
    type Job: Send;
    type Piece: Send;

    /// `emit` is given each piece with its bytes. It waits while this job is too far ahead, and fails
    /// once the run has ended.
    fn work(&mut self, job: Self::Job, emit: &mut dyn FnMut(Self::Piece, usize) -> Result) -> Result;
}

/// Each job with the bytes that the work on it takes.
pub type Jobs<J> = Box<dyn Iterator<Item = Result<(J, usize)>> + Send>;

struct Shared<W: Worker> {
    state: Mutex<State<W>>,
    changed: Condvar,
}

struct State<W: Worker> {
    /// Those that no worker has begun, with their numbers and their bytes.
    waiting: VecDeque<(usize, W::Job, usize)>,
    /// What has come of each job, from number `first` on.
    line: VecDeque<Results<W::Piece>>,
    first: usize,
    working: usize,
    ahead: usize,
    is_all_read: bool,
    has_ended: bool,
}

struct Results<P> {
    pieces: VecDeque<(P, usize)>,
    /// A thread that dies must not pass for one that is done.
    end: Option<thread::Result<Result>>,
}

impl<W: Worker> Shared<W> {
    /// `None` once the run has ended.
    fn when(&self, is_ready: impl Fn(&State<W>) -> bool) -> Option<MutexGuard<'_, State<W>>> {
        let state =
            self.changed.wait_while(self.state.lock().ok()?, |state| !state.has_ended && !is_ready(state));
        state.ok().filter(|state| !state.has_ended)
    }

    fn change<T>(
        &self,
        is_ready: impl Fn(&State<W>) -> bool,
        change: impl FnOnce(&mut State<W>) -> T,
    ) -> Option<T> {
        let changed = self.when(is_ready).map(|mut state| change(&mut state));
        self.changed.notify_all();
        changed
    }

    fn read(&self, mut jobs: Jobs<W::Job>, threads: usize) -> Option<()> {
        loop {
            let (job, size, end) = match panic::catch_unwind(AssertUnwindSafe(|| jobs.next().transpose())) {
                Ok(Ok(Some((job, size)))) => (Some(job), size, None),
                ended => (None, 0, Some(ended.map(|last| last.map(drop)))),
            };
            // One job is being written, and each thread has one and another to go on with.
            let has_room = |state: &State<W>| {
                state.line.len() <= 2 * threads && (state.working == 0 || state.working + size <= MAX_WORKING)
            };
            let is_last = job.is_none();
            self.change(has_room, |state| {
                state.waiting.extend(job.map(|job| (state.first + state.line.len(), job, size)));
                state.line.push_back(Results { pieces: VecDeque::new(), end });
                (state.working, state.is_all_read) = (state.working + size, is_last);
            })
            .filter(|()| !is_last)?;
        }
    }

    /// A worker and its allocator keep much of what a job took. So a large job is only for the first
    /// few, as many as could have such jobs at once. None is begun while a piece is over the limit.
    fn work(&self, rank: usize, mut worker: W) -> Option<()> {
        let most = if rank == 0 { usize::MAX } else { MAX_WORKING / (rank + 1) };
        let has_job = |state: &State<W>| {
            state.ahead <= MAX_AHEAD && state.waiting.front().is_some_and(|(.., size)| *size <= most)
        };
        loop {
            let (number, job, size) = self.change(has_job, |state| state.waiting.pop_front())??;
            let mut emit = |piece, bytes| {
                let may_go = |state: &State<W>| {
                    state.ahead + bytes <= MAX_AHEAD
                        || (number == state.first && state.line[0].pieces.is_empty())
                };
                let add = |state: &mut State<W>| {
                    state.line[number - state.first].pieces.push_back((piece, bytes));
                    state.ahead += bytes;
                };
                self.change(may_go, add).ok_or(Error::ClosedPipe)
            };
            let end = panic::catch_unwind(AssertUnwindSafe(|| worker.work(job, &mut emit)));
            release_after(size);
            self.change(
                |_| true,
                |state| {
                    state.line[number - state.first].end = Some(end);
                    state.working -= size;
                },
            )?;
        }
    }

    fn write(&self, mut take: impl FnMut(W::Piece) -> Result) -> Result {
        let mut taken = 0;
        loop {
            // A piece counts until it is written, however long its reader pauses.
            self.change(|_| true, |state| state.ahead -= std::mem::take(&mut taken));
            let has_news = |state: &State<W>| {
                state.line.front().is_some_and(|job| !job.pieces.is_empty() || job.end.is_some())
            };
            let mut state = self.when(has_news).expect("only the writer ends the run");
            if let Some((piece, bytes)) = state.line[0].pieces.pop_front() {
                drop(state);
                self.changed.notify_all();
                taken = bytes;
                take(piece)?;
                release_after(bytes);
                continue;
            }
            let end = state.line.pop_front().and_then(|job| job.end).expect("the job has ended");
            state.first += 1;
            let is_last = state.is_all_read && state.line.is_empty();
            drop(state);
            end.unwrap_or_else(|cause| panic::resume_unwind(cause))?;
            if is_last {
                return Ok(());
            }
        }
    }
}

/// After an error the threads are left to end by themselves, since one may be waiting for input.
pub fn run<W: Worker>(
    threads: usize,
    jobs: Jobs<W::Job>,
    worker: impl Fn() -> Result<W>,
    take: impl FnMut(W::Piece) -> Result,
) -> Result {
    let (waiting, line, first, working, ahead, is_all_read, has_ended) = Default::default();
    let state = Mutex::new(State { waiting, line, first, working, ahead, is_all_read, has_ended });
    let shared = Arc::new(Shared { state, changed: Condvar::new() });
    for rank in 0..threads {
        let (shared, worker) = (shared.clone(), worker()?);
        spawn(move || shared.work(rank, worker))?;
    }
    let reader = shared.clone();
    spawn(move || reader.read(jobs, threads))?;
    let written = shared.write(take);
    shared.change(|_| true, |state| state.has_ended = true);
    written
}

fn spawn(work: impl FnOnce() -> Option<()> + Send + 'static) -> Result {
    let spawned = thread::Builder::new().spawn(work);
    spawned.map(drop).map_err(|error| Error::File(format!("cannot start a thread: {error}")))
}
