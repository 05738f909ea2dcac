//! The codec's entry points for one tensor at a time.

use std::fmt;

use super::pass::{Follows, Pass, Progress};
use super::pipeline::Pipeline;
use super::plan::{Description, Plan, Source, Target};
use super::via_array::ViaArray;
use crate::codec::error::{Error, Result};
use crate::codec::forms::{Origin, Output, Summary};
use crate::codec::limits::Limits;
use crate::codec::types::Labels;

/// Transcodes one whole input, with no limits.
pub fn transcode(plan: Plan, input: &[u8]) -> Result<Output> {
    let mut out = Output::default();
    Transcoder::try_new(plan, Limits::default())?.run(input, &mut out)?;
    Ok(out)
}

/// A compiled [`Plan`]. It runs any number of tensors, and allocates only for one that is of another
/// type or larger than those before. Input may arrive in pieces, cut anywhere.
///
/// ```
/// use tensorwire::codec::{Format, Limits, Output, Plan, Progress, Source, Target, Transcoder};
///
/// let plan = Plan::new(Source::Encoded(Format::Literal), Target::Encoded(Format::Json));
/// let mut transcoder = Transcoder::try_new(plan, Limits::default())?;
/// let mut out = Output::default();
/// for mut piece in b"tensor<int8>(k{}):{a:1, b:-2}".chunks(5) {
///     while transcoder.push(&mut piece, &mut out)? == Progress::Paused {}
/// }
/// while transcoder.finish(&mut &[][..], &mut out)? == Progress::Paused {}
/// assert_eq!(out.bytes, br#"{"type":"tensor<int8>(k{})","cells":{"a":1,"b":-2}}"#);
/// # Ok::<(), tensorwire::codec::Error>(())
/// ```
pub struct Transcoder {
    pub(super) pass: Pass,
    /// There if `pass` only decodes.
    via_array: Option<Box<ViaArray>>,
    pub(super) step: usize,
    /// What was left of the last step.
    fuel: usize,
    pub(super) target: Target,
    /// A tensor of a few bytes may have the plan's type copied, compared or quoted.
    pub(super) plan_weight: usize,
    failure: Option<Error>,
    /// The length of the last input to [`run`](Self::run), if the next like it needs no setting up.
    repeatable: Option<usize>,
}

/// Dense tensors go through the kernels in one go up to these sizes, which stay in the cache.
const RUN_BYTES: usize = 32 << 10;
const RUN_CELLS: u64 = 8 << 10;

impl Transcoder {
    /// Checks the plan as far as that can be done with no input.
    pub fn try_new(plan: Plan, limits: Limits) -> Result<Self> {
        plan.conversion.check()?;
        let (step, target, plan_weight) = (limits.step, plan.target, plan.weight());
        let (pass, via_array) =
            if matches!(plan.source, Source::Encoded(_)) && plan.conversion.works_on_last_axis() {
                ViaArray::try_new(plan, limits).map(|(pass, rest)| (pass, Some(Box::new(rest))))?
            } else {
                (Pass::new(plan, Origin::Caller, limits), None)
            };
        Ok(Self { pass, via_array, step, fuel: step, target, plan_weight, failure: None, repeatable: None })
    }

    /// Gets ready for the next tensor, whatever became of the last.
    pub fn reset(&mut self) {
        self.reset_for_row(None);
    }

    /// Appends the result for one whole tensor to `out`, with no pause.
    #[inline]
    pub fn run(&mut self, input: &[u8], out: &mut Output) -> Result<()> {
        let is_alike = self.repeatable == Some(input.len()) && self.failure.is_none();
        if !(is_alike && self.pass.run_of_tensors(input, 1, out, &mut 0, drop)) {
            self.reset();
            self.run_to_end(input, out)?;
            self.repeatable = (self.most_in_a_run(input.len()) > 0).then_some(input.len());
        }
        Ok(())
    }

