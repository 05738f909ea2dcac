//! The files of a folder that hold its rows.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::order::natural;
use super::{Compression, Error, FileFormat, Input, Result};

/// What Hugging Face writes beside its data.
const HUGGING_FACE: [&str; 3] = ["dataset_info.json", "dataset_infos.json", "dataset_dict.json"];
/// The extensions of what describes or maps a corpus.
const ABOUT: [&str; 8] = ["md", "crc", "py", "yaml", "yml", "toml", "sd", "profile"];
/// Folders that show that the files beside them are not the corpus, and why.
const REFUSED: [(&str, &str); 3] = [
    ("_delta_log", "this is a Delta table, whose files hold deleted rows too; export it as plain Parquet"),
    (".hoodie", "this is a Hudi table, whose files hold deleted rows too; export it as plain Parquet"),
    (
        "_temporary",
        "it has a folder _temporary, so the job that writes it has not ended well; remove that if it has",
    ),
];

#[derive(Default)]
pub struct Listing {
    /// In the natural order of their names, at any depth.
    pub files: Vec<PathBuf>,
    /// Those that are left out since nothing tells their format.
    pub unknown: Vec<PathBuf>,
}

/// The files that other flags name, as `canonicalize` gives them.
#[derive(Default)]
pub struct Others {
    pub read: Vec<PathBuf>,
    /// One that may as well be an input stays in the listing, for the caller to refuse.
    pub written: Vec<PathBuf>,
}

/// Only files in a format that `is_wanted` count, and they have to be in one.
pub fn list(folder: &Path, others: &Others, is_wanted: impl Fn(FileFormat) -> bool) -> Result<Listing> {
    let fault = |cause: &str| Error::File(format!("{}: {cause}", folder.display()));
    let is_among = |path: &Path, all: &[PathBuf]| path.canonicalize().is_ok_and(|own| all.contains(&own));
    let (mut listing, mut found) = (Listing::default(), Vec::new());
    let mut walk = (WalkDir::new(folder).min_depth(1).follow_links(true))
        .sort_by(|one, other| {
            natural(one.file_name().as_encoded_bytes(), other.file_name().as_encoded_bytes())
        })
        .into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            // Editors lock a file with a hidden link that leads nowhere.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
            entry => entry.map_err(|error| fault(&error.to_string()))?,
        };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        if let Some((_, cause)) = REFUSED.iter().find(|(name, _)| is_folder && entry.file_name() == *name) {
            return Err(fault(cause));
        } else if is_folder && is_hidden(path) {
            walk.skip_current_dir();
        } else if !is_folder && !is_hidden(path) && !is_about(path) && !is_among(path, &others.read) {
            match format_of(&entry)? {
                // This is also what a shell makes of `> corpus/feed.jsonl`.
                Some(FileFormat::Jsonl | FileFormat::Csv | FileFormat::Tsv) | None if is_empty(&entry) => {}
                Some(format) if !is_wanted(format) => {}
                format => found.push((is_among(path, &others.written), format, entry.into_path())),
            }
        }
    }
    let first = found.iter().find(|(is_written, format, _)| !is_written && format.is_some());
    let first = first.map(|(_, format, path)| (*format, path.clone()));
    for (is_written, format, path) in found {
        match &first {
            Some((own, _)) if format != *own && is_written => {}
            Some(_) if format.is_none() => listing.unknown.push(path),
            Some((own, first)) if format != *own => {
                return Err(Error::Request(format!(
                    "{} and {} differ in format, so they may not be one corpus; name the files to read, or their format with --from",
                    first.display(),
                    path.display()
                )));
            }
            _ => listing.files.push(path),
        }
    }
    if listing.files.is_empty() {
        Err(fault("the folder has no file with rows to read"))
    } else {
        Ok(listing)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// As Spark has it, a partition's name may start with `_`. Office locks a file with one that starts with `~$`.
fn is_hidden(path: &Path) -> bool {
    let name = name_of(path);
    name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && !name.contains('='))
}

fn is_about(path: &Path) -> bool {
    let name = name_of(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_beside = |other: &str| path.with_file_name(other).exists();
    ABOUT.contains(&extension)
        || (["readme", "license"].contains(&stem) && ["", "txt"].contains(&extension))
        || HUGGING_FACE.contains(&&*name)
        // The second is what Dataset.map leaves: the same rows again.
        || ((name == "state.json" || (stem.starts_with("cache-") && extension == "arrow")) && is_beside(HUGGING_FACE[0]))
}

fn is_empty(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && entry.metadata().is_ok_and(|metadata| metadata.len() == 0)
}

/// A pipe or a device has none, since a look would use it up.
fn format_of(entry: &DirEntry) -> Result<Option<FileFormat>> {
    if !entry.file_type().is_file() {
        return Ok(None);
    }
    let mut input = Input::open_any(entry.path())?;
    Ok(match FileFormat::tell(entry.path(), &mut input)? {
        Some(FileFormat::Json) => Some(FileFormat::Jsonl),
        // Hadoop's parts have no extension.
        None if Compression::inner_name(entry.path()).extension().is_none() && input.start(1)? == b"{" => {
            Some(FileFormat::Jsonl)
        }
        format => format.filter(|format| format.has_rows()),
    })
}
