//! The memory that Linux's control groups leave to this process. Containers, systemd and Slurm set
//! their limits on its own group, or on one above it.

use std::fs;
use std::path::{Path, PathBuf};

/// In bytes, and `u64::MAX` where there is no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    /// The least of the limits.
    pub total: u64,
    /// The least that any group has left, once the kernel has dropped its cached files.
    pub free: u64,
}

const UNLIMITED: Room = Room { total: u64::MAX, free: u64::MAX };

struct Version {
    file_system: &'static str,
    /// As `/proc/self/cgroup` and the mount's options have it. Version 2 names none.
    controller: Option<&'static str>,
    limit: &'static str,
    /// The keys in `memory.stat` of what cannot be dropped.
    held: [&'static str; 2],
}

const VERSIONS: [Version; 2] = [
    Version {
        file_system: "cgroup",
        controller: Some("memory"),
        limit: "memory.limit_in_bytes",
        held: ["total_rss", "total_shmem"],
    },
    Version { file_system: "cgroup2", controller: None, limit: "memory.max", held: ["anon", "shmem"] },
];

/// As it is now. Nothing is kept, since a process can be moved and a limit changed.
pub fn room() -> Room {
    room_in(|path| fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn room_in(read: impl Fn(&Path) -> Option<String>) -> Room {
    let groups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    let mounts = read("/proc/self/mountinfo".as_ref()).unwrap_or_default();
    let mut room = UNLIMITED;
    for version in &VERSIONS {
        let Some(group) = groups.lines().find_map(|line| version.group(line)) else { continue };
        for folder in mounts.lines().filter_map(|mount| version.folders(mount, group)).flatten() {
            let limit = read(&folder.join(version.limit)).and_then(|text| text.trim().parse::<u64>().ok());
            // Version 1 writes "no limit" as a number just below 2^63.
            let Some(limit) = limit.filter(|&limit| limit < 1 << 62) else { continue };
            let held = version.held(&read(&folder.join("memory.stat")).unwrap_or_default());
            room = Room { total: room.total.min(limit), free: room.free.min(limit.saturating_sub(held)) };
        }
    }
    room
}

impl Version {
    /// From a line of `/proc/self/cgroup`.
    fn group<'a>(&self, line: &'a str) -> Option<&'a Path> {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        controllers.split(',').any(|name| name == self.controller.unwrap_or("")).then_some(group.as_ref())
    }

    /// Those of the group and its parents that this line of `mountinfo` shows. A container's mount
    /// may start below the root.
    fn folders(&self, mount: &str, group: &Path) -> Option<Vec<PathBuf>> {
        let (place, kind) = mount.split_once(" - ")?;
        let [root, point] = [3, 4].map(|field| place.split(' ').nth(field).map(unescaped));
        let [file_system, options] = [0, 2].map(|field| kind.split(' ').nth(field).unwrap_or(""));
        let has_memory = self.controller.is_none_or(|name| options.split(',').any(|option| option == name));
        if file_system != self.file_system || !has_memory {
            return None;
        }
        let (below, point) = (group.strip_prefix(root?).ok()?, point?);
        Some(below.ancestors().map(|group| point.join(group)).collect())
    }

    fn held(&self, stat: &str) -> u64 {
        let counts = stat.lines().filter_map(|line| line.split_once(' '));
        counts.filter(|(key, _)| self.held.contains(key)).filter_map(|(_, n)| n.parse::<u64>().ok()).sum()
    }
}

/// systemd has backslashes in the names of its groups.
fn unescaped(path: &str) -> PathBuf {
    path.replace("\\040", " ").replace("\\134", "\\").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Room {
        let own = [("/proc/self/cgroup", groups), ("/proc/self/mountinfo", mounts)];
        room_in(|path| {
            let found = files.iter().chain(&own).find(|(name, _)| path == Path::new(name));
            found.map(|(_, text)| text.to_string())
        })
    }

    #[test]
    fn a_limit_on_any_group_above_the_process_counts() {
        let mounts = "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / /cg rw shared:4 - cgroup2 cgroup2 rw\n";
        let files = [
            ("/cg/job/step/task/memory.max", "max\n"),
            ("/cg/job/step/memory.max", "500\n"),
            ("/cg/job/step/memory.stat", "anon 100\nfile 300\n"),
            // Other steps have used up most of the job's.
            ("/cg/job/memory.max", "900\n"),
            ("/cg/job/memory.stat", "anon 700\nanon_thp 600\nshmem 50\n"),
            ("/cg/other/memory.max", "1\n"),
            ("/job/memory.max", "2\n"),
        ];
        assert_eq!(with("0::/job/step/task\n", mounts, &files), Room { total: 500, free: 150 });
        assert_eq!(with("0::/\n", mounts, &files), UNLIMITED);
    }

    #[test]
    fn a_container_may_have_its_own_group_mounted_as_the_root() {
        let groups = "5:cpu:/x\n4:blkio,memory:/a\\x2db/unit\n0::/\n";
        let mounts = "2 1 0:2 /a\\134x2db /cg/m rw - cgroup cgroup rw,blkio,memory\n";
        let files = [
            ("/cg/m/memory.limit_in_bytes", "9223372036854771712\n"),
            ("/cg/m/unit/memory.limit_in_bytes", "600\n"),
            ("/cg/m/unit/memory.stat", "rss 1\ntotal_cache 90\ntotal_rss 700\n"),
        ];
        assert_eq!(with(groups, mounts, &files), Room { total: 600, free: 0 });
        assert_eq!(with(groups, mounts, &files[..1]), UNLIMITED);
    }

    #[test]
    fn other_systems_have_no_limit() {
        assert_eq!(room_in(|_| None), UNLIMITED);
    }
}
