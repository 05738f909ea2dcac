//! EncodeRows and DecodeRows: many tensors of one plan, in one buffer each way.

use std::mem::take;
use std::time::Instant;

use super::job::{Context, LABEL_RUN, SCRATCH};
use super::plan::{self, invalid};
use super::proto::*;
use super::unary::Job;
use super::{Refusal, column};
use crate::codec::{Error, Plan, Progress, Rows, RowsOutput};

/// What a row's error takes, at most, as the codec has it and then as a message.
pub const ERROR: u64 = 1536;
/// The least that an error takes in a reply.
pub const LEAST_ERROR: u64 = 64;

impl Job for EncodeRowsRequest {
    type Reply = EncodeRowsResponse;
    const STREAMS: &str = "fewer rows, or EncodeStream";

    async fn run(mut self, context: &mut Context) -> Result<(EncodeRowsResponse, u64), Refusal> {
        let mut header = self.header.take().ok_or_else(|| invalid("header", "is required"))?;
        let tensor = header.tensor.take().or_else(|| (!self.arrow.is_empty()).then(Tensor::default));
        let mut tensor = tensor.ok_or_else(|| invalid("tensor", "is required in the header"))?;
        if !tensor.labels.is_empty() {
            return Err(invalid("header", "must have no labels; those of rows go in `label_text`").into());
        }
        if let arrow = take(&mut self.arrow)
            && !arrow.is_empty()
        {
            return match self == Self::default() {
                true => Box::pin(column::encode(context, header, tensor, arrow)).await,
                false => Err(invalid("arrow", "cannot go with other rows").into()),
            };
        }
        let plan = plan::encode(&header, &mut tensor, true)?;
        let rows = match self.block_counts.len() {
            0 => Rows::dense(self.row_count as usize, &self.data),
            count if count == self.row_count as usize => Rows::mapped(&self.block_counts, &self.data),
            _ => {
                return Err(
                    invalid("block_counts", "must have one number for each of `row_count` rows").into()
                );
            }
        };
        let rows = match (&self.label_numbers[..], &self.label_text[..], &self.label_lengths[..]) {
            ([], text, lengths) => rows.with_labels(text, lengths),
            (numbers, [], []) => rows.with_label_numbers(numbers),
            _ => {
                return Err(invalid("label_numbers", "cannot go with `label_text` or `label_lengths`").into());
            }
        };
        encode(context, plan, rows).await
    }
}

pub async fn encode(
    context: &mut Context,
    plan: Plan,
    rows: Rows<'_>,
) -> Result<(EncodeRowsResponse, u64), Refusal> {
    let (mut out, held) = transcode(context, plan, rows).await?;
    let reply = EncodeRowsResponse {
        errors: errors(context, take(&mut out.errors), EncodeRequest::STREAMS).await,
        data: out.output.bytes.into(),
        lengths: out.lengths,
        r#type: out.description.map(|description| description.ty.canonical()).unwrap_or_default(),
        runs: Vec::new(),
    };
    Ok((reply, held))
}

impl Job for DecodeRowsRequest {
    type Reply = DecodeRowsResponse;
    const STREAMS: &str = "fewer rows, or DecodeStream";

    async fn run(self, context: &mut Context) -> Result<(DecodeRowsResponse, u64), Refusal> {
        let header = self.header.unwrap_or_default();
        if !header.encoded.is_empty() || !header.text.is_empty() || header.as_values {
            return Err(invalid("header", "must have no `encoded`, `text` or `as_values`").into());
        }
        let rows = Rows::encoded(&self.lengths, &self.data);
        let (mut out, held) = transcode(context, plan::decode(&header)?, rows).await?;
        let is_mapped = out.description.as_ref().is_some_and(|description| !description.ty.is_dense());
        let mut header = out.description.as_ref().map(plan::describe);
        if let (Some(DecodeResponse { tensor: Some(tensor), .. }), true) = (&mut header, is_mapped) {
            tensor.shape.remove(0);
        }
        let labels = &out.output.labels;
        let reply = DecodeRowsResponse {
            header,
            label_text: labels.text().to_owned().into(),
            label_lengths: labels.iter().map(|label| label.len() as u32).collect(),
            errors: errors(context, take(&mut out.errors), DecodeRequest::STREAMS).await,
            data: out.output.bytes.into(),
            block_counts: if is_mapped { out.block_counts } else { Vec::new() },
        };
        Ok((reply, held))
    }
}

/// Returns the results, and about how much memory they and their reply hold.
async fn transcode(context: &mut Context, plan: Plan, rows: Rows<'_>) -> Result<(RowsOutput, u64), Refusal> {
    let limit = context.max_message;
    let mut transcoder = context.transcoder(plan, limit)?;
    let mut job = transcoder.rows(rows)?;
    loop {
        let since = Instant::now();
        if job.step()? == Progress::Done {
            break;
        }
        context.count_step()?;
        let out = job.output();
        let (bytes, labels, done) = (&out.output.bytes, &out.output.labels, out.lengths.len());
        let sent = (bytes.len() + labels.text_len() + labels.len() + done) as u64
            + LEAST_ERROR * out.errors.len() as u64;
        context.check_reply(sent, done)?;
        let capacity = out.output.next_capacity(None, job.expected_len(), limit);
        context.charge_result(held(out, capacity) + SCRATCH).await?;
        job.reserve(capacity as usize)?;
        context.pace(since).await;
    }
    let out = job.into_output();
    let held = held(&out, out.output.bytes.capacity() as u64);
    context.charge_result(held).await?;
    context.account.count_rows((out.lengths.len() - out.errors.len()) as u64, out.errors.len() as u64);
    if let Some(description) = &out.description {
        context.account.count_cells(description.ty.cell_type(), out.cells);
    }
    Ok((out, held))
}

fn held(out: &RowsOutput, bytes: u64) -> u64 {
    // Twice, since any step may find a list full and copy it.
    let lists = 2 * (4 * (out.lengths.len() + out.block_counts.len()) + out.output.labels.allocated());
    bytes + lists as u64 + ERROR * out.errors.len() as u64
}

async fn errors(context: &mut Context, errors: Vec<(usize, Error)>, streams: &str) -> Vec<RowError> {
    let (mut messages, mut errors) = (Vec::with_capacity(errors.len()), errors.into_iter());
    while errors.len() > 0 {
        let since = Instant::now();
        messages.extend(errors.by_ref().take(LABEL_RUN / 16).map(|(row, error)| RowError {
            row: row as u32,
            error: Some(Refusal::from(error).with_way_out(streams).into()),
        }));
        context.pace(since).await;
    }
    messages
}
