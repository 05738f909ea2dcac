//! Nameless temporary files for the codec, within a budget. The server and the command share this.
//!
//! In the server, another thread takes over the tasks of one that waits for the disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::runtime::Handle;
use tokio::task::block_in_place;

use crate::codec::{Spill, SpillError, SpillFile};
use crate::files::survive_size_limit;

/// A folder, and how much of it and of memory may be used.
pub struct Settings {
    pub folder: PathBuf,
    /// What messages call the folder: its setting, by which the user can choose another.
    pub folder_name: String,
    /// For all files together.
    pub budget: u64,
    /// What one tensor holds in memory before it takes a file.
    pub share: u64,
}

#[derive(Clone)]
pub struct Disk(Arc<Shared>);

struct Shared {
    settings: Settings,
    used: AtomicU64,
    files: AtomicU64,
    written: AtomicU64,
}

/// Bytes that are set aside just now, and the files and the bytes written so far.
pub struct Usage {
    pub used: u64,
    pub files: u64,
    pub written: u64,
}

impl Disk {
    pub fn new(settings: Settings) -> Self {
        survive_size_limit();
        let (used, files, written) = Default::default();
        Self(Arc::new(Shared { settings, used, files, written }))
    }

    pub fn usage(&self) -> Usage {
        let [used, files, written] =
            [&self.0.used, &self.0.files, &self.0.written].map(|count| count.load(Relaxed));
        Usage { used, files, written }
    }

    /// Makes a file with `bytes` set aside on the disk.
    pub fn open(&self, bytes: u64) -> io::Result<File> {
        let file = tempfile::tempfile_in(&self.0.settings.folder)?;
        let disk = rustix::fs::fstatvfs(&file)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Asking for too much would fill the disk for a moment. Some file systems count no blocks.
        if disk.f_blocks > 0 && free < bytes {
            return Err(io::Error::other(format!("it takes {bytes} bytes, and {free} are free")));
        }
        // So a disk that others fill meanwhile does not fail work that has begun.
        #[cfg(target_os = "linux")]
        match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes.max(1)) {
            Ok(()) | Err(rustix::io::Errno::OPNOTSUPP) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(file)
    }

    /// A file system may name its path in an error, which a server's caller has no use for.
    fn failed(&self, error: io::Error) -> SpillError {
        let text = error.to_string();
        let cause = text.split(" at path ").next().unwrap_or_default();
        SpillError::Failed(format!("{} cannot take it: {cause}", self.0.settings.folder_name))
    }
}

impl Spill for Disk {
    fn share(&self) -> u64 {
        self.0.settings.share
    }

    fn create(&self, bytes: u64) -> Result<Box<dyn SpillFile>, SpillError> {
        let mut room = Room { disk: self.clone(), bytes: 0 };
        room.grow_to(bytes)?;
        let file = block_in_place(|| self.open(bytes)).map_err(|error| self.failed(error))?;
        self.0.files.fetch_add(1, Relaxed);
        Ok(Box::new(Lent(Some((file, room)))))
    }
}

/// A part of the budget, which goes back when this is dropped.
struct Room {
    disk: Disk,
    bytes: u64,
}

impl Room {
    fn grow_to(&mut self, bytes: u64) -> Result<(), SpillError> {
        let (Shared { settings: Settings { budget, .. }, used, .. }, more) =
            (&*self.disk.0, bytes.saturating_sub(self.bytes));
        if bytes > *budget {
            return Err(SpillError::Never(format!(
                "it takes at least {bytes} bytes, and --spill-budget is {budget}"
            )));
        }
        let taken =
            used.fetch_update(Relaxed, Relaxed, |used| used.checked_add(more).filter(|used| used <= budget));
        taken.map_err(|_| {
            SpillError::Busy("other calls are using --spill-budget; retry shortly".to_owned())
        })?;
        self.bytes += more;
        Ok(())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.disk.0.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// Empty only while it is dropped.
struct Lent(Option<(File, Room)>);

impl Lent {
    fn parts(&mut self) -> &mut (File, Room) {
        self.0.as_mut().expect("it has not been dropped")
    }
}

impl SpillFile for Lent {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<(), SpillError> {
        let (file, room) = self.parts();
        room.grow_to(offset + bytes.len() as u64)?;
        block_in_place(|| file.write_all_at(bytes, offset)).map_err(|error| room.disk.failed(error))?;
        room.disk.0.written.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }

    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), SpillError> {
        let (file, room) = self.parts();
        // What the kernel has in its cache takes less time to read than changing threads does.
        #[cfg(target_os = "linux")]
        if rustix::io::preadv2(
            &file,
            &mut [io::IoSliceMut::new(bytes)],
            offset,
            rustix::io::ReadWriteFlags::NOWAIT,
        ) == Ok(bytes.len())
        {
            return Ok(());
        }
        block_in_place(|| file.read_exact_at(bytes, offset)).map_err(|error| room.disk.failed(error))
    }
}

/// Closing a file of gigabytes takes the kernel a while. Its room is free only after that.
impl Drop for Lent {
    fn drop(&mut self) {
        if let Ok(runtime) = Handle::try_current() {
            let parts = self.0.take();
            runtime.spawn_blocking(|| drop(parts));
        }
    }
}
