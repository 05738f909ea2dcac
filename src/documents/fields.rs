//! Writes the value of a field that is no tensor: exactly, and so that Vespa takes it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;

use super::error::{Reason, Result, invalid};
use super::field_type::{FieldType, member_type};
use super::id::{DocumentId, IdMaker};
use super::limits::{MAX_DEPTH, too_deep};
use super::options::Options;
use super::out::Out;
use super::position;
use super::remedy::Remedy;
use super::values::{Json, Kind, Time, Value, from_base64, write_text};
use crate::escape::quoted;

#[inline]
pub fn write(value: Value, ty: &FieldType, options: &Options, out: &mut Out) -> Result {
    Printer { out, options, is_strict: true }.value(value, ty, 0)
}

/// Writes a value as it is, whether Vespa would take it or not.
pub fn show(value: Value, out: &mut Out) -> Result {
    Printer { out, options: &Options::default(), is_strict: false }.value(value, &FieldType::Any, 0)
}

struct Printer<'o> {
    out: &'o mut Out,
    options: &'o Options,
    is_strict: bool,
}

impl Printer<'_> {
    #[inline]
    fn value(&mut self, value: Value, ty: &FieldType, depth: usize) -> Result {
        // A string field takes a column of JSON as its text, unless that is a string already.
        let value = match value.parsed() {
            Value::Json(json) if *ty == FieldType::String && !json.is_string() => value,
            parsed => parsed,
        };
        match (value.kind()?, ty) {
            (kind @ Kind::Null, _) => self.scalar(kind, ty),
            (_, FieldType::Position) => self.position(value),
            (Kind::List | Kind::Map, _) if depth == MAX_DEPTH => Err(too_deep()),
            (kind @ (Kind::List | Kind::Map), _) => self.composite(value, kind, ty, depth),
            // As CSV and databases hold them.
            (Kind::Text(text), FieldType::Array(_) | FieldType::Map(..) | FieldType::Struct(_))
                if text.starts_with(['[', '{']) =>
            {
                self.value(Value::Json(Json::of_text(&text)), ty, depth)
            }
            (scalar, _) => self.scalar(scalar, ty),
        }
    }

    fn composite(&mut self, value: Value, kind: Kind, ty: &FieldType, depth: usize) -> Result {
        use FieldType::{Any, Array, Map, Struct};
        match (kind, ty) {
            (Kind::List, Array(_) | Any) => {
                let item_type = if let Array(item) = ty { item } else { ty };
                self.out.put("[");
                for item in value.items()? {
                    self.out.reserve(1, 32)?;
                    self.out.next();
                    self.value(item?, item_type, depth + 1)?;
                }
                self.out.put("]");
            }
            (Kind::Map, _) if let Some([key_type, value_type]) = ty.as_pairs() => {
                self.out.put("[");
                value.pairs(ty, |key, value| {
                    self.out.next();
                    self.out.put("{\"key\":");
                    self.scalar(key, key_type)?;
                    if !value.is_null() {
                        self.out.key("value").and_then(|()| self.value(value, value_type, depth + 1))?;
                    }
                    self.out.reserve(1, 32).map(|()| self.out.put("}"))
                })?;
                self.out.put("]");
            }
            (_, Map(..)) | (Kind::Map, Struct(_) | Any) => self.object(value, ty, depth)?,
            (kind, _) => return Err(kind.misfit(ty)),
        }
        Ok(())
    }

    fn object(&mut self, map: Value, ty: &FieldType, depth: usize) -> Result {
        // Where each key is in the output.
        let mut keys = Vec::new();
        self.out.put("{");
        map.pairs(ty, |key, value| {
            let (key_type, value_type) = match ty {
                FieldType::Map(..) if map.is_padded_with(value) => return Ok(()),
                FieldType::Map(key_type, value_type) => (&**key_type, &**value_type),
                _ if self.is_strict && value.is_null() => return Ok(()),
                FieldType::Struct(fields) => {
                    (&FieldType::String, member_type(fields, &key.clone().into_key("a key")?)?.1)
                }
                any => (&FieldType::String, any),
            };
            self.out.next();
            let start = self.out.bytes().len();
            self.key(key, key_type)?;
            let key = start..self.out.bytes().len();
            self.out.put(":");
            self.value(value, value_type, depth + 1).map_err(|error| match depth {
                0 => error.after(format_args!("at {}: ", shown(&self.out.bytes()[key.clone()]))),
                _ => error,
            })?;
            keys.push(key);
            Ok(())
        })?;
        let (written, mut seen) = (&self.out.output.bytes, HashSet::default());
        if self.is_strict
            && keys.len() > 1
            && let Some(key) = keys.into_iter().map(|key| &written[key]).find(|key| !seen.insert(*key))
        {
            return Err(invalid(format!("the key {} occurs twice, as Vespa reads the keys", shown(key))));
        }
        self.out.put("}");
        Ok(())
    }

    /// Keys that Vespa takes for one are written alike.
    fn key(&mut self, key: Kind, ty: &FieldType) -> Result {
        let start = self.out.bytes().len();
        match key.into_key_of(ty)? {
            Kind::Text(text) if *ty == FieldType::Raw => self.scalar(Kind::Bytes(&from_base64(&text)?), ty),
            key => self.scalar(key, ty),
        }?;
        if self.out.bytes()[start] != b'"' {
            self.out.bytes().insert(start, b'"');
            self.out.put("\"");
        }
        Ok(())
    }

    fn position(&mut self, value: Value) -> Result {
        let place = position::degrees(value)?;
        self.out.put("{");
        for (name, degrees) in position::MEMBERS.into_iter().zip(place) {
            self.out.key(name).map(|()| self.float(degrees, false))?;
        }
        self.out.put("}");
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, kind: Kind, ty: &FieldType) -> Result {
        use FieldType::*;
        match (&kind, ty) {
            (Kind::Text(text), String | Any) => self.text(text)?,
            (Kind::Null, _) if self.is_strict => {
                return Err(invalid("a list or a map holds null, which Vespa has no place for"));
            }
            (Kind::Null, _) => self.out.put("null"),
            (Kind::Bytes(bytes), String) => {
                let not_text = |_| invalid("the bytes are not UTF-8, and the field is a string");
                self.text(str::from_utf8(bytes).map_err(not_text)?)?;
            }
            (Kind::Bytes(bytes), Raw | Any) | (Kind::Uuid(bytes), Raw) => {
                self.out.reserve(bytes.len(), 3 * bytes.len())?;
                self.out.string(&BASE64_STANDARD.encode(bytes))?;
            }
            // Vespa would skip whatever is not base64.
            (Kind::Text(text), Raw) => {
                from_base64(text).map_err(|error| error.and(", which a raw field takes"))?;
                self.text(text)?;
            }
            (Kind::Time(_), Any) if self.is_strict => return Err(no_times(&kind).or(Remedy::GiveType)),
            (Kind::Uuid(_) | Kind::Time(_), String | Any) => self.text(&kind.into_key("the text")?)?,
            (_, Reference(to)) => self.reference(&kind.into_key("a reference")?, to)?,
            (_, Bool) | (Kind::Bool(_), Any) => self.out.put(if kind.to_bool()? { "true" } else { "false" }),
            (Kind::Time(time), Byte | Int | Long | Double) => {
                let epoch = self.options.epoch.ok_or_else(|| no_times(&kind).or(Remedy::Epoch))?;
                self.scalar(Kind::Integer(time.count(epoch).into()), ty)?;
            }
            (Kind::Text(text), Byte | Int | Long | Double) if let Some(time) = Time::parse(text) => {
                self.scalar(Kind::Time(time), ty)?
            }
            (_, Byte | Int | Long) => self.out.put(itoa::Buffer::new().format(kind.to_integer(ty)?)),
            (Kind::Integer(number), Any) => self.out.put(itoa::Buffer::new().format(*number)),
            (Kind::Decimal(digits), Any | Float | Double) => {
                if *ty != Any {
                    kind.to_float(ty)?;
                }
                self.out.reserve(digits.len(), digits.len()).map(|()| self.out.put(digits))?;
            }
            (_, Float | Double) | (Kind::Float(_), Any) => self.float(kind.to_float(ty)?, *ty == Float),
            (Kind::Bool(_) | Kind::Integer(_) | Kind::Decimal(_), String) => {
                self.out.put("\"");
                self.scalar(kind, &Any)?;
                self.out.put("\"");
            }
            _ => return Err(kind.misfit(ty)),
        }
        Ok(())
    }

    /// Empty text is Vespa's reference to nothing.
    fn reference(&mut self, text: &str, to: &str) -> Result {
        if text.is_empty() {
            return self.text(text);
        }
        let is_bare = DocumentId::split(text).is_none();
        if is_bare && self.options.parent.is_none() {
            let problem =
                format!("found {}, where a whole id of the document type {to} belongs", quoted(text));
            return Err(invalid(problem).or(Remedy::Parent));
        }
        let mut id = String::new();
        IdMaker::try_new(to, self.options.parent.as_deref())
            .and_then(|maker| maker.make(text, "", !is_bare, &mut id))
            .map_err(|error| error.classed(Reason::InvalidValue))?;
        self.text(&id)
    }

    #[inline]
    fn text(&mut self, text: &str) -> Result {
        if !self.is_strict {
            return self.out.string(text);
        }
        self.out.reserve(text.len(), 2 * text.len()).and_then(|()| write_text(text, self.out.bytes()))
    }

    /// A float's own digits are the shortest, but only a float field reads them back as it was.
    fn float(&mut self, number: f64, is_single: bool) {
        let mut digits = zmij::Buffer::new();
        self.out.put(match number {
            f64::INFINITY => "\"Infinity\"",
            f64::NEG_INFINITY => "\"-Infinity\"",
            _ if number.is_nan() => "\"NaN\"",
            _ if is_single && f64::from(number as f32) == number => digits.format(number as f32),
            _ => digits.format(number),
        });
    }
}

fn no_times(kind: &Kind) -> super::error::Error {
    invalid(format!("found {}, and Vespa has no type for times", kind.brief()))
}

/// A key that has been written, as it goes into a message.
fn shown(key: &[u8]) -> String {
    quoted(&serde_json::from_slice::<String>(key).unwrap_or_default())
}
