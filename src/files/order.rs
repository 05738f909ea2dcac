//! The order of files whose names have numbers in them.

use std::cmp::Ordering;

use super::{Error, Result};

/// The runs of digits in a name, and of all else.
fn runs(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit())
}

/// As a person would sort them, with `2` before `10`.
pub fn natural(one: &[u8], other: &[u8]) -> Ordering {
    fn key(run: &[u8]) -> (&[u8], usize, &[u8]) {
        let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
        if run[0].is_ascii_digit() { (b"0", digits.len(), digits) } else { (run, 0, run) }
    }
    runs(one).map(key).cmp(runs(other).map(key)).then(one.cmp(other))
}

/// Rows are paired with keys and matrices by their order alone. A shell sorts names by their
/// letters, and nothing shows whether the keys were written in that order or by the numbers.
pub fn check(names: &[String]) -> Result {
    let is_misplaced = |pair: &&[String]| {
        let (one, other) = (pair[0].as_bytes(), pair[1].as_bytes());
        let differing = runs(one).zip(runs(other)).find(|(one, other)| one != other);
        differing.is_some_and(|(one, other)| {
            // A shell's locale may also put 10 before 1, where it passes over what follows them.
            one[0].is_ascii_digit()
                && other[0].is_ascii_digit()
                && natural(one, other).is_gt()
                && (one < other || one.starts_with(other))
        })
    };
    match names.windows(2).find(is_misplaced) {
        Some(pair) => Err(Error::Request(format!(
            "{} comes before {}, as a shell sorts them, so keys may go to the wrong rows; give the files in the order of their numbers, as $(ls -v PATTERN) does; or if the keys are in this order, add --keep-order",
            pair[0], pair[1]
        ))),
        None => Ok(()),
    }
}
