//! Where the texts of schemas and mappings come from, since the engine opens no file.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::error::{Reason, Result};
use super::values::check_encoding;

/// The largest of Vespa's sample schemas has some tens of kilobytes.
pub const MAX_TEXT: u64 = 16 << 20;

/// An application's files.
pub trait Folder {
    /// The bytes of a file, or any more than [`MAX_TEXT`] of them.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The files in `folder`, and if `deep` in the folders below it, in order. Each starts with `folder`.
    fn list(&self, folder: &Path, deep: bool) -> Vec<PathBuf>;
}

/// Files in memory, by their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Texts(pub BTreeMap<PathBuf, Vec<u8>>);

impl Folder for Texts {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path, deep: bool) -> Vec<PathBuf> {
        let is_in =
            |path: &&PathBuf| if deep { path.starts_with(folder) } else { path.parent() == Some(folder) };
        self.0.keys().filter(is_in).cloned().collect()
    }
}

impl<'a, const N: usize> From<[(&'a str, &'a str); N]> for Texts {
    fn from(files: [(&'a str, &'a str); N]) -> Self {
        Self(files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
    }
}

/// What `parse` makes of a file. Any error names the file, and is of the class `reason`.
pub fn parse_file<T>(
    folder: &dyn Folder,
    path: &Path,
    reason: Reason,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let bytes =
        folder.read(path).map_err(|error| reason.says(format!("cannot read {}: {error}", path.display())))?;
    let parsed = match bytes.len() as u64 {
        ..=MAX_TEXT => check_encoding(&bytes).and_then(|()| parse(&bytes)),
        _ => Err(reason.says(format!("this may have at most {MAX_TEXT} bytes"))),
    };
    parsed.map_err(|error| error.classed(reason).in_file(path.display()))
}

/// The files of one kind in `within`.
pub fn with_extension(folder: &dyn Folder, within: &Path, deep: bool, extension: &str) -> Vec<PathBuf> {
    let mut paths = folder.list(within, deep);
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths
}
