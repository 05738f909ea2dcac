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

pub async fn answer<J: Job, R: Message>(
    mut context: Context,
    jobs: Vec<J>,
    wrap: impl Fn(Item<J::Reply>) -> R,
) -> Result<Vec<R>, Refusal> {
    context.finished = (jobs.len() * size_of::<R>()) as u64;
    context.charge_result(0)?;
    let mut results = Vec::with_capacity(jobs.len());
    let (mut total, mut charged, mut since) = (0, context.finished, Instant::now());
    for job in jobs {
        let (item, held, len) = match unary::complete(&mut context, job).await {
            Ok(Done { reply, held, len }) => (Ok(reply), held, len),
            // That is no fault of the item, and the client must get RetryInfo.
            Err(refusal) if refusal.is(Reason::Overloaded) => return Err(refusal),
            Err(refusal) => {
                let error = ItemError::from(refusal);
                let (held, len) = (error.message.capacity() + error.reason.capacity(), error.encoded_len());
                (Err(error), held as u64, len as u64)
            }
        };
        results.push(wrap(item));
        context.finished += held;
        total += framed(framed(len));
        if total > context.max_message {
            return Err(Cause::ReplyTooLarge.because(format!(
                "the reply passes the limit of {} bytes at item {}; send smaller batches, or use {}",
                context.max_message,
                results.len() - 1,
                J::STREAMS,
            )));
        }
        if results.len() % GROUP == 0 || context.finished - charged > context.step() {
            context.charge_result(0)?;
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
