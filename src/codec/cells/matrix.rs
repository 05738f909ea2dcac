//! Copies a strided matrix, which for a transpose goes tile by tile.

use super::axis::Axis;
use super::simd::{Level, prefetch_far};
use super::tile::{LINE, Tile};

/// How many columns ahead the input is asked for, at least. The CPU does not foresee such strides.
const AHEAD: usize = 32;
/// Columns that are copied together where tiles do not apply.
const STRIP: usize = 64;

/// Copies a strided matrix into rows that begin `pitch` elements apart.
pub(super) fn copy_matrix<const N: usize>(
    buffer: &[u8],
    start: i64,
    rows: Axis,
    columns: Axis,
    out: &mut [[u8; N]],
    pitch: usize,
) {
    let matrix = Matrix { buffer, start, rows, columns };
    let (height, width) = (rows.len as usize, columns.len as usize);
    if columns.stride == N as i64 {
        for row in 0..height {
            out[row * pitch..][..width].copy_from_slice(matrix.run(row, 0, width));
        }
    } else if rows.stride == N as i64 && height.min(width) >= LINE / N / 4 {
        matrix.turn::<N>(out.as_flattened_mut(), pitch * N);
    } else {
        for left in (0..width).step_by(STRIP) {
            for row in 0..height {
                for (to, column) in
                    out[row * pitch + left..][..STRIP.min(width - left)].iter_mut().zip(left..)
                {
                    *to = matrix.run(row, column, 1)[0];
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Matrix<'a> {
    buffer: &'a [u8],
    start: i64,
    rows: Axis,
    columns: Axis,
}

impl Matrix<'_> {
    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> usize {
        (self.start + row as i64 * self.rows.stride + column as i64 * self.columns.stride) as usize
    }

    #[inline(always)]
    fn run<const N: usize>(&self, row: usize, column: usize, count: usize) -> &[[u8; N]] {
        self.buffer[self.at(row, column)..][..count * N].as_chunks().0
    }

    /// Goes through a tile on the stack: with strides that are powers of two, the lines of the matrix
    /// itself would evict each other from the cache. The last tiles overlap those before them.
    fn turn<const N: usize>(self, out: &mut [u8], pitch: usize) {
        let (height, width, side) = (self.rows.len as usize, self.columns.len as usize, LINE / N);
        let (tall, wide, level) = (height.min(side), width.min(side), Level::best());
        let (mut tile, mut turned) = (Tile::EMPTY, Tile::EMPTY);
        for left in (0..width).step_by(side).map(|left| left.min(width - wide)) {
            for top in (0..height).step_by(side).map(|top| top.min(height - tall)) {
                let out = &mut out[top * pitch + left * N..];
                if (tall, wide) == (side, side) {
                    for (column, line) in (left..).zip(&mut tile.0[..side]) {
                        prefetch_far(self.buffer, self.at(top + side - 1, column + AHEAD.max(side)));
                        line.copy_from_slice(self.run::<N>(top, column, side).as_flattened());
                    }
                    level.turn::<N>(&tile, out, pitch);
                    continue;
                }
                for (column, line) in (left..).zip(&mut tile.0[..wide]) {
                    line[..tall * N].copy_from_slice(self.run::<N>(top, column, tall).as_flattened());
                }
                level.turn::<N>(&tile, turned.0.as_flattened_mut(), LINE);
                for (row, line) in turned.0[..tall].iter().enumerate() {
                    out[row * pitch..][..wide * N].copy_from_slice(&line[..wide * N]);
                }
            }
        }
    }
}
