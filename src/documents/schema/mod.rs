//! A Vespa schema, as far as documents need it: their type's name and each field's type.

mod field_type;
mod parse;
mod scanner;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use field_type::{Field, FieldType, member_type};

use self::parse::{Block, Declarations, Written};
use self::scanner::Scanner;
use super::{MAX_DEPTH, Outcome, json};
use crate::files::{Error, Input, Result, quoted};

/// The largest of Vespa's sample schemas has some tens of kilobytes.
const MAX_FILE: u64 = 16 << 20;
/// Structs within structs multiply, so their parts are counted.
const MAX_PARTS: usize = 100_000;

#[derive(Debug)]
pub struct Schema {
    pub document_type: String,
    /// Those that can be fed, inherited ones first.
    pub fields: Vec<Field>,
    /// Those outside the document, which Vespa computes.
    pub computed: Vec<Field>,
}

impl Schema {
    /// What a schema inherits is looked for in its folder.
    pub fn load(path: &Path) -> Result<Self> {
        let mut files = vec![read(path)?];
        let mut next = 0;
        while let Some(file) = files.get(next) {
            let parents = file.document.iter().chain([&file.schema]).flat_map(|block| &block.inherits);
            for parent in parents.cloned().collect::<Vec<_>>() {
                // Every document inherits the one called "document".
                if parent != "document" && !files.iter().any(|file| file.declares(&parent)) {
                    files.push(find(path, &parent)?);
                }
            }
            next += 1;
        }
        Self::resolve(&files).map_err(|cause| Error::File(format!("{}: {cause}", path.display())))
    }

    /// Reads a schema by itself, without what it inherits from other files.
    pub fn parse(text: &str) -> Outcome<Self> {
        Self::resolve(&[Declarations::parse(text)?])
    }

    /// The first file is the schema's own.
    fn resolve(files: &[Declarations]) -> Outcome<Self> {
        let documents: Vec<_> = files.iter().filter_map(|file| file.document.as_ref()).collect();
        let schemas: Vec<_> = files.iter().map(|file| &file.schema).collect();
        let document = documents.first().ok_or("the schema has no document")?;
        let mut types = Types::new(files.iter().flat_map(|file| &file.structs).collect());
        Ok(Self {
            document_type: document.name.clone(),
            fields: types.fields(document, &documents, 0)?,
            computed: types.fields(schemas[0], &schemas, 0)?,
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

fn read(path: &Path) -> Result<Declarations> {
    let (mut input, mut bytes) = (Input::open(path)?, Vec::new());
    if input.read(MAX_FILE + 1, &mut bytes)? > MAX_FILE {
        return Err(input.fault(format!("a schema may have at most {MAX_FILE} bytes")));
    }
    // Only comments and strings can hold more than ASCII, and neither matters here.
    let parsed =
        json::check_encoding(&bytes).and_then(|()| Declarations::parse(&String::from_utf8_lossy(&bytes)));
    parsed.map_err(|cause| input.fault(cause))
}

/// The file beside `child` that declares `name`.
fn find(child: &Path, name: &str) -> Result<Declarations> {
    let usual = child.with_file_name(format!("{name}.sd"));
    if let Some(file) = usual.exists().then(|| read(&usual)).transpose()?.filter(|file| file.declares(name)) {
        return Ok(file);
    }
    let entries = fs::read_dir(child.with_file_name(".")).into_iter().flatten().flatten();
    let mut others: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    others.retain(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "sd"));
    others.sort();
    others.iter().filter_map(|path| read(path).ok()).find(|file| file.declares(name)).ok_or_else(|| {
        let child = child.display();
        Error::File(format!(
            "{child}: it inherits {name}, and no schema in its folder declares that; put {name}.sd there"
        ))
    })
}

/// Turns types as they are written into whole ones.
struct Types<'a> {
    structs: Vec<&'a Block>,
    /// The structs that are being resolved.
    open: Vec<&'a str>,
    parts: usize,
}

impl<'a> Types<'a> {
    fn new(structs: Vec<&'a Block>) -> Self {
        Self { structs, open: Vec::new(), parts: 0 }
    }

    /// The fields of `block`, after those that it inherits from `others`.
    fn fields(&mut self, block: &'a Block, others: &[&'a Block], depth: usize) -> Outcome<Vec<Field>> {
        let (mut family, mut next) = (vec![block], 0);
        while let Some(member) = family.get(next).copied() {
            for parent in member.inherits.iter().rev() {
                self.count()?;
                if family.iter().all(|known| known.name != *parent) {
                    family.extend(others.iter().find(|other| other.name == *parent));
                }
            }
            next += 1;
        }
        let (mut fields, mut names) = (Vec::new(), HashSet::new());
        // From the back, so that a field of its own hides an inherited one.
        for (name, written) in family.iter().flat_map(|member| member.fields.iter().rev()) {
            if names.insert(name) {
                fields.push(Field { name: name.clone(), ty: self.resolve(written, depth)? });
            }
        }
        fields.reverse();
        Ok(fields)
    }

    fn resolve(&mut self, written: &'a Written, depth: usize) -> Outcome<FieldType> {
        self.count()?;
        if depth > MAX_DEPTH {
            return Err(format!("a type is nested more than {MAX_DEPTH} deep"));
        }
        let mut inner = |written| self.resolve(written, depth + 1).map(Box::new);
        Ok(match written {
            Written::Array(item) => FieldType::Array(inner(item)?),
            Written::Map(key, value) => FieldType::Map(inner(key)?, inner(value)?),
            Written::Tensor(ty) if depth == 0 => FieldType::Tensor(ty.clone()),
            Written::Tensor(_) => FieldType::Any,
            Written::Word(word) => match FieldType::of_word(word) {
                Some(ty) => ty,
                None => self.of_struct(word, depth)?,
            },
        })
    }

    /// A struct may be in a schema that is not inherited, or may hold itself.
    fn of_struct(&mut self, name: &'a str, depth: usize) -> Outcome<FieldType> {
        let declared = self.structs.iter().copied().find(|declared| declared.name == name);
        let Some(declared) = declared.filter(|_| !self.open.contains(&name)) else {
            return Ok(FieldType::Any);
        };
        self.open.push(name);
        let fields = self.fields(declared, &self.structs.clone(), depth + 1)?;
        self.open.pop();
        Ok(FieldType::Struct(fields))
    }

    fn count(&mut self) -> Outcome {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            Err(format!("the types have more than {MAX_PARTS} parts"))
        } else {
            Ok(())
        }
    }
}

/// `NAME=TYPE`, with the type as a schema has it.
impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Outcome<Self> {
        let (name, ty) = text
            .rsplit_once('=')
            .filter(|(name, _)| !name.trim().is_empty())
            .ok_or("expected NAME=TYPE, as in 'embedding=tensor<float>(x[384])'")?;
        let mut scanner = Scanner::new(ty);
        let written = parse::written(&mut scanner, 0)?;
        if !scanner.is_done() {
            return Err(scanner.unexpected("nothing after the type"));
        }
        match Types::new(Vec::new()).resolve(&written, 0)? {
            FieldType::Any if ty.trim() != "position" => {
                Err(format!("{} is not a type of Vespa's", quoted(ty)))
            }
            ty => Ok(Self { name: name.trim().to_owned(), ty }),
        }
    }
}
