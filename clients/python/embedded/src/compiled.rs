//! A plan that Python holds, and the ways to run it.

use std::mem::take;
use std::sync::Mutex;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use tensorwire::codec::{self, Description, Output, Plan, Progress, Rows, Target, Transcoder};

use crate::buffers::with_bytes;
use crate::plan::Settings;
use crate::refusal::{Fault, Result};
use crate::results::{self, Object, RowResults};
use crate::{memory, pace};

/// A transcoder keeps its buffers, so it is kept only after a tensor of up to this many bytes.
const KEPT: usize = 256 << 10;
/// A stream gives its writer about this many bytes at a time.
const CHUNK: usize = 256 << 10;
/// Labels between two looks for Ctrl-C.
const LABEL_RUN: usize = 1 << 16;

type Work = fn(&mut Transcoder, &mut &[u8], &mut Output) -> codec::Result<Progress>;

#[pyclass(frozen)]
pub struct Compiled {
    plan: Plan,
    target: Target,
    /// A thread that finds none compiles its own.
    idle: Mutex<Option<Box<Worker>>>,
}

struct Worker {
    transcoder: Transcoder,
    out: Output,
}

#[pymethods]
impl Compiled {
    #[new]
    fn new(settings: &Bound<'_, PyAny>, element_type: Option<&str>, shape: Vec<u64>) -> PyResult<Self> {
        let (plan, target) = Settings::plan(settings, element_type, shape)?;
        Ok(Self { plan, target, idle: Mutex::default() })
    }

    /// One whole tensor, whose input is each of the pieces `before`, and then `data`.
    #[pyo3(signature = (data, labels=None, tick=None, before=None))]
    fn one<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        labels: Option<&Bound<'py, PyAny>>,
        tick: Option<&Bound<'py, PyAny>>,
        before: Option<&Bound<'py, PyAny>>,
    ) -> Object<'py> {
        let (py, mut worker) = (data.py(), self.worker()?);
        let Worker { transcoder, out } = &mut *worker;
        let mut read = labels.map_or(Ok(0), |labels| push_labels(transcoder, labels))?;
        let mut give = |piece: &Bound<'py, PyAny>, work: Work| {
            with_bytes(piece, |mut input| {
                read += input.len();
                pace::to_end(py, tick, || {
                    let progress = work(transcoder, &mut input, out)?;
                    if progress == Progress::Paused {
                        make_room(out, transcoder.description().and_then(|of| of.total_bytes))?;
                    }
                    Ok(progress)
                })
            })
        };
        for piece in before.map(PyAnyMethods::try_iter).transpose()?.into_iter().flatten() {
            give(&piece?, Transcoder::push)?;
        }
        give(data, Transcoder::finish)?;
        let largest = out.bytes.capacity().max(read);
        let result = match self.target {
            Target::Encoded(format) => results::encoded(py, format, &out.bytes),
            _ => results::decoded(py, description(transcoder), description(transcoder).shape(), take(out)),
        };
        self.keep(worker, largest);
        result
    }

    /// `labels` are the lengths of those in `label_text`, or with no text, numbers.
    fn array_rows<'py>(
        &self,
        count: usize,
        data: &Bound<'py, PyAny>,
        block_counts: Option<&Bound<'py, PyAny>>,
        label_text: Option<&Bound<'py, PyAny>>,
        labels: Option<&Bound<'py, PyAny>>,
        tick: &Bound<'py, PyAny>,
    ) -> RowResults<'py> {
        let (block_counts, labels) = (copy_of(block_counts)?, copy_of(labels)?.unwrap_or_default());
        let label_text = copy_of(label_text)?;
        with_bytes(data, |data| {
            let rows =
                block_counts.as_ref().map_or(Rows::dense(count, data), |counts| Rows::mapped(counts, data));
            let rows = match &label_text {
                Some(text) => rows.with_labels(text, &labels),
                None => rows.with_label_numbers(&labels),
            };
            self.rows(rows, tick)
        })
    }

    /// Each item is `bytes` or a `str`.
    fn encoded_rows<'py>(&self, items: &Bound<'py, PyList>, tick: &Bound<'py, PyAny>) -> RowResults<'py> {
        let items: Vec<_> = items.iter().collect();
        let parts = items.iter().map(|item| match item.cast::<PyString>() {
            Ok(text) => text.to_str().map(str::as_bytes),
            Err(_) => Ok(item.cast::<PyBytes>()?.as_bytes()),
        });
        self.rows(Rows::apart(&parts.collect::<PyResult<Vec<_>>>()?), tick)
    }

    /// One tensor, from `read` until that gives no bytes, to `write`. Returns its description.
    fn stream<'py>(
        &self,
        labels: &Bound<'py, PyAny>,
        read: &Bound<'py, PyAny>,
        write: &Bound<'py, PyAny>,
        tick: &Bound<'py, PyAny>,
    ) -> Object<'py> {
        let py = read.py();
        let mut transcoder =
            Transcoder::try_new(self.plan.clone(), memory::stream_limits()).map_err(Fault::from)?;
        push_labels(&mut transcoder, labels)?;
        let (mut out, mut has_ended) = (Output::default(), false);
        while !has_ended {
            let chunk = read.call0()?;
            let (mut input, mut progress) = (chunk.cast::<PyBytes>()?.as_bytes(), Progress::Paused);
            has_ended = input.is_empty();
            let work = if has_ended { Transcoder::finish } else { Transcoder::push };
            while progress == Progress::Paused {
                pace::to_end(py, Some(tick), || {
                    progress = work(&mut transcoder, &mut input, &mut out)?;
                    Ok(if out.bytes.len() < CHUNK { progress } else { Progress::Done })
                })?;
                if !out.bytes.is_empty() {
                    write.call1((PyBytes::new(py, &out.bytes),))?;
                    out.bytes.clear();
                }
            }
            tick.call0()?;
        }
        let of = description(&transcoder);
        match self.target {
            Target::Encoded(_) => of.ty.canonical().into_bound_py_any(py),
            Target::Summary => results::inspection(py, of, transcoder.summary().unwrap_or_default()),
            _ => results::header(py, of, of.shape(), &out.labels),
        }
    }
}

