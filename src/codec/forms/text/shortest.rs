//! The shortest digits of floats such as -0.012345678, which nearly all cells are. In this range
//! the arithmetic is exact in 64 bits and needs no branch, so that it vectorizes.

use crate::codec::cells::Level;

/// Floats that are done at once.
const RUN: usize = 16;
/// The biased exponents of magnitudes from 2^-16, which is above 1e-5, up to 8.
const EXPONENTS: (u32, u32) = (111, 129);
/// Adding this rounds a small double to an integer, and leaves that in the low bits.
const ROUND: f64 = (3u64 << 51) as f64;
const ZEROS: u32 = u32::from_le_bytes([b'0'; 4]);

/// Writes each float after what `before` writes for its index. `other` gets those that are unusual.
#[inline]
pub(crate) fn print_floats<const N: usize>(
    cells: &[u8],
    read: impl Fn([u8; N]) -> f32,
    out: &mut Vec<u8>,
    mut before: impl FnMut(usize, &mut Vec<u8>),
    other: impl Fn(f32, &mut Vec<u8>),
) {
    let (mut texts, mut floats) = (Texts::default(), [0.0; RUN]);
    for (first, run) in (0..).step_by(RUN).zip(cells.as_chunks::<N>().0.chunks(RUN)) {
        floats.iter_mut().zip(run).for_each(|(float, &cell)| *float = read(cell));
        let is_worth_a_run = run.len() > 2;
        if is_worth_a_run {
            texts.fill(Level::best(), &floats);
        }
        for (index, &float) in floats[..run.len()].iter().enumerate() {
            before(first + index, out);
            if !(is_worth_a_run && texts.append(index, out)) {
                other(float, out);
            }
        }
    }
}

/// What a general printer would give for each float of a run.
#[derive(Default)]
struct Texts {
    /// Four bytes of each text in each row.
    words: [[u32; RUN]; 4],
    /// 0 for a float that is left to the general printer.
    lens: [u32; RUN],
}

impl Texts {
    fn fill(&mut self, level: Level, floats: &[f32; RUN]) {
        *self = level.run(
            #[inline(always)]
            || {
                let Self { words: [mut a, mut b, mut c, mut d], mut lens } = Self::default();
                for at in 0..RUN {
                    ([a[at], b[at], c[at], d[at]], lens[at]) = text(floats[at].to_bits());
                }
                Self { words: [a, b, c, d], lens }
            },
        );
    }

    /// Appends one, and says whether it is there.
    #[inline(always)]
    fn append(&self, index: usize, out: &mut Vec<u8>) -> bool {
        // A copy of fixed size is one instruction, where one of the right size is a call.
        let end = out.len() + self.lens[index] as usize;
        out.extend_from_slice(self.words.each_ref().map(|row| row[index].to_le_bytes()).as_flattened());
        out.truncate(end);
        self.lens[index] > 0
    }
}

#[inline(always)]
fn text(bits: u32) -> ([u32; 4], u32) {
    let (exponent, fraction, sign) = (bits >> 23 & 0xFF, bits & 0x7F_FFFF, bits >> 31);
    let usual = exponent.clamp(EXPONENTS.0, EXPONENTS.1);
    let digits = twelve_places(fraction | 1 << 23, 150 - usual);
    let high = (digits - 49_999_999.5) * 1e-8 + ROUND;
    let low = (digits - (high - ROUND) * 1e8 + ROUND).to_bits() as u32;
    let high = high.to_bits() as u32;
    let [a, b, c] = [spread(high % 10_000), spread(low / 10_000), spread(low % 10_000)];

    let (last, before) = if c != 0 {
        (c, 10)
    } else if b != 0 {
        (b, 6)
    } else {
        (a, 2)
    };
    let len = sign
        + before
        + 1
        + u32::from(last >> 8 != 0)
        + u32::from(last >> 16 != 0)
        + u32::from(last >> 24 != 0);
    // The first word is filled from its end: a sign, the whole digit and the point.
    let start = u32::from_le_bytes(*b"\0-0.") + ((high / 10_000) << 16);
    let join = |first: u32, second: u32| first >> (16 - 8 * sign) | second << (16 + 8 * sign);
    let [a, b, c] = [a | ZEROS, b | ZEROS, c | ZEROS];
    // Below a power of two the step is half as long.
    let is_usual = (usual == exponent) & (fraction != 0);
    ([join(start, a), join(a, b), join(b, c), join(c, 0)], if is_usual { len } else { 0 })
}

