//! The fields that are filled, as the schema and the settings give them.

use super::spec::{Entry, Source, Spec};
use crate::codec::Format;
use crate::documents::error::{Result, bad_mapping};
use crate::documents::field_type::FieldType;
use crate::documents::names::hint;
use crate::documents::options::Options;
use crate::documents::schema::Schema;
use crate::documents::tensors::Encoding;

pub struct Target {
    pub name: String,
    pub ty: FieldType,
    pub column: String,
    pub options: Options,
    /// The setting that names it, if one does. It is then a mistake that its column is nowhere.
    pub named_in: Option<Source>,
    /// Whether a setting gives its column.
    pub is_filled: bool,
    /// Whether it is kept empty on purpose.
    pub is_skipped: bool,
    pub tensor: Option<Encoding>,
}

impl Target {
    /// `old` is the schema that the input was written with.
    pub fn all(spec: &Spec, schema: Option<&Schema>, old: Option<&Schema>) -> Result<Vec<Self>> {
        let fields = schema.iter().flat_map(|schema| &schema.fields);
        let mut all: Vec<_> = fields.map(|field| Self::new(&field.name, field.ty.clone())).collect();
        for Entry { name, ty, source, .. } in &spec.types {
            all.retain(|target| target.name != *name);
            all.push(Self {
                named_in: Some(source.clone()),
                ..Self::new(name, ty.clone().unwrap_or(FieldType::Any))
            });
        }
        for entry in &spec.fields {
            let at = match (all.iter().position(|target| target.name == entry.name), schema) {
                (Some(at), _) => at,
                (None, Some(schema)) => {
                    return Err(entry.blame(bad_mapping(match schema.field_type(&entry.name) {
                        Some(_) => "it is outside the schema's document, so it cannot be fed".to_owned(),
                        None => format!(
                            "the schema has no such field{}",
                            hint(&entry.name, all.iter().map(|target| &*target.name))
                        ),
                    })));
                }
                (None, None) => {
                    all.push(Self::new(&entry.name, FieldType::Any));
                    all.len() - 1
                }
            };
            let target = &mut all[at];
            target.column.clone_from(entry.from.as_ref().unwrap_or(&entry.name));
            target.options = entry.options(Options::default())?;
            (target.named_in, target.is_filled) = (Some(entry.source.clone()), true);
            if target.ty == FieldType::Any && target.options.epoch.is_some() {
                target.ty = FieldType::Long;
            }
        }
        for target in &mut all {
            target.is_skipped =
                !target.is_filled && spec.skip.iter().any(|(column, _)| *column == target.column);
        }
        let format = if spec.switches.writes_numbers { Format::Json } else { Format::JsonHex };
        let encodings = all.iter().map(|target| target.blamed(encoding(&target.ty, &target.options, format)));
        let encodings = encodings.collect::<Result<Vec<_>>>()?;
        for at in 0..all.len() {
            let (target, column) = (&all[at], &all[at].column);
            // With no type of its own, hex is what the field of its name takes.
            let namesake = all.iter().position(|other| other.name == *column && other.column == *column);
            let declared = old.and_then(|old| old.field_type(column)?.tensor().cloned());
            let own = encodings[at]
                .clone()
                .map(|own| own.with_source(declared, namesake.and_then(|at| encodings[at].as_ref())));
            all[at].tensor = target.blamed(own.transpose())?;
        }
        Ok(all)
    }

    fn new(name: &str, ty: FieldType) -> Self {
        let (options, named_in, is_filled, is_skipped, tensor) = Default::default();
        Self {
            name: name.to_owned(),
            column: name.to_owned(),
            ty,
            options,
            named_in,
            is_filled,
            is_skipped,
            tensor,
        }
    }

    fn blamed<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.named_in.clone().unwrap_or_default().blame(error.in_field(&self.name)))
    }
}

/// The encoding of a tensor. It refuses the options that a value of this type has no use for.
pub fn encoding(ty: &FieldType, options: &Options, format: Format) -> Result<Option<Encoding>> {
    let for_others = Options { epoch: options.epoch, parent: options.parent.clone(), ..Options::default() };
    let counts = |ty: &FieldType| ty.integer_bits().is_some() || *ty == FieldType::Double;
    let problem = match ty {
        _ if options.epoch.is_some() && !ty.holds(&counts) => {
            format!("epoch gives whole numbers, and the type is {ty}")
        }
        _ if options.parent.is_some() && !ty.holds(&|ty| matches!(ty, FieldType::Reference(_))) => {
            format!("parent is for a reference, and the type is {ty}")
        }
        FieldType::Tensor(ty) => return Encoding::try_new(ty.clone(), options, format).map(Some),
        _ if *options == for_others => return Ok(None),
        _ => "these options are for tensors, and no type makes it one".to_owned(),
    };
    Err(bad_mapping(problem))
}
