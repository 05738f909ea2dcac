//! A file or a pipe, read once from start to end.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::failure::{Failure, Result};

/// Work that ends sooner than this shows no progress bar.
const QUIET: Duration = Duration::from_millis(500);

pub struct Input {
    name: String,
    file: File,
    /// Bytes that were read and put back.
    ahead: Cursor<Vec<u8>>,
    position: u64,
    /// Unknown for a pipe.
    len: Option<u64>,
    /// The length according to the header.
    declared: Option<u64>,
    bar: Option<ProgressBar>,
    bar_due: Option<Instant>,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if path.as_os_str() == "-" {
            ("standard input".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (path.display().to_string(), File::open(path))
        };
        let measure = |mut file: File| {
            let metadata = file.metadata()?;
            let start = metadata.is_file().then(|| file.stream_position()).transpose()?;
            Ok((file, start.map(|start| metadata.len().saturating_sub(start))))
        };
        let (file, len) = file.and_then(measure).map_err(|error| unreadable(&name, &error))?;
        let (ahead, bar_due) = (Cursor::default(), Some(Instant::now() + QUIET));
        Ok(Self { name, file, ahead, position: 0, len, declared: None, bar: None, bar_due })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// A fault in the file as a whole.
    pub fn fault(&self, cause: impl Display) -> Failure {
        Failure::Fatal(format!("{}: {cause}", self.name))
    }

    /// Appends `most` bytes, or fewer at the end, and returns how many. The buffer grows only as
    /// bytes arrive, so `most` may come from a header.
    pub fn read(&mut self, most: u64, buffer: &mut Vec<u8>) -> Result<u64> {
        let count = (&mut self.ahead).chain(&self.file).take(most).read_to_end(buffer);
        let count = count.map_err(|error| unreadable(&self.name, &error))? as u64;
        self.position += count;
        self.show_progress();
        Ok(count)
    }

    pub fn read_exact(&mut self, len: u64, buffer: &mut Vec<u8>) -> Result {
        if self.read(len, buffer)? < len { Err(self.cut_short(self.position)) } else { Ok(()) }
    }

    /// Undoes all reading so far, which gave `bytes`.
    pub fn put_back(&mut self, bytes: Vec<u8>) {
        (self.ahead, self.position) = (Cursor::new(bytes), 0);
    }

    /// Says how many bytes follow the header. A file is checked now, and a pipe as it is read.
    pub fn declare_rest(&mut self, bytes: u64) -> Result {
        let declared = self.position.saturating_add(bytes);
        self.declared = Some(declared);
        match self.len {
            _ if declared == u64::MAX => {
                Err(self.fault("the header declares more bytes than a file can have"))
            }
            Some(len) if len < declared => Err(self.cut_short(len)),
            Some(len) if len > declared => Err(self.too_long(declared)),
            _ => Ok(()),
        }
    }

    /// Moves forward, within the declared length.
    pub fn skip_to(&mut self, offset: u64) -> Result {
        if self.len.is_some() {
            let distance = (offset - self.position).cast_signed();
            self.file.seek_relative(distance).map_err(|error| unreadable(&self.name, &error))?;
            self.position = offset;
        }
        let mut skipped = Vec::new();
        while self.position < offset {
            skipped.clear();
            self.read_exact((offset - self.position).min(1 << 20), &mut skipped)?;
        }
        Ok(())
    }

    /// Checks that the input ends where its header says, and takes the progress bar away.
    pub fn end(mut self) -> Result {
        let Some(declared) = self.declared else { return Ok(()) };
        self.skip_to(declared)?;
        if self.read(1, &mut Vec::new())? > 0 { Err(self.too_long(declared)) } else { Ok(()) }
    }

    /// For output that goes to the terminal, which a bar would garble.
    pub fn hide_progress(&mut self) {
        (self.bar, self.bar_due) = (None, None);
    }

    /// The bar draws itself only where standard error is a terminal.
    pub fn show_progress(&mut self) {
        if self.bar_due.take_if(|due| *due <= Instant::now()).is_some() {
            let (bar, template) = match self.len.or(self.declared) {
                Some(len) => (ProgressBar::new(len), "{spinner} {wide_bar} {bytes} of {total_bytes} read"),
                None => (ProgressBar::no_length(), "{spinner} {bytes} read"),
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            self.bar = Some(bar.with_style(style).with_finish(ProgressFinish::AndClear));
        }
        self.bar.iter().for_each(|bar| bar.set_position(self.position));
    }

    /// Lets `print` write to standard error without the bar in its way.
    pub fn without_progress(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn cut_short(&self, len: u64) -> Failure {
        match self.declared {
            Some(declared) => self.fault(format!(
                "the file is cut short: it has {len} bytes, and its header calls for {declared}; copy or save it again"
            )),
            None if len == 0 => self.fault("the file is empty"),
            None => self.fault(format!("the file is cut short: it ends in its header, after {len} bytes")),
        }
    }

    fn too_long(&self, declared: u64) -> Failure {
        self.fault(format!(
            "the file goes on after the {declared} bytes that its header calls for; if it holds several arrays, save each by itself"
        ))
    }
}

fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::Fatal(format!("cannot read {name}: {error}"))
}
