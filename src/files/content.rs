//! Bytes that can be read more than once, and from any place.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Each clone has a position of its own.
#[derive(Clone)]
pub struct Content {
    store: Store,
    len: u64,
    position: u64,
}

#[derive(Clone)]
enum Store {
    File { file: Arc<File>, start: u64 },
    Memory(Arc<[u8]>),
}

impl Content {
    pub fn of_file(file: File, start: u64, len: u64) -> Self {
        Self { store: Store::File { file: file.into(), start }, len, position: 0 }
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self { len: bytes.len() as u64, store: Store::Memory(bytes.into()), position: 0 }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let count = match &self.store {
            _ if most == 0 => 0,
            Store::File { file, start } => file.read_at(&mut buffer[..most], start + self.position)?,
            Store::Memory(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Content {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
