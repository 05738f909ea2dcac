//! Runs the codec in short steps, so that other calls on the same thread get their turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Account, Part, Refusal};
use crate::codec::{Description, Fault, Limits, Output, Plan, Progress, Result, Transcoder};

/// Bytes per step: some tens of microseconds of work for text, and a few for binary.
const STEP: u64 = 64 << 10;
/// How long a call works before it lets others run.
const TURN: Duration = Duration::from_micros(150);
/// Labels per step.
pub const LABEL_RUN: usize = 2048;
/// The codec's fixed buffers, which only work of more than one step fills.
pub const SCRATCH: u64 = 96 << 10;

/// One call's account and turn.
pub struct Context {
    pub account: Arc<Account>,
    pub max_message: u64,
    /// What the finished items of a batch hold.
    pub finished: u64,
    worked: Duration,
}

impl Context {
    pub fn new(account: Arc<Account>, max_message: u64) -> Self {
        Self { account, max_message, finished: 0, worked: Duration::ZERO }
    }

    pub fn step(&self) -> u64 {
        STEP.min(self.max_message / 4)
    }

    pub fn transcoder(&self, plan: Plan, max_output: u64) -> Result<Transcoder> {
        Transcoder::try_new(
            plan,
            Limits { max_output, step: self.step() as usize, meter: Some(self.account.clone()) },
        )
    }

    /// Counts the time `since` a step began, and yields if the call's turn is over.
    pub async fn pace(&mut self, since: Instant) {
        self.worked += since.elapsed();
        if self.worked > TURN {
            self.worked = Duration::ZERO;
            self.account.note_progress();
            tokio::task::yield_now().await;
        }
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
    pub fn charge_result(&self, bytes: u64) -> Result<(), Refusal> {
        self.account.charge(&[(Part::Result, self.finished + bytes)])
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
        while transcoder.finish(&mut input, &mut out)? == Progress::Paused {
            let len = out.bytes.len() as u64;
            let needed = len + (out.labels.text_len() + 2 * out.labels.len()) as u64;
            if needed > limit {
                return Err(crate::codec::Error::from(Fault::OutputTooLarge { needed, limit }).into());
            }
            let capacity = match transcoder.description().and_then(|description| description.total_bytes) {
                Some(total) => total,
                None if len + 2 * STEP <= out.bytes.capacity() as u64 => out.bytes.capacity() as u64,
                None => (2 * len).max(input.len() as u64).min(limit) + 2 * STEP,
            };
            self.charge_result(capacity + 2 * out.labels.allocated() as u64 + SCRATCH)?;
            out.bytes.reserve_exact((capacity - len) as usize);
            self.pace(since.unwrap_or_else(Instant::now)).await;
            since = Some(Instant::now());
        }
        self.count_cells(transcoder);
        Ok(out)
    }
}

pub fn description(transcoder: &Transcoder) -> &Description {
    transcoder.description().expect("a transcoder that has finished has a description")
}
