//! The geometry of a transpose through a file.
//!
//! The source is cut into slabs, and the target into bands, each a tile that fits in memory. A slab
//! is stored where it lies in the source, but with its cells in the target's order. A band is a run
//! of that order, so whatever it has in common with a slab is one piece of the file.

use std::ops::Range;

use super::scatter::Scatter;
use super::tiles::{Tile, Tiles, len};
use crate::codec::cells::{Axis, Gather};

/// The size that pieces should have, for reading them to be about as fast as reading in order. They
/// get smaller only where tiles cannot grow.
const PIECE: u64 = 64 << 10;
/// Smaller tiles would save little memory.
const LEAST_TILE: u64 = 1 << 20;

/// Cells in the source's order, and the order that they are wanted in.
pub(in crate::codec::transcode) struct Reorder {
    /// Bytes per cell.
    pub size: usize,
    pub lens: Vec<u64>,
    /// For each axis of the target, its position in the source.
    pub order: Vec<usize>,
}

pub(super) struct Transpose {
    pub size: u64,
    /// The bytes of all cells, and the most in a tile.
    pub bytes: u64,
    pub tile_bytes: u64,
    order: Vec<usize>,
    slabs: Tiles,
    bands: Tiles,
}

/// What a slab has of a band.
pub(super) struct Piece {
    /// Its bytes in the file.
    pub bytes: Range<u64>,
    pub scatter: Scatter,
}

impl Transpose {
    pub fn new(Reorder { size, lens, order }: Reorder, most: u64) -> Self {
        let (size, bytes) = (size as u64, lens.iter().product::<u64>() * size as u64);
        // There are as many pieces as slabs times bands.
        let wanted = if order.is_sorted() { 0 } else { bytes.saturating_mul(PIECE).isqrt() };
        let cells = (wanted.max(LEAST_TILE).min(most) / size).max(1);
        let bands = Tiles::new(order.iter().map(|&axis| lens[axis]).collect(), cells);
        // A slab whose size is a power of two would need gaps in its bands, and one more copy to close them.
        let slabs = Tiles::new(lens, cells - cells / 64);
        Self { size, bytes, tile_bytes: cells * size, order, slabs, bands }
    }

    pub fn keeps_order(&self) -> bool {
        self.order.is_sorted()
    }

    /// The slab at byte `offset` of the source.
    pub fn slab(&self, offset: u64) -> Tile {
        self.slabs.around(offset / self.size)
    }

    /// The band at byte `offset` of the target.
    pub fn band(&self, offset: u64) -> Tile {
        self.bands.around(offset / self.size)
    }

    pub fn bytes_of(&self, tile: &Tile) -> Range<u64> {
        tile.elements.start * self.size..tile.elements.end * self.size
    }

    /// Reads a slab in the target's order.
    pub fn gather(&self, slab: &Tile) -> Gather {
        let axes = Axis::row_major(slab.ranges.iter().map(len), self.size as usize);
        Gather::new(self.size as usize, 0, self.order.iter().map(|&axis| axes[axis]))
    }

    /// The bytes of the source from a band's first cell to its last.
    pub fn span(&self, band: &Tile) -> Range<u64> {
        let mut ranges = band.ranges.clone();
        self.order.iter().zip(&band.ranges).for_each(|(&axis, range)| ranges[axis] = range.clone());
        let first = self.slabs.number(ranges.iter().map(|range| range.start));
        let last = self.slabs.number(ranges.iter().map(|range| range.end - 1));
        first * self.size..(last + 1) * self.size
    }

    pub fn piece(&self, slab: &Tile, band: &Tile) -> Option<Piece> {
        let size = self.size as usize;
        let own: Vec<_> = self.order.iter().map(|&axis| slab.ranges[axis].clone()).collect();
        let overlap = |(own, other): (&Range<u64>, &Range<u64>)| {
            Some(own.start.max(other.start)..own.end.min(other.end)).filter(|common| !common.is_empty())
        };
        let common: Vec<_> = own.iter().zip(&band.ranges).map(overlap).collect::<Option<_>>()?;
        let offset_in = |ranges: &[Range<u64>]| {
            let step = |at, (range, common): (&Range<u64>, &Range<u64>)| {
                at * len(range) + (common.start - range.start)
            };
            ranges.iter().zip(&common).fold(0, step) * self.size
        };
        let start = self.bytes_of(slab).start + offset_in(&own);
        let axes = Axis::row_major(band.ranges.iter().map(len), size);
        let axes = axes.into_iter().zip(&common).map(|(axis, common)| Axis { len: len(common), ..axis });
        Some(Piece {
            bytes: start..start + common.iter().map(len).product::<u64>() * self.size,
            scatter: Scatter::new(size, offset_in(&band.ranges) as usize, axes),
        })
    }
}
