//! The command has no budget. Large work goes to a temporary file where it can, and other work is
//! refused if it cannot fit in the machine or the container: the allocator would grant it, and the
//! kernel would then kill this process or another.

use std::sync::{Arc, LazyLock};
use std::{env, fs};

use crate::cgroups;
use crate::codec::Limits;
use crate::codec::limits::Allowance;
use crate::spill::{Disk, Settings};

/// The cells that one tensor holds in memory, at most.
const SHARE: u64 = 64 << 20;

pub fn limits() -> Limits {
    static LIMITS: LazyLock<Limits> = LazyLock::new(|| {
        let machine = of_machine(&fs::read_to_string("/proc/meminfo").unwrap_or_default());
        let memory = machine.min(cgroups::room().total);
        let folder = env::temp_dir();
        let folder_name = format!("TMPDIR ({})", folder.display());
        let disk =
            Disk::new(Settings { folder, folder_name, budget: u64::MAX, share: SHARE.min(memory / 4) });
        Limits::default().with_meter(Arc::new(Allowance::new(memory))).with_spill(Arc::new(disk))
    });
    LIMITS.clone()
}

/// Memory and swap, from `/proc/meminfo`. Known on Linux only.
fn of_machine(info: &str) -> u64 {
    let kib = |key| info.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok();
    kib("MemTotal:").zip(kib("SwapTotal:")).map_or(u64::MAX, |(memory, swap)| (memory + swap) << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machine_has_its_memory_and_its_swap() {
        assert_eq!(of_machine("MemTotal: 7 kB\nSwapTotal: 1 kB\n"), 8192);
        assert_eq!(of_machine(""), u64::MAX);
    }
}
