//! The command has no budget. Large work goes to a temporary file where it can, and other work is
//! refused if it cannot fit in the machine or the container: the allocator would grant it, and the
//! kernel would then kill this process or another.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use crate::codec::Limits;
use crate::codec::limits::Allowance;
use crate::spill::{Disk, Settings};

/// The cells that one tensor holds in memory, at most.
const SHARE: u64 = 64 << 20;

pub fn limits() -> Limits {
    static LIMITS: LazyLock<Limits> = LazyLock::new(|| {
        let memory = available(|path| fs::read_to_string(path).ok());
        let folder = env::temp_dir();
        let folder_name = format!("TMPDIR ({})", folder.display());
        let disk =
            Disk::new(Settings { folder, folder_name, budget: u64::MAX, share: SHARE.min(memory / 4) });
        Limits::default().with_meter(Arc::new(Allowance::new(memory))).with_spill(Arc::new(disk))
    });
    LIMITS.clone()
}

/// The machine's memory and swap, or the least limit of this process's control groups and their
/// parents. Known on Linux only.
fn available(read: impl Fn(&Path) -> Option<String>) -> u64 {
    let info = read("/proc/meminfo".as_ref()).unwrap_or_default();
    let kib = |key| info.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok();
    let mut least =
        kib("MemTotal:").zip(kib("SwapTotal:")).map_or(u64::MAX, |(memory, swap)| (memory + swap) << 10);
    for line in read("/proc/self/cgroup".as_ref()).unwrap_or_default().lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let limit = |group: &Path| read(&Path::new(root).join(group).join(file))?.trim().parse().ok();
        least = Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).fold(least, u64::min);
    }
    least
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_of_the_machine_and_its_control_groups_counts() {
        let with = |files: &[(&str, &str)]| {
            let machine = [("/proc/meminfo", "MemTotal: 7 kB\nSwapTotal: 1 kB\n")];
            available(|path| {
                files
                    .iter()
                    .chain(&machine)
                    .find(|(name, _)| path == Path::new(name))
                    .map(|(_, text)| text.to_string())
            })
        };
        let nested = ("/proc/self/cgroup", "0::/a/b\n");
        assert_eq!(with(&[]), 8192);
        assert_eq!(with(&[nested, ("/sys/fs/cgroup/a/b/memory.max", "9000\n")]), 8192);
        assert_eq!(
            with(&[
                nested,
                ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
                ("/sys/fs/cgroup/a/memory.max", "500\n")
            ]),
            500
        );
        // A container may have its own group mounted as the root.
        let old = ("/proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/1\n");
        assert_eq!(with(&[old, ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "600\n")]), 600);
        assert_eq!(available(|_| None), u64::MAX);
    }
}
