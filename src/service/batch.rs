//! Many tensors in one call, each of which fails alone.

use std::time::Instant;

use prost::Message;

use super::job::Context;
use super::proto::ItemError;
use super::unary::{self, Done, Job};
use super::{Cause, Refusal};
use crate::codec::Reason;

pub type Item<Reply> = Result<Reply, ItemError>;

/// Items between two looks at the clock and the budget, unless they are large.
const GROUP: usize = 16;
/// The work that failed items may cost, in messages of the largest size. An item of a few bytes can
/// read as much as one, and write another, before it turns out too large.
const MAX_WASTE: u64 = 6;

pub async fn answer<J: Job, R: Message>(
    mut context: Context,
    jobs: Vec<J>,
    wrap: impl Fn(Item<J::Reply>) -> R,
) -> Result<Vec<R>, Refusal> {
    context.finished = (jobs.len() * size_of::<R>()) as u64;
    context.charge_result(0).await?;
    let mut results = Vec::with_capacity(jobs.len());
    let (mut total, mut charged, mut since) = (0, context.finished, Instant::now());
    let mut wasted = 0;
    for job in jobs {
        let work_before = context.work;
        let (item, held, len) = match unary::complete(&mut context, job).await {
            Ok(Done { reply, held, len }) => (Ok(reply), held, len),
            // That is no fault of the item, and the client must get RetryInfo.
            Err(refusal) if refusal.is(Reason::MemoryBusy) => return Err(refusal),
            Err(refusal) => {
                wasted += context.work - work_before;
                let error = ItemError::from(refusal);
                let (held, len) = (error.held(), error.encoded_len());
                (Err(error), held, len as u64)
            }
        };
        context.check_work().map_err(|refusal| refusal.with_way_out(J::STREAMS))?;
        results.push(wrap(item));
        context.finished += held;
        total += framed(framed(len));
        if total > context.max_message || wasted > MAX_WASTE * context.max_message {
            let what =
                if total > context.max_message { "the reply passes" } else { "failed items have passed" };
            return Err(Cause::ReplyTooLarge.because(format!(
                "{what} the limit of {} bytes at item {}; send smaller batches, or use {}",
                context.max_message,
                results.len() - 1,
                J::STREAMS,
            )));
        }
        if results.len() % GROUP == 0 || context.finished - charged > context.step() {
            context.charge_result(0).await?;
            context.pace(since).await;
            (charged, since) = (context.finished, Instant::now());
        }
    }
    unary::charge_reply(&context, context.finished, total)?;
    Ok(results)
}

/// The length of a field that holds a message of `len` bytes.
fn framed(len: u64) -> u64 {
    1 + prost::encoding::encoded_len_varint(len) as u64 + len
}
