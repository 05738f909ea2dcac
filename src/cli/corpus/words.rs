//! The engine's errors and warnings in the command's terms.

use crate::documents::{self, Reason, Setting};
use crate::files::Error;

/// A setting as a flag.
pub fn as_flag(setting: Setting) -> String {
    // As a shell would take it.
    let word = |text: &str| match text.chars().all(|char| char.is_alphanumeric() || "_-.=/".contains(char)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    };
    match setting {
        Setting::Key(name, None | Some("")) => format!("--{name}"),
        Setting::Key(name, Some(value)) => format!("--{name} {}", word(value)),
        Setting::Options(all) => {
            format!("the option{} {all} in --field", if all.contains(',') { "s" } else { "" })
        }
        Setting::Fill(field, column) => format!("--field {}", word(&format!("{field}={column}"))),
    }
}

/// Wrong settings are bad usage, and all else is bad input.
pub fn failure(error: documents::Error) -> Error {
    let message = error.worded(as_flag);
    if error.reason == Reason::InvalidMapping { Error::Request(message) } else { Error::File(message) }
}

/// As [`failure`], for an input.
pub fn in_file(name: &str) -> impl Fn(documents::Error) -> Error {
    move |error| failure(error.in_file(name))
}
