//! Runs rows through one transcoder, in steps.

use std::fmt;

use super::input::Rows;
use crate::codec::error::{Error, Fault, Result};
use crate::codec::forms::{Output, RowShape};
use crate::codec::limits;
use crate::codec::reason::Reason;
use crate::codec::transcode::pass::Progress;
use crate::codec::transcode::plan::{Description, Target};
use crate::codec::transcode::transcoder::Transcoder;

/// What a row, a label and an error cost beside their bytes, in bytes of a step.
const ROW_COST: usize = 64;
const LABEL_COST: usize = 16;
const ERROR_COST: usize = 1024;

/// The results of rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RowsOutput {
    /// The bytes and labels of all rows that succeeded, one after the other.
    pub output: Output,
    /// Each row's length in bytes; 0 for one that failed.
    pub lengths: Vec<u32>,
    /// For arrays, each row's number of blocks; 0 for one that failed.
    pub block_counts: Vec<u32>,
    /// The rows that failed, in order, each with the error that it would get alone.
    pub errors: Vec<(usize, Error)>,
    /// That of the first row that succeeded. An array of another type than this fails.
    pub description: Option<Description>,
    /// The cells of all rows that succeeded.
    pub cells: u64,
}

/// Rows on their way through a [`Transcoder`].
///
/// ```
/// use tensorwire::codec::*;
///
/// let plan = Plan::new(Source::Array(Array::new(ElementType::UInt8)), Target::Encoded(Format::Hex));
/// let mut transcoder = Transcoder::try_new(plan.with_type("tensor<int8>(x[2])".parse()?), Limits::default())?;
/// let mut job = transcoder.rows(Rows::dense(3, &[1, 2, 200, 0, 3, 4]))?;
/// while job.step()? == Progress::Paused {}
/// let rows = job.into_output();
/// assert_eq!((&rows.output.bytes[..], &rows.lengths[..]), (&b"01020304"[..], &[4, 0, 4][..]));
/// assert_eq!((rows.errors[0].0, rows.errors[0].1.reason()), (1, Reason::ValueOutOfRange));
/// # Ok::<(), Error>(())
/// ```
pub struct RowJob<'a> {
    transcoder: &'a mut Transcoder,
    /// What is left of the data and the labels.
    rows: Rows<'a>,
    shape: RowShape,
    out: RowsOutput,
    current: Option<Current<'a>>,
    /// Of the last row, if it succeeded: its input's length, its cells, and how many like it make a run.
    last: Option<(usize, u64, usize)>,
    /// Rows before this one go one by one, since they have failed as a run.
    singly_until: usize,
    joined: Vec<u8>,
}

/// A row that has been begun.
struct Current<'a> {
    input: &'a [u8],
    input_len: usize,
    labels_left: usize,
    /// Where its output starts.
    first_byte: usize,
    first_label: usize,
}

impl Transcoder {
    /// Starts on many tensors. Fails if their lengths disagree with their buffers or the plan.
    pub fn rows<'a>(&'a mut self, rows: Rows<'a>) -> Result<RowJob<'a>> {
        let shape = rows.check(&mut self.pass)?;
        let (out, current, last, singly_until, joined) = Default::default();
        Ok(RowJob { transcoder: self, rows, shape, out, current, last, singly_until, joined })
    }
}

impl RowJob<'_> {
    /// Does one step of work. It fails only if memory is in use by others, which is no row's fault.
    pub fn step(&mut self) -> Result<Progress> {
        let mut fuel = self.transcoder.step;
        while self.out.lengths.len() < self.rows.count {
            if fuel == 0 {
                return Ok(Progress::Paused);
            }
            let mut row = match self.current.take() {
                Some(row) => row,
                None if self.try_run(&mut fuel) => continue,
                None => self.begin(&mut fuel),
            };
            match self.work(&mut row, &mut fuel) {
                Ok(Progress::Done) => {}
                Ok(Progress::Paused) => {
                    self.current = Some(row);
                    return Ok(Progress::Paused);
                }
                Err(error) if error.reason() == Reason::MemoryBusy => return Err(error),
                Err(error) => {
                    self.fail(&row, error);
                    // The message may quote the first row's type.
                    let quoted = self.out.description.as_ref().map_or(0, |first| first.ty.weight());
                    fuel = fuel.saturating_sub(ERROR_COST + quoted);
                }
            }
        }
        Ok(Progress::Done)
    }

    /// The results so far.
    pub fn output(&self) -> &RowsOutput {
        &self.out
    }

    /// The bytes that all rows will have if they are like those so far, or 0 before that can be told.
    pub fn expected_len(&self) -> u64 {
        match self.out.lengths.len() as u64 {
            0 | 1 => 0,
            done => (self.out.output.bytes.len() as u64).saturating_mul(self.rows.count as u64) / done,
        }
    }

    /// Makes room for exactly `bytes` of output in all, unless the allocator refuses.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        let output = &mut self.out.output.bytes;
        output
            .try_reserve_exact(bytes.saturating_sub(output.len()))
            .map_err(|_| Fault::Memory { work: "the rows' output".to_owned(), needed: bytes as u64 }.into())
    }

    /// The results, which are whole once a step has returned [`Progress::Done`].
    pub fn into_output(self) -> RowsOutput {
        self.out
    }
}

