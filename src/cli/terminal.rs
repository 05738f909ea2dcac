//! Messages for people.

use std::io::{self, Write};

use crate::files::printable;

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn report(kind: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(message));
}
