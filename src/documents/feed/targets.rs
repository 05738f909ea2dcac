//! The fields that are filled, as the schema and the flags give them.

use std::sync::atomic::AtomicBool;

use super::{Fill, Settings};
use crate::codec::{Conversion, Format, TensorType};
use crate::documents::Outcome;
use crate::documents::schema::{Field, FieldType, Schema};
use crate::documents::tensors::{Encoding, Retyper};
use crate::files::quoted;

pub struct Target {
    pub name: String,
    pub ty: FieldType,
    pub column: String,
    conversion: Conversion,
    pub named_by: NamedBy,
    /// Whether the input has had its column.
    pub is_seen: AtomicBool,
    pub tensor: Option<TensorPlan>,
}

/// If a flag names a field, it is a mistake that its column is nowhere.
#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    Schema,
    TypeFlag,
    FieldFlag,
}

/// What each thread makes its own encoder and retyper from.
pub struct TensorPlan {
    pub encoding: Encoding,
    declared: Option<TensorType>,
    for_hex: Option<TensorType>,
}

impl TensorPlan {
    pub fn retyper(&self) -> Outcome<Retyper> {
        Retyper::try_new(&self.encoding, self.declared.as_ref(), self.for_hex.as_ref())
    }
}

impl Target {
    /// `old` is the schema that the input was written with.
    pub fn all(
        schema: Option<&Schema>,
        old: Option<&Schema>,
        types: &[Field],
        settings: &Settings,
    ) -> Outcome<Vec<Self>> {
        let fields = schema.iter().flat_map(|schema| &schema.fields);
        let mut all: Vec<_> = fields.map(|field| Self::new(field.clone(), NamedBy::Schema)).collect();
        for field in types {
            all.retain(|target| target.name != field.name);
            all.push(Self::new(field.clone(), NamedBy::TypeFlag));
        }
        for Fill { field, column, conversion } in &settings.fills {
            if all.iter().all(|target| target.name != *field) {
                match schema.map(|schema| schema.field_type(field)) {
                    Some(Some(_)) => {
                        return Err(format!(
                            "--field {field}: it is outside the schema's document, so it cannot be fed"
                        ));
                    }
                    Some(None) => return Err(format!("--field {field}: the schema has no such field")),
                    None => all.push(Self::new(
                        Field { name: field.clone(), ty: FieldType::Any },
                        NamedBy::TypeFlag,
                    )),
                }
            }
            for target in all.iter_mut().filter(|target| target.name == *field) {
                if std::mem::replace(&mut target.named_by, NamedBy::FieldFlag) == NamedBy::FieldFlag {
                    return Err(format!("--field names {} twice", quoted(field)));
                }
                (target.column, target.conversion) = (column.clone(), *conversion);
            }
        }
        for index in 0..all.len() {
            let plan = all[index].plan(&all, old, settings);
            all[index].tensor =
                plan.map_err(|cause| format!("field {}: {cause}", quoted(&all[index].name)))?;
        }
        Ok(all)
    }

    fn new(Field { name, ty }: Field, named_by: NamedBy) -> Self {
        let (conversion, is_seen, tensor) = Default::default();
        Self { column: name.clone(), name, ty, conversion, named_by, is_seen, tensor }
    }

    fn plan(&self, all: &[Self], old: Option<&Schema>, settings: &Settings) -> Outcome<Option<TensorPlan>> {
        let Some(ty) = self.ty.tensor() else {
            return match self.conversion == Conversion::default() {
                true => Ok(None),
                false => {
                    Err("options are for tensors, and neither --schema nor --type makes it one".to_owned())
                }
            };
        };
        // With no type of its own, hex is what the field of its name takes, unless that is to be cut or packed.
        let namesake = all.iter().find(|other| other.name == self.column && other.column == self.column);
        let keeps_shape = |target: &&Self| !(target.conversion.truncate || target.conversion.pack_bits);
        let format = if settings.writes_numbers { Format::Json } else { Format::JsonHex };
        let plan = TensorPlan {
            encoding: Encoding::try_new(ty.clone(), self.conversion, format)?,
            declared: old.and_then(|old| old.field_type(&self.column)?.tensor().cloned()),
            for_hex: Some(namesake.unwrap_or(self))
                .filter(keeps_shape)
                .and_then(|target| target.ty.tensor().cloned()),
        };
        plan.retyper()?.check(&plan.encoding)?;
        Ok(Some(plan))
    }

    /// What to say if the input lacks its column, unless that is fine.
    pub fn missing(&self) -> Option<String> {
        let flag = match self.named_by {
            NamedBy::Schema => return None,
            NamedBy::TypeFlag => "--type",
            NamedBy::FieldFlag => "--field",
        };
        Some(format!("{flag} {}: the input has no column {}", self.name, quoted(&self.column)))
    }
}
