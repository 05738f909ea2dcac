//! Where a result goes: a file that appears whole or not at all, or else a pipe or a device.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::compression::Encoder;
use super::unfinished::{Unfinished, survive_size_limit};
use super::{Compression, Error, Result, printable};

pub struct Output {
    name: String,
    file: File,
    /// Stands between, for a compressed file.
    encoder: Option<(Compression, Encoder)>,
    unfinished: Option<Unfinished>,
    is_terminal: bool,
    /// Whether the run is over when its reader has seen enough.
    is_main: bool,
}

impl Output {
    pub fn stdout() -> Result<Self> {
        // As a plain file, since `Stdout` would search every byte for line ends.
        let file = io::stdout().as_fd().try_clone_to_owned();
        Self::new("standard output".to_owned(), file.map(|file| (file.into(), None)))
    }

    /// Writes where the user pointed: `-` is standard output, and links are followed.
    pub fn open(path: &Path) -> Result<Self> {
        if path.as_os_str() == "-" || path == "/dev/stdout" {
            return Self::stdout();
        }
        let open = || {
            // Opening the old file leaves it as it is, and shows whether it may be written.
            let old = match File::options().write(true).open(path) {
                Ok(file) if !file.metadata()?.is_file() => return Ok((file, None)),
                Ok(file) => Some(file.metadata()?),
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                Err(error) => return Err(error),
            };
            let (file, unfinished) = Unfinished::create(&follow_links(path), old.as_ref())?;
            Ok((file, Some(unfinished)))
        };
        let mut output = Self::new(path.display().to_string(), open())?;
        if let Some(compression) = Compression::of_path(path) {
            let encoder = output.file.try_clone().and_then(|file| compression.encoder(file));
            output.encoder =
                Some((compression, encoder.map_err(|error| unwritable(&output.name, true, &error))?));
        }
        Ok(output)
    }

    /// Writes at exactly `path`, for a name that the input chose: a link there is replaced.
    pub fn replace(path: &Path) -> Result<Self> {
        let old = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file);
        let created = Unfinished::create(path, old.as_ref());
        Self::new(path.display().to_string(), created.map(|(file, unfinished)| (file, Some(unfinished))))
    }

    fn new(name: String, opened: io::Result<(File, Option<Unfinished>)>) -> Result<Self> {
        survive_size_limit();
        let (file, unfinished) = opened.map_err(|error| unwritable(&name, true, &error))?;
        Ok(Self { name, is_terminal: file.is_terminal(), file, encoder: None, unfinished, is_main: true })
    }

    /// For a file beside the main output. To close its pipe is a failure, since the rest is not done.
    pub fn open_beside(path: &Path) -> Result<Self> {
        Ok(Self { is_main: false, ..Self::open(path)? })
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn compression(&self) -> Option<Compression> {
        self.encoder.as_ref().map(|(compression, _)| *compression)
    }

    /// A terminal must be given whole characters.
    pub fn write(&mut self, bytes: &[u8]) -> Result {
        let written = if let Some((_, encoder)) = &mut self.encoder {
            encoder.write_all(bytes)
        } else if self.is_terminal {
            let lines: Vec<_> = String::from_utf8_lossy(bytes).split('\n').map(printable).collect();
            self.file.write_all(lines.join("\n").as_bytes())
        } else {
            self.file.write_all(bytes)
        };
        written.map_err(|error| unwritable(&self.name, self.is_main, &error))
    }

    /// Whether it is a plain file, whose start can be written again.
    pub fn can_rewrite(&self) -> bool {
        self.unfinished.is_some() && self.encoder.is_none()
    }

    /// For a header that holds a count.
    pub fn rewrite_start(&mut self, bytes: &[u8]) -> Result {
        self.file.write_all_at(bytes, 0).map_err(|error| unwritable(&self.name, self.is_main, &error))
    }

    /// Puts a file in its place. Without this call, the old one stays.
    pub fn finish(self) -> Result {
        let closed = self.encoder.map_or(Ok(()), |(_, encoder)| encoder.finish());
        let finished =
            closed.and_then(|()| self.unfinished.map_or(Ok(()), |unfinished| unfinished.finish(&self.file)));
        finished.map_err(|error| unwritable(&self.name, self.is_main, &error))
    }
}

/// Unlike `canonicalize`, this also follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}

fn unwritable(name: &str, is_main: bool, error: &io::Error) -> Error {
    match error.kind() {
        ErrorKind::BrokenPipe if is_main => Error::ClosedPipe,
        _ => Error::File(format!("cannot write {name}: {error}")),
    }
}
