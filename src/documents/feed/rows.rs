//! A document for each plain record, and for each row of a matrix.

use super::mapping::{Mapping, raise};
use super::writer::{Writer, key_of};
use crate::codec::Labels;
use crate::documents::id;
use crate::documents::json::{Chunk, Json};
use crate::documents::tables::MatrixRows;
use crate::documents::tally::{Place, Problem};

impl Writer {
    pub(super) fn records(&mut self, file: &str, chunk: &Chunk) {
        let (mapping, mut line_of) = (self.mapping.clone(), chunk.lines());
        raise(&mapping.has_records);
        self.report.bytes = chunk.len() as u64;
        for record in chunk.records() {
            if let Err(problem) = self.record(&mapping, record)
                && self.report.reject(file, Place::Line(line_of(record)), problem, Some(record)).is_break()
            {
                return;
            }
        }
    }

    fn record(&mut self, mapping: &Mapping, record: &[u8]) -> Result<(), Problem> {
        let members = Json::of_record(record)?.members()?;
        let id_column = mapping.id_column(|name| members.get(name).is_some());
        self.document(&key_of(members.get(id_column), id_column)?, id_column == id::COLUMN, |writer| {
            members.0.iter().try_for_each(|(name, value)| {
                let route = mapping.route(name);
                if !route.is_used() && name != id_column {
                    writer.report.note(name, || mapping.note(name));
                }
                writer.column(mapping, name, route, *value)
            })
        })
    }

    pub(super) fn matrix(&mut self, file: &str, rows: &MatrixRows, keys: &Labels, targets: &[usize]) {
        let mapping = self.mapping.clone();
        self.report.bytes = rows.data.len() as u64;
        for ((row, key), data) in
            (rows.first..).zip(keys.iter()).zip(rows.data.chunks(rows.data.len() / rows.count))
        {
            data.clone_into(&mut self.cells.data);
            let written = self.document(key, false, |writer| {
                targets.iter().try_for_each(|&target| {
                    writer.field(&mapping.targets[target].name, mapping.is_update, |writer| {
                        writer.encode(target)
                    })
                })
            });
            if written
                .is_err_and(|problem| self.report.reject(file, Place::Row(row), problem, None).is_break())
            {
                return;
            }
        }
    }
}
