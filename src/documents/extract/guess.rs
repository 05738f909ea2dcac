//! The type of a field that nothing declares, as its values show it.

use crate::documents::error::Result;
use crate::documents::field_type::{Field, FieldType};
use crate::documents::limits::MAX_DEPTH;
use crate::documents::values::{Json, Kind};

/// An object with more keys than this is a map.
const MAX_MEMBERS: usize = 64;
/// The keys that all objects of one field are followed by. Objects within objects multiply them.
const MAX_KEYS: usize = 256;

#[derive(Clone, Default, PartialEq)]
pub struct Guess {
    seen: Seen,
    keys: usize,
}

#[derive(Clone, Default, PartialEq)]
enum Seen {
    #[default]
    Nothing,
    Bool,
    Long,
    Double,
    String,
    Array(Box<Self>),
    /// What all values have in common, and each key's own while there are few.
    Object(Box<Self>, Option<Vec<(String, Self)>>),
    /// Only JSON itself holds all of them.
    Mixed,
}

impl Guess {
    /// What is not sound shows nothing, and is for the conversion to report.
    pub fn add(&mut self, value: Json) {
        if !(self.seen == Seen::String && value.is_string()) {
            let _ = self.seen.widen(value, 0, &mut self.keys);
        }
    }

    /// Whether it has the keys of a tensor whose type is left out.
    pub fn is_like_tensor(&self) -> bool {
        let Seen::Object(_, Some(members)) = &self.seen else { return false };
        !members.is_empty() && members.iter().all(|(key, _)| ["values", "cells", "blocks"].contains(&&**key))
    }

    /// Whether it has been nothing but numbers, as a feature has them.
    pub fn is_number(&self) -> bool {
        matches!(self.seen, Seen::Nothing | Seen::Long | Seen::Double)
    }

    pub fn field_type(&self) -> FieldType {
        self.seen.field_type()
    }
}

impl Seen {
    fn widen(&mut self, value: Json, depth: usize, keys: &mut usize) -> Result {
        let own = match value.kind()? {
            Kind::Null => return Ok(()),
            Kind::Bool(_) => Self::Bool,
            Kind::Integer(number) if i64::try_from(number).is_ok() => Self::Long,
            Kind::Float(_) | Kind::Decimal(_) => Self::Double,
            Kind::Text(word) if *self == Self::Double && is_not_finite(&word) => Self::Double,
            Kind::Text(_) => Self::String,
            // Each level of objects is looked at twice, so few of them are.
            Kind::Map if depth < MAX_DEPTH / 16 => Self::Object(Box::default(), Some(Vec::new())),
            Kind::List if depth < MAX_DEPTH / 8 => Self::Array(Box::default()),
            _ => Self::Mixed,
        };
        match (&*self, &own) {
            (Self::Nothing, _) | (Self::Long, Self::Double) => *self = own,
            (Self::Double, Self::Long) => {}
            _ if std::mem::discriminant(self) != std::mem::discriminant(&own) => *self = Self::Mixed,
            _ => {}
        }
        match self {
            Self::Array(item) => value.items()?.try_for_each(|inner| item.widen(inner?, depth + 1, keys)),
            Self::Object(common, members) => value.entries()?.try_for_each(|entry| {
                let (key, inner) = entry?;
                if let Some(known) =
                    members.as_mut().filter(|known| known.iter().all(|(name, _)| *name != key))
                {
                    known.push((key.to_string(), Self::Nothing));
                    *keys += 1;
                    members.take_if(|known| known.len() > MAX_MEMBERS || *keys > MAX_KEYS);
                }
                let member = members.iter_mut().flatten().find(|(name, _)| *name == key);
                member.map_or(Ok(()), |(_, seen)| seen.widen(inner, depth + 1, keys))?;
                common.widen(inner, depth + 1, keys)
            }),
            _ => Ok(()),
        }
    }

    fn field_type(&self) -> FieldType {
        match self {
            Self::Mixed => FieldType::Any,
            Self::Bool => FieldType::Bool,
            Self::Long => FieldType::Long,
            Self::Double => FieldType::Double,
            // Text is the likeliest, and anything else is then refused.
            Self::Nothing | Self::String => FieldType::String,
            Self::Array(item) => FieldType::Array(item.field_type().into()),
            Self::Object(common, Some(members)) if **common == Self::Mixed => {
                let field =
                    |(name, seen): &(String, Self)| Field { name: name.clone(), ty: seen.field_type() };
                FieldType::Struct(members.iter().map(field).collect())
            }
            Self::Object(common, _) => FieldType::Map(FieldType::String.into(), common.field_type().into()),
        }
    }
}

/// As Vespa writes a float that is no number.
fn is_not_finite(word: &str) -> bool {
    ["NaN", "Infinity", "-Infinity"].contains(&word)
}

/// Whether a value is of a type that was guessed. One that is declared takes what Vespa would convert.
pub fn is_of(kind: &Kind, ty: &FieldType) -> bool {
    use FieldType::*;
    match (kind, ty) {
        (Kind::Text(word), Double) => is_not_finite(word),
        (Kind::Null, _) | (_, Any) | (Kind::Bool(_), Bool) | (Kind::Text(_), String) => true,
        (Kind::Integer(_) | Kind::Decimal(_) | Kind::Float(_), Long | Double) => true,
        (Kind::List, Array(_)) | (Kind::Map, Map(..) | Struct(_)) => true,
        _ => false,
    }
}
