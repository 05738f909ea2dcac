//! Writes the value of a field that is no tensor: exactly, and so that Vespa takes it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;

use crate::documents::json::write_string;
use crate::documents::schema::{FieldType, member_type};
use crate::documents::value::{Kind, Value, check_text, from_base64};
use crate::documents::{MAX_DEPTH, Outcome, too_deep};
use crate::files::quoted;

pub fn write<'a>(value: impl Value<'a>, ty: &FieldType, out: &mut Vec<u8>) -> Outcome {
    Printer { out, is_strict: true }.value(value, ty, 0)
}

/// Writes a value as it is, whether Vespa would take it or not.
#[cfg(feature = "parquet")]
pub fn show<'a>(value: impl Value<'a>, out: &mut Vec<u8>) -> Outcome {
    Printer { out, is_strict: false }.value(value, &FieldType::Any, 0)
}

struct Printer<'o> {
    out: &'o mut Vec<u8>,
    is_strict: bool,
}

impl Printer<'_> {
    fn value<'a>(&mut self, value: impl Value<'a>, ty: &FieldType, depth: usize) -> Outcome {
        use FieldType::{Any, Array, Map, Struct};
        match (value.kind()?, ty) {
            (Kind::List | Kind::Map, _) if depth == MAX_DEPTH => Err(too_deep()),
            (Kind::List, Array(_) | Any) => {
                let item_type = if let Array(item) = ty { item } else { ty };
                self.out.push(b'[');
                value.items(|item| self.value(item, item_type, depth + 1).map(|()| self.out.push(b',')))?;
                self.close(b']')
            }
            (Kind::List | Kind::Map, Map(..)) | (Kind::Map, Struct(_) | Any) => self.object(value, ty, depth),
            (scalar, _) => self.scalar(scalar, ty),
        }
    }

    fn object<'a>(&mut self, value: impl Value<'a>, ty: &FieldType, depth: usize) -> Outcome {
        let mut keys = HashSet::default();
        self.out.push(b'{');
        value.pairs(ty, |key, value| {
            let key = key.into_key("a key")?;
            let value_type = match ty {
                FieldType::Map(key_type, value_type) => {
                    key_type
                        .integer_bits()
                        .map(|_| Kind::Text(key.clone()).to_integer(key_type))
                        .transpose()?;
                    value_type
                }
                _ if self.is_strict && value.is_null() => return Ok(()),
                FieldType::Struct(fields) => member_type(fields, &key)?.1,
                any => any,
            };
            self.text(&key)?;
            self.out.push(b':');
            self.value(value, value_type, depth + 1).map_err(|cause| match depth {
                0 => format!("at {}: {cause}", quoted(&key)),
                _ => cause,
            })?;
            self.out.push(b',');
            match keys.replace(key) {
                Some(key) if self.is_strict => Err(format!("the key {} occurs twice", quoted(&key))),
                _ => Ok(()),
            }
        })?;
        self.close(b'}')
    }

    /// Each item has put a comma after itself.
    fn close(&mut self, bracket: u8) -> Outcome {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
        Ok(())
    }

    fn scalar(&mut self, kind: Kind, ty: &FieldType) -> Outcome {
        use FieldType::*;
        match (&kind, ty) {
            (Kind::Null, _) if self.is_strict => {
                return Err("a list or a map holds null, which Vespa has no place for".to_owned());
            }
            (Kind::Null, _) => self.out.extend(b"null"),
            (Kind::Text(text), String | Any) => self.text(text)?,
            (Kind::Bytes(bytes), String) => {
                self.text(
                    str::from_utf8(bytes)
                        .map_err(|_| "the bytes are not UTF-8, and the field is a string")?,
                )?;
            }
            (Kind::Bytes(bytes), Raw | Any) => write_string(&BASE64_STANDARD.encode(bytes), self.out),
            // Vespa would skip whatever is not base64.
            (Kind::Text(text), Raw) => from_base64(text).and_then(|_| self.text(text))?,
            (_, Bool) | (Kind::Bool(_), Any) => {
                self.out.extend(if kind.to_bool()? { "true" } else { "false" }.bytes())
            }
            (_, Byte | Int | Long) => {
                self.out.extend(itoa::Buffer::new().format(kind.to_integer(ty)?).bytes())
            }
            (Kind::Integer(number), Any) => self.out.extend(itoa::Buffer::new().format(*number).bytes()),
            (Kind::Decimal(digits), Any) => self.out.extend(digits.bytes()),
            (Kind::Decimal(digits), Float | Double) => {
                kind.to_float(ty).map(|_| self.out.extend(digits.bytes()))?
            }
            (_, Float | Double) | (Kind::Float(_), Any) => self.float(kind.to_float(ty)?, *ty == Float),
            (Kind::Bool(_) | Kind::Integer(_) | Kind::Decimal(_), String) => {
                self.out.push(b'"');
                self.scalar(kind, &Any)?;
                self.out.push(b'"');
            }
            _ => return Err(kind.misfit(ty)),
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> Outcome {
        if self.is_strict {
            check_text(text, "the text")?;
        }
        write_string(text, self.out);
        Ok(())
    }

    /// A float's own digits are the shortest, but only a float field reads them back as it was.
    fn float(&mut self, number: f64, is_single: bool) {
        let mut digits = zmij::Buffer::new();
        self.out.extend_from_slice(match number {
            f64::INFINITY => b"\"Infinity\"",
            f64::NEG_INFINITY => b"\"-Infinity\"",
            _ if number.is_nan() => b"\"NaN\"",
            _ if is_single && f64::from(number as f32) == number => digits.format(number as f32).as_bytes(),
            _ => digits.format(number).as_bytes(),
        });
    }
}
