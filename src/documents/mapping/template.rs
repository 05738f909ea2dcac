//! A key that is one column, or text with columns in braces: `{sku}#{part}`.

use crate::documents::error::{Result, bad_mapping};
use crate::escape::quoted;

#[derive(Clone, Debug, PartialEq)]
pub struct Template(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Column(String),
}

impl Template {
    /// A doubled brace stands for itself.
    pub fn parse(text: &str) -> Result<Self> {
        if !text.contains(['{', '}']) {
            return Ok(Self(vec![Part::Column(text.to_owned())]));
        }
        let wrong = |cause: &str| bad_mapping(format!("the template {} {cause}", quoted(text)));
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            parts.push(Part::Text(rest[..at].to_owned()));
            (rest, ()) = match (after.strip_prefix(brace), after.split_once('}')) {
                (Some(after), _) => (after, parts.push(Part::Text(brace.to_owned()))),
                (_, Some((name, after))) if brace == "{" && !name.is_empty() && !name.contains('{') => {
                    (after, parts.push(Part::Column(name.to_owned())))
                }
                _ => return Err(wrong("has a brace with no column in it; write a brace that is text twice")),
            };
        }
        parts.push(Part::Text(rest.to_owned()));
        parts.retain(|part| *part != Part::Text(String::new()));
        if parts.windows(2).any(|pair| matches!(pair, [Part::Column(_), Part::Column(_)])) {
            return Err(wrong(
                "has nothing between two columns, so that 1 and 23 would give the key of 12 and 3",
            ));
        }
        let template = Self(parts);
        if template.columns().next().is_none() { Err(wrong("has no column")) } else { Ok(template) }
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| if let Part::Column(name) = part { Some(&**name) } else { None })
    }

    /// As the group of an id, which is a name unless it says that it is a number.
    pub fn into_group(mut self) -> Self {
        if !matches!(&self.0[0], Part::Text(start) if start.starts_with("n=") || start.starts_with("g=")) {
            self.0.insert(0, Part::Text("g=".to_owned()));
        }
        self
    }
}
