//! A file that is written beside its target, and is gone again unless it is finished.

use std::fs::{self, File, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once};
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tempfile::TempPath;

/// Where these files are. A signal runs no destructor, so a thread removes them.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Unfinished {
    path: TempPath,
    target: PathBuf,
    replaces: bool,
}

impl Unfinished {
    /// The new file is as open to others as the `old` one, or else as the umask allows.
    pub fn create(target: &Path, old: Option<&Metadata>) -> io::Result<(File, Self)> {
        static WATCH: Once = Once::new();
        WATCH.call_once(remove_on_signal);
        let mut paths = PATHS.lock().expect("no holder panics");
        let mode = old.map_or(0o666, |old| old.mode() & 0o777);
        let create = |path: &Path| File::options().mode(mode).write(true).create_new(true).open(path);
        let folder = target.parent().unwrap_or(target);
        let (file, path) =
            tempfile::Builder::new().prefix(".tensorwire-").make_in(folder, create)?.into_parts();
        paths.retain(|earlier| earlier.exists());
        paths.push(path.to_path_buf());
        if let Some(old) = old {
            // Only root may give a file away, and only a member may give it to a group.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok((file, Self { path, target: target.to_owned(), replaces: old.is_some() }))
    }

    pub fn finish(self, file: &File) -> io::Result<()> {
        if self.replaces {
            // Otherwise a power cut could leave neither the old content nor the new.
            file.sync_data()?;
        }
        Ok(self.path.persist(self.target)?)
    }
}

/// Makes a write beyond `ulimit -f` fail like any other, where it would end the process.
pub fn survive_size_limit() {
    static CATCH: Once = Once::new();
    CATCH.call_once(|| drop(signal_hook::flag::register(SIGXFSZ, Arc::default())));
}

fn remove_on_signal() {
    // A handler would undo `nohup`. Where that cannot be told, a hang-up is left alone.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_heeded = |signal: &i32| mask.map_or(*signal != SIGHUP, |ignored| ignored >> (signal - 1) & 1 == 0);
    // Without the handler, all that is lost is the tidying up.
    let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heeded))
    else {
        return;
    };
    thread::spawn(move || {
        for signal in &mut signals {
            let paths = PATHS.lock().expect("no holder panics");
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}
