//! What a feed would hold: how often each field is filled, and why rows are bad.

use std::collections::BTreeMap;

use super::error::{Error, Result};
use super::feed::Lines;
use super::mapping::Mapping;
use super::values::Json;
use crate::codec::CellType;

/// With no schema, every record may bring new fields. Later ones are not listed.
const MAX_FIELDS: usize = 10_000;

/// Counts of some lines. Those of further lines can be added.
#[derive(Debug, Default)]
pub struct Census {
    /// The lines.
    pub documents: u64,
    /// The rows that gave none.
    pub bad_rows: u64,
    /// Those that some line fills, by name.
    pub fields: BTreeMap<String, Filling>,
    /// By the name of their reason, and their field.
    pub causes: BTreeMap<(&'static str, Option<String>), Cause>,
}

/// What the documents have in one field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Filling {
    /// Those that give it a value.
    pub documents: u64,
    /// The least and the greatest cell, if they are int8 and not packed bits.
    pub range: Option<(i8, i8)>,
}

/// Bad rows that are alike.
#[derive(Debug)]
pub struct Cause {
    /// How many.
    pub rows: u64,
    /// The error of the first.
    pub first: Error,
}

impl Census {
    /// That of the `lines` that `mapping` gave.
    pub fn of(mapping: &Mapping, lines: &Lines) -> Self {
        let mut census = Self { documents: lines.report.written, ..Self::default() };
        let int8 = mapping.targets.iter().filter(|target| {
            target.ty.tensor().is_some_and(|ty| ty.cell_type() == CellType::Int8)
                && !target.options.conversion.pack_bits
        });
        let int8: Vec<_> = int8.map(|target| &*target.name).collect();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines.text()) {
            // What passes through unread may be unsound, and then shows nothing.
            let _ = census.add_line(&lines.text()[std::mem::replace(&mut start, end + 1)..end], &int8);
        }
        for bad in &lines.report.bad {
            census.add_cause(Cause { rows: 1, first: bad.error.clone() });
        }
        census
    }

    /// Adds the counts of `later` lines, which came from `file`.
    pub fn add(&mut self, later: Self, file: &str) {
        self.documents += later.documents;
        later.fields.iter().for_each(|(name, filling)| self.fill(name, *filling));
        for Cause { rows, first } in later.causes.into_values() {
            self.add_cause(Cause { rows, first: first.in_file(file) });
        }
    }

    fn add_line(&mut self, line: &[u8], int8: &[&str]) -> Result {
        let members = Json::of_record(line)?.members()?;
        let is_update = members.get("update").is_some();
        for entry in members.get("fields").map(Json::entries).transpose()?.into_iter().flatten() {
            let (name, value) = entry?;
            let content = if is_update { value.member("assign") } else { Some(value) };
            let mut filling = Filling { documents: 1, range: None };
            match content {
                Some(content) if content.is_null() => continue,
                Some(tensor) if int8.contains(&&*name) => filling.add_cells(tensor, "type")?,
                _ => {}
            }
            self.fill(&name, filling);
        }
        Ok(())
    }

    fn fill(&mut self, name: &str, more: Filling) {
        if let Some(filling) = self.fields.get_mut(name) {
            filling.documents += more.documents;
            filling.widen(more.range.into_iter().flat_map(<[_; 2]>::from));
        } else if self.fields.len() < MAX_FIELDS {
            self.fields.insert(name.to_owned(), more);
        }
    }

    fn add_cause(&mut self, cause: Cause) {
        self.bad_rows += cause.rows;
        let mut key = (cause.first.reason.name(), cause.first.field.clone());
        if self.causes.len() >= MAX_FIELDS && !self.causes.contains_key(&key) {
            key.1 = None;
        }
        self.causes.entry(key).and_modify(|known| known.rows += cause.rows).or_insert(cause);
    }
}

impl Filling {
    fn widen(&mut self, cells: impl IntoIterator<Item = i8>) {
        let start = self.range.unwrap_or((i8::MAX, i8::MIN));
        let range = cells.into_iter().fold(start, |(least, most), cell| (least.min(cell), most.max(cell)));
        self.range = Some(range).filter(|(least, most)| least <= most);
    }

    /// Goes through a tensor that the codec wrote. If this part is an object, `other` is the member that has no cells.
    fn add_cells(&mut self, part: Json, other: &str) -> Result {
        if part.is_object() {
            for entry in part.entries()? {
                let (key, inner) = entry?;
                // Labels are the keys one level down, and may be any text.
                if other.is_empty() || key != other {
                    self.add_cells(inner, "")?;
                }
            }
        } else if part.is_list() {
            part.items()?.try_for_each(|item| self.add_cells(item?, "address"))?;
        } else if part.is_string() {
            self.widen(
                const_hex::decode(&*part.string()?).unwrap_or_default().into_iter().map(u8::cast_signed),
            );
        } else {
            self.widen(part.text().parse::<f64>().ok().map(|cell| cell as i8));
        }
        Ok(())
    }
}
