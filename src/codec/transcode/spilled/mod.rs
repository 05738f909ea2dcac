//! Held cells that go through a file, one bounded move at a time.
//!
//! Where the shape is known from the start, each slab is put in order on its way in. Otherwise
//! cells are stored as they come, and any slabs are put in order in place once all are there.

mod scatter;
mod tiles;
mod transpose;

use std::ops::Range;

use self::tiles::{Tile, len};
pub(super) use self::transpose::Reorder;
use self::transpose::{Piece, Transpose};
use crate::codec::cells::Gather;
use crate::codec::error::Result;
use crate::codec::memory::{Memory, Purpose};
use crate::codec::remedy::Remedy;
use crate::codec::spill::SpillFile;

/// Bytes that go to or from the file at a time.
const MOVE: usize = 512 << 10;
/// What looking at a slab costs, in bytes of a step.
const LOOK: usize = 1 << 10;

pub(super) struct Spilled {
    file: Box<dyn SpillFile>,
    work: String,
    remedies: &'static [Remedy],
    /// The most bytes in a tile.
    most: u64,
    transpose: Option<Transpose>,
    /// Whether `transpose` was known before the cells came, and holds for every block.
    is_early: bool,
    /// The bytes before those in the caller's buffer.
    stored: u64,
    staging: Vec<u8>,
    stage: Stage,
}

enum Stage {
    /// The buffer is being filled, or this many of its bytes have been stored as they are.
    Filling(usize),
    /// The slab at `stored` is read back into the buffer.
    Loading,
    /// That slab is stored in order: these of its bytes are left.
    Sorting(Box<Gather>, Range<u64>),
    /// The buffer becomes a band, for which these bytes of the source are still to be looked at.
    Merging { band: Tile, span: Range<u64>, piece: Option<Piece> },
    /// The buffer has these bytes of the target.
    Ready(Range<u64>),
}

impl Spilled {
    pub fn new(file: Box<dyn SpillFile>, most: u64, early: Option<Reorder>, purpose: Purpose) -> Self {
        Self {
            file,
            work: purpose.work.to_owned(),
            remedies: purpose.remedies,
            most,
            is_early: early.is_some(),
            transpose: early.map(|reorder| Transpose::new(reorder, most)),
            stored: 0,
            staging: Vec::new(),
            stage: Stage::Filling(0),
        }
    }

    /// Takes the memory for a tile and `slack` bytes more, and for moving it.
    pub fn reserve(&mut self, buffer: &mut Vec<u8>, slack: u64, memory: &mut Memory) -> Result<()> {
        let Some(transpose) = &self.transpose else { return Ok(()) };
        let purpose = Purpose { work: &self.work, remedies: self.remedies };
        memory.reserve(
            buffer,
            (transpose.tile_bytes + slack).saturating_sub(buffer.len() as u64),
            purpose,
        )?;
        self.staging.clear();
        memory.reserve(&mut self.staging, transpose.tile_bytes.min(MOVE as u64), purpose)?;
        self.staging.resize(transpose.tile_bytes.min(MOVE as u64) as usize, 0);
        Ok(())
    }

    /// The bytes that it has charged to its [`Memory`].
    pub fn allocated(&self) -> u64 {
        let band = if let Stage::Sorting(gather, _) = &self.stage { gather.allocated() } else { 0 };
        self.staging.capacity() as u64 + band
    }

    /// The bytes of all cells so far.
    pub fn len(&self, buffer: &[u8]) -> u64 {
        match &self.transpose {
            Some(transpose)
                if !self.is_early || !matches!(self.stage, Stage::Filling(_) | Stage::Sorting(..)) =>
            {
                transpose.bytes
            }
            _ => self.stored + buffer.len() as u64,
        }
    }

    /// Forgets the cells from `len` on, which is where a block starts.
    pub fn truncate(&mut self, len: u64, buffer: &mut Vec<u8>) {
        self.stored = self.stored.min(len);
        buffer.truncate((len - self.stored) as usize);
        self.stage = Stage::Filling(0);
        self.transpose.take_if(|_| !self.is_early);
    }

    /// With this many bytes in the buffer, it is time to [`store`](Self::store).
    pub fn full_at(&self) -> usize {
        match &self.transpose {
            Some(transpose) => len(&transpose.bytes_of(&transpose.slab(self.stored))) as usize,
            None => MOVE.min(self.most as usize).max(1),
        }
    }

