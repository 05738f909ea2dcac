//! The inputs of a query, as the rank profiles and the settings give them.

use super::spec::{Entry, Spec};
use super::targets::{Target, encoding};
use crate::codec::Format;
use crate::documents::error::{Result, bad_mapping};
use crate::documents::field_type::FieldType;
use crate::documents::names::hint;
use crate::documents::options::Options;
use crate::documents::schema::{Declared, Schema};
use crate::documents::tensors::Encoding;
use crate::escape::quoted;

pub struct Input {
    pub name: String,
    /// Its name in a query's body.
    pub parameter: String,
    pub column: String,
    /// An input that the mapping does not list is at fault only when a query uses it.
    pub form: Result<Form>,
}

pub struct Form {
    pub ty: FieldType,
    pub options: Options,
    pub tensor: Option<Encoding>,
}

impl Input {
    /// Those that are listed, and then the others that are declared.
    pub fn all(spec: &Spec, schema: Option<&Schema>, targets: &[Target]) -> Result<Vec<Self>> {
        let declared = match schema.map(|schema| &schema.inputs) {
            Some(Ok(declared)) => &declared[..],
            Some(Err(error)) if !spec.inputs.is_empty() => return Err(error.clone()),
            _ => &[],
        };
        let mut all = Vec::new();
        for entry in &spec.inputs {
            let like = entry.like.as_ref().map(|name| {
                targets.iter().find(|target| target.name == *name).ok_or_else(|| {
                    let hint = hint(name, targets.iter().map(|target| &*target.name));
                    entry
                        .blame(bad_mapping(format!("like: the document has no field {}{hint}", quoted(name))))
                })
            });
            let like = like.transpose()?;
            let column = entry.from.as_ref().or(like.map(|like| &like.column)).unwrap_or(&entry.name);
            let form = form(entry, like, declared).map_err(|error| entry.blame(error))?;
            all.push(Self::new(&entry.name, column, Ok(form)));
        }
        for Declared { name, .. } in declared {
            if all.iter().all(|input| input.name != *name) {
                let entry = Entry { name: name.clone(), ..Entry::default() };
                all.push(Self::new(
                    name,
                    name,
                    form(&entry, None, declared).map_err(|error| entry.blame(error)),
                ));
            }
        }
        Ok(all)
    }

    /// Whether a caller means it by this name.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.name || name == self.parameter || name == &self.parameter["input.".len()..]
    }

    fn new(name: &str, column: &str, form: Result<Form>) -> Self {
        Self {
            name: name.to_owned(),
            parameter: format!("input.query({name})"),
            column: column.to_owned(),
            form,
        }
    }
}

fn form(entry: &Entry, like: Option<&Target>, declared: &[Declared]) -> Result<Form> {
    let is_same = |one: &FieldType, other: &FieldType| match (one.tensor(), other.tensor()) {
        (Some(one), Some(other)) => one.canonical() == other.canonical(),
        _ => one == other,
    };
    let own: Vec<_> = declared.iter().filter(|input| input.name == entry.name).collect();
    let has = |input: &Declared| format!("profile {} has {}", quoted(&input.profile), input.ty);
    let ty = match (&entry.ty, &own[..], like) {
        (Some(ty), [first, ..], _) if !own.iter().any(|input| is_same(&input.ty, ty)) => {
            return Err(bad_mapping(format!("no profile declares the input as {ty}: {}", has(first))));
        }
        (Some(ty), ..) => ty,
        (None, [first, others @ ..], _) => match others.iter().find(|other| !is_same(&other.ty, &first.ty)) {
            Some(other) => {
                return Err(bad_mapping(format!(
                    "the input has two types: {}, and {}; list it under [inputs] with the type that you query",
                    has(first),
                    has(other)
                )));
            }
            None => &first.ty,
        },
        (None, [], Some(like)) => &like.ty,
        (None, [], None) => {
            let hint = hint(&entry.name, declared.iter().map(|input| &*input.name));
            return Err(bad_mapping(format!(
                "no profile declares this input, and it has no like and no type{hint}"
            )));
        }
    };
    // A vector has its axes as it has them for the field.
    let ty = match (ty, like.and_then(|like| like.ty.tensor())) {
        (FieldType::Tensor(ty), Some(field))
            if ty.dimensions().iter().all(|own| field.find(own.name()).is_some()) =>
        {
            FieldType::Tensor(ty.clone().ordered_as(field))
        }
        _ => ty.clone(),
    };
    let options = entry.options(like.map(|like| like.options.clone()).unwrap_or_default())?;
    let is_dense = ty.tensor().is_some_and(|ty| ty.is_dense());
    let tensor = encoding(&ty, &options, if is_dense { Format::Hex } else { Format::JsonHex })?;
    Ok(Form { ty, options, tensor })
}
