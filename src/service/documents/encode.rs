//! EncodeDocuments and EncodeQuery.

use std::time::Instant;

use arrow_array::RecordBatch;

use super::Mapped;
use crate::documents::{
    self, ArrayColumn, Arrays, Batch, Feeder, Heading, Lines, Place, Querier, in_mapping,
};
use crate::service::job::{Context, at_once};
use crate::service::plan::invalid;
use crate::service::proto::*;
use crate::service::rows::{ERROR, LEAST_ERROR};
use crate::service::tables::Tables;
use crate::service::unary::Job;
use crate::service::{Refusal, enums};

fn arrays(columns: &[Column]) -> Result<Arrays<'_>, Refusal> {
    let columns = columns.iter().map(|column| {
        Ok(ArrayColumn {
            name: &column.name,
            element_type: enums::element_type("element_type", column.element_type)?,
            rows: &column.rows,
            lengths: &column.lengths,
            shape: &column.shape,
            data: &column.data,
            label_text: &column.label_text,
            label_lengths: &column.label_lengths,
            label_numbers: &column.label_numbers,
        })
    });
    Ok(Arrays::try_new(columns.collect::<Result<Vec<_>, Refusal>>()?)?)
}

/// Their bytes, and the memory that reading them takes.
fn sizes(text: &[u8], columns: &[Column]) -> (u64, u64) {
    let numbers =
        |column: &Column| column.lengths.len() + column.label_lengths.len() + column.label_numbers.len();
    let bytes =
        columns.iter().map(|column| column.data.len() + column.label_text.len() + 16 * numbers(column));
    ((text.len() + bytes.sum::<usize>()) as u64, (3 * size_of::<ArrayColumn>() * columns.len()) as u64)
}

struct Feeding<'c> {
    context: &'c mut Context,
    feeder: Feeder,
    lines: Lines,
    errors: Vec<BadRow>,
    /// The bytes of the errors' ids and fields, which may be as long as their rows.
    quoted: u64,
    /// What the request holds beside its message.
    beside: u64,
}

impl Feeding<'_> {
    /// `weight` is the most that one row may be.
    async fn feed(&mut self, mut batch: Batch<'_>, weight: u64) -> Result<(), Refusal> {
        loop {
            let (since, work) = (Instant::now(), self.feeder.work());
            let has_more = at_once(weight, || self.feeder.step(&mut batch, &mut self.lines))?;
            for documents::BadRow { error, .. } in self.lines.report.take_bad() {
                let row = if let Some(Place::Row(row)) = error.place { row } else { 0 };
                let (id, field) = (error.id.clone(), error.field.clone());
                self.quoted += id.iter().chain(&field).map(|text| text.len() as u64).sum::<u64>();
                self.errors.push(BadRow { row, error: Some(Refusal::from(error).into()), id, field });
            }
            let (lines, failed) = (&self.lines, self.errors.len() as u64);
            let sent =
                (lines.text().len() + lines.ids().text_len()) as u64 + LEAST_ERROR * failed + self.quoted;
            self.context.check_reply(sent, lines.ids().len() + self.errors.len())?;
            self.context.count_work(self.feeder.work() - work)?;
            self.context.charge_result(self.held()).await?;
            self.context.pace(since).await;
            if !has_more {
                return Ok(());
            }
        }
    }

    /// With the lists of the reply, and without the lines, which are charged as they grow.
    fn held(&self) -> u64 {
        let ids = self.lines.ids();
        self.beside
            + ERROR * self.errors.len() as u64
            + self.quoted
            + (ids.text_len() + 24 * ids.len()) as u64
    }
}

impl Job for Mapped<EncodeDocumentsRequest> {
    type Reply = EncodeDocumentsResponse;
    const STREAMS: &str = "fewer rows, or CallInPieces";

