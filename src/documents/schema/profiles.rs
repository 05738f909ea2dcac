//! The inputs that rank profiles declare.

use super::scanner::Scanner;
use crate::documents::error::{Place, Result};
use crate::documents::field_type::FieldType;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub name: String,
    pub inherits: Vec<String>,
    pub inputs: Vec<(String, FieldType)>,
}

impl Profile {
    /// What follows the word `rank-profile`.
    pub fn parse(scanner: &mut Scanner) -> Result<Self> {
        let mut profile = Self { name: scanner.word("a profile's name")?.to_owned(), ..Self::default() };
        while !scanner.eat("{") {
            if !(scanner.eat_word("inherits") || scanner.eat(",") || scanner.eat(".")) {
                profile.inherits.push(scanner.word("a name, or '{'")?.to_owned());
            }
        }
        scanner.skip_block_but(|scanner| {
            let mut ahead = scanner.clone();
            let has_inputs = ahead.eat_word("inputs") && ahead.eat("{");
            if has_inputs {
                *scanner = ahead;
                while !scanner.eat("}") {
                    profile.inputs.push(input(scanner)?);
                }
            }
            Ok(has_inputs)
        })?;
        Ok(profile)
    }

    /// All that a `.profile` file has.
    pub fn of_file(text: &str) -> Result<Vec<Self>> {
        let (mut scanner, mut all) = (Scanner::new(text), Vec::new());
        while !scanner.is_done() {
            let profile = match scanner.eat_word("rank-profile") || scanner.eat_word("model") {
                true => Self::parse(&mut scanner),
                false => Err(scanner.unexpected("\"rank-profile\"")),
            };
            all.push(profile.map_err(|error| error.at(Place::Line(scanner.line())))?);
        }
        Ok(all)
    }
}

/// `query(NAME)` or `NAME`, then maybe a type, and then maybe a default.
fn input(scanner: &mut Scanner) -> Result<(String, FieldType)> {
    let mut name = scanner.word("an input's name, or '}'")?;
    if name == "query" && scanner.eat("(") {
        name = scanner.word("an input's name")?;
        scanner.expect(")")?;
    }
    let ty = if scanner.eat_word("tensor") {
        Some(scanner.tensor_type()?).filter(|ty| !ty.is_scalar()).map_or(FieldType::Double, FieldType::Tensor)
    } else if scanner.eat_word("string") {
        FieldType::String
    } else {
        // Vespa takes every number as a double.
        let _ = ["double", "float", "long", "int"].into_iter().any(|word| scanner.eat_word(word));
        FieldType::Double
    };
    if scanner.eat(":") {
        scanner.skip_value()?;
    }
    Ok((name.to_owned(), ty))
}
