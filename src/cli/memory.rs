//! The command has no budget, but work that cannot fit in the machine is refused. The allocator
//! would grant it, and the kernel would then kill this process or another.

use std::fs;
use std::sync::{Arc, LazyLock};

use crate::codec::Limits;
use crate::codec::limits::Allowance;

pub fn limits() -> Limits {
    static MACHINE: LazyLock<Arc<Allowance>> =
        LazyLock::new(|| Arc::new(Allowance::new(memory_and_swap().unwrap_or(u64::MAX))));
    Limits { meter: Some(MACHINE.clone()), ..Limits::default() }
}

/// Known on Linux only.
fn memory_and_swap() -> Option<u64> {
    let info = fs::read_to_string("/proc/meminfo").ok()?;
    let kib = |key| info.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok();
    Some((kib("MemTotal:")? + kib("SwapTotal:")?) << 10)
}
