//! The one path from any form to any other: a reader, the pipeline and a writer.

mod cast;
mod feed;
mod goal;
mod hold;
mod outlet;
mod pipeline;
mod plan;
mod seen;

pub use plan::{Description, Plan, Source, Target};

use self::feed::Feed;
use self::goal::Goal;
use self::pipeline::{Flow, Pipeline};
use super::error::{Error, Fault, Place, Result};
use super::forms::{ArrayReader, Cursor, Halt, Output, Reader, Step, Summary};
use super::limits::{Limits, Memory};

/// Transcodes one whole input, with no limits.
pub fn transcode(plan: Plan, mut input: &[u8]) -> Result<Output> {
    let mut transcoder = Transcoder::try_new(plan, Limits::default())?;
    let mut out = Output::default();
    while transcoder.finish(&mut input, &mut out)? == Progress::Paused {
        let total = transcoder.description().and_then(|description| description.total_bytes);
        // Only a saving of copies, and short input may yet prove the total wrong.
        out.bytes.try_reserve_exact((total.unwrap_or(0) as usize).saturating_sub(out.bytes.len())).ok();
    }
    Ok(out)
}

/// Why [`Transcoder::push`] or [`Transcoder::finish`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// One step of work is done. Pass the output on, and call again with what is left of the input.
    Paused,
    /// The input is used up. After `finish`, the result is whole.
    Done,
}

/// Carries out a [`Plan`] on input that arrives in pieces, cut anywhere.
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
    feed: Feed,
    memory: Memory,
    engine: Engine,
    failure: Option<Error>,
}

struct Engine {
    reader: Box<dyn Reader>,
    goal: Goal,
    step: usize,
    /// There once the header has been read.
    pipeline: Option<Box<Pipeline>>,
}

impl Transcoder {
    /// Checks the plan as far as that can be done with no input.
    pub fn try_new(plan: Plan, limits: Limits) -> Result<Self> {
        let Plan { source, target, ty, cell_type, conversion } = plan;
        conversion.check()?;
        let order = matches!(target, Target::Array { .. }).then(|| ty.clone()).flatten();
        let reader = match source {
            Source::Array(array) => Box::new(ArrayReader::new(array, ty, cell_type, conversion)),
            Source::Encoded(format) => format.reader(ty, conversion.saturate),
        };
        let goal = Goal { target, order, cell_type, conversion, max_output: limits.max_output };
        let engine = Engine { reader, goal, step: limits.step.max(1), pipeline: None };
        Ok(Self { feed: Feed::default(), memory: Memory::new(limits.meter), engine, failure: None })
    }

    /// Gives an array's next label. A block's labels must come before its first byte.
    pub fn push_label(&mut self, label: &str) -> Result<()> {
        self.engine
            .reader
            .label(label, &mut self.memory)
            .inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Reads from `input`, which is advanced past what was used, and appends to `out`.
    pub fn push(&mut self, input: &mut &[u8], out: &mut Output) -> Result<Progress> {
        self.run(input, false, out)
    }

    /// As [`push`](Self::push), for the last of the input, which may be empty. Only this proves
    /// that the tensor is whole. Input that is all given here needs less memory for a transpose,
    /// and may leave sizes to be told from its length.
    pub fn finish(&mut self, input: &mut &[u8], out: &mut Output) -> Result<Progress> {
        self.run(input, true, out)
    }

    /// The result's type and size. It is there before any output is.
    pub fn description(&self) -> Option<&Description> {
        self.engine.pipeline.as_ref()?.description()
    }

    /// How many cells have been read so far.
    pub fn cells_read(&self) -> u64 {
        self.engine.pipeline.as_ref().map_or(0, |pipeline| pipeline.cells_read())
    }

    /// What [`Target::Summary`] has counted so far.
    pub fn summary(&self) -> Option<Summary> {
        self.engine.pipeline.as_ref()?.summary()
    }

    fn run(&mut self, input: &mut &[u8], last: bool, out: &mut Output) -> Result<Progress> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let mut fuel = self.engine.step;
        let outcome = self.feed.run(input, last, &mut self.memory, |cursor, memory| {
            self.engine.run(cursor, memory, out, &mut fuel)
        });
        let error = match outcome {
            Ok(()) => return Ok(Progress::Done),
            Err(Halt::Pause) => return Ok(Progress::Paused),
            Err(Halt::More(_)) if !last => return Ok(Progress::Done),
            Err(Halt::More(expected)) => Fault::Truncated(expected).at(Place::Byte(self.feed.received())),
            Err(Halt::Fail(error)) => error,
        };
        self.failure = Some(error.clone());
        Err(error)
    }
}

impl Engine {
    /// Works until the result is whole, the input runs out or `fuel` is spent.
    fn run(&mut self, cursor: &mut Cursor, memory: &mut Memory, out: &mut Output, fuel: &mut usize) -> Step {
        let pipeline = match &mut self.pipeline {
            Some(pipeline) => pipeline,
            empty => {
                let header = self.reader.header(cursor)?;
                cursor.commit();
                empty.insert(Pipeline::try_new(header, &self.goal, *fuel, memory, out)?)
            }
        };
        let mut flow = Flow { pipeline, goal: &self.goal, memory, out, fuel };
        loop {
            if flow.is_done() {
                return cursor.end();
            } else if *flow.fuel == 0 || cursor.committed() > self.step {
                return Err(Halt::Pause);
            } else if !flow.catch_up()? {
                let ended = self.reader.advance(cursor, &mut flow)?;
                cursor.commit();
                if ended {
                    flow.end()?;
                }
            }
        }
    }
}
