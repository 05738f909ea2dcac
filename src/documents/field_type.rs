//! What a field of a document holds.

use std::fmt;

use super::error::{Result, invalid};
use super::names::hint;
use crate::codec::{Dimension, TensorType};
use crate::escape::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum FieldType {
    /// Not known, so values go as they are.
    Any,
    Bool,
    Byte,
    Int,
    Long,
    Float,
    Double,
    String,
    Raw,
    Position,
    /// To a document of this type.
    Reference(String),
    Array(Box<Self>),
    /// Also a weighted set, which has the same JSON.
    Map(Box<Self>, Box<Self>),
    Struct(Vec<Field>),
    Tensor(TensorType),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: FieldType,
}

impl FieldType {
    /// One of the types that Vespa knows by a single word.
    pub fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "bool" => Self::Bool,
            "byte" => Self::Byte,
            "int" => Self::Int,
            "long" => Self::Long,
            "float" | "float16" => Self::Float,
            "double" => Self::Double,
            "string" | "uri" | "predicate" => Self::String,
            "raw" => Self::Raw,
            "tag" => Self::Map(Self::String.into(), Self::Int.into()),
            "position" => Self::Position,
            _ => return None,
        })
    }

    pub fn as_written(&self) -> String {
        self.tensor().map_or_else(|| self.to_string(), TensorType::as_written)
    }

    pub fn tensor(&self) -> Option<&TensorType> {
        if let Self::Tensor(ty) = self { Some(ty) } else { None }
    }

    /// The types of the keys and the values, if it is a list of structs that have only those.
    pub fn as_pairs(&self) -> Option<[&Self; 2]> {
        let Self::Array(item) = self else { return None };
        let Self::Struct(fields) = &**item else { return None };
        match &fields[..] {
            [key, value] | [value, key] if key.name == "key" && value.name == "value" => {
                Some([&key.ty, &value.ty])
            }
            _ => None,
        }
    }

    /// Whether it, or any type within it, `is_wanted`.
    pub fn holds(&self, is_wanted: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::Array(inner) | Self::Map(_, inner) => inner.holds(is_wanted),
            Self::Struct(fields) => fields.iter().any(|field| field.ty.holds(is_wanted)),
            other => is_wanted(other),
        }
    }

    /// The width of a whole number.
    pub fn integer_bits(&self) -> Option<u32> {
        match self {
            Self::Byte => Some(8),
            Self::Int => Some(32),
            Self::Long => Some(64),
            _ => None,
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any value",
            Self::Bool => "bool",
            Self::Byte => "byte",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Raw => "raw",
            Self::Position => "position",
            Self::Reference(to) => return write!(f, "reference<{to}>"),
            Self::Struct(_) => "a struct",
            Self::Array(item) => return write!(f, "array<{item}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Tensor(ty) => return ty.fmt(f),
        })
    }
}

/// The key under which a column's metadata has [`axes_of`] its type, whose own text has them sorted.
pub const AXES_KEY: &str = "vespa.axes";

/// The dimensions in the order in which a column nests them, if there could be another.
pub fn axes_of(ty: &TensorType) -> Option<String> {
    let names = || ty.mapped().chain(ty.indexed()).map(Dimension::name).collect::<Vec<_>>().join(",");
    (ty.mapped_count().max(ty.indexed_count()) > 1).then(names)
}

/// The place and the type of a struct's member.
pub fn member_type<'a>(fields: &'a [Field], name: &str) -> Result<(usize, &'a FieldType)> {
    let at = fields.iter().position(|field| field.name == name);
    at.map(|at| (at, &fields[at].ty)).ok_or_else(|| {
        let hint = hint(name, fields.iter().map(|field| &*field.name));
        invalid(format!("the schema's struct has no field {}{hint}", quoted(name)))
    })
}
