//! Where each column goes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::Settings;
use super::targets::{NamedBy, Target};
use crate::documents::id::{self, IdMaker};
use crate::documents::schema::Schema;
use crate::documents::tally::Tally;
use crate::documents::{Corpus, Outcome};
use crate::files::{Error, Result, quoted};

pub struct Mapping {
    pub document_type: Option<String>,
    pub targets: Vec<Target>,
    routes: HashMap<String, Route>,
    /// The route of a column that nothing names.
    unnamed: Route,
    ids: Option<IdMaker>,
    id_column: Option<String>,
    pub is_update: bool,
    pub keeps_rejects: bool,
    /// Whether a plain record has been read.
    pub has_records: AtomicBool,
}

#[derive(Default)]
pub struct Route {
    pub targets: Vec<usize>,
    pub own: Own,
}

/// What becomes of a column under its own name, beside its targets.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Own {
    /// Nothing more, and that is as the user asked.
    #[default]
    Settled,
    /// With no schema it is a field as it is.
    Passes,
    /// The schema has no such field.
    Unknown,
    /// Another column fills the field.
    Displaced,
}

impl Route {
    pub fn is_used(&self) -> bool {
        !self.targets.is_empty() || self.own == Own::Passes
    }
}

impl Mapping {
    pub fn try_new(corpus: &Corpus, settings: &Settings) -> Result<Self> {
        let (schema, document_type) = corpus.schema()?;
        let old = settings.from_schema.as_deref().map(Schema::load).transpose()?;
        let targets =
            Target::all(schema.as_ref(), old.as_ref(), &corpus.types, settings).map_err(Error::Request)?;

        let mut routes = HashMap::<String, Route>::default();
        for (index, target) in targets.iter().enumerate() {
            if target.named_by == NamedBy::FieldFlag || !settings.skipped.contains(&target.column) {
                routes.entry(target.column.clone()).or_default().targets.push(index);
            }
        }
        for (column, route) in &mut routes {
            if schema.is_none() && targets.iter().all(|target| target.name != *column) {
                route.own = Own::Passes;
            }
        }
        for target in &targets {
            routes.entry(target.name.clone()).or_insert(Route { own: Own::Displaced, ..Route::default() });
        }
        for column in settings.skipped.iter().map(String::as_str).chain([id::COLUMN]) {
            routes.entry(column.to_owned()).or_default().own = Own::Settled;
        }

        let ids = document_type.as_ref().map(|name| IdMaker::try_new(name, settings.namespace.as_deref()));
        Ok(Self {
            ids: ids.transpose().map_err(Error::Request)?,
            document_type,
            targets,
            routes,
            unnamed: Route {
                targets: Vec::new(),
                own: if schema.is_some() { Own::Unknown } else { Own::Passes },
            },
            id_column: settings.id_column.clone(),
            is_update: settings.is_update,
            keeps_rejects: corpus.rejects.is_some(),
            has_records: AtomicBool::new(false),
        })
    }

    /// Also notes that the input has this column.
    #[inline]
    pub fn route(&self, column: &str) -> &Route {
        let route = self.routes.get(column).unwrap_or(&self.unnamed);
        route.targets.iter().for_each(|&target| raise(&self.targets[target].is_seen));
        route
    }

    pub fn ids(&self) -> Outcome<&IdMaker> {
        self.ids
            .as_ref()
            .ok_or_else(|| "ids need a document type; give --schema or --document-type".to_owned())
    }

    /// The column that the ids come from, among those that `has` knows.
    pub fn id_column(&self, has: impl Fn(&str) -> bool) -> &str {
        self.id_column.as_deref().unwrap_or_else(|| if has(id::COLUMN) { id::COLUMN } else { "id" })
    }

    /// What to say of a column of a table that goes nowhere.
    pub fn note(&self, column: &str) -> Option<String> {
        let cause = match self.route(column).own {
            Own::Unknown => "the schema's document has no such field",
            Own::Displaced => "--field fills that field from another",
            Own::Settled | Own::Passes => return None,
        };
        Some(format!("column {} is left out: {cause}", quoted(column)))
    }

    /// The targets that a matrix fills. Its one column has the name that `--field` uses, or else that
    /// of the only tensor field.
    pub fn of_matrix(&self) -> Outcome<Vec<usize>> {
        let columns =
            |wanted: fn(&&Target) -> bool| self.targets.iter().filter(wanted).map(|target| &*target.column);
        let mut names: Vec<_> = columns(|target| target.named_by == NamedBy::FieldFlag).collect();
        if names.is_empty() {
            names.extend(columns(|target| target.tensor.is_some()).filter(|name| self.route(name).is_used()));
        }
        names.dedup();
        match names[..] {
            [column] => Ok(self.route(column).targets.clone()),
            [] => Err("a matrix needs a tensor field; give --schema, or --type NAME=TYPE".to_owned()),
            _ => Err(format!(
                "a matrix is one column, which could be {}; name its field as --field NAME, and any other as --field OTHER=NAME",
                names.join(" or ")
            )),
        }
    }

    /// Records have no header, so only their end shows that a column was in none of them.
    pub fn check_unfilled(&self, tally: &mut Tally) -> Result {
        let unseen = self.targets.iter().filter(|target| !target.is_seen.load(Relaxed));
        for message in unseen.filter_map(Target::missing) {
            match tally.counts().written {
                0 => {}
                _ if self.has_records.load(Relaxed) => return Err(Error::File(message)),
                _ => tally.note(message),
            }
        }
        Ok(())
    }
}

/// Threads share the flag, and would slow each other by writing it every time.
#[inline]
pub fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}
