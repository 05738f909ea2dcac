//! Refuses work that cannot fit. The allocator would grant it, and the kernel would then kill the process.

use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;
use sysinfo::System;
use tensorwire::cgroups;
use tensorwire::codec::Limits;
use tensorwire::codec::limits::{Meter, Shortage};

use crate::refusal::{Fault, Result};

/// Up to this, the machine is not asked, which takes about as long as filling a megabyte.
const SMALL: u64 = 32 << 20;
/// Some tens of microseconds of work, which is as long as a call keeps the GIL.
const STEP: usize = 64 << 10;
/// More than one step writes.
const SPARE: usize = 512 << 10;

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

/// The capacity that `output` needs for its next step, if it lacks that and the machine has it.
/// With no `total`, its length is `expected`, roughly.
pub fn next_capacity(output: &Vec<u8>, total: Option<u64>, expected: usize) -> Result<Option<usize>> {
    let (len, capacity) = (output.len(), output.capacity());
    let wanted = match total {
        Some(total) => usize::try_from(total).map_err(|_| Fault::no_memory(total))?,
        None if len + SPARE <= capacity => capacity,
        None => (2 * len).max(expected.min(SMALL as usize / 2)) + SPARE + STEP,
    };
    (wanted > capacity).then(|| check((wanted - len) as u64).map(|()| wanted)).transpose()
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