impl Compiled {
    fn rows<'py>(&self, rows: Rows<'_>, tick: &Bound<'py, PyAny>) -> RowResults<'py> {
        let mut transcoder = self.transcoder()?;
        let mut job = transcoder.rows(rows).map_err(Fault::from)?;
        pace::to_end(tick.py(), Some(tick), || {
            if let Some(capacity) = memory::next_capacity(&job.output().output, None, job.expected_len())? {
                job.reserve(capacity)?;
            }
            Ok(job.step()?)
        })?;
        results::rows(tick.py(), self.target, job.into_output())
    }

    fn transcoder(&self) -> Result<Transcoder> {
        Ok(Transcoder::try_new(self.plan.clone(), memory::held_limits())?)
    }

    fn worker(&self) -> Result<Box<Worker>> {
        match self.idle.try_lock().ok().and_then(|mut idle| idle.take()) {
            Some(worker) => Ok(worker),
            None => Ok(Box::new(Worker { transcoder: self.transcoder()?, out: Output::default() })),
        }
    }

    fn keep(&self, mut worker: Box<Worker>, largest: usize) {
        if let (Ok(mut idle), true) = (self.idle.try_lock(), largest <= KEPT) {
            worker.transcoder.reset();
            worker.out.bytes.clear();
            *idle = Some(worker);
        }
    }
}

/// Returns their length in bytes.
fn push_labels(transcoder: &mut Transcoder, labels: &Bound<'_, PyAny>) -> PyResult<usize> {
    let mut bytes = 0;
    for (count, label) in (1..).zip(labels.try_iter()?) {
        let label = label?;
        let label = label.cast::<PyString>()?.to_str()?;
        transcoder.push_label(label).map_err(Fault::from)?;
        bytes += label.len();
        if count % LABEL_RUN == 0 {
            labels.py().detach(|| {});
            labels.py().check_signals()?;
        }
    }
    Ok(bytes)
}

fn make_room(out: &mut Output, total: Option<u64>) -> Result<()> {
    let more = memory::next_capacity(out, total, 0)?.map_or(0, |capacity| capacity - out.bytes.len());
    out.bytes.try_reserve_exact(more).map_err(|_| Fault::no_memory(more as u64))
}

fn copy_of<T: bytemuck::Pod>(buffer: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Vec<T>>> {
    buffer.map(|buffer| with_bytes(buffer, |bytes| Ok(bytemuck::pod_collect_to_vec(bytes)))).transpose()
}

fn description(transcoder: &Transcoder) -> &Description {
    transcoder.description().expect("a transcoder that has finished has a description")
}
