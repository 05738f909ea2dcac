//! One reader and one pipeline, run in steps.
//!
//! A step has fuel, and goes a piece at a time until that is spent. Two rules bound it. A piece is
//! cut by the most that it can write. And whatever has been written is paid for here, whichever
//! part of whichever form it is.

use super::input_buffer::InputBuffer;
use super::output_rules::OutputRules;
use super::pipeline::{Pipeline, Running};
use super::plan::{Plan, Source};
use crate::codec::error::{Fault, Place, Result};
use crate::codec::forms::{
    ArrayOptions, ArrayReader, Cursor, Halt, Origin, Output, Reader, RowShape, Step, TextOptions,
};
use crate::codec::limits::Limits;
use crate::codec::memory::Memory;

/// Why a step of work returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// One step of work is done. Pass the output on, and call again with what is left of the input.
    Paused,
    /// The input is used up. If it was the last, the result is whole.
    Done,
}

/// What follows a piece of input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follows {
    MoreInput,
    Nothing,
}

pub(super) struct Pass {
    input: InputBuffer,
    memory: Memory,
    engine: Engine,
}

struct Engine {
    reader: Box<dyn Reader>,
    rules: OutputRules,
    stage: Stage,
    /// Made for the first header, and kept.
    pipeline: Option<Box<Pipeline>>,
}

/// How far the reader has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Header,
    Content,
    Ended,
}

impl Pass {
    pub fn new(plan: Plan, origin: Origin, limits: Limits) -> Self {
        let rules = OutputRules::new(&plan, &limits);
        let Plan { source, ty: expected, cell_type, conversion, reads_constant: is_constant, .. } = plan;
        let reader = match source {
            Source::Array(array) => {
                Box::new(ArrayReader::new(ArrayOptions { array, expected, cell_type, conversion, origin }))
            }
            Source::Encoded(format) => {
                format.reader(expected, TextOptions { saturate: conversion.saturate, is_constant })
            }
        };
        let engine = Engine { reader, rules, stage: Stage::Header, pipeline: None };
        Self {
            input: InputBuffer::default(),
            memory: Memory::new(limits.meter).with_spill(limits.spill),
            engine,
        }
    }

    /// Gets ready for another tensor. `blocks` is the first axis of a mapped row.
    #[inline]
    pub fn reset(&mut self, blocks: Option<u64>) {
        self.input.reset();
        self.engine.reader.reset(blocks);
        self.engine.stage = Stage::Header;
    }

    #[inline]
    pub fn push_label(&mut self, label: &str) -> Result<()> {
        self.engine.reader.label(label, &mut self.memory)
    }

    pub fn row_shape(&mut self, even_bytes: Option<u64>) -> Result<Option<RowShape>> {
        self.engine.reader.row_shape(even_bytes)
    }

    /// This tensor's pipeline, once its header has been read.
    #[inline]
    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.engine.pipeline.as_deref().filter(|_| self.engine.stage != Stage::Header)
    }

    /// Works until the result is whole, the input runs out or `fuel` is spent.
    #[inline]
    pub fn run(
        &mut self,
        input: &mut &[u8],
        follows: Follows,
        out: &mut Output,
        fuel: &mut usize,
    ) -> Result<Progress> {
        let last = follows == Follows::Nothing;
        let full = out.size().saturating_add(*fuel);
        let outcome = self.input.run(input, last, &mut self.memory, |cursor, memory| {
            self.engine.run(cursor, memory, out, fuel, full)
        });
        pay(fuel, out, full);
        match outcome {
            Ok(()) => Ok(Progress::Done),
            Err(Halt::Pause) => Ok(Progress::Paused),
            Err(Halt::More(_)) if !last => Ok(Progress::Done),
            Err(Halt::More(expected)) => {
                Err(Fault::Truncated(expected).at(Place::Byte(self.input.received())))
            }
            Err(Halt::Fail(error)) => Err(error),
        }
    }

    /// After a dense tensor, writes the `count` like it that are in `input`, if they can go as one run.
    #[inline]
    pub fn run_of_tensors(
        &mut self,
        input: &[u8],
        count: usize,
        out: &mut Output,
        fuel: &mut usize,
        ended: impl FnMut(usize),
    ) -> bool {
        let (Engine { reader, rules, pipeline, .. }, memory) = (&mut self.engine, &mut self.memory);
        let (Some(cells), Some(pipeline)) = (reader.run_of_tensors(input, memory), pipeline) else {
            return false;
        };
        Running { pipeline, rules, memory, out, fuel }.run_of_tensors(cells, count, ended)
    }
}

/// Leaves no more fuel than `out` may still grow by, before it is `full`.
#[inline]
fn pay(fuel: &mut usize, out: &Output, full: usize) {
    *fuel = full.saturating_sub(out.size()).min(*fuel);
}

impl Engine {
    #[inline]
    fn run(
        &mut self,
        cursor: &mut Cursor,
        memory: &mut Memory,
        out: &mut Output,
        fuel: &mut usize,
        full: usize,
    ) -> Step {
        let header = (self.stage == Stage::Header).then(|| self.reader.header(cursor)).transpose()?;
        let pipeline = match (&mut self.pipeline, &header) {
            (Some(pipeline), _) => pipeline,
            (empty, Some(header)) => empty.insert(Box::new(Pipeline::try_new(header, &self.rules, memory)?)),
            (None, None) => unreachable!("the header comes first"),
        };
        let mut running = Running { pipeline, rules: &self.rules, memory, out, fuel };
        if let Some(header) = header {
            cursor.commit();
            running.start(header)?;
            self.stage = Stage::Content;
        }
        loop {
            if running.is_done() {
                return cursor.end();
            }
            pay(running.fuel, running.out, full);
            if *running.fuel == 0 || cursor.committed() > self.rules.step {
                return Err(Halt::Pause);
            } else if !running.catch_up(self.stage == Stage::Ended)? {
                if self.reader.advance(cursor, &mut running)? {
                    self.stage = Stage::Ended;
                }
                cursor.commit();
            }
        }
    }
}
