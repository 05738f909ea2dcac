//! The mismatches that a column's type shows before any row is read.

use super::column::{Column, Data, two_of};
use crate::codec::{CellType, ElementType};
use crate::documents::Outcome;
use crate::documents::schema::{FieldType, member_type};
use crate::documents::tensors::Encoding;

impl Column<'_> {
    /// For ids, labels and the keys of maps.
    pub fn check_key(&self, what: &str) -> Outcome {
        match self.plain() {
            Data::Numbers(layout, _) if layout.element_type.integer_range().is_some() => Ok(()),
            Data::Text(_) | Data::Decimal(_) | Data::Null => Ok(()),
            _ => Err(format!("it holds {}, and {what} is text or a whole number", self.brief())),
        }
    }

    /// For a field that is no tensor.
    pub fn check_field(&self, ty: &FieldType) -> Outcome {
        use FieldType::*;
        match (self.plain(), ty) {
            (Data::Null, _) | (_, Any) | (Data::Map { .. }, Struct(_)) => Ok(()),
            (Data::Numbers(..) | Data::Decimal(_), Byte | Int | Long | Float | Double | Bool | String) => {
                Ok(())
            }
            (Data::Bool(_), Bool | String) | (Data::Text(_) | Data::Bytes(_), String | Raw) => Ok(()),
            (Data::List { items, .. }, Array(item)) => items.check_field(item),
            (Data::Struct(members), Map(_, value)) => {
                members.iter().try_for_each(|(_, column)| column.check_field(value))
            }
            (Data::Struct(members), Struct(fields)) => {
                members.iter().try_for_each(|(name, column)| column.check_field(member_type(fields, name)?.1))
            }
            (_, Map(_, value)) if let Some([keys, values]) = self.keys_and_values() => {
                keys.check_key("a key").and_then(|()| values.check_field(value))
            }
            _ => Err(format!("it holds {}, where {ty} belongs", self.brief())),
        }
    }

    pub fn check_tensor(&self, encoding: &Encoding) -> Outcome {
        let ty = encoding.ty();
        let levels =
            ["maps or lists of ".repeat(ty.mapped_count()), "lists of ".repeat(ty.indexed_count())].concat();
        self.check_level(
            encoding,
            ty.mapped_count(),
            &format!("it holds {}, and {ty} takes {levels}numbers", self.brief()),
        )
    }

    /// `misfit` is the error where the structure as a whole is wrong.
    fn check_level(&self, encoding: &Encoding, mapped: usize, misfit: &str) -> Outcome {
        let Some(below) = mapped.checked_sub(1) else { return self.check_block(encoding, misfit) };
        let check = |inner: &Self| inner.check_level(encoding, below, misfit);
        if let Some([labels, values]) = self.keys_and_values().or_else(|| self.indices_and_values()) {
            return labels.check_key("a label").and_then(|()| check(values));
        }
        match self.plain() {
            Data::Null => Ok(()),
            Data::List { items, .. } => check(items),
            Data::Struct(members) => members.iter().try_for_each(|(_, column)| check(column)),
            _ => Err(misfit.to_owned()),
        }
    }

    fn check_block(&self, encoding: &Encoding, misfit: &str) -> Outcome {
        let (mut data, mut sizes) = (self.plain(), Vec::new());
        while let Data::List { size, items, .. } = data {
            sizes.push(*size);
            data = items.plain();
        }
        let layout = match data {
            Data::Null => return Ok(()),
            Data::Numbers(layout, _) => *layout,
            Data::Bool(_) => ElementType::Bool.layout(),
            Data::Bytes(_) if encoding.ty().cell_type() == CellType::Int8 => {
                sizes.push(None);
                ElementType::Int8.layout()
            }
            _ => return Err(misfit.to_owned()),
        };
        let (usual, known) = (encoding.usual_shape(), sizes.iter().copied().collect::<Option<Vec<_>>>());
        let shape = match known {
            _ if sizes.is_empty() != usual.is_empty() => return Err(misfit.to_owned()),
            Some(shape) => shape,
            None if sizes.len() == usual.len() => {
                sizes.iter().zip(usual).map(|(size, usual)| size.unwrap_or(usual)).collect()
            }
            None if sizes.len() == 1 => usual,
            None => return Err(misfit.to_owned()),
        };
        encoding.check(Some(layout), Some(shape))
    }

    /// Of a map, or of a list that stands for one.
    fn keys_and_values(&self) -> Option<[&Self; 2]> {
        match self.plain() {
            Data::Map { keys, values, .. } => Some([keys, values]),
            Data::List { items, .. } if let Data::Struct(members) = items.plain() => {
                two_of(members, ["key", "value"])
            }
            _ => None,
        }
    }

    fn indices_and_values(&self) -> Option<[&Self; 2]> {
        let Data::Struct(members) = self.plain() else { return None };
        match two_of(members, ["indices", "values"])?.map(Self::plain) {
            [Data::List { items: indices, .. }, Data::List { items: values, .. }] => Some([indices, values]),
            _ => None,
        }
    }

    fn brief(&self) -> String {
        match &self.data {
            Data::Null => "nulls".to_owned(),
            Data::Bool(_) => "booleans".to_owned(),
            Data::Numbers(layout, _) => layout.element_type.name().to_owned(),
            Data::Decimal(_) => "decimals".to_owned(),
            Data::Text(_) => "strings".to_owned(),
            Data::Bytes(_) => "binary data".to_owned(),
            Data::List { items, .. } => format!("lists of {}", items.brief()),
            Data::Map { values, .. } => format!("maps of {}", values.brief()),
            Data::Struct(_) => "structs".to_owned(),
            Data::Dictionary(_, values) => values.brief(),
        }
    }
}
