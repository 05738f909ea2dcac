//! Messages for people.

use std::io::{self, Write};

use crate::files::printable;

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn report(kind: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(message));
}

/// As in "1 row" and "2 rows".
pub fn counted(count: u64, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

/// A line for each row, with its texts lined up.
pub fn in_columns<const N: usize>(rows: &[[String; N]]) -> String {
    /// One long text should not push every row off the screen.
    const MAX_WIDTH: usize = 80;
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|text| printable(text))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [_; N] = std::array::from_fn(|column| width(column).min(MAX_WIDTH));
    let line = |row: &[_; N]| {
        let padded: String = row.iter().zip(widths).map(|(text, width)| format!("{text:width$}  ")).collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}
