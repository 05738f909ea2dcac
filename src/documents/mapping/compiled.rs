//! Settings that have been held against their schema.

use super::inputs::Input;
use super::routes::Routes;
use super::spec::{Source, Spec, Switches};
use super::targets::Target;
use super::template::Template;
use crate::codec::TensorType;
use crate::documents::error::{Result, bad_mapping};
use crate::documents::field_type::Field;
use crate::documents::folder::Folder;
use crate::documents::id::IdMaker;
use crate::documents::remedy::Remedy;
use crate::documents::schema::Schema;

/// A schema, and where each column goes in it. Threads share it.
pub struct Mapping {
    pub(crate) schema: Option<Schema>,
    pub(crate) document_type: Option<String>,
    namespace: Option<String>,
    ids: Option<IdMaker>,
    pub(crate) id: Option<Template>,
    pub(crate) group: Option<Template>,
    pub(crate) root: Option<String>,
    /// Those that come before the schema's.
    pub(crate) types: Vec<Field>,
    pub(crate) targets: Vec<Target>,
    pub(crate) routes: Routes,
    pub(crate) inputs: Vec<Input>,
    skip: Vec<(String, Source)>,
    optional: Vec<String>,
    pub(crate) labelled: Vec<String>,
    pub(crate) switches: Switches,
    pub(super) digest: String,
}

impl Mapping {
    /// Reads the schemas that `spec` names, and refuses what no input could go through.
    pub fn try_new(spec: Spec, folder: &dyn Folder) -> Result<Self> {
        let load = |file: &Option<(std::path::PathBuf, Source)>| {
            file.as_ref()
                .map(|(path, source)| Schema::load(folder, path).map_err(|error| source.blame(error)))
                .transpose()
        };
        let (schema, old) = (load(&spec.schema)?, load(&spec.old_schema)?);
        let targets = Target::all(&spec, schema.as_ref(), old.as_ref())?;
        let inputs = Input::all(&spec, schema.as_ref(), &targets)?;
        let routes = Routes::new(&spec, &targets, schema.is_some());
        let Spec {
            document_type, namespace, id, group, root, types, skip, optional, labelled, switches, ..
        } = spec;
        let document_type = document_type.or(schema.as_ref().map(|schema| schema.document_type.clone()));
        let ids =
            document_type.as_ref().map(|name| IdMaker::try_new(name, namespace.as_deref())).transpose()?;
        let types =
            types.into_iter().filter_map(|entry| Some(Field { ty: entry.ty?, name: entry.name })).collect();
        Ok(Self {
            schema,
            document_type,
            namespace,
            ids,
            id,
            group,
            root,
            types,
            targets,
            routes,
            inputs,
            skip,
            optional,
            labelled,
            switches,
            digest: String::new(),
        })
    }

    /// Of the texts that it was read from, if it is one of [`Mappings`](super::Mappings).
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// `None` if neither a schema nor a setting gives it.
    pub fn document_type(&self) -> Option<&str> {
        self.document_type.as_deref()
    }

    /// That of the ids that are made.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().or(self.document_type())
    }

    /// Whether it makes updates where a caller does not say.
    pub fn updates(&self) -> bool {
        self.switches.update
    }

    /// Each field's name, its type as a schema has it, and its column.
    pub fn fields(&self) -> impl Iterator<Item = (&str, String, &str)> {
        self.targets.iter().map(|target| (&*target.name, target.ty.as_written(), &*target.column))
    }

    /// Each input's name, its type if it has one, and its column.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, Option<String>, &str)> {
        let ty = |input: &Input| input.form.as_ref().ok().map(|form| form.ty.as_written());
        self.inputs.iter().map(move |input| (&*input.name, ty(input), &*input.column))
    }

    /// The type of the first tensor field that a row's column fills.
    pub fn tensor_of_column(&self, column: &str) -> Option<&TensorType> {
        self.routes.of(column).targets.iter().find_map(|&target| self.targets[target].ty.tensor())
    }

    /// The type of the first tensor input that a query's value fills.
    pub fn tensor_of_value(&self, name: &str) -> Option<&TensorType> {
        let mut filled = self.inputs.iter().filter(|input| input.is_named(name) || input.column == name);
        filled.find_map(|input| input.form.as_ref().ok()?.ty.tensor())
    }

    pub(crate) fn ids(&self) -> Result<&IdMaker> {
        self.ids.as_ref().ok_or_else(|| bad_mapping("ids need a document type").or(Remedy::GiveDocumentType))
    }

    /// A mapping's file serves updates that have only some of its columns, and those blank nothing.
    fn is_required(&self, column: &str, source: &Source, is_update: bool) -> bool {
        (source.is_flag() || !is_update) && !self.optional.iter().any(|optional| optional == column)
    }

    /// The fields whose columns the input must have.
    pub(crate) fn required(&self, is_update: bool) -> impl Iterator<Item = &Target> {
        let is_named = move |target: &&Target| {
            target.named_in.as_ref().is_some_and(|source| self.is_required(&target.column, source, is_update))
        };
        self.targets.iter().filter(|target| !target.is_skipped).filter(is_named)
    }

    /// The skipped columns that the input must have.
    pub(crate) fn required_skips(&self, is_update: bool) -> impl Iterator<Item = &str> {
        let required =
            self.skip.iter().filter(move |(column, source)| self.is_required(column, source, is_update));
        required.map(|(column, _)| &**column)
    }
}