    async fn run(self, context: &mut Context) -> Result<(EncodeDocumentsResponse, u64), Refusal> {
        let Mapped {
            mapping,
            request: EncodeDocumentsRequest { update, first_row, records, columns, arrow, .. },
        } = self;
        if !arrow.is_empty() && (!records.is_empty() || !columns.is_empty()) {
            return Err(invalid("arrow", "cannot go with `records` or `columns`").into());
        }
        let (update, (size, beside)) = (update.unwrap_or(mapping.updates()), sizes(&records, &columns));
        context.charge_result(beside).await?;
        let feeder = Feeder::new(mapping.clone()).with_update(update).with_rejects(false);
        let feeder = feeder.with_meter(context.account.clone()).with_step(2 * context.step() as usize);
        let mut lines = Lines::new(Some(context.account.clone()));
        // A feed is usually a little longer than its rows. One that is much longer grows by itself.
        lines.reserve(((size as usize + arrow.len()) / 4 * 5).min(2 << 20))?;
        let mut feeding = Feeding { context, feeder, lines, errors: Vec::new(), quoted: 0, beside };
        if arrow.is_empty() {
            feeding.feed(Batch::lines(&records, arrays(&columns)?).with_first_row(first_row), size).await?;
        } else {
            let mut tables = Tables::try_new(arrow, feeding.context)?;
            let heading =
                |no_rows: &RecordBatch| Heading::try_new(&mapping, update, Some(no_rows), &[], false);
            let (heading, mut first_row) = (tables.with_heading(heading)?, first_row);
            feeding.lines.report.notes.extend(heading.notes.iter().take(documents::MAX_NOTES).cloned());
            while let Some((rows, weight)) = tables.next(feeding.context).await? {
                feeding.feed(Batch::table(&heading, &rows).with_first_row(first_row), weight).await?;
                first_row = first_row.saturating_add(rows.num_rows() as u64);
            }
        }
        let held = feeding.held();
        let Feeding { lines, errors, .. } = feeding;
        context.account.count_rows(lines.ids().len() as u64, errors.len() as u64);
        context.account.count_all_cells(lines.cells());
        let mut reply = EncodeDocumentsResponse {
            digest: mapping.digest().to_owned(),
            lines: Default::default(),
            line_lengths: lines.lengths().collect(),
            body_starts: lines.body_starts().collect(),
            id_text: lines.ids().text().to_owned().into(),
            id_lengths: lines.ids().iter().map(|id| id.len() as u32).collect(),
            errors,
            warnings: lines.report.notes.iter().map(|note| note.worded(in_mapping)).collect(),
            document_type: mapping.document_type().unwrap_or_default().to_owned(),
            namespace: mapping.namespace().unwrap_or_default().to_owned(),
            update,
        };
        let text = lines.into_text();
        let held = held + text.capacity() as u64;
        reply.lines = text.into();
        Ok((reply, held))
    }
}

impl Job for Mapped<EncodeQueryRequest> {
    type Reply = EncodeQueryResponse;
    const STREAMS: &str = "CallInPieces";

    async fn run(self, context: &mut Context) -> Result<(EncodeQueryResponse, u64), Refusal> {
        use encode_query_response::{Input, input::Value};
        let Mapped { mapping, request: EncodeQueryRequest { values, columns, .. } } = self;
        let ((size, beside), digest) = (sizes(&values, &columns), mapping.digest().to_owned());
        context.charge_result(beside).await?;
        let (mut querier, arrays) = (Querier::new(mapping, Some(context.account.clone())), arrays(&columns)?);
        let parameters = at_once(size, || querier.encode_json(&values, arrays).map(Vec::from_iter))?;
        let held = parameters.iter().map(|own| (own.name.len() + own.value.len()) as u64).sum();
        context.check_reply(held, 0)?;
        context.charge_result(held).await?;
        let input = |own: documents::Parameter| {
            let text = String::from_utf8(own.value.to_vec()).expect("JSON is UTF-8");
            let value = if own.is_hex { Value::Hex(text) } else { Value::Json(text) };
            Input { name: own.name.to_owned(), value: Some(value) }
        };
        let inputs = parameters.into_iter().map(input).collect();
        context.account.count_all_cells(querier.cells());
        Ok((EncodeQueryResponse { digest, inputs }, held))
    }
}
