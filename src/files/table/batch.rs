//! What both readers give, and how they fail.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow_array::RecordBatch;

use crate::files::{Error, Result};

pub struct Batch {
    pub rows: RecordBatch,
    pub first_row: u64,
    /// Its share of the file.
    pub bytes: u64,
    /// The memory that it holds, near enough.
    pub size: usize,
}

/// Batches that are decoded by the thread that goes through them.
pub struct Run {
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + Send>,
    /// The memory that this takes, near enough.
    pub size: usize,
}

pub type Runs = Box<dyn Iterator<Item = Result<Run>> + Send>;

/// Decodes on the thread that asks for the runs, so that others can share the batches.
pub fn each_alone(batches: impl Iterator<Item = Result<Batch>> + Send + 'static) -> Runs {
    Box::new(
        batches.map(|batch| {
            batch.map(|batch| Run { size: batch.size, batches: Box::new([Ok(batch)].into_iter()) })
        }),
    )
}

/// The libraries panic on some damaged files, and that is a fault of the file like any other.
pub fn guard<T, E: Display>(name: &str, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.map_err(|_| damaged(name, "its parts do not fit together"))?.map_err(|error| damaged(name, error))
}

pub fn damaged(name: &str, cause: impl Display) -> Error {
    Error::File(format!("{name}: the table cannot be read, and may be damaged or cut short: {cause}"))
}
