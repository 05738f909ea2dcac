//! What a table's names and types show, before any of its rows is read.

use arrow_array::RecordBatch;
use foldhash::HashSet;

use super::beside::{Beside, Matrix};
use super::strays::{self, open_targets};
use super::types::{check_field, check_key, check_order, check_tensor};
use crate::documents::error::{Error, Reason, Result, bad_mapping, mismatch};
use crate::documents::field_type::FieldType;
use crate::documents::id;
use crate::documents::mapping::{Mapping, Own, Target, splits};
use crate::documents::names::{are_alike, hint};
use crate::documents::remedy::Remedy;
use crate::documents::report::Note;
use crate::documents::values::{Class, Column, Data, column_of};
use crate::escape::quoted;

/// The columns of a table that suits its mapping.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// Those that have to be read.
    read: HashSet<String>,
    /// All, with the members of a root and the values at paths.
    pub(super) names: Vec<String>,
    /// One for each column that goes nowhere.
    pub notes: Vec<Note>,
}

#[derive(Clone, Copy)]
enum Head<'a> {
    Column(&'a Column),
    Matrix(&'a Matrix<'a>),
    /// Only its rows show what it holds.
    Unknown,
}

impl Heading {
    /// Whether this column has to be in a batch.
    pub fn reads(&self, column: &str) -> bool {
        self.read.contains(column)
    }

    /// `table` need have no rows, and a matrix `beside` it no data. With `has_keys`, no column gives the ids.
    pub fn try_new(
        mapping: &Mapping,
        is_update: bool,
        table: Option<&RecordBatch>,
        beside: &[(&str, Beside)],
        has_keys: bool,
    ) -> Result<Self> {
        mapping.ids()?;
        let arrays =
            table.into_iter().flat_map(|table| table.schema_ref().fields().iter().zip(table.columns()));
        let columns: Vec<_> =
            arrays.map(|(field, array)| (&**field.name(), column_of(field, array))).collect();
        let mut heads: Vec<_> = columns.iter().map(|(name, column)| (*name, Head::Column(column))).collect();
        for (name, value) in beside {
            match value {
                Beside::Constant(_) if heads.iter().any(|(own, _)| own == name) => {}
                Beside::Matrix(matrix) => heads.push((name, Head::Matrix(matrix))),
                Beside::Constant(_) | Beside::Each(_) => heads.push((name, Head::Unknown)),
            }
        }
        let is_open = complete(mapping, &mut heads)?;
        let mut heading =
            Self { names: heads.iter().map(|(name, _)| name.to_string()).collect(), ..Self::default() };
        heading.read.extend(mapping.root.clone());
        let check = Check { mapping, heads: &heads };
        if !is_open {
            check.names(is_update, has_keys)?;
        }
        for (index, &(name, head)) in heads.iter().enumerate() {
            let route = mapping.routes.of(name);
            let is_read =
                if route.is_stray() { is_open || check.stray(name, head)? } else { route.is_read() };
            if is_read {
                heading.read.insert(name.to_owned());
            }
            if route.is_stray() {
                heading.notes.push(strays::note(name, route.own));
            } else if is_read && heads[..index].iter().any(|(other, _)| *other == name) {
                return Err(mismatch(format!("there are two columns {}", quoted(name))));
            } else {
                // A matrix has no name of its own.
                let is_matrix = matches!(head, Head::Matrix(_));
                check
                    .types(name, head, has_keys)
                    .map_err(|error| if is_matrix { error } else { error.in_column(name) })?;
            }
        }
        for field in table.iter().flat_map(|table| table.schema_ref().fields()) {
            for target in mapping.routes.of(field.name()).targets.iter().map(|&at| &mapping.targets[at]) {
                check_order(field, &target.ty)
                    .map_err(|error| error.in_column(field.name()).in_field(&target.name))?;
            }
        }
        let mut routes = heads.iter().map(|(name, _)| (name, mapping.routes.of(name)));
        if !is_open
            && !routes.clone().any(|(_, route)| route.fills() && !route.is_key)
            && let Some((name, _)) = routes.find(|(_, route)| route.is_stray())
        {
            return Err(strays::fills_no_field(name));
        }
        Ok(heading)
    }

