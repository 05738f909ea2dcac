//! Which name a user is likely to have meant.

use crate::escape::quoted;

/// Longer names are not compared, since that takes quadratic time.
const MAX_LEN: usize = 128;

fn letters(name: &str) -> String {
    name.chars().filter(|char| char.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether two names differ only in case and punctuation, or by one slip of a letter.
pub fn are_alike(one: &str, other: &str) -> bool {
    if one.len().max(other.len()) > MAX_LEN {
        return false;
    }
    let (one, other) = (letters(one), letters(other));
    let digits = |name: &str| name.replace(|char: char| !char.is_numeric(), "");
    // Short names, and numbered ones, are a letter apart on purpose.
    let may_slip = || {
        one.len().min(other.len()) >= 3 && one.len().max(other.len()) >= 5 && digits(&one) == digits(&other)
    };
    (one == other && !one.is_empty()) || (may_slip() && strsim::osa_distance(&one, &other) == 1)
}

/// What follows the problem that `name` is not among `known`: the nearest of them, or else a list.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 40;
    let known: Vec<_> = known.into_iter().collect();
    let own = letters(&name[..name.floor_char_boundary(MAX_LEN)]);
    let short = known.iter().filter(|other| other.len() <= MAX_LEN);
    match short.map(|other| (strsim::osa_distance(&own, &letters(other)), other)).min_by_key(|pair| pair.0) {
        Some((distance, other)) if distance <= (own.len() + 1) / 3 => {
            format!("; did you mean {}?", quoted(other))
        }
        _ if known.is_empty() => String::new(),
        _ => {
            let listed: Vec<_> = known.iter().take(LISTED).map(|other| quoted(other)).collect();
            format!(
                "; choose one of {}{}",
                listed.join(", "),
                if known.len() > LISTED { ", ..." } else { "" }
            )
        }
    }
}
