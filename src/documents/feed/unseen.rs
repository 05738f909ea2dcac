//! The columns that a mapping names, until an input has shown them.

use std::collections::BTreeSet;

use super::heading::{Heading, unfilled, unskipped};
use super::row::Row;
use crate::documents::error::Result;
use crate::documents::mapping::{Mapping, Target};
use crate::documents::report::Report;
use crate::documents::split::Chunk;
use crate::documents::vespa::{Entries, Entry, is_operation};

/// The names that are kept for advice.
const MAX_NAMES: usize = 1000;

/// Records have no heading, so one who has a whole input looks at its start for these.
pub struct Unseen<'m> {
    mapping: &'m Mapping,
    /// Each table has been checked for these, so only records count.
    fields: Vec<&'m Target>,
    skips: Vec<&'m str>,
    names: BTreeSet<String>,
    has_tables: bool,
    has_records: bool,
}

impl<'m> Unseen<'m> {
    /// All that the mapping names and does not let be absent.
    pub fn new(mapping: &'m Mapping) -> Self {
        let (fields, skips) = (
            mapping.required(mapping.updates()).collect(),
            mapping.required_skips(mapping.updates()).collect(),
        );
        Self { mapping, fields, skips, names: BTreeSet::new(), has_tables: false, has_records: false }
    }

    /// Whether no more records need be looked at.
    pub fn is_settled(&self) -> bool {
        self.fields.is_empty() && self.skips.is_empty()
    }

    fn see(&mut self, name: &str, in_record: bool) {
        self.fields.retain(|target| !in_record || target.column != name);
        self.skips.retain(|column| *column != name);
        if self.names.len() < MAX_NAMES && !self.names.contains(name) {
            self.names.insert(name.to_owned());
        }
    }

    /// Takes a table's columns.
    pub fn add_table(&mut self, heading: &Heading) {
        self.has_tables = true;
        heading.names.iter().for_each(|name| self.see(name, false));
    }

    /// Takes the columns of records, and those that are `beside` them. A bad record shows nothing.
    pub fn add_records<'a>(&mut self, chunk: &Chunk, beside: impl IntoIterator<Item = &'a str>) {
        beside.into_iter().for_each(|name| self.see(name, true));
        let (mut entries, mut ignored) = (Entries::new(chunk), Report::default());
        while let Some((_, entry)) = entries.next(&mut ignored).filter(|_| !self.is_settled()) {
            let Ok(Entry::Plain(members) | Entry::Operation(members)) = entry else { continue };
            if members.get("remove").is_some() && members.get("id").is_none() {
                continue;
            }
            self.has_records = true;
            let fields = members.get("fields").filter(|_| is_operation(&members));
            for name in
                fields.and_then(|fields| fields.members().ok()).iter().flat_map(|fields| fields.keys())
            {
                self.see(name.split(['.', '[', '{']).next().unwrap_or(name), true);
            }
            let mut row = Row::of_members(self.mapping, members);
            let _ = row.complete(self.mapping);
            row.0.iter().for_each(|slot| self.see(&slot.name, true));
        }
    }

    /// Fails if a column has not been seen. An input that is all read and has no rows lacks none.
    pub fn check(&self, is_all_read: bool) -> Result {
        let (names, has_records) =
            (|| self.names.iter().map(String::as_str), self.has_records || !is_all_read);
        match (self.fields.first(), self.skips.first()) {
            (Some(target), _) if has_records => Err(unfilled(target, names())),
            (_, Some(column)) if has_records || self.has_tables => Err(unskipped(column, names())),
            _ => Ok(()),
        }
    }
}
