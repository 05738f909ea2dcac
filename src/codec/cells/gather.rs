//! Reads a strided array in row-major order, a band at a time. This is both view and transpose.

use super::axis::Axis;
use super::matrix::copy_matrix;
use super::tile::LINE;
use crate::codec::error::Result;
use crate::codec::memory::{Memory, Purpose};

/// A band's size where reads are sequential anyway.
const BAND: usize = 32 << 10;
/// A transpose reads fastest with this many bytes from each place, which takes a band of many rows.
const READ: usize = 256;
/// The band for that may have this many bytes, or this share of the array if that is more.
const WIDE_BAND: (u64, u64) = (2 << 20, 11);
/// Short rows get a taller band for longer reads, within that share and this many bytes.
const TALL_BAND: u64 = 1 << 20;
/// Rows whose length is a multiple of the first would evict each other from the cache, and so they
/// get a gap of the second.
const GAP: (usize, usize) = (1 << 10, LINE);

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
    /// Bytes between a band's rows.
    gap: usize,
    gathered: u64,
    band: Vec<u8>,
    /// Where the filled rows end, and the next bytes of them that have no gap.
    filled: usize,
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
        let rows_in = |bytes: u64, axis: usize| bytes / size as u64 / inside(axis);
        let step = |axis: usize| axes[axis].stride.unsigned_abs();
        // Not the number of elements, which a view may repeat.
        let span = (0..=last).map(|axis| axes[axis].len.saturating_mul(step(axis))).max().unwrap_or(0);
        let wide = WIDE_BAND.0.max(span / WIDE_BAND.1);
        let across = (0..last)
            .filter(|&axis| axes[axis].len > 1 && step(axis) < step(last) && rows_in(wide, axis) > 1)
            .min_by_key(|&axis| step(axis));
        let row_axis = across.unwrap_or(last - 1);
        let wanted = |axis: usize| rows_in(TALL_BAND.min(span / WIDE_BAND.1), axis).max((READ / size) as u64);
        let least_rows = across.map_or(0, |axis| match rows_in(wide, axis).min(wanted(axis)) {
            rows if rows > (LINE / size) as u64 => rows - rows % (LINE / size) as u64,
            rows => rows,
        });
        let band_rows = rows_in(BAND as u64, row_axis).max(least_rows).min(axes[row_axis].len);
        let row_len = inside(row_axis);
        let has_gaps = across.is_some() && (row_len as usize * size).is_multiple_of(GAP.0);
        Self {
            size,
            offset: offset as i64,
            axes,
            row_axis,
            row_len,
            band_rows,
            gap: if has_gaps { GAP.1 } else { 0 },
            gathered: 0,
            band: Vec::new(),
            filled: 0,
            ready: 0..0,
        }
    }

    /// Whether the elements are already in order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        matches!(self.axes[..], [Axis { len: 1, .. }, inner] if inner.stride == self.size as i64)
    }

    /// Starts again at the first element.
    pub fn rewind(&mut self) {
        (self.gathered, self.filled, self.ready) = (0, 0, 0..0);
    }

    /// The next elements. There must be some left.
    pub fn peek(&mut self, buffer: &[u8], memory: &mut Memory) -> Result<&[u8]> {
        if self.ready.is_empty() && self.ready.end < self.filled {
            self.ready = self.ready.end + self.gap..self.ready.end + self.pitch();
        } else if self.ready.is_empty() {
            if self.band.is_empty() {
                let bytes = if self.band_rows == 0 { BAND } else { self.band_rows as usize * self.pitch() };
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
            let gaps = if self.gap == 0 { 0 } else { count / self.row_len as usize - 1 };
            self.filled = count * self.size + gaps * self.gap;
            self.ready = 0..count / (gaps + 1) * self.size;
        }
        Ok(&self.band[self.ready.clone()])
    }

    /// Fills `out` with the next elements.
    pub fn copy_to(&mut self, mut out: &mut [u8], buffer: &[u8], memory: &mut Memory) -> Result<()> {
        while !out.is_empty() {
            let ready = self.peek(buffer, memory)?;
            let count = ready.len().min(out.len());
            out.split_off_mut(..count).expect("it has so many").copy_from_slice(&ready[..count]);
            self.consume(count);
        }
        Ok(())
    }

    /// The bytes that it has charged to its [`Memory`].
    pub fn allocated(&self) -> u64 {
        self.band.capacity() as u64
    }

    /// Moves past `bytes` of what [`peek`](Self::peek) returned.
    pub fn consume(&mut self, bytes: usize) {
        self.ready.start += bytes;
    }

    /// Bytes from one row of the band to the next. A row must fit in it.
    fn pitch(&self) -> usize {
        self.row_len as usize * self.size + self.gap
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
        let pitch = self.row_len as usize + self.gap / N;
        for column in (0..self.row_len).step_by(inner.len as usize) {
            let to = &mut band[column as usize..];
            copy_matrix(buffer, start(self.gathered + column), rows, inner, to, pitch);
        }
        (rows.len * self.row_len) as usize
    }
}
