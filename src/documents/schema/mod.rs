//! A Vespa schema, as far as documents and queries need it: each field's type, and each input's.

mod parse;
mod profiles;
mod scanner;
mod types;

use std::path::Path;

pub use types::parse_type;

use self::parse::Declarations;
use self::profiles::Profile;
use self::types::Types;
use super::error::{Reason, Result, bad_schema};
use super::field_type::{Field, FieldType};
use super::folder::{Folder, parse_file, with_extension};

#[derive(Debug)]
pub struct Schema {
    pub document_type: String,
    /// Those that can be fed, inherited ones first.
    pub fields: Vec<Field>,
    /// Those outside the document, which Vespa computes.
    pub computed: Vec<Field>,
    /// Each input of each profile. A profile that cannot be read is no fault for those who only feed.
    pub inputs: Result<Vec<Declared>>,
}

#[derive(Debug)]
pub struct Declared {
    pub profile: String,
    pub name: String,
    pub ty: FieldType,
}

impl Schema {
    /// What a schema inherits is looked for beside it.
    pub fn load(folder: &dyn Folder, path: &Path) -> Result<Self> {
        let mut files = vec![read(folder, path)?];
        let mut next = 0;
        while let Some(file) = files.get(next) {
            let parents = file.document.iter().chain([&file.schema]).flat_map(|block| &block.inherits);
            for parent in parents.cloned().collect::<Vec<_>>() {
                // Every document inherits the one called "document".
                if parent != "document" && !files.iter().any(|file| file.declares(&parent)) {
                    files.push(find(folder, path, &parent)?);
                }
            }
            next += 1;
        }
        let inputs = inputs(folder, path.parent().unwrap_or(path), &files);
        Self::resolve(&files, inputs).map_err(|error| error.in_file(path.display()))
    }

    /// The first file is the schema's own.
    fn resolve(files: &[Declarations], inputs: Result<Vec<Declared>>) -> Result<Self> {
        let documents: Vec<_> = files.iter().filter_map(|file| file.document.as_ref()).collect();
        let schemas: Vec<_> = files.iter().map(|file| &file.schema).collect();
        let document = documents.first().ok_or_else(|| bad_schema("the schema has no document"))?;
        let mut types = Types::new(files.iter().flat_map(|file| &file.structs).collect());
        Ok(Self {
            document_type: document.name.clone(),
            fields: types.fields(document, &documents, 0)?,
            computed: types.fields(schemas[0], &schemas, 0)?,
            inputs,
        })
    }

    pub fn field_type(&self, name: &str) -> Option<&FieldType> {
        self.fields.iter().chain(&self.computed).find(|field| field.name == name).map(|field| &field.ty)
    }
}

impl Declarations {
    fn declares(&self, name: &str) -> bool {
        self.document.iter().chain([&self.schema]).any(|block| block.name == name)
    }
}

/// Only comments and strings can hold more than ASCII, and neither matters here.
fn read(folder: &dyn Folder, path: &Path) -> Result<Declarations> {
    parse_file(folder, path, Reason::InvalidSchema, |bytes| {
        Declarations::parse(&String::from_utf8_lossy(bytes))
    })
}

/// The file beside `child` that declares `name`.
fn find(folder: &dyn Folder, child: &Path, name: &str) -> Result<Declarations> {
    let usual = child.with_file_name(format!("{name}.sd"));
    let all = with_extension(folder, child.parent().unwrap_or(child), false, "sd");
    let by_name = all.contains(&usual).then(|| read(folder, &usual)).transpose()?;
    let others = all.iter().filter_map(|path| read(folder, path).ok());
    by_name.into_iter().chain(others).find(|file| file.declares(name)).ok_or_else(|| {
        bad_schema(format!(
            "it inherits {name}, and no schema in its folder declares that; put {name}.sd there"
        ))
        .in_file(child.display())
    })
}

/// Those of the first schema and of the schemas that it inherits. Each may have a folder of profiles.
fn inputs(folder: &dyn Folder, within: &Path, files: &[Declarations]) -> Result<Vec<Declared>> {
    let (mut family, mut next, mut profiles) = (vec![&files[0]], 0, Vec::<Profile>::new());
    while let Some(&file) = family.get(next) {
        let name = file.document.as_ref().filter(|_| file.schema.name.is_empty()).unwrap_or(&file.schema);
        let mut paths = with_extension(folder, &within.join(&name.name), true, "profile");
        if next == 0 {
            paths.extend(with_extension(folder, within, false, "profile"));
        }
        let mut own = file.profiles.clone();
        for path in paths {
            let parse = |bytes: &[u8]| Profile::of_file(&String::from_utf8_lossy(bytes));
            own.extend(parse_file(folder, &path, Reason::InvalidSchema, parse)?);
        }
        // A profile hides the parent schema's of the same name, unless it inherits that.
        own.retain(|profile| {
            profiles.iter().all(|child| child.name != profile.name || child.inherits.contains(&profile.name))
        });
        profiles.extend(own);
        for parent in files.iter().filter(|other| file.schema.inherits.contains(&other.schema.name)) {
            if !family.iter().any(|known| std::ptr::eq(*known, parent)) {
                family.push(parent);
            }
        }
        next += 1;
    }
    let declared = profiles.into_iter().flat_map(|Profile { name: profile, inputs, .. }| {
        inputs.into_iter().map(move |(name, ty)| Declared { profile: profile.clone(), name, ty })
    });
    Ok(declared.collect())
}
