//! What is shown of a whole safetensors file.

use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::cli::files::safetensors::{Entry, Index};
use crate::cli::terminal::{printable, quoted};

/// One long name should not push every row off the screen.
const MAX_COLUMN: usize = 80;

pub fn json(index: &Index) -> Value {
    let tensor = |entry: &Entry| json!({"name": entry.name, "dtype": entry.info.dtype, "shape": entry.info.shape, "bytes": bytes(entry)});
    json!({"tensors": index.entries.iter().map(tensor).collect::<Vec<_>>(), "metadata": index.metadata})
}

pub fn text(index: &Index) -> String {
    let names: Vec<_> = index.entries.iter().map(|entry| printable(&entry.name)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(MAX_COLUMN);
    let mut text = String::new();
    for (name, Entry { info, .. }) in names.iter().zip(&index.entries) {
        text += &format!("{name:width$}  {:7}  {:?}\n", info.dtype.to_string(), info.shape);
    }
    for (key, value) in &index.metadata {
        text += &format!("metadata {}: {}\n", quoted(key), quoted(value));
    }
    let (count, total) = (names.len(), HumanBytes(index.entries.iter().map(bytes).sum()));
    text + &format!("{count} tensor{}, {total}\n", if count == 1 { "" } else { "s" })
}

fn bytes(entry: &Entry) -> u64 {
    let (start, end) = entry.info.data_offsets;
    (end - start) as u64
}
