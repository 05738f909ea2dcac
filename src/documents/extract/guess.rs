//! The type of a field that nothing declares, as its values show it.

use crate::documents::json::Json;
use crate::documents::schema::{Field, FieldType};
use crate::documents::value::{Kind, Value};
use crate::documents::{MAX_DEPTH, Outcome};

/// An object with more keys than this is a map.
const MAX_MEMBERS: usize = 64;

#[derive(Clone, Default, PartialEq)]
pub enum Guess {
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
        let _ = self.widen(value, 0);
    }

    fn widen(&mut self, value: Json, depth: usize) -> Outcome {
        let own = match value.kind()? {
            Kind::Null => return Ok(()),
            Kind::Bool(_) => Self::Bool,
            Kind::Integer(number) if i64::try_from(number).is_ok() => Self::Long,
            Kind::Float(_) | Kind::Decimal(_) => Self::Double,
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
            Self::Array(item) => value.items(|inner| item.widen(inner, depth + 1)),
            Self::Object(common, members) => value.each_member(|key, inner| {
                if let Some(known) =
                    members.as_mut().filter(|known| known.iter().all(|(name, _)| *name != key))
                {
                    known.push((key.to_string(), Self::Nothing));
                }
                members.take_if(|known| known.len() > MAX_MEMBERS);
                let member = members.iter_mut().flatten().find(|(name, _)| *name == key);
                member.map_or(Ok(()), |(_, guess)| guess.widen(inner, depth + 1))?;
                common.widen(inner, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    /// Whether it has the keys of a tensor whose type is left out.
    pub fn is_like_tensor(&self) -> bool {
        let Self::Object(_, Some(members)) = self else { return false };
        !members.is_empty() && members.iter().all(|(key, _)| ["values", "cells", "blocks"].contains(&&**key))
    }

    pub fn field_type(&self) -> FieldType {
        match self {
            Self::Nothing | Self::Mixed => FieldType::Any,
            Self::Bool => FieldType::Bool,
            Self::Long => FieldType::Long,
            Self::Double => FieldType::Double,
            Self::String => FieldType::String,
            Self::Array(item) => FieldType::Array(item.field_type().into()),
            Self::Object(common, Some(members)) if **common == Self::Mixed => {
                let field =
                    |(name, guess): &(String, Self)| Field { name: name.clone(), ty: guess.field_type() };
                FieldType::Struct(members.iter().map(field).collect())
            }
            Self::Object(common, _) => FieldType::Map(FieldType::String.into(), common.field_type().into()),
        }
    }
}
