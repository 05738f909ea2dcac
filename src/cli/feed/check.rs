//! What `feed --check` finds, and its report.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::repeats::Repeats;
use crate::cli::corpus::words::as_flag;
use crate::cli::failure::{Failure, Result};
use crate::cli::terminal::{counted, in_columns};
use crate::documents::{Census, Filling, MAX_NOTES, Mapping, Note};
use crate::files::printable;

pub struct Check<'m> {
    mapping: &'m Mapping,
    pub census: Census,
    pub repeats: Repeats,
    /// The columns that go nowhere.
    unused: BTreeSet<String>,
}

/// A field's name, its type, its column, and what fills it.
type Field<'a> = (&'a str, Option<String>, &'a str, Filling);

impl<'m> Check<'m> {
    pub fn new(mapping: &'m Mapping, max_ids: u64) -> Self {
        Self { mapping, census: Census::default(), repeats: Repeats::new(max_ids), unused: BTreeSet::new() }
    }

    /// Says whether the report has the note, so that it needs no warning.
    pub fn takes(&mut self, note: &Note) -> bool {
        let (Note::UnknownColumn(name) | Note::DisplacedColumn(name)) = note else { return false };
        if self.unused.len() < MAX_NOTES {
            self.unused.insert(name.clone());
        }
        self.unused.contains(name)
    }

    /// Those of the mapping, and then those that pass as they are.
    fn fields(&self) -> Vec<Field<'_>> {
        let filling = |name| self.census.fields.get(name).copied().unwrap_or_default();
        let mut all: Vec<_> =
            self.mapping.fields().map(|(name, ty, column)| (name, Some(ty), column, filling(name))).collect();
        let others =
            self.census.fields.iter().filter(|(name, _)| self.mapping.fields().all(|(own, ..)| own != *name));
        all.extend(others.map(|(name, filling)| (&**name, None, &**name, *filling)));
        all
    }

    pub fn json(&self) -> Value {
        let Self { census, repeats, unused, .. } = self;
        let fields = self.fields().into_iter().map(|(name, ty, column, Filling { documents, range })| {
            let range = range.map(|(min, max)| json!({"min": min, "max": max}));
            json!({"name": name, "type": ty, "column": column, "documents": documents, "int8_range": range})
        });
        let causes = census.causes.iter().map(|((reason, field), cause)| {
            json!({"reason": reason, "field": field, "rows": cause.rows, "first": cause.first.worded(as_flag)})
        });
        json!({
            "ok": self.verdict().is_ok(),
            "documents": census.documents,
            "fields": fields.collect::<Vec<_>>(),
            "unused_columns": unused,
            "bad_rows": census.bad_rows,
            "causes": causes.collect::<Vec<_>>(),
            "repeats": repeats.count,
            "repeated_ids": repeats.examples,
            "unchecked_ids": repeats.unchecked,
        })
    }

    pub fn text(&self) -> String {
        let Self { census, repeats, unused, .. } = self;
        let mut rows = vec![["field", "type", "column", "documents", "int8 range"].map(str::to_owned)];
        rows.extend(self.fields().into_iter().map(|(name, ty, column, Filling { documents, range })| {
            let range = range.map(|(least, most)| format!("{least} to {most}")).unwrap_or_default();
            [name.to_owned(), ty.unwrap_or_default(), column.to_owned(), documents.to_string(), range]
        }));
        if rows[1..].iter().all(|row| row[4].is_empty()) {
            rows[0][4].clear();
        }
        let causes = census
            .causes
            .values()
            .map(|cause| format!("{}, first at {}", counted(cause.rows, "row"), cause.first.worded(as_flag)));
        let lists = [
            ("columns that go nowhere", unused.len() as u64, unused.iter().cloned().collect()),
            ("bad rows", census.bad_rows, causes.collect()),
            ("repeated ids", repeats.count, repeats.examples.clone()),
        ];
        let mut text = format!("{}\ndocuments: {}\n", in_columns(&rows), census.documents);
        for (what, count, items) in lists {
            text += &format!("{what}: {count}\n");
            text.extend(items.iter().map(|item: &String| format!("  {}\n", printable(item))));
        }
        text
    }

    pub fn verdict(&self) -> Result {
        let (bad, Repeats { count, unchecked, .. }) = (self.census.bad_rows, &self.repeats);
        let cares = !self.mapping.switches.allow_repeats;
        let faults = [
            (bad > 0).then(|| counted(bad, "bad row")),
            (cares && *count > 0).then(|| counted(*count, "repeated id")),
            (cares && *unchecked > 0).then(|| {
                format!("{} beyond --max-ids, among which repeats would be missed", counted(*unchecked, "id"))
            }),
        ];
        match &faults.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            faults => Err(Failure::Fatal(format!("the check found {}", faults.join(" and ")))),
        }
    }
}
