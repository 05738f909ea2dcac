//! Runs jobs on all cores, and takes their results in order, in bounded memory.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::{panic, thread};

use crate::files::{Error, Result};

/// Beyond this, the one reader and the one writer set the pace.
const MAX_THREADS: usize = 16;
/// The pieces that all jobs together may have made ahead of the writer.
const MAX_PIECES: usize = 160;

pub trait Worker: Send + 'static {
    type Job: Send;
    type Piece: Send;

    /// `emit` waits while this job is too far ahead, and fails once the run has ended.
    fn work(&mut self, job: Self::Job, emit: &mut dyn FnMut(Self::Piece) -> Result) -> Result;
}

/// `None` ends a job, so that a worker that dies cannot pass for one that is done.
type Message<W> = Result<Option<<W as Worker>::Piece>>;

fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// How many pieces a job can make before it is its turn.
pub fn pieces_ahead() -> usize {
    // One job is being written, one for each thread waits in line, and one is about to join them.
    MAX_PIECES / (threads() + 2)
}

/// The first piece is made before any other is begun, so that it can settle what they share.
///
/// After an error the threads are left to end by themselves, since one may be waiting for input.
pub fn run<W: Worker>(
    jobs: impl Iterator<Item = Result<W::Job>> + Send + 'static,
    worker: impl Fn() -> W,
    mut take: impl FnMut(W::Piece) -> Result,
) -> Result {
    let (to_workers, work) = mpsc::channel::<(W::Job, SyncSender<Message<W>>)>();
    let (to_line, line) = mpsc::sync_channel::<Receiver<Message<W>>>(threads());
    let (gate, is_open) = mpsc::channel::<()>();
    let work = Arc::new(Mutex::new(work));
    for _ in 0..threads() {
        let (work, mut worker) = (work.clone(), worker());
        spawn(move || {
            while let Some((job, pieces)) = work.lock().ok().and_then(|work| work.recv().ok()) {
                let mut emit = |piece| pieces.send(Ok(Some(piece))).map_err(|_| Error::ClosedPipe);
                let ended = worker.work(job, &mut emit);
                let _ = pieces.send(ended.map(|()| None));
            }
        })?;
    }
    drop(work);
    let ahead = pieces_ahead();
    let reader = spawn(move || {
        for job in jobs {
            let (pieces, place) = mpsc::sync_channel(ahead);
            let goes_on = match job {
                Ok(job) => to_workers.send((job, pieces)).is_ok(),
                Err(error) => pieces.send(Err(error)).is_err(),
            };
            if to_line.send(place).is_err() || !goes_on {
                return;
            }
            let _ = is_open.recv();
        }
    })?;
    let mut gate = Some(gate);
    for place in line {
        loop {
            let message = place.recv().expect("a worker ends each of its jobs");
            gate.take();
            let Some(piece) = message? else { break };
            take(piece)?;
        }
    }
    reader.join().map_err(|cause| panic::resume_unwind(cause))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<thread::JoinHandle<()>> {
    thread::Builder::new().spawn(work).map_err(|error| Error::File(format!("cannot start a thread: {error}")))
}
