//! Divides a vector of doubles by its length or its greatest magnitude.
//!
//! Every instruction set does the same operations in the same order, so all give the same bytes.

use super::Normalize;
use super::simd::Level;

/// Partial results that are kept apart, so that the loops vectorize.
const LANES: usize = 32;
/// Squares of magnitudes in this range can be summed with no overflow, and no underflow that counts.
const PLAIN: std::ops::Range<f64> = 1e-100..1e100;

type Double = [u8; 8];

/// `vector` holds finite doubles in this machine's byte order.
pub(super) fn normalize(vector: &mut [u8], kind: Normalize, level: Level) {
    let vector = vector.as_chunks_mut().0;
    level.run(
        #[inline(always)]
        || {
            let greatest = reduce(vector, f64::abs, |a, b| if a > b { a } else { b });
            if greatest == 0.0 {
                return;
            }
            if kind == Normalize::Max || !PLAIN.contains(&greatest) {
                divide(vector, greatest);
            }
            if kind == Normalize::L2 {
                let length = reduce(vector, |value| value * value, |a, b| a + b).sqrt();
                divide(vector, length);
            }
        },
    );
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
fn divide(vector: &mut [Double], divisor: f64) {
    for value in vector {
        *value = (f64::from_ne_bytes(*value) / divisor).to_ne_bytes();
    }
}
