//! Transposes a square of elements whose side is a cache line.

pub(super) const LINE: usize = 64;

/// As many lines are used as one has elements.
#[repr(align(64))]
pub(super) struct Tile(pub [[u8; LINE]; LINE]);

impl Tile {
    pub const EMPTY: Self = Self([[0; LINE]; LINE]);

    /// Writes each column of elements of `N` bytes as a line. Those start `pitch` bytes apart.
    pub fn turn<const N: usize>(&self, out: &mut [u8], pitch: usize) {
        for column in 0..LINE / N {
            for (to, line) in out[column * pitch..][..LINE].as_chunks_mut::<N>().0.iter_mut().zip(&self.0) {
                *to = line.as_chunks().0[column];
            }
        }
    }

    /// The same. Compilers do not find these shuffles for narrow elements.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    pub fn turn_avx2<const N: usize>(&self, out: &mut [u8], pitch: usize) {
        use std::arch::x86_64::*;

        let interleave = |a, b| match N {
            1 => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
            2 => [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)],
            4 => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
            _ => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        };
        // Each half of the vectors holds a small square, with a side of 16 bytes.
        let side = 16 / N;
        for quarter in 0..4 {
            for half in 0..2 {
                let piece = |line: usize| self.0[2 * half * side + line].as_chunks::<16>().0[quarter];
                let mut vectors = [_mm256_setzero_si256(); 16];
                for (line, vector) in vectors[..side].iter_mut().enumerate() {
                    *vector = bytemuck::cast([piece(line), piece(side + line)]);
                }
                // Each round rotates the bits of an element's index in its square by one.
                for _ in 0..side.ilog2() {
                    let old = vectors;
                    for line in 0..side / 2 {
                        [vectors[2 * line], vectors[2 * line + 1]] =
                            interleave(old[line], old[side / 2 + line]);
                    }
                }
                for (line, &vector) in vectors[..side].iter().enumerate() {
                    let bytes: [u8; 32] = bytemuck::cast(vector);
                    out[(quarter * side + line) * pitch + 32 * half..][..32].copy_from_slice(&bytes);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::simd::Level;
    use super::*;

    fn check<const N: usize>(level: Level) {
        const PITCH: usize = LINE + 3;
        let (mut tile, mut out) = (Tile::EMPTY, [0; LINE * PITCH]);
        fastrand::Rng::with_seed(1).fill(tile.0.as_flattened_mut());
        level.turn::<N>(&tile, &mut out, PITCH);
        for (at, &byte) in out.iter().enumerate() {
            let (row, offset) = (at / PITCH, at % PITCH);
            let is_written = row < LINE / N && offset < LINE;
            let expected = if is_written { tile.0[offset / N][row * N + offset % N] } else { 0 };
            assert_eq!(byte, expected, "{level:?}, {N} bytes, at {at}");
        }
    }

    #[test]
    fn every_level_turns_every_width() {
        for level in Level::available() {
            [check::<1>, check::<2>, check::<4>, check::<8>].iter().for_each(|check| check(level));
        }
    }
}
