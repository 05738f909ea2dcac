//! One field as the rows of a matrix, with the id of each.

use std::sync::Arc;

use super::blocks::{Blocks, element_type};
use super::columns::Columns;
use super::rows::Row;
use crate::codec::{Dimension, ElementType, TensorType};
use crate::documents::error::{Result, bad_mapping, invalid};
use crate::documents::field_type::FieldType;
use crate::documents::limits::{Room, STEP};
use crate::documents::remedy::Remedy;
use crate::documents::report::{Note, Report};
use crate::documents::values::Cells;
use crate::documents::vespa::Entries;
use crate::escape::quoted;

/// Makes rows of the one column that was chosen. Numbered blocks are a row each.
pub struct Stacker {
    columns: Arc<Columns>,
    ty: TensorType,
    blocks: Blocks,
    cells: Cells,
}

/// What a step of a [`Stacker`] gives.
#[derive(Default)]
pub struct MatrixPiece {
    /// Little-endian, in row-major order.
    pub elements: Vec<u8>,
    /// A line for each row.
    pub ids: String,
}

impl Stacker {
    /// Refuses a column that a matrix cannot hold.
    pub fn try_new(columns: Arc<Columns>) -> Result<Self> {
        let ty = tensor_type(&columns)?;
        Ok(Self {
            blocks: Blocks::new(&ty, &Room::default()),
            cells: Cells::new(Room::default()),
            ty,
            columns,
        })
    }

    /// The elements, and the shape of a row.
    pub fn row(&self) -> (ElementType, Vec<u64>) {
        (element_type(&self.ty), self.ty.indexed().filter_map(Dimension::fixed_size).collect())
    }

    /// As [`Extractor::step`](super::Extractor::step).
    pub fn step(
        &mut self,
        entries: &mut Entries,
        keeps_rejects: bool,
        report: &mut Report,
    ) -> (MatrixPiece, bool) {
        let mut piece = MatrixPiece::default();
        while let Some((text, row)) = self.columns.selection.next(entries, report) {
            let added = row
                .and_then(|row| self.add(&row, &mut piece, report).map_err(|error| error.with_id(&row.id)));
            let ends = added.is_err() && !keeps_rejects;
            if let Err(error) = added {
                report.reject(error.at(entries.place_of(text)), keeps_rejects.then(|| text.to_vec()));
            }
            if ends || piece.elements.len() + piece.ids.len() + report.size() > STEP {
                return (piece, true);
            }
        }
        self.cells.shrink();
        (piece, false)
    }

    fn add(&mut self, row: &Row, piece: &mut MatrixPiece, report: &mut Report) -> Result {
        let name = &self.columns.all[0].name;
        let value = row.values.iter().find(|(column, _)| self.columns.places.contains_key(&**column));
        let read = value.map_or(Ok(None), |(_, value)| self.blocks.read(*value, true, &mut self.cells));
        let Some(read) = read.map_err(|error| error.in_field(name))?.filter(|read| !read.order.is_empty())
        else {
            report.left_out += 1;
            report.note(Note::Lacking(name.clone()));
            return Ok(());
        };
        let problem = if row.id.contains(['\n', '\r']) {
            "the id has a line break, and the file of ids has one on each line".to_owned()
        } else if let Some(label) = (!self.ty.is_dense()).then(|| read.stray_label(read.order, 0)).flatten() {
            format!(
                "the blocks are not numbered from 0, and a matrix has no place for the label {}",
                quoted(label)
            )
        } else {
            for &block in read.order {
                piece.elements.extend_from_slice(read.elements(block));
                piece.ids.extend([&row.id, "\n"]);
                report.written += 1;
            }
            return Ok(());
        };
        Err(invalid(problem + "; write Parquet").in_field(name))
    }
}

fn tensor_type(columns: &Columns) -> Result<TensorType> {
    let [column] = &columns.all[..] else {
        let names: Vec<_> = columns.all.iter().map(|column| quoted(&column.name)).collect();
        return Err(bad_mapping(format!("the field could be {}; name one in full", names.join(" or "))));
    };
    let name = quoted(&column.name);
    Err(match &column.ty {
        FieldType::Tensor(ty) if ty.is_dense() || (ty.mapped_count() == 1 && !ty.is_sparse()) => {
            return Ok(ty.clone());
        }
        FieldType::Double => return Ok("tensor()".parse()?),
        FieldType::Tensor(ty) => bad_mapping(format!(
            "field {name} is {ty}, whose labels a matrix has no place for; write Parquet"
        )),
        other if column.is_declared => {
            bad_mapping(format!("field {name} is {other}, and a matrix holds a tensor; write Parquet"))
        }
        _ => bad_mapping(format!("field {name} does not say that it is a tensor")).or(Remedy::GiveType),
    })
}
