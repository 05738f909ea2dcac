//! EncodeRows for an Arrow column, whose rows go to the codec in runs of one shape.

use std::time::Instant;

use bytes::Bytes;

use super::job::{Context, at_once};
use super::plan::{self, invalid};
use super::proto::*;
use super::rows::{self, ERROR, LEAST_ERROR};
use super::tables::Tables;
use super::{Refusal, enums};
use crate::codec::{ElementType, Rows};
use crate::documents::{Levels, Run, Runs};

/// What a run's entry takes in memory, beside its shape and its type.
const RUN: usize = 2 * size_of::<encode_rows_response::Run>();

pub async fn encode(
    context: &mut Context,
    header: EncodeRequest,
    mut tensor: Tensor,
    arrow: Bytes,
) -> Result<(EncodeRowsResponse, u64), Refusal> {
    if tensor.element_type != 0 || !tensor.shape.is_empty() {
        return Err(
            invalid("header", "must have no `element_type` or `shape`, since `arrow` gives them").into()
        );
    }
    tensor.element_type = enums::element_type_number(ElementType::Float64);
    let ty = plan::encode(&header, &mut tensor.clone(), true)?.ty;
    let levels = Levels::of_names(ty.as_ref(), &tensor.mapped_dimensions, &tensor.indexed_dimensions);
    let levels = levels.with_block_of(ty.as_ref(), header.pack_bits);
    let mut tables = Tables::try_new(arrow, context)?;
    if tables.with_heading(|no_rows| Ok(no_rows.num_columns()))? != 1 {
        return Err(invalid("arrow", "must have one column").into());
    }
    let mut joined = Joined { header, tensor, reply: Default::default(), data: Vec::new(), lists: 0 };
    while let Some((table, weight)) = tables.next(context).await? {
        let (step, meter) = (4 * context.step() as usize, context.account.clone());
        let mut runs =
            Runs::new(table.schema_ref().field(0), table.column(0), levels.clone(), step, Some(meter));
        loop {
            let (since, work) = (Instant::now(), runs.work());
            match at_once(weight, || runs.next()) {
                Some(Ok(run)) => joined.add(context, run).await?,
                Some(Err(error)) if error.is_shortage() => return Err(error.into()),
                Some(Err(error)) => joined.fail(context, Refusal::from(error.reason.says(&error.problem))),
                None => break,
            }
            let Joined { reply, data, .. } = &joined;
            let sent = (data.len() + reply.lengths.len()) as u64 + LEAST_ERROR * reply.errors.len() as u64;
            context.check_reply(sent, reply.lengths.len())?;
            context.count_work(runs.work() - work)?;
            // The next run may find the buffers full, and copy them.
            context.finished = 2 * joined.held();
            context.charge_result(0).await?;
            context.pace(since).await;
        }
    }
    let held = joined.held();
    Ok((EncodeRowsResponse { data: joined.data.into(), ..joined.reply }, held))
}

struct Joined {
    header: EncodeRequest,
    tensor: Tensor,
    reply: EncodeRowsResponse,
    data: Vec<u8>,
    /// What the reply's runs hold.
    lists: usize,
}

impl Joined {
    fn held(&self) -> u64 {
        (self.data.capacity() + 4 * self.reply.lengths.capacity() + self.lists) as u64
            + ERROR * self.reply.errors.len() as u64
    }

    fn fail(&mut self, context: &Context, refusal: Refusal) {
        let row = self.reply.lengths.len() as u32;
        self.reply.errors.push(RowError { row, error: Some(refusal.into()) });
        self.reply.lengths.push(0);
        context.account.count_rows(0, 1);
    }

    async fn add(&mut self, context: &mut Context, run: Run) -> Result<(), Refusal> {
        let shape: Vec<_> = run.shape.iter().map(|&size| size as u32).collect();
        let element_type = enums::element_type_number(run.element_type.unwrap_or(ElementType::Float64));
        let mut tensor = Tensor { element_type, shape: shape.clone(), ..self.tensor.clone() };
        let lengths: Vec<_> = run.labels.iter().map(|label| label.len() as u32).collect();
        let rows = match run.block_counts.len() {
            0 => Rows::dense(run.rows, &run.data),
            _ => {
                Rows::mapped(&run.block_counts, &run.data).with_labels(run.labels.text().as_bytes(), &lengths)
            }
        };
        let (plan, first_row) =
            (plan::encode(&self.header, &mut tensor, true)?, self.reply.lengths.len() as u32);
        let mut r#type = String::new();
        match rows::encode(context, plan, rows).await {
            Ok((own, _)) => {
                self.data.extend_from_slice(&own.data);
                self.reply.lengths.extend(own.lengths);
                self.reply
                    .errors
                    .extend(own.errors.into_iter().map(|own| RowError { row: first_row + own.row, ..own }));
                r#type = own.r#type;
            }
            // The shape is these rows' own, so it is their fault alone.
            Err(refusal) if refusal.code() == tonic::Code::InvalidArgument => {
                context.charge_result(2 * ERROR * run.rows as u64).await?;
                (0..run.rows).for_each(|_| self.fail(context, refusal.clone()));
            }
            Err(refusal) => return Err(refusal),
        }
        if self.reply.r#type.is_empty() {
            self.reply.r#type.clone_from(&r#type);
        }
        // Rows with no blocks have shown no shape.
        let shape = if run.element_type.is_some() { shape } else { Vec::new() };
        self.lists += RUN + 4 * shape.len() + r#type.len();
        self.reply.runs.push(encode_rows_response::Run {
            first_row,
            row_count: run.rows as u32,
            shape,
            r#type,
        });
        Ok(())
    }
}
