//! Types as they are written, with their structs and what those inherit.

use std::collections::HashSet;

use super::parse::{self, Block, Written};
use super::scanner::Scanner;
use crate::documents::error::{Result, bad_schema};
use crate::documents::field_type::{Field, FieldType};
use crate::documents::limits::MAX_DEPTH;
use crate::escape::quoted;

/// Structs within structs multiply, so their parts are counted.
const MAX_PARTS: usize = 100_000;

/// Turns types as they are written into whole ones.
pub struct Types<'a> {
    structs: Vec<&'a Block>,
    /// The structs that are being resolved.
    open: Vec<&'a str>,
    parts: usize,
}

impl<'a> Types<'a> {
    pub fn new(structs: Vec<&'a Block>) -> Self {
        Self { structs, open: Vec::new(), parts: 0 }
    }

    /// The fields of `block`, after those that it inherits from `others`.
    pub fn fields(&mut self, block: &'a Block, others: &[&'a Block], depth: usize) -> Result<Vec<Field>> {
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

    fn resolve(&mut self, written: &'a Written, depth: usize) -> Result<FieldType> {
        self.count()?;
        if depth > MAX_DEPTH {
            return Err(bad_schema(format!("a type is nested more than {MAX_DEPTH} deep")));
        }
        let mut inner = |written| self.resolve(written, depth + 1).map(Box::new);
        Ok(match written {
            Written::Array(item) => FieldType::Array(inner(item)?),
            Written::Map(key, value) => FieldType::Map(inner(key)?, inner(value)?),
            Written::Tensor(ty) if depth == 0 => FieldType::Tensor(ty.clone()),
            Written::Reference(to) => FieldType::Reference(to.clone()),
            Written::Tensor(_) => FieldType::Any,
            Written::Word(word) => match FieldType::of_word(word) {
                Some(ty) => ty,
                None => self.of_struct(word, depth)?,
            },
        })
    }

    /// A struct may be in a schema that is not inherited, or may hold itself.
    fn of_struct(&mut self, name: &'a str, depth: usize) -> Result<FieldType> {
        let declared = self.structs.iter().copied().find(|declared| declared.name == name);
        let Some(declared) = declared.filter(|_| !self.open.contains(&name)) else {
            return Ok(FieldType::Any);
        };
        self.open.push(name);
        let fields = self.fields(declared, &self.structs.clone(), depth + 1)?;
        self.open.pop();
        Ok(FieldType::Struct(fields))
    }

    fn count(&mut self) -> Result {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            Err(bad_schema(format!("the types have more than {MAX_PARTS} parts")))
        } else {
            Ok(())
        }
    }
}

/// One type by itself, as a schema would have it.
pub fn parse_type(text: &str) -> Result<FieldType> {
    let mut scanner = Scanner::new(text);
    let written = parse::written(&mut scanner, 0)?;
    if !scanner.is_done() {
        return Err(scanner.unexpected("nothing after the type"));
    }
    match Types::new(Vec::new()).resolve(&written, 0)? {
        FieldType::Any => Err(bad_schema(format!("{} is not a type of Vespa's", quoted(text)))),
        ty => Ok(ty),
    }
}
