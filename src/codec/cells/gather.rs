//! Reads a strided array in row-major order, a band at a time. This is both view and transpose.

use crate::codec::error::Result;
use crate::codec::memory::{Memory, Purpose};

/// A band's size where reads are sequential anyway.
const BAND: usize = 32 << 10;
/// A band's size at most. A transpose reads whole cache lines only if its band has many rows.
const MAX_BAND: usize = 1 << 20;
/// The side of a tile, in elements.
const TILE: usize = 64;

/// One axis: how many elements, and how many bytes from one to the next.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub len: u64,
    pub stride: i64,
}

impl Axis {
    /// The axes of a contiguous array. Strides that would overflow saturate.
    pub fn row_major(shape: impl DoubleEndedIterator<Item = u64>, size: usize) -> Vec<Self> {
        let mut stride = size as i64;
        let axis = |len: u64| {
            let axis = Self { len, stride };
            stride = stride.saturating_mul(len as i64);
            axis
        };
        let mut axes: Vec<_> = shape.rev().map(axis).collect();
        axes.reverse();
        axes
    }

    /// The same elements by as few axes as can be, which is none for one element.
    pub fn merged(given: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut axes: Vec<Self> = Vec::new();
        for axis in given.into_iter().filter(|axis| axis.len > 1) {
            match axes.last_mut() {
                Some(outer) if Some(outer.stride) == axis.stride.checked_mul(axis.len as i64) => {
                    *outer = Self { len: outer.len.saturating_mul(axis.len), ..axis };
                }
                _ => axes.push(axis),
            }
        }
        axes
    }
}

/// A position in a strided array, and the band of elements around it.
pub(crate) struct Gather {
    size: usize,
    offset: i64,
    /// Two or more, with those that run on from each other merged.
    axes: Vec<Axis>,
    /// The axis along which a band's rows lie. A row is everything inside that axis.
    row_axis: usize,
    row_len: u64,
    band_rows: u64,
    gathered: u64,
    band: Vec<u8>,
    /// The part of `band` that is filled and not yet consumed.
    ready: std::ops::Range<usize>,
}

impl Gather {
    /// All elements must lie within the buffer given to [`peek`](Self::peek).
    pub fn new(size: usize, offset: u64, given: impl IntoIterator<Item = Axis>) -> Self {
        let mut axes = Axis::merged(given);
        while axes.len() < 2 {
            axes.insert(0, Axis { len: 1, stride: size as i64 });
        }
        let last = axes.len() - 1;
        let inside =
            |axis: usize| axes[axis + 1..].iter().fold(1u64, |len, axis| len.saturating_mul(axis.len));
        let rows_in = |bytes: usize, axis: usize| (bytes / size) as u64 / inside(axis);
        let step = |axis: usize| axes[axis].stride.unsigned_abs();
        let across = (0..last)
            .filter(|&axis| axes[axis].len > 1 && step(axis) < step(last) && rows_in(MAX_BAND, axis) > 1)
            .min_by_key(|&axis| step(axis));
        let row_axis = across.unwrap_or(last - 1);
        let least_rows = across.map_or(0, |axis| rows_in(MAX_BAND, axis).min(TILE as u64));
        let band_rows = rows_in(BAND, row_axis).max(least_rows).min(axes[row_axis].len);
        let row_len = inside(row_axis);
        Self {
            size,
            offset: offset as i64,
            axes,
            row_axis,
            row_len,
            band_rows,
            gathered: 0,
            band: Vec::new(),
            ready: 0..0,
        }
    }

