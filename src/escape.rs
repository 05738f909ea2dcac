//! Names and labels come from files, and must not be able to steer a terminal.

/// Escapes control characters, and those that reorder text, as JSON would.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for char in text.chars() {
        if char.is_control() || matches!(char, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            safe += &format!("\\u{:04x}", u32::from(char));
        } else {
            safe.push(char);
        }
    }
    safe
}

/// A name as it goes into a message.
pub fn quoted(name: &str) -> String {
    let kept = &name[..name.floor_char_boundary(200)];
    format!("{kept:?}{}", if kept.len() < name.len() { "..." } else { "" })
}
