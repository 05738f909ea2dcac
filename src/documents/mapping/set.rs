//! The mappings of an application, by their names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::compiled::Mapping;
use super::spec::Spec;
use crate::documents::error::{Reason, Result, bad_mapping};
use crate::documents::folder::{Folder, with_extension};
use crate::documents::names::hint;
use crate::escape::quoted;

/// `items.toml` is the mapping `items`. A schema with no such file, `doc.sd`, is the mapping `doc`.
#[derive(Clone, Default)]
pub struct Mappings(BTreeMap<String, Arc<Mapping>>);

/// Sums up all that is read, without the folders that it lies in, which differ from machine to machine.
struct Digested<'a>(&'a dyn Folder, RefCell<Sha256>);

impl Folder for Digested<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.read(path).inspect(|text| {
            for part in [path.file_name().unwrap_or_default().as_encoded_bytes(), text] {
                self.1.borrow_mut().update((part.len() as u64).to_le_bytes());
                self.1.borrow_mut().update(part);
            }
        })
    }

    fn list(&self, folder: &Path, deep: bool) -> Vec<PathBuf> {
        self.0.list(folder, deep)
    }
}

impl Mappings {
    /// All in the folder at `path` and in its `schemas`, or else the one file that `path` is.
    pub fn load(folder: &dyn Folder, path: &Path) -> Result<Self> {
        let within = [path.to_owned(), path.join("schemas")];
        let of_kind = |extension| {
            within.iter().flat_map(move |within| with_extension(folder, within, false, extension))
        };
        let mut files: Vec<_> = of_kind("toml").chain(of_kind("sd")).collect();
        if files.is_empty()
            && path.extension().is_some_and(|extension| extension == "toml" || extension == "sd")
        {
            files.push(path.to_owned());
        } else if files.is_empty() {
            return Err(bad_mapping("this is no folder with a mapping (.toml) or a schema (.sd)")
                .in_file(path.display()));
        }
        let mut all = BTreeMap::new();
        for file in files {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if let std::collections::btree_map::Entry::Vacant(place) = all.entry(name) {
                let folder = Digested(folder, RefCell::default());
                let mapping = Spec::read(&folder, &file).and_then(|spec| Mapping::try_new(spec, &folder));
                let mut mapping = mapping.map_err(|error| error.in_file(file.display()))?;
                mapping.digest = const_hex::encode(&folder.1.into_inner().finalize()[..16]);
                place.insert(mapping.into());
            }
        }
        Ok(Self(all))
    }

    /// The error lists the known ones.
    pub fn get(&self, name: &str) -> Result<&Arc<Mapping>> {
        self.0.get(name).ok_or_else(|| {
            // No name is near the empty one, so all are listed.
            let known = hint("", self.0.keys().map(String::as_str));
            Reason::UnknownMapping.says(format!("there is no mapping {}{known}", quoted(name)))
        })
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<Mapping>)> {
        self.0.iter().map(|(name, mapping)| (&**name, mapping))
    }
}
