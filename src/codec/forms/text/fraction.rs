//! Numbers such as -0.012345678901234567, which nearly all cells in text are. A general parser
//! mispredicts their sign and their length, and this has no branch on either.

/// Digits after the point. They and the byte that ends them are in three words.
const MAX_DIGITS: usize = 23;
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The least double whose last bit counts ones.
const WHOLE: f64 = (1u64 << 52) as f64;
/// For each k, 10^k with either sign.
const DIVISORS: [[f64; 2]; 15] = {
    let (mut table, mut k) = ([[1.0, -1.0]; 15], 1);
    while k < table.len() {
        table[k] = [10.0 * table[k - 1][0], 10.0 * table[k - 1][1]];
        k += 1;
    }
    table
};

/// For each k, the first 64 bits of 1 / 10^k, and the length of 10^k in bits.
const RECIPROCALS: [(u64, u32); MAX_DIGITS + 1] = {
    let (mut table, mut k) = ([(0, 0); MAX_DIGITS + 1], 1);
    while k <= MAX_DIGITS {
        let fives = 5u128.pow(k as u32);
        let bits = fives.ilog2() + 1;
        table[k] = (((1 << (63 + bits)) / fives) as u64, bits + k as u32);
        k += 1;
    }
    table
};

/// The nearest double and the length, for one digit, a point and more digits at the start of `text`.
/// `None` leaves the number to a general parser.
#[inline(always)]
pub(super) fn parse(text: &[u8]) -> Option<(f64, usize)> {
    let text = text.first_chunk::<{ MAX_DIGITS + 4 }>()?;
    let sign = usize::from(text[0] == b'-');
    let [whole @ b'0'..=b'9', b'.', fraction @ ..] = &text[sign..] else { return None };
    let [first, second, third] = fraction.as_chunks::<8>().0 else { return None };

    let (high, high_len) = leading_digits(first, true);
    let (middle, middle_len) = leading_digits(second, high_len == 8);
    let start = (u64::from(whole - b'0') * POWERS[high_len] + high) * POWERS[middle_len] + middle;
    // Narrow cells have few digits. Those and their power of ten are exact as doubles, so one division rounds right.
    if let (len @ 1..15, false) = (high_len + middle_len, fraction[high_len + middle_len] | 0x20 == b'e') {
        // A cast would wait for the last number's division, whose register it writes only half of.
        let digits = f64::from_bits(WHOLE.to_bits() | start) - WHOLE;
        return Some((digits / DIVISORS[len][sign], sign + 2 + len));
    }
    let (low, low_len) = leading_digits(third, middle_len == 8);
    let len = high_len + middle_len + low_len;
    let digits = start.checked_mul(POWERS[low_len])?.checked_add(low)?;
    if len == 0 || len > MAX_DIGITS || digits == 0 || fraction[len] | 0x20 == b'e' {
        return None;
    }

    let (reciprocal, power_bits) = RECIPROCALS[len];
    let product = ((u128::from(digits << digits.leading_zeros()) * u128::from(reciprocal)) >> 64) as u64;
    // The true quotient is less than 4 above this, so it rounds the same way unless a tie is that near.
    let quotient = product << product.leading_zeros();
    let (mantissa, rest, half) = (quotient >> 11, quotient & 0x7FF, 0x400);
    if (half - 4..=half).contains(&rest) {
        return None;
    }
    // The mantissa's leading bit adds one to the exponent, and so does a carry out of it.
    let exponent = 1022 + 64 - digits.leading_zeros() - product.leading_zeros() - power_bits;
    let bits = (u64::from(exponent) << 52) + mantissa + u64::from(rest > half);
    Some((f64::from_bits(bits | (sign as u64) << 63), sign + 2 + len))
}

/// The value and the count of the digits that start `word`. There are none unless it `follows` digits.
#[inline]
fn leading_digits(word: &[u8; 8], follows: bool) -> (u64, usize) {
    const EACH: u64 = u64::MAX / 0xFF;
    let values = u64::from_le_bytes(*word) ^ (EACH * u64::from(b'0'));
    let others = (values.wrapping_add(EACH * (0x80 - 10)) | values) & (EACH * 0x80);
    let count = others.trailing_zeros() / 8 * u32::from(follows);
    // Zeros move in before the digits, and then neighbours are joined three times over.
    let ones = values.unbounded_shl(64 - 8 * count);
    let pairs = (ones * 10 + (ones >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xFFFF_FFFF, count as usize)
}

#[cfg(test)]
mod tests {
    use super::parse;

    /// Returns whether the number was taken.
    fn check(number: &str, after: &[u8]) -> bool {
        let Some((value, len)) = parse(&[number.as_bytes(), after, &[b'7'; 32]].concat()) else {
            return false;
        };
        assert_eq!(
            (value.to_bits(), len),
            (number.parse::<f64>().unwrap().to_bits(), number.len()),
            "{number}"
        );
        true
    }

    #[test]
    fn it_gives_the_nearest_double_or_nothing() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        const ROUNDS: usize = 20_000;
        for _ in 0..ROUNDS {
            let value = (random.f64() - 0.5) * [18.0, 1.0, 0.01, 1e-5][random.usize(..4)];
            let after = [[b',', b']', b' ', b'/', b':', b'.', 0, 0xB9, 0xFF][random.usize(..9)]];
            taken += usize::from(check(&format!("{value}"), &after));
            check(&format!("{}", f64::from(value as f32)), &after);
            check(&format!("{value:.*}", random.usize(1..27)), &after);
            // The digits just around the middle between two doubles of one binade.
            let (mantissa, digits) = (u128::from(random.u64(1 << 52..1 << 53)), random.usize(15..=19));
            let middle = ((2 * mantissa + 1) * 10u128.pow(digits as u32)) >> 54;
            (0..3).for_each(|step| _ = check(&format!("0.{:0digits$}", middle + step - 1), &after));
        }
        assert!(taken > ROUNDS * 9 / 10, "{taken}");
        for number in [
            "0.5",
            "-1.0",
            "-0.0",
            "9.999999999999999999",
            "0.9999999999999999999",
            "0.00000000000000000000001",
        ] {
            assert!(check(number, b","), "{number}");
        }
        for other in ["1.5e3", "1.5E3", "1.", ".5", "12.5", "+1.5", "--1.5", "9.9999999999999999999"] {
            assert!(!check(other, b","), "{other}");
        }
    }
}
