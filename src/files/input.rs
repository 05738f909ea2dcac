//! A file or a pipe, read from start to end.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::{env, mem};

use indicatif::HumanBytes;

use super::content::Content;
use super::progress::Progress;
use super::unfinished::survive_size_limit;
use super::{Compression, Error, Result};
use crate::codec::GIT_LFS;

/// The most that is kept in memory of a pipe that must be read twice.
const KEPT: u64 = 4 << 20;

pub struct Input {
    name: String,
    path: Option<PathBuf>,
    source: Source,
    compression: Option<Compression>,
    /// The bytes as they are stored, unless they come only once.
    stored: Option<Content>,
    /// Bytes that were read and put back.
    ahead: Cursor<Vec<u8>>,
    position: u64,
    /// Unknown for a pipe.
    len: Option<u64>,
    /// The length that it must have, and what says so.
    declared: Option<(u64, &'static str)>,
    pub progress: Progress,
}

enum Source {
    File(File),
    Stream(Box<dyn Read + Send>),
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, Compression::of_path(path).is_some())
    }

    /// For formats that are told by their content, which may then be compressed under any name.
    pub fn open_any(path: &Path) -> Result<Self> {
        Self::open_as(path, true)
    }

    fn open_as(path: &Path, may_be_compressed: bool) -> Result<Self> {
        let named = Some(path).filter(|path| path.as_os_str() != "-");
        let (name, file) = match named {
            Some(path) => (path.display().to_string(), File::open(path)),
            None => ("standard input".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from)),
        };
        let measure = |mut file: File| {
            let metadata = file.metadata()?;
            if !metadata.is_file() {
                return Ok((file, None));
            }
            let start = file.stream_position()?;
            let stored = Content::of_file(file.try_clone()?, start, metadata.len().saturating_sub(start));
            Ok((file, Some(stored)))
        };
        let (file, stored) = file.and_then(measure).map_err(|error| unreadable(&name, &error))?;
        let mut input = Self::new(name, Source::File(file), stored.as_ref().map(Content::len));
        (input.path, input.stored) = (named.map(Path::to_owned), stored);
        input.look_at_start(may_be_compressed)?;
        Ok(input)
    }

    /// What `reader` makes of another input. Its errors may hold an [`Error`], which is passed on.
    pub(super) fn of_stream(name: &str, reader: impl Read + Send + 'static, len: Option<u64>) -> Self {
        Self::new(name.to_owned(), Source::Stream(Box::new(reader)), len)
    }

    pub(super) fn of_content(name: &str, content: Content) -> Self {
        Self { stored: Some(content.clone()), ..Self::of_stream(name, content.clone(), Some(content.len())) }
    }

    fn new(name: String, source: Source, len: Option<u64>) -> Self {
        let (path, compression, stored, ahead, position, declared) = Default::default();
        let progress = Progress::start();
        Self { name, path, source, compression, stored, ahead, position, len, declared, progress }
    }

    /// Finds out what stands between the file's bytes and its format. A plain file is read as it
    /// is under any name.
    fn look_at_start(&mut self, may_be_compressed: bool) -> Result {
        let (pointer, cause) = GIT_LFS;
        let start = self.start(pointer.len())?;
        match Compression::of_start(&start) {
            _ if start == pointer => Err(self.fault(cause)),
            Some(compression) if may_be_compressed => self.decompress(compression),
            Some(compression) => Err(self.fault(format!(
                "this is compressed with {compression}; give it a name that ends in .{}, or decompress it",
                compression.extension()
            ))),
            None => Ok(()),
        }
    }

    fn decompress(&mut self, compression: Compression) -> Result {
        let source = match mem::replace(&mut self.source, Source::Stream(Box::new(io::empty()))) {
            Source::File(file) => Box::new(file),
            Source::Stream(stream) => stream,
        };
        let decoder = compression.decoder(mem::take(&mut self.ahead).chain(source));
        self.source = Source::Stream(decoder.map_err(|error| self.unreadable(&error))?);
        (self.compression, self.len) = (Some(compression), None);
        Ok(())
    }

    /// The first `most` bytes, which stay unread. Nothing must have been read.
    pub fn start(&mut self, most: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.read(most as u64, &mut start)?;
        self.put_back(start.clone());
        Ok(start)
    }

    /// A second reader of an input that is still unread. A pipe is copied aside for that.
    pub fn fork(&mut self) -> Result<Self> {
        let stored = match self.stored.clone() {
            Some(stored) => stored,
            None => self.content()?,
        };
        let mut other = Self::of_content(&self.name, stored);
        self.compression.map_or(Ok(()), |compression| other.decompress(compression))?;
        Ok(other)
    }

    /// All of an input that is still unread. A pipe or a compressed file is copied aside for that.
    pub fn content(&mut self) -> Result<Content> {
        if let (Some(stored), None) = (&self.stored, self.compression) {
            return Ok(stored.clone());
        }
        let mut piece = Vec::new();
        let content = if self.read(KEPT, &mut piece)? < KEPT {
            Content::of_bytes(&piece)
        } else {
            let (name, folder) = (self.name.clone(), env::temp_dir());
            let unwritable = |error| {
                Error::File(format!(
                    "cannot keep a copy of {name} in {}: {error}; set TMPDIR to a folder with room",
                    folder.display()
                ))
            };
            survive_size_limit();
            let mut copy = tempfile::tempfile_in(&folder).map_err(unwritable)?;
            while !piece.is_empty() {
                copy.write_all(&piece).map_err(unwritable)?;
                piece.clear();
                self.read(KEPT, &mut piece)?;
            }
            Content::of_file(copy, 0, self.position)
        };
        *self = Self::of_content(&self.name, content.clone());
        Ok(content)
    }

    /// The length of an input that is still unread, even if that takes reading it.
    pub(super) fn measure(&mut self) -> Result<u64> {
        let mut other = self.fork()?;
        let count = || io::copy(&mut other, &mut io::sink()).map_err(|error| self.unreadable(&error));
        self.len.map_or_else(count, Ok)
    }

    pub fn compression(&self) -> Option<Compression> {
        self.compression
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// A fault in the file as a whole.
    pub fn fault(&self, cause: impl Display) -> Error {
        Error::File(format!("{}: {cause}", self.name))
    }

    /// Something that a flag must settle.
    pub(super) fn question(&self, cause: impl Display) -> Error {
        Error::Request(format!("{}: {cause}", self.name))
    }

    /// What to report when reading through [`Read`] fails.
    pub fn unreadable(&self, error: &io::Error) -> Error {
        unreadable(&self.name, error)
    }

    /// Appends `most` bytes, or fewer at the end, and returns how many. The buffer grows only as
    /// bytes arrive, so `most` may come from a header.
    pub fn read(&mut self, most: u64, buffer: &mut Vec<u8>) -> Result<u64> {
        let count = match &mut self.source {
            Source::File(file) => (&mut self.ahead).chain(file).take(most).read_to_end(buffer),
            Source::Stream(stream) => (&mut self.ahead).chain(stream).take(most).read_to_end(buffer),
        };
        let count = count.map_err(|error| self.unreadable(&error))? as u64;
        self.position += count;
        self.show_progress();
        Ok(count)
    }

    pub fn read_exact(&mut self, len: u64, buffer: &mut Vec<u8>) -> Result {
        if self.read(len, buffer)? < len { Err(self.cut_short(self.position)) } else { Ok(()) }
    }

    /// Undoes all reading so far, which gave `bytes`.
    pub fn put_back(&mut self, mut bytes: Vec<u8>) {
        bytes.extend(&self.ahead.get_ref()[self.ahead.position() as usize..]);
        (self.ahead, self.position) = (Cursor::new(bytes), 0);
    }

    /// Says how many bytes are left according to `authority`. A file is checked now, and a pipe as
    /// it is read.
    pub(super) fn declare_rest(&mut self, bytes: u64, authority: &'static str) -> Result {
        let declared = self.position.saturating_add(bytes);
        self.declared = Some((declared, authority));
        match self.len {
            _ if declared == u64::MAX => {
                Err(self.fault(format!("{authority} declares more bytes than a file can have")))
            }
            Some(len) if len < declared => Err(self.cut_short(len)),
            Some(len) if len > declared => Err(self.too_long(declared, authority)),
            _ => Ok(()),
        }
    }

    /// Moves forward, within the declared length.
    pub fn skip_to(&mut self, offset: u64) -> Result {
        if let (Source::File(file), Some(_)) = (&mut self.source, self.len)
            && self.ahead.position() == self.ahead.get_ref().len() as u64
        {
            let sought = file.seek_relative((offset - self.position).cast_signed());
            sought.map_err(|error| self.unreadable(&error))?;
            self.position = offset;
        }
        let mut skipped = Vec::new();
        while self.position < offset {
            skipped.clear();
            self.read_exact((offset - self.position).min(1 << 20), &mut skipped)?;
        }
        Ok(())
    }

    /// Checks that the input ends where it should, and takes the progress bar away.
    pub fn end(mut self) -> Result {
        let Some((declared, authority)) = self.declared else { return Ok(()) };
        self.skip_to(declared)?;
        if self.read(1, &mut Vec::new())? > 0 { Err(self.too_long(declared, authority)) } else { Ok(()) }
    }

    pub fn show_progress(&mut self) {
        let (done, total) = (self.position, self.len.or(self.declared.map(|(len, _)| len)));
        self.progress.show(done, total, || format!("{} read", HumanBytes(done)));
    }

    fn cut_short(&self, len: u64) -> Error {
        match self.declared {
            Some((declared, authority)) => self.fault(format!(
                "the file is cut short: it has {len} bytes, and {authority} calls for {declared}; copy or save it again"
            )),
            None if len == 0 => self.fault("the file is empty"),
            None => self.fault(format!("the file is cut short: it ends in its header, after {len} bytes")),
        }
    }

    fn too_long(&self, declared: u64, authority: &str) -> Error {
        self.fault(format!(
            "the file goes on after the {declared} bytes that {authority} calls for; if it holds several arrays, save each by itself"
        ))
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.source {
            Source::File(file) => (&mut self.ahead).chain(file).read(buffer),
            Source::Stream(stream) => (&mut self.ahead).chain(stream).read(buffer),
        }?;
        self.position += count as u64;
        self.show_progress();
        Ok(count)
    }
}

/// Whether it can be opened and read again, which a descriptor's name does not promise.
pub fn is_file(path: &Path) -> bool {
    path.as_os_str() != "-" && path.is_file() && path != "/dev/stdin" && !path.starts_with("/dev/fd")
}

pub fn unreadable(name: &str, error: &io::Error) -> Error {
    let own = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    own.cloned().unwrap_or_else(|| Error::File(format!("cannot read {name}: {error}")))
}
