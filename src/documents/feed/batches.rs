//! A document for each row of a Parquet or Arrow table.

use arrow_schema::Schema;

use super::fields;
use super::mapping::Mapping;
use super::writer::{Piece, Writer, key_of};
use crate::documents::json::write_string;
use crate::documents::source::Jobs;
use crate::documents::tables::{Batch, Column, Table, empty_array};
use crate::documents::tally::Place;
use crate::documents::{Outcome, PIECE, id};
use crate::files::{Error, Result, quoted};

fn id_column<'m>(schema: &Schema, mapping: &'m Mapping) -> &'m str {
    mapping.id_column(|name| schema.column_with_name(name).is_some())
}

/// Finds the mismatches that the columns' names and types show, and notes those that are left out.
pub fn check(table: &Table, mapping: &Mapping, notes: &mut Vec<String>) -> Outcome {
    let schema = table.schema();
    let names: Vec<_> = schema.fields().iter().map(|field| &**field.name()).collect();
    let listed = || names.iter().take(40).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    let id_column = id_column(&schema, mapping);
    if !names.contains(&id_column) {
        return Err(format!(
            "there is no column {} for the ids; choose one of {} with --id",
            quoted(id_column),
            listed()
        ));
    }
    let mut absent = mapping.targets.iter().filter(|target| !names.contains(&&*target.column));
    if let Some(message) = absent.find_map(|target| target.missing()) {
        return Err(format!("{message}, but only {}", listed()));
    }
    for (index, (field, &name)) in schema.fields().iter().zip(&names).enumerate() {
        let route = mapping.route(name);
        if name != id_column && !route.is_used() {
            notes.extend(mapping.note(name).filter(|note| !notes.contains(note)));
            continue;
        } else if names[..index].contains(&name) {
            return Err(format!("there are two columns {}", quoted(name)));
        }
        let in_column = |cause| format!("column {}: {cause}", quoted(name));
        let empty = empty_array(field).map_err(in_column)?;
        let column = Column::try_new(field, &empty).map_err(in_column)?;
        if name == id_column {
            column.check_key("an id").map_err(in_column)?;
        }
        for target in route.targets.iter().map(|&target| &mapping.targets[target]) {
            let checked = match &target.tensor {
                Some(plan) => column.check_tensor(&plan.encoding),
                None => column.check_field(&target.ty),
            };
            checked.map_err(|cause| {
                format!("column {}, field {}: {cause}", quoted(name), quoted(&target.name))
            })?;
        }
    }
    Ok(())
}

pub fn runs(table: Table, mapping: &Mapping) -> Jobs<Jobs<Batch>> {
    let id_column = id_column(&table.schema(), mapping);
    table.runs(|name| name == id_column || mapping.route(name).is_used())
}

impl Writer {
    /// Only a batch that turns out far larger than it seemed is emitted in parts.
    pub(super) fn batch(
        &mut self,
        file: &str,
        batch: &Batch,
        emit: &mut dyn FnMut(Piece) -> Result,
    ) -> Result {
        let (mapping, schema) = (self.mapping.clone(), batch.rows.schema_ref());
        let id_column = id_column(schema, &mapping);
        let mut columns = Vec::new();
        for (field, array) in schema.fields().iter().zip(batch.rows.columns()) {
            let (name, route) = (&**field.name(), mapping.route(field.name()));
            if name == id_column || route.is_used() {
                let column =
                    Column::try_new(field, array).map_err(|cause| Error::File(format!("{file}: {cause}")))?;
                columns.push((name, route, column));
            }
        }
        let ids = columns.iter().find(|(name, ..)| *name == id_column).map(|(.., column)| column);
        self.report.bytes = batch.bytes;
        for row in 0..batch.rows.num_rows() {
            let written = key_of(ids.map(|ids| ids.at(row)), id_column).and_then(|key| {
                self.document(&key, id_column == id::COLUMN, |writer| {
                    columns.iter().try_for_each(|(name, route, column)| {
                        writer.column(&mapping, name, route, column.at(row))
                    })
                })
            });
            if let Err(problem) = written {
                let record = as_record(columns.iter().map(|(name, _, column)| (*name, column)), row);
                let place = Place::Row(batch.first_row + row as u64);
                if self.report.reject(file, place, problem, record.as_deref()).is_break() {
                    break;
                }
            }
            if self.out.bytes.len() > 3 * PIECE {
                emit(self.take_piece())?;
            }
        }
        emit(self.take_piece())
    }
}

/// A row as JSON, for the file of rejects.
fn as_record<'c, 'a: 'c>(
    columns: impl Iterator<Item = (&'c str, &'c Column<'a>)>,
    row: usize,
) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    for (name, column) in columns {
        out.push(if out.is_empty() { b'{' } else { b',' });
        write_string(name, &mut out);
        out.push(b':');
        fields::show(column.at(row), &mut out).ok()?;
    }
    out.push(b'}');
    Some(out)
}
