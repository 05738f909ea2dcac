//! What some rows show of a table's columns, and a schema and a mapping to start from.

use arrow_array::RecordBatch;

use super::id;
use super::report::Report;
use super::shape::Shape;
use super::split::Chunk;
use super::values::{Datum, Value, column_of};
use super::vespa::{Entries, Entry, Hit};

/// The names of columns that are likely to be keys, the likeliest first.
const KEYS: [&str; 8] = [id::COLUMN, "id", "_id", "doc_id", "docid", "custom_id", "key", "url"];
/// Every record may bring new ones.
const MAX_COLUMNS: usize = 4096;

/// The columns of the rows that it has been given.
#[derive(Default)]
pub struct Outline {
    columns: Vec<(String, Shape, u64)>,
    rows: u64,
}

/// The texts of two files. They are guesses, for a person to edit.
pub struct Sketch {
    /// That of `doc.sd`.
    pub schema: String,
    /// That of a mapping beside it.
    pub mapping: String,
    /// Whether a column seems to have the keys.
    pub has_key: bool,
}

impl Outline {
    /// The rows so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Each column's name, what it holds, and the rows in which it is not null.
    pub fn columns(&self) -> impl Iterator<Item = (&str, String, u64)> {
        self.columns.iter().map(|(name, shape, filled)| (&**name, shape.to_string(), *filled))
    }

    /// If it `is_untyped`, as CSV is, its text may spell numbers too.
    pub fn add_table(&mut self, table: &RecordBatch, is_untyped: bool) {
        for (field, array) in table.schema_ref().fields().iter().zip(table.columns()) {
            let column = column_of(field, array);
            self.add(field.name(), Value::NULL, false);
            (0..table.num_rows()).for_each(|row| self.add(field.name(), Value::of(&column, row), is_untyped));
        }
        self.rows += table.num_rows() as u64;
    }

    /// Takes up to `most` records. A bad one shows nothing.
    pub fn add_records(&mut self, chunk: &Chunk, most: u64) {
        let (mut entries, mut ignored, end) = (Entries::new(chunk), Report::default(), self.rows + most);
        while let Some((_, entry)) = entries.next(&mut ignored).filter(|_| self.rows < end) {
            let members = match entry {
                Ok(Entry::Plain(members) | Entry::Hit(Hit { fields: members, .. })) => members,
                Ok(Entry::Operation(members)) if members.get("update").is_none() => {
                    let Some(Ok(fields)) = members.get("fields").map(|fields| fields.members()) else {
                        continue;
                    };
                    fields
                }
                _ => continue,
            };
            members.0.iter().for_each(|(name, value)| self.add(name, Value::Json(*value), false));
            self.rows += 1;
        }
    }

    /// Adds a column that all rows so far have, as a partition's folder gives it.
    pub fn add_constant(&mut self, name: &str, value: &Datum) {
        if self.columns.iter().all(|(known, ..)| known != name) {
            (0..self.rows).for_each(|_| self.add(name, Value::Datum(value), false));
        }
    }

    fn add(&mut self, name: &str, value: Value, is_untyped: bool) {
        let at = self.columns.iter().position(|(known, ..)| known == name).unwrap_or(self.columns.len());
        if at == self.columns.len() && at < MAX_COLUMNS {
            self.columns.push((name.to_owned(), Shape::Nothing, 0));
        }
        if let Some((_, shape, filled)) = self.columns.get_mut(at).filter(|_| !value.is_null()) {
            shape.widen(if is_untyped { Shape::of_untyped(value) } else { Shape::of(value, 0) });
            *filled += 1;
        }
    }

    /// A field for each column, and for each member of a struct. What has no plain counterpart is skipped.
    pub fn sketch(&self) -> Sketch {
        let names = || self.columns.iter().map(|(name, ..)| &**name);
        let key = KEYS.iter().find_map(|key| names().find(|name| name.eq_ignore_ascii_case(key)));
        let (mut fields, mut skipped) = (Vec::new(), Vec::new());
        for (name, shape, _) in &self.columns {
            let before = fields.len();
            if name != id::COLUMN && !name.starts_with("__index_level_") {
                add_fields(&mut fields, name, shape);
            }
            if fields.len() == before && Some(&**name) != key {
                skipped.push(in_toml(name));
            }
        }
        let mut schema = "schema doc {\n    document doc {\n".to_owned();
        let mut entries = String::new();
        for Field { name, column, ty, is_time } in &fields {
            let indexing = match &**ty {
                "string" => "summary | index",
                _ if ty.starts_with("tensor") => "attribute",
                _ if ty.starts_with("map") || ty.contains("raw") => "summary",
                _ => "summary | attribute",
            };
            schema +=
                &format!("        field {name} type {ty} {{\n            indexing: {indexing}\n        }}\n");
            if *is_time {
                entries += &format!("{name} = {{ from = {}, epoch = \"s\" }}\n", in_toml(column));
            } else if name != column {
                entries += &format!("{name} = {}\n", in_toml(column));
            }
        }
        let mut mapping = "schema = \"doc.sd\"\n".to_owned();
        mapping.extend(key.map(|key| format!("id = {}\n", in_toml(key))));
        mapping.extend((!skipped.is_empty()).then(|| format!("skip = [{}]\n", skipped.join(", "))));
        mapping.extend((!entries.is_empty()).then(|| format!("\n[fields]\n{entries}")));
        Sketch { schema: schema + "    }\n}\n", mapping, has_key: key.is_some() }
    }
}

struct Field {
    name: String,
    /// Or a path.
    column: String,
    ty: String,
    is_time: bool,
}

fn add_fields(fields: &mut Vec<Field>, column: &str, shape: &Shape) {
    if let Some(ty) = shape.field_type() {
        let is_letter = |char: char| char.is_ascii_alphanumeric() || char == '_';
        let mut name = column.replace(|char| !is_letter(char), "_").trim_start_matches('_').to_owned();
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert_str(0, "field_");
        }
        while name == id::COLUMN || fields.iter().any(|field| field.name.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        fields.push(Field { name, column: column.to_owned(), ty, is_time: *shape == Shape::Time });
    } else if let Shape::Struct(members) = shape {
        for (name, member) in members.iter().filter(|(name, _)| !name.contains('.')) {
            add_fields(fields, &format!("{column}.{name}"), member);
        }
    } else if let Shape::List(item, Some(1)) = shape {
        add_fields(fields, &format!("{column}.0"), item);
    }
}

/// JSON's escapes are TOML's too.
fn in_toml(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
