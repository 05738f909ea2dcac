//! What is shown of a whole file of named arrays.

use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::files::{Bundle, Entry, printable, quoted};

/// One long name should not push every row off the screen.
const MAX_COLUMN: usize = 80;

pub fn json(bundle: &Bundle) -> Value {
    let tensor = |entry: &Entry| json!({"name": entry.name, "dtype": entry.dtype, "shape": entry.shape, "bytes": entry.bytes});
    json!({"tensors": bundle.entries.iter().map(tensor).collect::<Vec<_>>(), "metadata": bundle.metadata})
}

pub fn text(bundle: &Bundle) -> String {
    let names: Vec<_> = bundle.entries.iter().map(|entry| printable(&entry.name)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(MAX_COLUMN);
    let mut text = String::new();
    for (name, Entry { dtype, shape, .. }) in names.iter().zip(&bundle.entries) {
        text += &format!("{name:width$}  {dtype:7}  {shape:?}\n");
    }
    for (key, value) in &bundle.metadata {
        text += &format!("metadata {}: {}\n", quoted(key), quoted(value));
    }
    let (count, total) = (
        names.len(),
        HumanBytes(bundle.entries.iter().map(|entry| entry.bytes).fold(0, u64::saturating_add)),
    );
    text + &format!("{count} tensor{}, {total}\n", if count == 1 { "" } else { "s" })
}