    /// Whether the elements are already in order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        matches!(self.axes[..], [Axis { len: 1, .. }, inner] if inner.stride == self.size as i64)
    }

    /// Starts again at the first element.
    pub fn rewind(&mut self) {
        (self.gathered, self.ready) = (0, 0..0);
    }

    /// The next elements. There must be some left.
    pub fn peek(&mut self, buffer: &[u8], memory: &mut Memory) -> Result<&[u8]> {
        if self.ready.is_empty() {
            if self.band.is_empty() {
                let bytes = if self.band_rows == 0 {
                    BAND
                } else {
                    (self.band_rows * self.row_len) as usize * self.size
                };
                let purpose = Purpose { work: "reordering elements", remedies: &[] };
                memory.reserve(&mut self.band, bytes as u64, purpose)?;
                self.band.resize(bytes, 0);
            }
            let count = match self.size {
                1 => self.fill::<1>(buffer),
                2 => self.fill::<2>(buffer),
                4 => self.fill::<4>(buffer),
                _ => self.fill::<8>(buffer),
            };
            self.gathered += count as u64;
            self.ready = 0..count * self.size;
        }
        Ok(&self.band[self.ready.clone()])
    }

    /// The bytes that it has charged to its [`Memory`].
    pub fn allocated(&self) -> u64 {
        self.band.capacity() as u64
    }

    /// Moves past `bytes` of what [`peek`](Self::peek) returned.
    pub fn consume(&mut self, bytes: usize) {
        self.ready.start += bytes;
    }

    fn fill<const N: usize>(&mut self, buffer: &[u8]) -> usize {
        let (outer, inner) = (self.axes[self.row_axis], self.axes[self.axes.len() - 1]);
        let band = self.band.as_chunks_mut::<N>().0;
        let start = |index: u64| {
            let step = |(at, index): (i64, u64), axis: &Axis| {
                (at + (index % axis.len) as i64 * axis.stride, index / axis.len)
            };
            self.axes.iter().rev().fold((self.offset, index), step).0
        };
        if self.band_rows == 0 {
            let columns =
                Axis { len: (inner.len - self.gathered % inner.len).min(band.len() as u64), ..inner };
            copy_matrix(buffer, start(self.gathered), Axis { len: 1, stride: 0 }, columns, band, 0);
            return columns.len as usize;
        }
        let rows =
            Axis { len: self.band_rows.min(outer.len - self.gathered / self.row_len % outer.len), ..outer };
        for column in (0..self.row_len).step_by(inner.len as usize) {
            let to = &mut band[column as usize..];
            copy_matrix(buffer, start(self.gathered + column), rows, inner, to, self.row_len as usize);
        }
        (rows.len * self.row_len) as usize
    }
}

/// Copies a strided matrix into rows that begin `pitch` elements apart.
fn copy_matrix<const N: usize>(
    buffer: &[u8],
    start: i64,
    rows: Axis,
    columns: Axis,
    out: &mut [[u8; N]],
    pitch: usize,
) {
    let at = |row: usize, column: usize| {
        (start + row as i64 * rows.stride + column as i64 * columns.stride) as usize
    };
    let run = |at: usize, count: usize| buffer[at..at + count * N].as_chunks::<N>().0;
    let (height, width) = (rows.len as usize, columns.len as usize);
    if columns.stride == N as i64 {
        for row in 0..height {
            out[row * pitch..][..width].copy_from_slice(run(at(row, 0), width));
        }
    } else if rows.stride == N as i64 && height >= 8 && width >= 8 {
        // Through a tile on the stack: with strides that are powers of two, the lines of the
        // matrix itself would evict each other from the cache.
        let mut tile = [[[0; N]; TILE]; TILE];
        for top in (0..height).step_by(TILE) {
            let tall = TILE.min(height - top);
            for left in (0..width).step_by(TILE) {
                let wide = TILE.min(width - left);
                for (column, line) in tile[..wide].iter_mut().enumerate() {
                    line[..tall].copy_from_slice(run(at(top, left + column), tall));
                }
                for row in 0..tall {
                    for (to, line) in out[(top + row) * pitch + left..][..wide].iter_mut().zip(&tile) {
                        *to = line[row];
                    }
                }
            }
        }
    } else {
        for left in (0..width).step_by(TILE) {
            for row in 0..height {
                for (to, column) in out[row * pitch + left..][..TILE.min(width - left)].iter_mut().zip(left..)
                {
                    *to = run(at(row, column), 1)[0];
                }
            }
        }
    }
}