    /// Makes one move toward emptying a full buffer, and returns what that cost.
    pub fn store(&mut self, buffer: &mut Vec<u8>, memory: &mut Memory) -> Result<usize> {
        let Self { file, work, remedies, transpose, is_early, stored, staging, stage, .. } = self;
        let failed = |error: crate::codec::SpillError| error.during(work, remedies);
        match (&mut *stage, &*transpose) {
            (Stage::Sorting(gather, left), _) => {
                let ready = gather.peek(buffer, memory)?;
                let bytes = if ready.len() >= MOVE {
                    let bytes = ready.len().min(2 * MOVE);
                    file.write_at(left.start, &ready[..bytes]).map_err(failed)?;
                    gather.consume(bytes);
                    bytes
                } else {
                    let bytes = len(left).min(staging.len() as u64) as usize;
                    gather.copy_to(&mut staging[..bytes], buffer, memory)?;
                    file.write_at(left.start, &staging[..bytes]).map_err(failed)?;
                    bytes
                };
                left.start += bytes as u64;
                if left.is_empty() {
                    buffer.drain(..(left.end - *stored) as usize);
                    memory.give_back(gather.allocated());
                    *stored = left.end;
                    *stage = if *is_early { Stage::Filling(0) } else { Stage::Loading };
                }
                Ok(bytes)
            }
            (_, Some(transpose)) => {
                let slab = transpose.slab(*stored);
                let (bytes, loaded) = (transpose.bytes_of(&slab), buffer.len());
                if loaded as u64 >= len(&bytes) {
                    *stage = Stage::Sorting(Box::new(transpose.gather(&slab)), bytes);
                    return Ok(LOOK);
                }
                buffer.resize((loaded + MOVE).min(len(&bytes) as usize), 0);
                file.read_at(bytes.start + loaded as u64, &mut buffer[loaded..]).map_err(failed)?;
                Ok(buffer.len() - loaded)
            }
            (Stage::Filling(done), None) => {
                let bytes = (buffer.len() - *done).min(2 * MOVE);
                file.write_at(*stored + *done as u64, &buffer[*done..][..bytes]).map_err(failed)?;
                *done += bytes;
                if *done == buffer.len() {
                    *stored += std::mem::take(done) as u64;
                    buffer.clear();
                }
                Ok(bytes)
            }
            (_, None) => unreachable!("the other stages have a transpose"),
        }
    }

    /// The cells from byte `offset` of the target on, if they are at hand.
    pub fn ready<'a>(&self, offset: u64, buffer: &'a [u8]) -> Option<&'a [u8]> {
        match &self.stage {
            Stage::Ready(bytes) if bytes.contains(&offset) => {
                Some(&buffer[(offset - bytes.start) as usize..len(bytes) as usize])
            }
            _ => None,
        }
    }

    /// Makes one move toward having the cells at `offset` [ready](Self::ready), once all have come.
    /// Returns what that cost.
    pub fn fetch(
        &mut self,
        offset: u64,
        buffer: &mut Vec<u8>,
        memory: &mut Memory,
        reorder: impl FnOnce() -> Reorder,
    ) -> Result<usize> {
        let transpose = match &self.transpose {
            Some(transpose) if self.stored == transpose.bytes => transpose,
            None if buffer.is_empty() => {
                let transpose = self.transpose.insert(Transpose::new(reorder(), self.most));
                if !transpose.keeps_order() {
                    (self.stored, self.stage) = (0, Stage::Loading);
                }
                return self.reserve(buffer, 0, memory).map(|()| LOOK);
            }
            _ => return self.store(buffer, memory),
        };
        let Stage::Merging { band, span, piece } = &mut self.stage else {
            let band = transpose.band(offset);
            buffer.resize(buffer.len().max(len(&transpose.bytes_of(&band)) as usize), 0);
            self.stage = Stage::Merging { span: transpose.span(&band), band, piece: None };
            return Ok(LOOK);
        };
        if let Some(Piece { bytes, scatter }) = piece.as_mut().filter(|piece| !piece.bytes.is_empty()) {
            let count = len(bytes).min(self.staging.len() as u64) as usize;
            let read = self.file.read_at(bytes.start, &mut self.staging[..count]);
            read.map_err(|error| error.during(&self.work, self.remedies))?;
            scatter.place(&self.staging[..count], buffer);
            bytes.start += count as u64;
            return Ok(count);
        }
        if span.is_empty() {
            self.stage = Stage::Ready(transpose.bytes_of(band));
        } else {
            let slab = transpose.slab(span.start);
            (*piece, span.start) = (transpose.piece(&slab, band), transpose.bytes_of(&slab).end);
        }
        Ok(LOOK)
    }
}
