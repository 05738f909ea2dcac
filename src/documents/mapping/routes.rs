//! Where each column goes.

use foldhash::HashMap;

use super::spec::Spec;
use super::targets::Target;
use crate::documents::id;

pub struct Routes {
    named: HashMap<String, Route>,
    /// That of a column that nothing names.
    unnamed: Route,
    /// That of pandas' row labels, which are no data unless something names them.
    index: Route,
    /// The names with a dot that the settings use. Each is a path, unless a column has that very name.
    pub paths: Vec<String>,
}

#[derive(Default)]
pub struct Route {
    pub targets: Vec<usize>,
    pub own: Own,
    /// Whether an id or a group is made of it.
    pub is_key: bool,
    /// Whether a path starts in it.
    pub has_paths: bool,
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
    pub fn fills(&self) -> bool {
        !self.targets.is_empty() || self.own == Own::Passes
    }

    pub fn is_read(&self) -> bool {
        self.fills() || self.is_key || self.has_paths
    }

    /// Whether it goes nowhere, and nobody has said that it should.
    pub fn is_stray(&self) -> bool {
        !self.is_read() && self.own != Own::Settled
    }
}

impl Routes {
    pub fn new(spec: &Spec, targets: &[Target], has_schema: bool) -> Self {
        let own = if has_schema { Own::Unknown } else { Own::Passes };
        let is_skipped = |column: &str| spec.skip.iter().any(|(skipped, _)| skipped == column);
        let mut named = HashMap::<String, Route>::default();
        let mut route = |column: &str, change: &dyn Fn(&mut Route)| {
            let namesake = targets.iter().find(|target| target.name == column);
            let own = match namesake {
                _ if is_skipped(column) || column == id::COLUMN || is_index(column) => Own::Settled,
                Some(target) if target.column != column => Own::Displaced,
                Some(_) => Own::Settled,
                None => own,
            };
            change(named.entry(column.to_owned()).or_insert(Route { own, ..Route::default() }));
        };
        for (index, target) in targets.iter().enumerate() {
            route(&target.name, &|_| {});
            if !target.is_skipped {
                route(&target.column, &|route| route.targets.push(index));
            }
        }
        spec.skip.iter().for_each(|(column, _)| route(column, &|_| {}));
        route(id::COLUMN, &|_| {});
        let by_default = ["id", id::COLUMN].into_iter().filter(|_| spec.id.is_none());
        let keys = || spec.id.iter().chain(&spec.group).flat_map(|template| template.columns());
        keys().chain(by_default).for_each(|column| route(column, &|route| route.is_key = true));

        let filled = targets.iter().filter(|target| target.is_filled).map(|target| &*target.column);
        let mut paths: Vec<_> =
            filled.chain(keys()).filter(|name| name.contains('.')).map(str::to_owned).collect();
        paths.sort();
        paths.dedup();
        let root = spec.root.as_ref().map(|root| format!("{root}."));
        for (start, _) in paths.iter().chain(&root).flat_map(|path| splits(path)) {
            route(start, &|route| route.has_paths = true);
        }
        Self { named, unnamed: Route { own, ..Route::default() }, index: Route::default(), paths }
    }

    #[inline]
    pub fn of(&self, column: &str) -> &Route {
        self.named.get(column).unwrap_or_else(|| if is_index(column) { &self.index } else { &self.unnamed })
    }
}

fn is_index(column: &str) -> bool {
    let level = column.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
    level.is_some_and(|level| level.parse::<u8>().is_ok())
}

/// The ways to read a path as a column and the steps within it, with the longest column first.
pub fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    path.rmatch_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]))
}