    /// The one column that a matrix is: the one that the settings name, or else the only tensor field.
    pub fn column_of_matrix(mapping: &Mapping) -> Result<&str> {
        let tensors =
            || open_targets(mapping).map(|(_, target)| target).filter(|target| target.tensor.is_some());
        let mut names: Vec<_> =
            tensors().filter(|target| target.is_filled).map(|target| &*target.column).collect();
        if names.is_empty() {
            names.extend(tensors().map(|target| &*target.column));
        }
        names.sort_by_key(|name| mapping.routes.of(name).targets[0]);
        names.dedup();
        match names[..] {
            [column] => Ok(column),
            [] => Err(bad_mapping("a matrix needs a tensor field").or(Remedy::GiveType)),
            [first, ..] => {
                let problem = format!(
                    "a matrix is one column, which could be {}, and each field has to name it",
                    names.join(" or ")
                );
                Err(bad_mapping(problem)
                    .or(Remedy::Fill { field: first.to_owned(), column: first.to_owned() }))
            }
        }
    }
}

/// Opens the root and follows the paths. Says whether the rows may bring more columns.
fn complete<'a>(mapping: &'a Mapping, heads: &mut Vec<(&'a str, Head<'a>)>) -> Result<bool> {
    let find = |heads: &[(&str, Head<'a>)], path: &str| {
        let named = |wanted: &str| heads.iter().find(|(name, _)| *name == wanted).map(|(_, head)| *head);
        named(path).or_else(|| {
            let (start, steps) = splits(path).find_map(|(column, steps)| Some((named(column)?, steps)))?;
            steps.split('.').try_fold(start, |head, step| match head {
                Head::Column(column)
                    if !matches!(
                        column.plain(),
                        Data::Scalars(Class::Text | Class::Json, _) | Data::Tensors(_)
                    ) =>
                {
                    column.inner(step).map(Head::Column)
                }
                _ => Some(Head::Unknown),
            })
        })
    };
    let (outer, mut is_open) = (heads.clone(), false);
    if let Some(root) = &mapping.root {
        let head = find(heads, root)
            .ok_or_else(|| absent(root, "for the root", heads.iter().map(|(name, _)| *name)))?;
        heads.retain(|(name, _)| name != root);
        match head {
            Head::Column(column) if let Data::Struct(members) = column.plain() => {
                heads.retain(|(name, _)| members.iter().all(|(member, _)| member != name));
                heads.extend(members.iter().map(|(name, member)| (&**name, Head::Column(member))));
            }
            _ => is_open = true,
        }
    }
    for path in &mapping.routes.paths {
        if heads.iter().all(|(name, _)| name != path) {
            heads.extend(find(heads, path).or_else(|| find(&outer, path)).map(|head| (&**path, head)));
        }
    }
    Ok(is_open)
}

/// The input lacks a `column` that the mapping names for a `purpose`.
pub fn absent<'a>(column: &str, purpose: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    mismatch(format!("the input has no column {} {purpose}{}", quoted(column), hint(column, known)))
}

pub fn unfilled<'a>(target: &Target, known: impl IntoIterator<Item = &'a str>) -> Error {
    absent(&target.column, &format!("for the field {}", quoted(&target.name)), known)
        .or(Remedy::Optional(target.column.clone()))
}

pub fn unskipped<'a>(column: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    absent(column, "to skip", known).or(Remedy::Optional(column.to_owned()))
}

struct Check<'a> {
    mapping: &'a Mapping,
    heads: &'a [(&'a str, Head<'a>)],
}

