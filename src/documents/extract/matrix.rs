//! One field as an `.npy` matrix, with the id of each row in a file beside it.

use std::path::Path;
use std::sync::Arc;

use super::blocks::{Blocks, element_type};
use super::{Job, Plan};
use crate::codec::{Dimension, TensorType};
use crate::documents::Outcome;
use crate::documents::parallel::{self, Worker};
use crate::documents::schema::FieldType;
use crate::documents::source::Jobs;
use crate::documents::tally::{Problem, Report, Tally};
use crate::documents::vespa::{self, Entry};
use crate::files::{Error, Output, Result, npy, quoted};

/// Returns the file of ids, which is yet to be finished.
pub(super) fn write(
    jobs: Jobs<Job>,
    plan: &Arc<Plan>,
    output: &mut Output,
    ids: &Path,
    tally: &mut Tally,
) -> Result<Output> {
    if !output.can_rewrite() {
        return Err(Error::Request(
            "a matrix starts with its number of rows, so it has to go to a plain file".to_owned(),
        ));
    }
    let ty = tensor_type(plan).map_err(Error::Request)?;
    let mut ids = Output::open(ids)?;
    output.write(&header(&ty, 0)?)?;
    let worker = || Rows {
        plan: plan.clone(),
        blocks: Blocks::new(&ty),
        is_dense: ty.is_dense(),
        piece: Piece::new(plan),
    };
    parallel::run(jobs, worker, |piece: Piece| {
        tally.add(piece.report)?;
        output.write(&piece.elements).and_then(|()| ids.write(piece.ids.as_bytes()))
    })?;
    output.rewrite_start(&header(&ty, tally.counts().written)?).map(|()| ids)
}

fn tensor_type(plan: &Plan) -> Outcome<TensorType> {
    let [column] = &plan.columns[..] else {
        let names: Vec<_> = plan.columns.iter().map(|column| quoted(&column.name)).collect();
        return Err(format!("--field could mean {}; name one in full", names.join(" or ")));
    };
    let name = quoted(&column.name);
    match &column.ty {
        FieldType::Tensor(ty) if ty.is_dense() || (ty.mapped_count() == 1 && !ty.is_sparse()) => {
            Ok(ty.clone())
        }
        FieldType::Tensor(ty) => {
            Err(format!("field {name} is {ty}, whose labels a matrix has no place for; write Parquet"))
        }
        FieldType::Double => "tensor()".parse().map_err(|error| format!("{error}")),
        other if column.is_declared => {
            Err(format!("field {name} is {other}, and a matrix holds a tensor; write Parquet"))
        }
        _ => Err(format!(
            "field {name} does not say that it is a tensor; give its type with --schema or --type"
        )),
    }
}

/// It is as long for any number of rows.
fn header(ty: &TensorType, rows: u64) -> Result<Vec<u8>> {
    let sizes = ty.indexed().filter_map(Dimension::fixed_size);
    let of = |rows| {
        npy::header(element_type(ty), &[rows].into_iter().chain(sizes.clone()).collect::<Vec<_>>())
            .map_err(Error::File)
    };
    let (mut longest, own) = (of(u64::MAX)?, of(rows)?);
    // The text starts after the magic and the length, and is padded with spaces up to a line break.
    let (text, end) = (own[10..].trim_ascii_end(), longest.len() - 1);
    longest[10..end].fill(b' ');
    longest[10..][..text.len()].copy_from_slice(text);
    Ok(longest)
}

struct Piece {
    elements: Vec<u8>,
    ids: String,
    report: Report,
}

impl Piece {
    fn new(plan: &Plan) -> Self {
        Self { elements: Vec::new(), ids: String::new(), report: Report::new(plan.keeps_rejects) }
    }
}

struct Rows {
    plan: Arc<Plan>,
    blocks: Blocks,
    is_dense: bool,
    piece: Piece,
}

impl Worker for Rows {
    type Job = Job;
    type Piece = Piece;

    fn work(&mut self, (file, chunk): Job, emit: &mut dyn FnMut(Piece) -> Result) -> Result {
        vespa::each_entry(self, &file, &chunk, |rows| &mut rows.piece.report, Self::add);
        emit(std::mem::replace(&mut self.piece, Piece::new(&self.plan)))
    }
}

impl Rows {
    /// Numbered blocks are a row each.
    fn add(&mut self, entry: Entry) -> Result<(), Problem> {
        let Piece { elements, ids, report } = &mut self.piece;
        let Some(row) = self.plan.selection.row(entry, report)? else { return Ok(()) };
        let name = &self.plan.columns[0].name;
        let problem = |cause| Problem::in_field(name)(cause).with_id(&row.id);
        let value = row.values.iter().find(|(column, _)| column == name);
        let has_tensor =
            value.map_or(Ok(false), |(_, value)| self.blocks.read(*value, true)).map_err(problem)?;
        let order = if has_tensor { self.blocks.order() } else { &[] };
        if order.is_empty() {
            report.counts.left_out += 1;
            report.note(name, || {
                Some(format!("documents with nothing in field {} are left out", quoted(name)))
            });
        } else if row.id.contains(['\n', '\r']) {
            return Err(problem(
                "the id has a line break, and the file of ids has one on each line; write Parquet".to_owned(),
            ));
        } else if let Some(label) = (!self.is_dense).then(|| self.blocks.stray_label(order, 0)).flatten() {
            return Err(problem(format!(
                "the blocks are not numbered from 0, and a matrix has no place for the label {}; write Parquet",
                quoted(label)
            )));
        }
        for &block in order {
            elements.extend_from_slice(self.blocks.elements(block));
            ids.extend([&row.id, "\n"]);
            report.counts.written += 1;
        }
        Ok(())
    }
}
