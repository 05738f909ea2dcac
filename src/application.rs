//! An application's schemas and mappings on disk, for the engine, which opens no file.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::documents::{Folder, MAX_TEXT, Texts};

/// Links may lead in a circle.
const MAX_DEPTH: usize = 8;

/// Reads each file once, and keeps it.
#[derive(Default)]
pub struct OnDisk(RefCell<Texts>);

impl OnDisk {
    /// All that has been read, from which the same mappings can be loaded again anywhere.
    pub fn into_texts(self) -> Texts {
        self.0.into_inner()
    }
}

impl Folder for OnDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Ok(known) = self.0.borrow().read(path) {
            return Ok(known);
        }
        let mut bytes = Vec::new();
        File::open(if path == "-" { "/dev/stdin".as_ref() } else { path })?
            .take(MAX_TEXT + 1)
            .read_to_end(&mut bytes)?;
        self.0.borrow_mut().0.insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }

    fn list(&self, folder: &Path, deep: bool) -> Vec<PathBuf> {
        let mut files = Vec::new();
        add_files(folder, if deep { MAX_DEPTH } else { 0 }, &mut files);
        files.sort();
        files
    }
}

/// Hidden names are those of editors, and of the folders behind a ConfigMap's links.
fn add_files(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    for name in
        entries.map(|entry| entry.file_name()).filter(|name| !name.as_encoded_bytes().starts_with(b"."))
    {
        match folder.join(name) {
            path if !path.is_dir() => files.push(path),
            path if depth > 0 => add_files(&path, depth - 1, files),
            _ => {}
        }
    }
}
