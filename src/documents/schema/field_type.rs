//! What a field of a document holds.

use std::fmt;

use crate::codec::TensorType;
use crate::documents::Outcome;
use crate::files::quoted;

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
    pub(super) fn of_word(word: &str) -> Option<Self> {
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
            // It has several notations.
            "position" => Self::Any,
            _ => return None,
        })
    }

    pub fn tensor(&self) -> Option<&TensorType> {
        if let Self::Tensor(ty) = self { Some(ty) } else { None }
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
            Self::Struct(_) => "a struct",
            Self::Array(item) => return write!(f, "array<{item}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Tensor(ty) => return ty.fmt(f),
        })
    }
}

/// The place and the type of a struct's member.
pub fn member_type<'a>(fields: &'a [Field], name: &str) -> Outcome<(usize, &'a FieldType)> {
    let at = fields.iter().position(|field| field.name == name);
    at.map(|at| (at, &fields[at].ty))
        .ok_or_else(|| format!("the schema's struct has no field {}", quoted(name)))
}