impl<'a> RowJob<'a> {
    fn begin(&mut self, fuel: &mut usize) -> Current<'a> {
        let row = self.rows.row(self.out.lengths.len(), self.shape);
        let input = self.rows.take(self.out.lengths.len(), row.bytes);
        self.transcoder.reset_for_row(row.blocks);
        // White space, for one, makes no output to pay for it.
        *fuel = fuel.saturating_sub(ROW_COST + self.transcoder.plan_weight + row.bytes / 8);
        let Output { bytes, labels } = &self.out.output;
        Current {
            input,
            input_len: row.bytes,
            labels_left: row.labels,
            first_byte: bytes.len(),
            first_label: labels.len(),
        }
    }

    fn work(&mut self, row: &mut Current, fuel: &mut usize) -> Result<Progress> {
        while row.labels_left > 0 {
            row.labels_left -= 1;
            self.rows.next_label(|label| {
                *fuel = fuel.saturating_sub(LABEL_COST + label.len());
                self.transcoder.push_label(label)
            })?;
            if *fuel == 0 {
                return Ok(Progress::Paused);
            }
        }
        // A row pauses where it would alone, which decides which of two faults is met first.
        let progress = self.transcoder.finish(&mut row.input, &mut self.out.output);
        *fuel = fuel.saturating_sub(self.transcoder.last_step_cost());
        if progress? == Progress::Paused {
            return Ok(Progress::Paused);
        }

        let description = self.transcoder.description().expect("a whole tensor has a description");
        let (len, is_array) = (self.out.output.bytes.len() - row.first_byte, self.writes_arrays());
        limits::check("a row's length in bytes", len as u64, u32::MAX.into())?;
        let first = self.out.description.get_or_insert_with(|| description.clone());
        if is_array && first.ty != description.ty {
            return Err(description.ty.mismatch(&first.ty, ", which the first row settled").into());
        }
        let cells = self.transcoder.cells_read();
        self.out.cells += cells;
        self.out.lengths.push(len as u32);
        self.out.block_counts.extend(description.blocks.filter(|_| is_array).map(|blocks| blocks as u32));
        self.last = Some((row.input_len, cells, self.transcoder.most_in_a_run(row.input_len)));
        Ok(Progress::Done)
    }

    fn fail(&mut self, row: &Current, error: Error) {
        self.rows.skip_labels(row.labels_left);
        self.out.output.bytes.truncate(row.first_byte);
        self.out.output.labels.truncate(row.first_label);
        self.out.errors.push((self.out.lengths.len(), error));
        self.out.lengths.push(0);
        self.out.block_counts.extend(self.writes_arrays().then_some(0));
        self.last = None;
    }

    /// Does the next rows as one run, if they are dense and as long as the last.
    fn try_run(&mut self, fuel: &mut usize) -> bool {
        let next = self.out.lengths.len();
        let Some((len, cells, most @ 1..)) = self.last.filter(|_| next >= self.singly_until) else {
            return false;
        };
        let count = (next..self.rows.count)
            .take(most)
            .take_while(|&row| self.rows.row(row, self.shape).bytes == len)
            .count();
        let is_array = self.writes_arrays();
        let RowsOutput { output, lengths, block_counts, .. } = &mut self.out;
        let ended = |len| {
            lengths.push(len as u32);
            block_counts.extend(is_array.then_some(1));
        };
        let input = self.rows.peek(next..next + count, count * len, &mut self.joined);
        if count == 0 || !self.transcoder.pass.run_of_tensors(input, count, output, fuel, ended) {
            self.singly_until = next + count;
            return false;
        }
        *fuel = fuel.saturating_sub(input.len() / 8);
        self.rows.take(next, count * len);
        self.out.cells += count as u64 * cells;
        true
    }

    fn writes_arrays(&self) -> bool {
        matches!(self.transcoder.target, Target::Array { .. })
    }
}

impl fmt::Debug for RowJob<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowJob")
            .field("done", &self.out.lengths.len())
            .field("rows", &self.rows.count)
            .finish()
    }
}
