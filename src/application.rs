//! An application's schemas and mappings on disk, for the engine, which opens no file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::documents::{Folder, MAX_TEXT, Texts};

/// Links may lead in a circle.
const MAX_DEPTH: usize = 8;

/// Reads each file once, and keeps it.
#[derive(Default)]
pub struct OnDisk {
    /// `None` for one that could not be read.
    files: RefCell<BTreeMap<PathBuf, Option<Vec<u8>>>>,
    lists: RefCell<BTreeMap<(PathBuf, bool), Vec<PathBuf>>>,
}

impl OnDisk {
    /// All that has been read, from which the same mappings can be loaded again anywhere.
    pub fn into_texts(self) -> Texts {
        Texts(self.files.into_inner().into_iter().filter_map(|(path, text)| Some((path, text?))).collect())
    }

    /// Whether reading it all again would give the same. A pipe can be read only once, so it is left alone.
    pub fn is_current(&self) -> bool {
        let is_pipe = |path: &Path| path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        self.lists.borrow().iter().all(|((folder, deep), files)| list(folder, *deep) == *files)
            && self.files.borrow().iter().all(|(path, text)| is_pipe(path) || read(path).ok() == *text)
    }
}

impl Folder for OnDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(Some(known)) = self.files.borrow().get(path) {
            return Ok(known.clone());
        }
        let text = read(path);
        self.files.borrow_mut().insert(path.to_owned(), text.as_ref().ok().cloned());
        text
    }

    fn list(&self, folder: &Path, deep: bool) -> Vec<PathBuf> {
        self.lists.borrow_mut().entry((folder.to_owned(), deep)).or_insert_with(|| list(folder, deep)).clone()
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(if path == "-" { "/dev/stdin".as_ref() } else { path })?, Vec::new());
    file.take(MAX_TEXT + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn list(folder: &Path, deep: bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    add_files(folder, if deep { MAX_DEPTH } else { 0 }, &mut files);
    files.sort();
    files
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
