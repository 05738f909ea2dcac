//! The command has no budget, but work that cannot fit in the machine is refused. The allocator
//! would grant it, and the kernel would then kill this process or another.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use crate::codec::Limits;
use crate::codec::limits::{Meter, Shortage};

/// The bytes that are not yet taken.
struct Machine(AtomicU64);

pub fn limits() -> Limits {
    static MACHINE: LazyLock<Arc<Machine>> =
        LazyLock::new(|| Arc::new(Machine(memory_and_swap().unwrap_or(u64::MAX).into())));
    Limits { meter: Some(MACHINE.clone()), ..Limits::default() }
}

/// Known on Linux only.
fn memory_and_swap() -> Option<u64> {
    let info = fs::read_to_string("/proc/meminfo").ok()?;
    let kib = |key| info.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok();
    Some((kib("MemTotal:")? + kib("SwapTotal:")?) << 10)
}

impl Meter for Machine {
    fn take(&self, bytes: u64) -> Result<(), Shortage> {
        let taken = self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes));
        taken.map(drop).map_err(|_| Shortage::Never)
    }

    fn give_back(&self, bytes: u64) {
        self.0.fetch_add(bytes, Relaxed);
    }
}
