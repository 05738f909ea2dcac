//! What the values of one column have in common, and the type of a field that would hold them.

use std::fmt;

use super::error::Result;
use super::field_type::FieldType;
use super::tensors::own_type;
use super::values::{Json, Kind, Time, Value};

/// Objects with more keys than this among them are maps.
const MAX_MEMBERS: usize = 32;
const MAX_LEVELS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Nothing,
    Bool,
    /// With whether all fit a byte.
    Integer(bool),
    Float,
    Text,
    Time,
    Bytes,
    /// With their length, if all have the same.
    List(Box<Self>, Option<usize>),
    Struct(Vec<(String, Self)>),
    Map(Box<Self>),
    /// One that says its own type, or whose type its form implies.
    Tensor(String),
    /// Values that have nothing in common, or cannot be read.
    Mixed,
}

use Shape::*;

impl Shape {
    pub fn of(value: Value, depth: usize) -> Self {
        Self::try_of(value.parsed(), depth).unwrap_or(Mixed)
    }

    /// Text is a number only if nothing of it would be lost, as the zeros of `007` would.
    pub fn of_untyped(value: Value) -> Self {
        let text = value.text().unwrap_or_default();
        match serde_json::from_str::<serde_json::Number>(text) {
            Ok(number) if number.is_i64() || text.contains('.') => {
                Self::of(Value::Json(Json::of_text(text)), 0)
            }
            _ if ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) => Bool,
            _ => Self::of(value, 0),
        }
        .or_text()
    }

    fn or_text(self) -> Self {
        if self == Mixed { Text } else { self }
    }

    fn try_of(value: Value, depth: usize) -> Result<Self> {
        Ok(match value.kind()? {
            Kind::Null => Nothing,
            Kind::Bool(_) => Bool,
            Kind::Integer(number) if i64::try_from(number).is_err() => Text,
            Kind::Integer(number) => Integer(i8::try_from(number).is_ok()),
            Kind::Float(_) | Kind::Decimal(_) => Float,
            Kind::Time(_) => Shape::Time,
            Kind::Text(text) if Time::parse(&text).is_some() => Shape::Time,
            Kind::Text(text) if depth < MAX_LEVELS && text.starts_with(['[', '{']) => {
                let is_json = serde_json::from_str::<&serde_json::value::RawValue>(&text).is_ok();
                if is_json { Self::of(Value::Json(Json::of_text(&text)), depth).or_text() } else { Text }
            }
            Kind::Text(_) | Kind::Uuid(_) => Text,
            Kind::Bytes(_) => Bytes,
            Kind::List | Kind::Map if depth == MAX_LEVELS => Mixed,
            Kind::List => {
                let (mut common, mut len) = (Nothing, 0);
                for item in value.items()? {
                    common.widen(Self::of(item?, depth + 1));
                    len += 1;
                }
                List(common.into(), Some(len))
            }
            Kind::Map => Self::of_map(value, depth)?,
        })
    }

    fn of_map(value: Value, depth: usize) -> Result<Self> {
        if let Value::Json(json) = value
            && let Some(ty) = own_type(json).filter(|ty| ty.starts_with("tensor"))
        {
            return Ok(Tensor(ty.into_owned()));
        } else if let Some([Some(_), size, _, Some(values)]) =
            value.members_among(["type", "size", "indices", "values"])
        {
            let size = size.and_then(|size| size.kind().ok()?.to_integer(&FieldType::Int).ok());
            return Ok(Tensor(format!(
                "tensor<float>(x[{}])",
                size.unwrap_or(values.items()?.count() as i64)
            )));
        } else if value.two_members(["indices", "values"]).is_some() {
            return Ok(Map(Float.into()));
        }
        let mut shape = Struct(Vec::new());
        for entry in value.entries()? {
            let (key, inner) = entry?;
            let own = Self::of(inner, depth + 1);
            shape.widen(if let Kind::Text(name) = key {
                Struct(vec![(name.into_owned(), own)])
            } else {
                Map(own.into())
            });
        }
        Ok(shape)
    }

    /// Makes it hold the `other` too.
    pub fn widen(&mut self, other: Self) {
        let common = |mut common: Self, members: Vec<(String, Self)>| {
            members.into_iter().for_each(|(_, member)| common.widen(member));
            Map(common.into())
        };
        *self = match (std::mem::replace(self, Nothing), other) {
            (only, Nothing) | (Nothing, only) => only,
            (Integer(own), Integer(other)) => Integer(own && other),
            (Integer(_) | Float, Integer(_) | Float) => Float,
            (List(mut item, own), List(other, len)) => {
                item.widen(*other);
                List(item, own.filter(|_| own == len))
            }
            (Struct(mut members), Struct(others)) => {
                for (name, other) in others {
                    match members.iter_mut().find(|(own, _)| *own == name) {
                        Some((_, own)) => own.widen(other),
                        None => members.push((name, other)),
                    }
                }
                if members.len() > MAX_MEMBERS { common(Nothing, members) } else { Struct(members) }
            }
            (Map(values), Struct(members)) | (Struct(members), Map(values)) => common(*values, members),
            (Map(mut values), Map(other)) => {
                values.widen(*other);
                Map(values)
            }
            (own, other) if own == other => own,
            (
                Text | Shape::Time | Bool | Integer(_) | Float,
                Text | Shape::Time | Bool | Integer(_) | Float,
            ) => Text,
            _ => Mixed,
        };
    }

    /// As a schema has it.
    pub fn field_type(&self) -> Option<String> {
        /// Fewer whole numbers than this are more likely a list than a vector.
        const SHORTEST: usize = 16;
        let vector = |shape: &Self| match shape {
            List(cell, Some(len)) if **cell == Float => Some(("float", *len)),
            List(cell, Some(len @ SHORTEST..)) if **cell == Integer(true) => Some(("int8", *len)),
            _ => None,
        };
        let scalar = |shape: &Self| match shape {
            Bool => Some("bool"),
            Integer(_) => Some("long"),
            Float => Some("double"),
            Text | Shape::Time => Some("string"),
            Bytes => Some("raw"),
            _ => None,
        };
        Some(match self {
            Shape::Time => "long".to_owned(),
            Tensor(ty) => ty.clone(),
            _ if let Some((cell, len)) = vector(self) => format!("tensor<{cell}>(x[{len}])"),
            List(item, _) | Map(item) if let Some((cell, len)) = vector(item) => {
                format!("tensor<{cell}>(key{{}},x[{len}])")
            }
            Map(cell) if **cell == Float => "tensor<float>(key{})".to_owned(),
            Map(value) => format!("map<string,{}>", scalar(value)?),
            List(item, _) => format!("array<{}>", scalar(item)?),
            other => scalar(other)?.to_owned(),
        })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Nothing => "null",
            Bool => "boolean",
            Integer(_) => "integer",
            Float => "float",
            Text => "text",
            Shape::Time => "time",
            Bytes => "binary",
            Tensor(ty) => ty,
            Mixed => "mixed or unreadable",
            List(..) => {
                let (mut item, mut sizes) = (self, Vec::new());
                while let List(inner, len) = item {
                    sizes.push(len.map_or("*".to_owned(), |len| len.to_string()));
                    item = inner;
                }
                return write!(f, "{item}[{}]", sizes.join(", "));
            }
            Map(values) => return write!(f, "map of {values}"),
            Struct(members) => {
                let members: Vec<_> =
                    members.iter().map(|(name, member)| format!("{name}: {member}")).collect();
                return write!(f, "{{{}}}", members.join(", "));
            }
        })
    }
}
