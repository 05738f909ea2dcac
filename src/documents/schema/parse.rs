//! The declarations in one schema file. All that is not a document, a struct, a field or an input is skipped.

use super::profiles::Profile;
use super::scanner::Scanner;
use crate::codec::TensorType;
use crate::documents::error::{Place, Result, bad_schema};
use crate::documents::limits::MAX_DEPTH;
use crate::escape::quoted;

/// A type as it is written, in which a word may name a struct.
#[derive(Clone, Debug)]
pub enum Written {
    Word(String),
    Array(Box<Self>),
    Map(Box<Self>, Box<Self>),
    Reference(String),
    Tensor(TensorType),
}

/// A schema, a document or a struct.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: String,
    pub inherits: Vec<String>,
    pub fields: Vec<(String, Written)>,
}

#[derive(Debug, Default)]
pub struct Declarations {
    /// With the fields outside the document.
    pub schema: Block,
    pub document: Option<Block>,
    pub structs: Vec<Block>,
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Schema,
    Document,
    Struct,
}

impl Declarations {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut scanner, mut all) = (Scanner::new(text), Self::default());
        all.file(&mut scanner).map_err(|error| error.at(Place::Line(scanner.line())))?;
        Ok(all)
    }

    fn file(&mut self, scanner: &mut Scanner) -> Result {
        if scanner.eat_word("schema") || scanner.eat_word("search") {
            self.schema = self.block(scanner, Within::Schema)?;
        } else if scanner.eat_word("document") {
            self.document = Some(self.block(scanner, Within::Document)?);
        } else {
            return Err(scanner.unexpected("\"schema\" or \"document\", with which a schema file starts"));
        }
        if let Some(document) = self.document.as_mut().filter(|document| document.name.is_empty()) {
            document.name.clone_from(&self.schema.name);
            if document.name.is_empty() {
                return Err(bad_schema("the document has no name"));
            }
        }
        if scanner.is_done() { Ok(()) } else { Err(scanner.unexpected("the end of the file")) }
    }

    fn block(&mut self, scanner: &mut Scanner, within: Within) -> Result<Block> {
        let mut block = Block::default();
        let mut inherits = scanner.eat_word("inherits");
        let is_unnamed = inherits || (within == Within::Document && scanner.is_at("{"));
        if !is_unnamed {
            block.name = scanner.word("a name")?.to_owned();
            inherits = scanner.eat_word("inherits");
        }
        while inherits {
            block.inherits.push(scanner.word("a name to inherit")?.to_owned());
            inherits = scanner.eat(",");
        }
        scanner.expect("{")?;
        while !scanner.eat("}") {
            if scanner.eat_word("field") {
                let name = scanner.word("a field's name")?.to_owned();
                let ty =
                    field(scanner).map_err(|error| error.after(format_args!("field {}: ", quoted(&name))))?;
                block.fields.push((name, ty));
            } else if within != Within::Struct && scanner.eat_word("struct") {
                let declared = self.block(scanner, Within::Struct)?;
                self.structs.push(declared);
            } else if within == Within::Schema && scanner.eat_word("document") {
                let document = self.block(scanner, Within::Document)?;
                if self.document.replace(document).is_some() {
                    return Err(bad_schema("the schema has a second document"));
                }
            } else if within == Within::Schema && scanner.eat_word("rank-profile") {
                self.profiles.push(Profile::parse(scanner)?);
            } else if within == Within::Schema || scanner.eat_word("annotation") {
                scanner.skip_statement()?;
            } else {
                return Err(scanner.unexpected("\"field\", \"struct\" or '}'"));
            }
        }
        Ok(block)
    }
}

/// What follows a field's name.
fn field(scanner: &mut Scanner) -> Result<Written> {
    if !scanner.eat_word("type") {
        return Err(scanner.unexpected("\"type\""));
    }
    let ty = written(scanner, 0)?;
    scanner.expect("{")?;
    scanner.skip_block()?;
    Ok(ty)
}

pub fn written(scanner: &mut Scanner, depth: usize) -> Result<Written> {
    if depth > MAX_DEPTH {
        return Err(bad_schema(format!("the type is nested more than {MAX_DEPTH} deep")));
    }
    let word = scanner.word("a type")?;
    if word == "tensor" && (scanner.is_at("<") || scanner.is_at("(")) {
        let ty = scanner.tensor_type()?;
        return match ty.block_len() {
            _ if depth > 0 => Err(bad_schema("Vespa has no collections of tensors; add a mapped dimension")),
            None => Err(bad_schema(format!("{ty} leaves a size open, and a field's sizes are fixed"))),
            Some(_) => Ok(Written::Tensor(ty)),
        };
    }
    let named = |word: &str| Written::Word(word.to_owned());
    if !scanner.eat("<") {
        return Ok(if scanner.eat("[]") { Written::Array(named(word).into()) } else { named(word) });
    }
    let first: Box<_> = written(scanner, depth + 1)?.into();
    let ty = match word {
        "array" => Written::Array(first),
        "weightedset" => Written::Map(first, named("int").into()),
        "map" => Written::Map(first, scanner.expect(",").and_then(|()| written(scanner, depth + 1))?.into()),
        "reference" if let Written::Word(to) = &*first => Written::Reference(to.clone()),
        "annotationreference" => named("string"),
        _ => return Err(bad_schema(format!("{} is not a type that takes <...>", quoted(word)))),
    };
    scanner.expect(">").map(|()| ty)
}
