//! One row's columns, with the members of its root and the values at its paths.

use std::borrow::Cow;

use crate::documents::error::{Error, Result, mismatch};
use crate::documents::mapping::{Mapping, Own, Route, splits};
use crate::documents::values::{Datum, Json, Kind, Members, Value};
use crate::escape::quoted;

pub struct Slot<'a> {
    pub name: Cow<'a, str>,
    pub route: &'a Route,
    pub value: Value<'a>,
    /// Whether it is a field as it is. The value at a path never is.
    pub passes: bool,
}

#[derive(Default)]
pub struct Row<'a>(pub Vec<Slot<'a>>);

impl<'a> Row<'a> {
    pub fn of_members(mapping: &'a Mapping, members: Members<'a>) -> Self {
        let mut row = Self(Vec::with_capacity(members.0.len()));
        for (name, value) in members.0 {
            row.push(mapping.routes.of(&name), name, Value::Json(value));
        }
        row
    }

    #[inline]
    pub fn push(&mut self, route: &'a Route, name: Cow<'a, str>, value: Value<'a>) {
        self.0.push(Slot { name, route, value, passes: route.own == Own::Passes });
    }

    /// Puts each of `arrays` in the place of the null of its name, or else at the end.
    pub fn with_arrays(mut self, mapping: &'a Mapping, arrays: &'a [(&'a str, Datum)]) -> Result<Self> {
        for (name, array) in arrays {
            match self.0.iter_mut().find(|slot| slot.name == *name) {
                None => self.push(mapping.routes.of(name), (*name).into(), Value::Datum(array)),
                Some(slot) if slot.value.is_null() => slot.value = Value::Datum(array),
                Some(_) => return Err(two_columns(name)),
            }
        }
        Ok(self)
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.0.iter().find(|slot| slot.name == name).map(|slot| slot.value)
    }

    /// Adds the members of a map as columns, which take the place of any with their names.
    pub fn spread(&mut self, mapping: &'a Mapping, map: Value<'a>) -> Result {
        let outer = self.0.len();
        if let (Value::Datum(Datum::Map(entries)), 0) = (map, outer)
            && entries.iter().all(|(name, _)| matches!(name, Datum::Text(_)))
        {
            // A caller's map has no name twice, and this is the way of each of its records.
            for (name, value) in entries {
                let name = Value::Datum(name).text().unwrap_or_default();
                self.push(mapping.routes.of(name), name.into(), Value::Datum(value));
            }
            return Ok(());
        }
        for entry in map.entries()?.with_nulls() {
            let (name, value) = entry?;
            let name = name.into_key("a column's name")?;
            self.push(mapping.routes.of(&name), name, value);
        }
        let mut names: Vec<_> = self.0[outer..].iter().map(|slot| &*slot.name).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(mismatch(format!("the key {} occurs twice", quoted(pair[0]))));
        }
        let is_hidden: Vec<_> =
            self.0[..outer].iter().map(|slot| names.binary_search(&&*slot.name).is_ok()).collect();
        let mut is_hidden = is_hidden.into_iter();
        self.0.retain(|_| is_hidden.next() != Some(true));
        Ok(())
    }

    /// Opens the root, and follows the paths.
    #[inline]
    pub fn complete(&mut self, mapping: &'a Mapping) -> Result {
        if let Some(root) = &mapping.root {
            let value =
                self.find(root)?.ok_or_else(|| mismatch(format!("the row has no root {}", quoted(root))))?;
            let value = value.text().map_or(value, |text| Value::Json(Json::of_text(text)));
            match value.kind()? {
                Kind::Map => self.0.retain(|slot| slot.name != *root),
                other => {
                    return Err(mismatch(format!(
                        "the root {} is {}, and has no members",
                        quoted(root),
                        other.brief()
                    )));
                }
            }
            let outer: Vec<_> = mapping
                .routes
                .paths
                .iter()
                .map(|path| self.find_outer(root, value, path))
                .collect::<Result<_>>()?;
            self.spread(mapping, value)?;
            for (path, value) in mapping.routes.paths.iter().zip(outer) {
                self.add_path(mapping, path, value);
            }
        }
        for path in &mapping.routes.paths {
            self.add_path(mapping, path, self.find(path)?);
        }
        Ok(())
    }

    fn add_path(&mut self, mapping: &'a Mapping, path: &'a str, value: Option<Value<'a>>) {
        if let (Some(value), None) = (value, self.get(path)) {
            self.0.push(Slot { name: path.into(), route: mapping.routes.of(path), value, passes: false });
        }
    }

    /// A path may also start with the root.
    fn find_outer(&self, root: &str, members: Value<'a>, path: &str) -> Result<Option<Value<'a>>> {
        path.strip_prefix(root)
            .and_then(|rest| rest.strip_prefix('.'))
            .map_or(Ok(None), |steps| follow(members, steps))
    }

    /// The column of this name, or else the value at this path.
    fn find(&self, path: &str) -> Result<Option<Value<'a>>> {
        if let Some(value) = self.get(path) {
            return Ok(Some(value));
        }
        let start = splits(path).find_map(|(column, steps)| Some((self.get(column)?, steps)));
        start.map_or(Ok(None), |(value, steps)| follow(value, steps))
    }
}

pub fn two_columns(name: &str) -> Error {
    mismatch(format!("there are two columns {}", quoted(name)))
}

/// What lies within a null is null.
fn follow<'a>(mut value: Value<'a>, steps: &str) -> Result<Option<Value<'a>>> {
    for step in steps.split('.') {
        if value.is_null() {
            break;
        }
        match value.text().map_or(value, |text| Value::Json(Json::of_text(text))).inner(step) {
            Ok(Some(inner)) => value = inner,
            Ok(None) => return Ok(None),
            Err(error) => return Err(error.after(format_args!("on the way to {}: ", quoted(steps)))),
        }
    }
    Ok(Some(value))
}