/// The shortest decimal that gives `mantissa` over two to the `bits`, times 10^12.
#[inline(always)]
fn twelve_places(mantissa: u32, bits: u32) -> f64 {
    // With 7 to 12 places, the step between two floats is from 1 up to 10.
    let places = ((bits * 1233) >> 12) + 1;
    let power = |base: u32, exponent: u32| {
        let factor = |bit: u32| if exponent & bit != 0 { base.pow(bit) } else { 1 };
        factor(1) * factor(2) * factor(4)
    };
    let (fives, twos) = (u64::from(5u32.pow(7) * power(5, places - 7)), bits - places);
    let scaled = u64::from(mantissa) * fives;
    let nearest = ((scaled + (1 << (twos - 1)) - 1 + (scaled >> twos & 1)) >> twos) as u32;
    // At most one multiple of ten is within half a step, and none is at exactly that.
    let ten = ((scaled + fives / 2) >> twos) as u32 / 10 * 10;
    let is_near = (u64::from(ten) << twos) + fives / 2 >= scaled;
    f64::from(if is_near { ten } else { nearest } as i32) * f64::from(power(10, 12 - places) as i32)
}

/// A byte for each of four digits, with the first in the lowest.
#[inline(always)]
fn spread(number: u32) -> u32 {
    let hundreds = (number * 10_486) >> 20;
    let pairs = hundreds | (number - 100 * hundreds) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F;
    tens | (pairs - 10 * tens) << 8
}

/// Appends a block's number, with no branch on the length of a usual one.
#[inline]
pub(in crate::codec::forms) fn push_number(number: u64, out: &mut Vec<u8>) {
    if number >= 100_000_000 {
        return out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    let (start, number) = (out.len(), number as u32);
    let digits = u64::from(spread(number / 10_000)) | u64::from(spread(number % 10_000)) << 32;
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    out.extend_from_slice(&((digits + u64::from_le_bytes([b'0'; 8])) >> (8 * zeros)).to_le_bytes());
    out.truncate(start + 8 - zeros as usize);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(all: impl Iterator<Item = u32>) {
        let (mut all, levels) = (all.map(f32::from_bits).peekable(), Level::available());
        let (mut texts, mut out, mut general) = (Texts::default(), Vec::new(), zmij::Buffer::new());
        while all.peek().is_some() {
            let floats = std::array::from_fn(|_| all.next().unwrap_or_default());
            for &level in &levels {
                texts.fill(level, &floats);
                for (index, &value) in floats.iter().enumerate() {
                    let is_usual = (1.0 / 65536.0..8.0).contains(&value.abs()) && value.to_bits() << 9 != 0;
                    out.clear();
                    assert_eq!(texts.append(index, &mut out), is_usual, "{value}");
                    assert_eq!(out, if is_usual { general.format(value).as_bytes() } else { b"" }, "{value}");
                }
            }
        }
    }

    #[test]
    fn it_agrees_with_the_general_printer() {
        // All of bfloat16 with their neighbours, round decimals with theirs, and a sample of the rest.
        check((0..=0xFFFFu32).flat_map(|high| [0, 1, u32::MAX].map(|low| (high << 16).wrapping_add(low))));
        let decimals = (1..1000).flat_map(|digits| (0..8).map(move |places| format!("{digits}e-{places}")));
        check(
            decimals.map(|text| text.parse::<f32>().unwrap().to_bits()).flat_map(|bits| bits - 1..bits + 2),
        );
        check((110 << 23..131 << 23).step_by(997));
    }

    #[test]
    fn a_number_has_its_digits() {
        for number in (0..10).flat_map(|power| 10u64.pow(power) - 1..10u64.pow(power) + 1234) {
            let mut out = vec![b'x'];
            push_number(number, &mut out);
            assert_eq!(out, format!("x{number}").as_bytes());
        }
    }

    #[test]
    #[ignore = "takes minutes without --release"]
    fn it_agrees_with_the_general_printer_on_every_float() {
        check(110 << 23..131 << 23);
    }
}