impl Check<'_> {
    fn known(&self) -> impl Iterator<Item = &str> {
        self.heads.iter().map(|(name, _)| *name)
    }

    fn has(&self, column: &str) -> bool {
        self.known().any(|name| name == column)
    }

    fn names(&self, is_update: bool, has_keys: bool) -> Result {
        let mapping = self.mapping;
        let default = Some("id").filter(|_| mapping.id.is_none() && !self.has(id::COLUMN));
        let mut keys = mapping.id.iter().flat_map(|id| id.columns()).chain(default).filter(|_| !has_keys);
        if let Some(column) = keys.find(|column| !self.has(column)) {
            return Err(absent(column, "for the ids", self.known()).or(Remedy::ChooseId));
        }
        if let Some(column) =
            mapping.group.iter().flat_map(|group| group.columns()).find(|column| !self.has(column))
        {
            return Err(absent(column, "for the groups", self.known()));
        }
        if let Some(target) = mapping.required(is_update).find(|target| !self.has(&target.column)) {
            return Err(unfilled(target, self.known()));
        }
        // One of several tables may lack what is skipped, but not have a slip of its name go to a field.
        let is_fed = |column: &&str| {
            self.known().any(|name| are_alike(name, column) && mapping.routes.of(name).fills())
        };
        let slip = mapping.required_skips(is_update).filter(|column| !self.has(column)).find(is_fed);
        slip.map_or(Ok(()), |column| Err(unskipped(column, self.known())))
    }

    fn types(&self, name: &str, head: Head, has_keys: bool) -> Result {
        let (mapping, route) = (self.mapping, self.mapping.routes.of(name));
        let is_spare = mapping.id.is_none() && name == "id" && (has_keys || self.has(id::COLUMN));
        if let Head::Column(column) = head {
            if route.is_key && !is_spare {
                check_key(column, "an id")?;
            }
            if route.own == Own::Passes && !mapping.routes.paths.iter().any(|path| path == name) {
                check_field(column, &FieldType::Any, &Default::default())?;
            }
        }
        for target in route.targets.iter().map(|&target| &mapping.targets[target]) {
            let checked = match (head, &target.tensor) {
                (Head::Column(column), Some(encoding)) => check_tensor(column, encoding),
                (Head::Column(column), None) => check_field(column, &target.ty, &target.options),
                (Head::Matrix(matrix), Some(encoding)) => matrix.check(encoding),
                (Head::Matrix(_), None) | (Head::Unknown, _) => Ok(()),
            };
            checked.map_err(|error| {
                if error.reason == Reason::InvalidValue {
                    error.classed(Reason::ColumnMismatch)
                } else {
                    error
                }
                .in_field(&target.name)
            })?;
        }
        Ok(())
    }

    /// Refuses a column that goes nowhere and is plainly meant for a field that gets nothing. Says
    /// whether its rows have to show that.
    fn stray(&self, name: &str, head: Head) -> Result<bool> {
        let mapping = self.mapping;
        let unfed =
            || open_targets(mapping).map(|(_, target)| target).filter(|target| !self.has(&target.column));
        let mut alike = strays::alike(mapping, name).map(|index| &mapping.targets[index]);
        if let Some(target) = alike.find(|target| !self.has(&target.column)) {
            return Err(strays::meant_for(name, target));
        }
        let Head::Column(column) = head else { return Ok(true) };
        let mut may_suit = matches!(column.plain(), Data::Map { .. }) && unfed().next().is_some();
        for target in unfed() {
            if matches!(column.plain(), Data::Struct(_)) && column.inner(&target.column).is_some() {
                return Err(strays::holds(name, target));
            }
            let Some(encoding) = &target.tensor else { continue };
            // A fixed length may also be eight times the field's.
            may_suit |= check_tensor(column, encoding)
                .map_or_else(|error| error.remedies.contains(&Remedy::PackBits), |()| true);
        }
        Ok(may_suit)
    }
}
