//! Refuses work that cannot fit. The allocator would grant it, and the kernel would then kill the process.

use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;
use sysinfo::System;
use tensorwire::cgroups;
use tensorwire::codec::limits::{Meter, Shortage};
use tensorwire::codec::{Limits, Output};

use crate::refusal::{Fault, Result};

/// Up to this, the machine is not asked, which takes about as long as filling a megabyte.
const SMALL: u64 = 32 << 20;
/// Some tens of microseconds of work, which is as long as a call keeps the GIL.
const STEP: usize = 64 << 10;

/// For a result that goes to a writer.
pub fn stream_limits() -> Limits {
    Limits::default().with_step(STEP).with_meter(meter())
}

/// For a result that is held.
pub fn held_limits() -> Limits {
    static TOTAL: LazyLock<u64> = LazyLock::new(|| total_and_free().0);
    stream_limits().with_max_output(*TOTAL)
}

/// Fails unless so many more bytes can be filled.
pub fn check(bytes: u64) -> Result<()> {
    if bytes <= SMALL || bytes <= total_and_free().1 { Ok(()) } else { Err(Fault::no_memory(bytes)) }
}

/// For what Python gathers from many small results, none of which is checked alone.
#[pyfunction]
pub fn free_memory() -> u64 {
    total_and_free().1
}

/// The capacity that `out` needs for its next step, if it lacks that and the machine has it. A guess
/// that is far too high must not be refused.
pub fn next_capacity(out: &Output, total: Option<u64>, guess: u64) -> Result<Option<usize>> {
    let (wanted, len) = (out.next_capacity(total, guess.min(SMALL / 2), u64::MAX), out.bytes.len() as u64);
    let room = || check(wanted - len).and_then(|()| wanted.try_into().map_err(|_| Fault::no_memory(wanted)));
    (wanted > out.bytes.capacity() as u64).then(room).transpose()
}

/// With swap, and within the limits of a container, systemd or Slurm.
fn total_and_free() -> (u64, u64) {
    let mut system = System::new();
    system.refresh_memory();
    let (total, free) =
        (system.total_memory() + system.total_swap(), system.available_memory() + system.free_swap());
    let group = cgroups::room();
    (total.min(group.total), free.min(group.free))
}

pub fn meter() -> Arc<dyn Meter> {
    Arc::new(Machine)
}

struct Machine;

impl Meter for Machine {
    /// The codec's buffers double, so the large requests are most of what it holds.
    fn take(&self, bytes: u64) -> std::result::Result<(), Shortage> {
        check(bytes).map_err(|_| Shortage::Never)
    }

    fn give_back(&self, _: u64) {}
}
