//! A file name for each tensor: inside the folder, and unlike any other on every file system.

use std::collections::HashSet;

/// Leaves room for a number and an extension within the usual 255 bytes.
const MAX_STEM: usize = 200;

/// The stems, in the order of `names`.
pub fn stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let stem = |(number, name)| {
        let mut stem = escape(name);
        if stem.is_empty() || stem.len() > MAX_STEM || !taken.insert(stem.to_ascii_lowercase()) {
            // No escaped name has a ~, so the number alone makes this one unique.
            stem.truncate(MAX_STEM);
            stem += &format!("~{number}");
        }
        stem
    };
    (1..).zip(names).map(stem).collect()
}

/// Percent-encodes all but plain ASCII, and a first character that would hide the file or make it
/// look like a flag.
fn escape(name: &str) -> String {
    let mut stem = String::new();
    for (index, byte) in name.bytes().enumerate() {
        if byte.is_ascii_alphanumeric() || byte == b'_' || (index > 0 && matches!(byte, b'.' | b'-')) {
            stem.push(byte.into());
        } else {
            stem += &format!("%{byte:02X}");
        }
    }
    stem
}
