//! DecodeDocuments.

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;

use super::Mapped;
use crate::documents::{HitReader, Hits, Note, Place, Report, Stacked, in_mapping};
use crate::service::job::{Context, at_once};
use crate::service::proto::*;
use crate::service::unary::Job;
use crate::service::{Cause, Refusal, plan, weight};

impl Job for Mapped<DecodeDocumentsRequest> {
    type Reply = DecodeDocumentsResponse;
    const STREAMS: &str = "fewer lines, or CallInPieces";

    async fn run(self, context: &mut Context) -> Result<(DecodeDocumentsResponse, u64), Refusal> {
        let Mapped { mapping, request: DecodeDocumentsRequest { first_row, body, arrow, labelled, .. } } =
            self;
        let (mut report, digest) = (Report::default(), mapping.digest().to_owned());
        let hits = at_once(body.len() as u64, || {
            HitReader::new(mapping, Some(context.account.clone())).read(&body, labelled, &mut report)
        });
        let hits = hits.map_err(|mut error| {
            match error.place {
                Some(Place::Row(row)) => error.move_to(Place::Row(row.saturating_add(first_row))),
                Some(Place::Line(line)) => error.move_to(Place::Line(line.saturating_add(first_row))),
                None => {}
            }
            error
        })?;
        // The table, and each copy of it that goes in the reply.
        let (size, rows) = (hits.size() as u64, hits.count() as u64);
        let held = size * if arrow { 3 } else { 2 } + weight::STRING * rows;
        context.charge_result(held).await?;
        // A part of a body may well end in a token, so that is for the client to warn of.
        report.notes.remove(&Note::Continues);
        let reply = DecodeDocumentsResponse {
            digest,
            degraded: report.notes.contains(&Note::Degraded),
            continues: report.continues,
            warnings: report.notes.iter().map(|note| note.worded(in_mapping)).collect(),
            ..at_once(size, || columns(&hits, arrow, context))?
        };
        context.account.count_rows(rows, 0);
        let held = held - size + 2 * reply.fields.len() as u64;
        Ok((reply, held))
    }
}

fn columns(hits: &Hits, arrow: bool, context: &Context) -> Result<DecodeDocumentsResponse, Refusal> {
    Ok(DecodeDocumentsResponse {
        // First, so that the table is gone before the tensors are copied.
        arrow: if arrow { stream_of(&hits.table()?)?.into() } else { Default::default() },
        ids: hits.ids().map(str::to_owned).collect(),
        relevance: hits.scores().collect(),
        fields: if arrow { Vec::new() } else { hits.field_lines(Some(context.account.clone()))? }.into(),
        tensors: hits.tensors().map(|stacked| tensor_field(stacked, context)).collect(),
        ..Default::default()
    })
}

fn tensor_field(stacked: Stacked, context: &Context) -> TensorField {
    let Stacked { name, ty, element_type, data, missing, block_counts, labels } = stacked;
    let gaps = if ty.is_dense() { missing.len() as u64 * ty.block_len().unwrap_or(0) } else { 0 };
    context.account.count_cells(ty.cell_type(), (data.len() / element_type.size()) as u64 - gaps);
    let rows = DecodeRowsResponse {
        header: Some(plan::header(ty, element_type, ty.indexed().filter_map(|own| own.fixed_size()))),
        data: data.into(),
        block_counts,
        label_text: labels.text().to_owned().into(),
        label_lengths: labels.iter().map(|label| label.len() as u32).collect(),
        errors: Vec::new(),
    };
    TensorField {
        name: name.to_owned(),
        rows: Some(rows),
        missing: missing.iter().map(|&row| row as u32).collect(),
    }
}

fn stream_of(table: &RecordBatch) -> Result<Vec<u8>, Refusal> {
    let write = || {
        let room = Vec::with_capacity(table.get_array_memory_size());
        let mut writer = StreamWriter::try_new(room, table.schema_ref())?;
        writer.write(table)?;
        writer.into_inner()
    };
    write().map_err(|error| Cause::Internal.because(format!("the table cannot be written: {error}")))
}
