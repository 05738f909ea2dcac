//! Divides a vector of doubles by its length or its greatest magnitude.
//!
//! Every instruction set does the same operations in the same order, so all give the same bytes.

use super::Normalize;
use super::simd::{Level, prefetch};
use super::tile::LINE;

/// Partial results that are kept apart, so that the loops vectorize.
const LANES: usize = 32;
/// A sum of squares in this range has met no overflow, and no underflow that counts.
const PLAIN: std::ops::Range<f64> = 1e-200..1e200;

type Double = [u8; 8];

/// `vector` holds finite doubles in this machine's byte order. The memory of `next` is asked for
/// meanwhile, since dividing leaves the bus idle.
pub(super) fn normalize(vector: &mut [u8], next: &[u8], kind: Normalize, level: Level) {
    let vector = vector.as_chunks_mut().0;
    level.run(
        #[inline(always)]
        || {
            let squares = if kind == Normalize::L2 { sum_of_squares(vector) } else { 0.0 };
            if PLAIN.contains(&squares) {
                return divide(vector, squares.sqrt(), next);
            }
            let greatest = reduce(vector, f64::abs, |a, b| if a > b { a } else { b });
            if greatest > 0.0 {
                divide(vector, greatest, next);
                if kind == Normalize::L2 {
                    divide(vector, sum_of_squares(vector).sqrt(), &[]);
                }
            }
        },
    );
}

#[inline(always)]
fn sum_of_squares(vector: &[Double]) -> f64 {
    reduce(vector, |value| value * value, |a, b| a + b)
}

#[inline(always)]
fn reduce(vector: &[Double], map: impl Fn(f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let mut lanes = [0.0; LANES];
    let (groups, rest) = vector.as_chunks::<LANES>();
    for group in groups {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], map(f64::from_ne_bytes(group[lane])));
        }
    }
    let rest = rest.iter().map(|&value| map(f64::from_ne_bytes(value)));
    lanes.into_iter().chain(rest).fold(0.0, join)
}

#[inline(always)]
fn divide(vector: &mut [Double], divisor: f64, next: &[u8]) {
    let quotient = |value: &mut Double| *value = (f64::from_ne_bytes(*value) / divisor).to_ne_bytes();
    let (groups, rest) = vector.as_chunks_mut::<LANES>();
    let mut lines = (0..next.len()).step_by(LINE);
    for group in groups {
        lines.by_ref().take(8 * LANES / LINE).for_each(|offset| prefetch(next, offset));
        group.iter_mut().for_each(quotient);
    }
    rest.iter_mut().for_each(quotient);
}
