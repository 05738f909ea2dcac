//! One thread's documents, with its own compiled plans and buffers.

use std::borrow::Cow;
use std::sync::Arc;

use super::fields;
use super::jobs::{Job, Work};
use super::mapping::{Mapping, Own, Route};
use crate::codec::Output;
use crate::documents::json::{Json, write_string};
use crate::documents::parallel::Worker;
use crate::documents::schema::FieldType;
use crate::documents::tally::{Problem, Report};
use crate::documents::tensors::{Cells, Encoder, Retyper};
use crate::documents::value::{Kind, Value};
use crate::documents::{MAX_DOCUMENT, Outcome, PIECE, too_large};
use crate::files::{Result, quoted};

/// Lines of the feed.
pub type Piece = (Vec<u8>, Report);

pub struct Writer {
    pub(super) mapping: Arc<Mapping>,
    /// By target.
    tensors: Vec<Option<(Encoder, Retyper)>>,
    pub(super) cells: Cells,
    pub(super) out: Output,
    id: String,
    pub(super) report: Report,
}

impl Worker for Writer {
    type Job = Job;
    type Piece = Piece;

    fn work(&mut self, Job { file, work }: Job, emit: &mut dyn FnMut(Piece) -> Result) -> Result {
        match work {
            Work::Records(chunk) => self.records(&file, &chunk),
            Work::Operations(chunk) => self.operations(&file, &chunk),
            Work::Matrix { rows, keys, cells, targets } => {
                self.cells = cells;
                self.matrix(&file, &rows, &keys, &targets);
            }
            #[cfg(feature = "parquet")]
            Work::Batches(mut batches) => {
                return batches.try_for_each(|batch| self.batch(&file, &batch?, emit));
            }
        }
        emit(self.take_piece())
    }
}

impl Writer {
    pub fn new(mapping: Arc<Mapping>) -> Self {
        let plans = mapping.targets.iter().map(|target| target.tensor.as_ref());
        let tensors = plans.map(|plan| {
            plan.map(|plan| (plan.encoding.clone().encoder(), plan.retyper().expect("it was tried")))
        });
        let (tensors, report) = (tensors.collect(), Report::new(mapping.keeps_rejects));
        let (cells, out, id) = Default::default();
        Self { mapping, tensors, cells, out, id, report }
    }

    pub(super) fn take_piece(&mut self) -> Piece {
        // The next piece is likely to be as long, unless this one had a very large document.
        let next = Vec::with_capacity((self.out.bytes.len() / 8 * 9).min(8 * PIECE));
        (std::mem::replace(&mut self.out.bytes, next), self.report.take())
    }

    /// Keeps what `write` appends as one line, or nothing of it.
    pub(super) fn line(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let start = self.out.bytes.len();
        let mut written = write(self);
        if written.is_ok() && self.out.bytes.len() - start > MAX_DOCUMENT {
            written = Err(too_large().into());
        }
        match written {
            Ok(()) => {
                self.out.bytes.push(b'\n');
                self.report.counts.written += 1;
            }
            Err(_) => self.out.bytes.truncate(start),
        }
        written
    }

    /// Writes a put or an update, whose fields `fill` writes.
    pub(super) fn document(
        &mut self,
        key: &str,
        is_whole: bool,
        fill: impl FnOnce(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let written = self.line(|writer| {
            writer.mapping.ids()?.make(key, is_whole, &mut writer.id)?;
            writer.put(if writer.mapping.is_update { "{\"update\":" } else { "{\"put\":" });
            write_string(&writer.id, &mut writer.out.bytes);
            writer.put(",\"fields\":{");
            fill(writer)?;
            writer.put("}}");
            Ok(())
        });
        written.map_err(|problem| problem.with_id(key))
    }

    /// Writes all fields that one value of a row fills.
    #[inline]
    pub(super) fn column<'a>(
        &mut self,
        mapping: &Mapping,
        name: &str,
        route: &Route,
        value: impl Value<'a>,
    ) -> Result<(), Problem> {
        if value.is_null() {
            return Ok(());
        }
        for &index in &route.targets {
            let target = &mapping.targets[index];
            // Python's json module writes a value that pandas lacks as NaN, which only a float can be.
            let is_float = matches!(target.ty, FieldType::Float | FieldType::Double | FieldType::Any);
            if is_float || value.json().is_none_or(|json| json.text() != "NaN") {
                self.field(&target.name, mapping.is_update, |writer| match &target.ty {
                    FieldType::Tensor(_) => writer.tensor(index, value),
                    ty => fields::write(value, ty, &mut writer.out.bytes),
                })?;
            }
        }
        if route.own == Own::Passes {
            self.field(name, mapping.is_update, |writer| {
                fields::write(value, &FieldType::Any, &mut writer.out.bytes)
            })?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn field(
        &mut self,
        name: &str,
        assigns: bool,
        value: impl FnOnce(&mut Self) -> Outcome,
    ) -> Result<(), Problem> {
        self.key(name);
        self.put(if assigns { "{\"assign\":" } else { "" });
        value(self).map_err(Problem::in_field(name))?;
        self.put(if assigns { "}" } else { "" });
        Ok(())
    }

    /// Starts a member of the object that is open.
    #[inline]
    pub(super) fn key(&mut self, key: &str) {
        if self.out.bytes.last() != Some(&b'{') {
            self.put(",");
        }
        write_string(key, &mut self.out.bytes);
        self.put(":");
    }

    #[inline]
    pub(super) fn put(&mut self, text: &str) {
        self.out.bytes.extend_from_slice(text.as_bytes());
    }

    fn tensor<'a>(&mut self, target: usize, value: impl Value<'a>) -> Outcome {
        let (encoder, _) = self.tensors[target].as_ref().expect("the target is a tensor");
        match value.json() {
            Some(json) if Retyper::is_encoded(json, encoder.ty()) => self.retype(target, json),
            _ => self.cells.gather(value, encoder.ty()).and_then(|()| self.encode(target)),
        }
    }

    /// Writes a tensor that is in one of Vespa's forms.
    pub(super) fn retype(&mut self, target: usize, json: Json) -> Outcome {
        let (encoder, retyper) = self.tensors[target].as_mut().expect("the target is a tensor");
        retyper.read(json, encoder.ty(), &mut self.cells)?;
        self.encode(target)
    }

    /// Writes the tensor that is in `cells`.
    pub(super) fn encode(&mut self, target: usize) -> Outcome {
        let (encoder, _) = self.tensors[target].as_mut().expect("the target is a tensor");
        encoder.write(&self.cells, &mut self.out)
    }
}

/// The text of an id's key.
pub fn key_of<'a>(value: Option<impl Value<'a>>, column: &str) -> Result<Cow<'a, str>, Problem> {
    match value.map(Value::kind).transpose()? {
        None => {
            Err(format!("the id is missing: there is no {}; name the ids' column with --id", quoted(column))
                .into())
        }
        Some(Kind::Null) => Err(format!("the id is missing: {} is null", quoted(column)).into()),
        Some(kind) => Ok(kind.into_key("the id")?),
    }
}
