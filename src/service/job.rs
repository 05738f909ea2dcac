//! Runs the codec in short steps, so that other calls on the same thread get their turn.

use std::sync::Arc;
use std::time::Instant;

use super::account::{Account, Part};
use super::status::{Cause, Refusal};
use super::turn::Turn;
use crate::codec::{Description, Fault, Limits, Output, Plan, Progress, Result, Spill, Transcoder};

/// Bytes per step: some tens of microseconds of work for text, and a few for binary.
const STEP: u64 = 64 << 10;
/// Labels per step.
pub const LABEL_RUN: usize = 2048;
/// The codec's fixed buffers, which only work of more than one step fills.
pub const SCRATCH: u64 = 96 << 10;

/// Work on more bytes than this takes milliseconds.
pub const LONG: u64 = 2 << 20;

/// The work that one call may do, in messages of the largest size. Packing bits reads 64 bytes for
/// each that it writes, and a view or `drop_zeros` can leave still less to show for the work.
const MAX_WORK: u64 = 64;

/// One call's account and turn.
pub struct Context {
    pub account: Arc<Account>,
    pub max_message: u64,
    /// That of a message, unless the reply goes in pieces.
    pub max_reply: u64,
    /// What the finished items of a batch hold.
    pub finished: u64,
    /// About how many bytes the codec has read or written for this call.
    pub work: u64,
    spill: Option<Arc<dyn Spill>>,
    turn: Turn,
}

impl Context {
    pub fn new(account: Arc<Account>, max_message: u64) -> Self {
        Self {
            account,
            max_message,
            max_reply: max_message,
            finished: 0,
            work: 0,
            spill: None,
            turn: Turn::default(),
        }
    }

    pub fn with_spill(self, spill: Option<Arc<dyn Spill>>) -> Self {
        Self { spill, ..self }
    }

    pub fn step(&self) -> u64 {
        STEP.min(self.max_message / 4)
    }

    pub fn transcoder(&self, plan: Plan, max_output: u64) -> Result<Transcoder> {
        Transcoder::try_new(plan, self.limits().with_max_output(max_output))
    }

    /// For a stream, whose result has no limit, and which alone may need a temporary file.
    pub fn unbounded_transcoder(&self, plan: Plan) -> Result<Transcoder> {
        Transcoder::try_new(plan, self.spill.iter().cloned().fold(self.limits(), Limits::with_spill))
    }

    fn limits(&self) -> Limits {
        Limits::default().with_step(self.step() as usize).with_meter(self.account.clone())
    }

    /// Counts the time `since` a step began, and yields if the call's turn is over.
    pub async fn pace(&mut self, since: Instant) {
        self.turn.pace(since).await;
    }

    /// Counts a step of the codec, and fails if that is too many for one call.
    pub fn count_step(&mut self) -> Result<(), Refusal> {
        self.count_work(self.step())
    }

    pub fn count_work(&mut self, bytes: u64) -> Result<(), Refusal> {
        self.work = self.work.saturating_add(bytes);
        self.check_work()
    }

    pub fn work_left(&self) -> u64 {
        (MAX_WORK * self.max_message).saturating_sub(self.work)
    }

    /// Fails if the reply takes too many bytes with the rows that are `done`.
    pub fn check_reply(&self, bytes: u64, done: usize) -> Result<(), Refusal> {
        let limit = self.max_reply;
        if bytes > limit {
            return Err(Cause::ReplyTooLarge
                .because(format!("the reply passes the limit of {limit} bytes at row {done}")));
        }
        Ok(())
    }

    pub fn check_work(&self) -> Result<(), Refusal> {
        let limit = MAX_WORK * self.max_message;
        if self.work > limit {
            return Err(Cause::ReplyTooLarge
                .because(format!("the work passes the limit of {limit} bytes for a call")));
        }
        Ok(())
    }

    pub async fn push_labels(&mut self, transcoder: &mut Transcoder, labels: Vec<String>) -> Result<()> {
        // Freeing a million strings is long work too, so each is dropped as it is used.
        let mut labels = labels.into_iter();
        while labels.len() > 0 {
            let since = Instant::now();
            labels.by_ref().take(LABEL_RUN).try_for_each(|label| transcoder.push_label(&label))?;
            self.pace(since).await;
        }
        Ok(())
    }

    /// Charges for a result that takes `bytes`.
    pub async fn charge_result(&self, bytes: u64) -> Result<(), Refusal> {
        self.account.charge_patiently(&[(Part::Result, self.finished + bytes)]).await
    }

    pub fn count_cells(&self, transcoder: &Transcoder) {
        self.account.count_cells(description(transcoder).ty.cell_type(), transcoder.cells_read());
    }

    /// Transcodes all of `input` into one output, of at most `limit` bytes.
    pub async fn run(
        &mut self,
        transcoder: &mut Transcoder,
        mut input: &[u8],
        limit: u64,
    ) -> Result<Output, Refusal> {
        let mut out = Output::default();
        let mut since = None;
        loop {
            let progress = transcoder.finish(&mut input, &mut out);
            if !matches!(progress, Ok(Progress::Paused)) {
                // A batch may be made of nothing but last steps.
                self.work += transcoder.last_step_cost() as u64;
            }
            if progress? == Progress::Done {
                break;
            }
            self.count_step()?;
            let len = out.bytes.len() as u64;
            let needed = len + (out.labels.text_len() + 2 * out.labels.len()) as u64;
            if needed > limit {
                return Err(crate::codec::Error::from(Fault::OutputTooLarge { needed, limit }).into());
            }
            let total = transcoder.description().and_then(|description| description.total_bytes);
            let capacity = out.next_capacity(total, (2 * len).max(input.len() as u64), limit);
            self.charge_result(capacity + 2 * out.labels.allocated() as u64 + SCRATCH).await?;
            out.bytes.reserve_exact((capacity - len) as usize);
            self.pace(since.unwrap_or_else(Instant::now)).await;
            since = Some(Instant::now());
        }
        self.count_cells(transcoder);
        Ok(out)
    }
}

/// Does work on so many bytes that cannot pause. If that may be long, the other calls get another thread.
pub fn at_once<T>(bytes: u64, work: impl FnOnce() -> T) -> T {
    if bytes > LONG { tokio::task::block_in_place(work) } else { work() }
}

pub fn description(transcoder: &Transcoder) -> &Description {
    transcoder.description().expect("a transcoder that has finished has a description")
}