    /// As [`run`](Self::run), for one array with its `labels`. With `blocks`, the plan's shape lacks
    /// the first axis, as it does for [`Rows::mapped`](super::Rows::mapped).
    #[inline]
    pub fn run_row(
        &mut self,
        blocks: Option<u64>,
        labels: &Labels,
        input: &[u8],
        out: &mut Output,
    ) -> Result<()> {
        self.reset_for_row(blocks);
        labels.iter().try_for_each(|label| self.push_label(label))?;
        self.run_to_end(input, out)
    }

    /// Gives an array's next label. A block's labels must come before its first byte.
    #[inline]
    pub fn push_label(&mut self, label: &str) -> Result<()> {
        self.pass.push_label(label).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Reads from `input`, which is advanced past what was used, and appends to `out`.
    pub fn push(&mut self, input: &mut &[u8], out: &mut Output) -> Result<Progress> {
        self.one_step(input, Follows::MoreInput, out)
    }

    /// As [`push`](Self::push), for the last of the input, which may be empty. Only this proves
    /// that the tensor is whole. Input that is all given here needs less memory for a transpose,
    /// and may leave sizes to be told from its length.
    pub fn finish(&mut self, input: &mut &[u8], out: &mut Output) -> Result<Progress> {
        self.one_step(input, Follows::Nothing, out)
    }

    /// How much of its [allowance](Limits::with_step) the last step used, even if it failed.
    pub fn last_step_cost(&self) -> usize {
        self.step - self.fuel
    }

    /// The result's type and size. It is there before any output is.
    #[inline]
    pub fn description(&self) -> Option<&Description> {
        self.writing()?.description()
    }

    /// How many cells of this tensor have been converted so far.
    pub fn cells_read(&self) -> u64 {
        self.writing().map_or(0, Pipeline::cells_read)
    }

    /// What [`Target::Summary`] has counted so far.
    pub fn summary(&self) -> Option<Summary> {
        self.writing()?.summary()
    }

    #[inline]
    fn writing(&self) -> Option<&Pipeline> {
        self.via_array.as_ref().map_or(Some(&self.pass), |rest| rest.encoding())?.pipeline()
    }

    #[inline]
    pub(super) fn reset_for_row(&mut self, blocks: Option<u64>) {
        self.pass.reset(blocks);
        self.via_array.iter_mut().for_each(|rest| rest.reset());
        (self.failure, self.repeatable) = (None, None);
    }

    /// After a whole tensor of `len` bytes, how many more like it may go as one run.
    #[inline]
    pub(super) fn most_in_a_run(&self, len: usize) -> usize {
        let dense = self.description().filter(|of| of.ty.is_dense() && self.via_array.is_none());
        let cells = dense.and_then(|of| of.ty.block_len());
        let fit = || self.writing().map_or(0, |pipeline| pipeline.tensors_within(self.step));
        cells.map_or(0, |cells| (RUN_BYTES / len).min((RUN_CELLS / cells) as usize).min(fit()))
    }

    #[inline]
    fn run_to_end(&mut self, mut input: &[u8], out: &mut Output) -> Result<()> {
        let start = out.bytes.len();
        while self.finish(&mut input, out)? == Progress::Paused {
            let total = self.description().and_then(|description| description.total_bytes).unwrap_or(0);
            // Only a saving of copies, and short input may yet prove the total wrong.
            out.bytes.try_reserve((total as usize).saturating_sub(out.bytes.len() - start)).ok();
        }
        Ok(())
    }

    #[inline]
    fn one_step(&mut self, input: &mut &[u8], follows: Follows, out: &mut Output) -> Result<Progress> {
        self.fuel = self.step;
        let fuel = &mut self.fuel;
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        match &mut self.via_array {
            None => self.pass.run(input, follows, out, fuel),
            Some(rest) => rest.run(&mut self.pass, input, follows, out, fuel),
        }
        .inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl fmt::Debug for Transcoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transcoder").field("description", &self.description()).finish_non_exhaustive()
    }
}
