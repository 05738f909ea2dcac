//! A mapping's TOML.

use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::spec::{Entry, KEYS, Source, Spec, add};
use crate::documents::error::{Reason, Result, bad_mapping};
use crate::documents::folder::{Folder, parse_file};
use crate::documents::options::{Knob, Options, Takes};
use crate::documents::schema::parse_type;

impl Spec {
    /// Reads a mapping's file. One that names neither a schema nor a document type has the schema of
    /// its own name, if there is one. A schema by itself is a mapping with all defaults.
    pub fn read(folder: &dyn Folder, path: &Path) -> Result<Self> {
        let namesake = path.with_extension("sd");
        let mut spec = Self::default();
        if path != namesake {
            parse_file(folder, path, Reason::InvalidMapping, |bytes| Reader { path, bytes }.file(&mut spec))?;
        }
        if spec.schema.is_none()
            && spec.document_type.is_none()
            && (path == namesake || folder.read(&namesake).is_ok())
        {
            spec.schema = Some((namesake, Source::default()));
        }
        Ok(spec)
    }
}

struct Reader<'a> {
    path: &'a Path,
    bytes: &'a [u8],
}

impl Reader<'_> {
    fn source(&self, span: Range<usize>) -> Source {
        let line = 1 + memchr::memchr_iter(b'\n', &self.bytes[..span.start]).count();
        Source(Some((self.path.to_owned(), line as u64)))
    }

    fn file(&self, spec: &mut Spec) -> Result {
        let text = str::from_utf8(self.bytes).map_err(|error| {
            self.source(error.valid_up_to()..0)
                .blame(bad_mapping("this is not UTF-8; save the file as UTF-8"))
        })?;
        let table = DeTable::parse(text).map_err(|error| {
            self.source(error.span().unwrap_or_default())
                .blame(bad_mapping(format!("this is not TOML: {}", error.message())))
        })?;
        self.each(table.get_ref(), |name, value, source| {
            spec.source = source;
            match (name, value) {
                ("fields" | "inputs", DeValue::Table(entries)) => self.each(entries, |own, value, source| {
                    spec.source = source;
                    self.entry(spec, name == "inputs", own, value)
                }),
                ("fields" | "inputs", _) => {
                    Err(bad_mapping(format!("{name}: expected a table, as in [{name}]")))
                }
                _ => {
                    let knob =
                        Knob::find(KEYS.iter().map(|key| &key.knob), &["fields", "inputs"], name, "a key")?;
                    match (knob.takes, value) {
                        (Takes::Texts(_), DeValue::Array(items)) => items
                            .iter()
                            .try_for_each(|item| knob.apply(spec, Some(&word(knob, item.get_ref())?))),
                        _ => knob.apply(spec, Some(&word(knob, value)?)),
                    }
                }
            }
        })
    }

    /// Visits a table in the order written, and gives any error the line of its key.
    fn each(&self, table: &DeTable, mut take: impl FnMut(&str, &DeValue, Source) -> Result) -> Result {
        let mut entries: Vec<(&Spanned<_>, &Spanned<_>)> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().try_for_each(|(key, value)| {
            let source = self.source(key.span());
            take(key.get_ref(), value.get_ref(), source.clone()).map_err(|error| source.blame(error))
        })
    }

    fn entry(&self, spec: &mut Spec, is_input: bool, name: &str, value: &DeValue) -> Result {
        let bare = name.strip_prefix("query(").and_then(|rest| rest.strip_suffix(')')).filter(|_| is_input);
        let mut entry = spec.entry(bare.unwrap_or(name));
        let keys: &[_] = if is_input { &["from", "type", "like"] } else { &["from", "type"] };
        match value {
            DeValue::String(column) if !column.is_empty() => entry.from = Some(column.to_string()),
            DeValue::Table(table) => self.each(table, |key, value, _| {
                let text = || {
                    let text = value.as_str().filter(|text| !text.is_empty());
                    text.ok_or_else(|| bad_mapping(format!("{key}: expected text in quotes")))
                };
                match key {
                    "from" => entry.from = Some(text()?.to_owned()),
                    "like" if is_input => entry.like = Some(text()?.to_owned()),
                    "type" => entry.ty = Some(parse_type(text()?)?),
                    _ => {
                        let knob = Options::knob(key, keys).map_err(|error| error.in_field(name))?;
                        entry.add_option(knob, Some(&word(knob, value)?))?;
                    }
                }
                Ok(())
            })?,
            _ => {
                let above = KEYS
                    .iter()
                    .any(|key| key.knob.name == name)
                    .then_some("; the mapping's own keys go above any [table]");
                return Err(bad_mapping(format!(
                    "{name}: expected a column in quotes, or a table such as {{ from = \"vector\", truncate = true }}{}",
                    above.unwrap_or_default()
                )));
            }
        }
        if is_input {
            return add(&mut spec.inputs, entry);
        } else if entry.ty.is_some() {
            add(&mut spec.types, Entry { options: Vec::new(), ..entry.clone() })?;
        }
        add(&mut spec.fields, entry)
    }
}

/// A value as a flag would have it.
fn word<T>(knob: &Knob<T>, value: &DeValue) -> Result<String> {
    let expected = match (knob.takes, value) {
        (Takes::Switch, DeValue::Boolean(is_on)) => return Ok(is_on.to_string()),
        (Takes::Switch, _) => "true or false",
        (Takes::Number(_), DeValue::Integer(number)) if number.radix() == 10 => {
            return Ok(number.as_str().to_owned());
        }
        (Takes::Number(_), DeValue::Float(number)) => return Ok(number.as_str().to_owned()),
        (Takes::Number(_), _) => "a number",
        (_, DeValue::String(text)) => return Ok(text.to_string()),
        (Takes::Choice(..), _) => return Ok(String::new()),
        (Takes::Texts(_), _) => "a list of texts in quotes",
        _ => "text in quotes",
    };
    Err(bad_mapping(format!("{}: expected {expected}", knob.name)))
}
