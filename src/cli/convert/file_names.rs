//! A file name for each tensor: inside the folder, unlike any other on every file system, and one
//! that a schema can name after `file:`.

use std::collections::HashSet;

/// Leaves room for a number and an extension within the usual 255 bytes.
const MAX_STEM: usize = 200;

/// The stems, in the order of `names`.
pub fn stems<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let mut taken = HashSet::new();
    // Names that need no change come first, so that no other takes their place.
    let unchanged: Vec<_> =
        names.clone().map(|name| plain(name) == name && taken.insert(name.to_ascii_lowercase())).collect();
    let stem = |((number, name), unchanged): ((usize, &str), bool)| {
        let mut stem = plain(name);
        while !unchanged && !taken.insert(stem.to_ascii_lowercase()) {
            stem += &format!("-{number}");
        }
        stem
    };
    (1..).zip(names).zip(unchanged).map(stem).collect()
}

/// Vespa's grammar takes `[A-Za-z_][A-Za-z0-9_./-]+`.
fn plain(name: &str) -> String {
    let allowed = |char: char| char.is_ascii_alphanumeric() || matches!(char, '_' | '.' | '-');
    let mut stem: String = name.chars().map(|char| if allowed(char) { char } else { '_' }).collect();
    if !stem.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        stem.insert(0, '_');
    }
    stem.truncate(MAX_STEM);
    stem
}
