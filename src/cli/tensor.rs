//! One tensor in the input, and its way through a transcoder.

use super::failure::{Failure, Result};
use super::files::safetensors::{Entry, Index};
use super::files::{FileFormat, Input, StoredArray, npy};
use super::terminal::quoted;
use super::{memory, wording};
use crate::codec::{self, Array, Format, Plan, Progress, Source, Target, TensorType, Transcoder, View};

/// Bytes read at a time: few enough to be still in the cache when they are written.
const CHUNK: u64 = 256 << 10;

pub struct Tensor {
    /// What messages call it.
    pub subject: String,
    /// Its name in a safetensors file.
    pub name: Option<String>,
    pub content: Content,
}

pub enum Content {
    Array(StoredArray),
    Encoded(Format),
}

impl Tensor {
    /// Reads as far as the cells of the input's only tensor, or of the one called `name`.
    pub fn open(input: &mut Input, format: FileFormat, name: Option<&str>) -> Result<Self> {
        let content = match format.encoded() {
            Some(format) => Content::Encoded(format),
            None if format == FileFormat::Npy => Content::Array(npy::read_header(input)?),
            None => {
                let index = Index::read(input)?;
                return Self::of_entry(input, &index.entries[index.find(input, name)?]);
            }
        };
        Ok(Self { subject: input.name().to_owned(), name: None, content })
    }

    /// Moves on to a tensor of a safetensors file.
    pub fn of_entry(input: &mut Input, entry: &Entry) -> Result<Self> {
        let subject = format!("{}: tensor {}", input.name(), quoted(&entry.name));
        let array = entry.array().map_err(|cause| Failure::Tensor(format!("{subject}: {cause}")))?;
        input.skip_to(entry.start)?;
        Ok(Self { subject, name: Some(entry.name.clone()), content: Content::Array(array) })
    }

    pub fn array(&self) -> Option<&StoredArray> {
        match &self.content {
            Content::Array(array) => Some(array),
            Content::Encoded(_) => None,
        }
    }

    /// A plan that reads this tensor as `ty`.
    pub fn plan(&self, ty: Option<&TensorType>, pack_bits: bool, target: Target) -> Plan {
        let source = match &self.content {
            Content::Array(array) => Source::Array(describe(array, ty, pack_bits)),
            Content::Encoded(format) => Source::Encoded(*format),
        };
        Plan { ty: ty.cloned(), ..Plan::new(source, target) }
    }

    /// Carries out `plan`. `watch` sees each piece of input, and `take` each piece of output.
    pub fn transcode(
        &self,
        input: &mut Input,
        plan: Plan,
        mut watch: impl FnMut(&[u8], bool),
        mut take: impl FnMut(&codec::Description, &[u8]) -> Result,
    ) -> Result<Transcoder> {
        let whole = matches!(&plan.source, Source::Array(Array { view: Some(_), .. }));
        let position = |index| self.array()?.position(index, !whole);
        let explain = |error| wording::explain(&error, &self.subject, position);
        let mut transcoder = Transcoder::try_new(plan, memory::limits()).map_err(explain)?;
        let (mut chunk, mut out) = (Vec::new(), codec::Output::default());
        let mut left = self.array().map(StoredArray::byte_len);
        loop {
            let last = match &mut left {
                Some(left) => {
                    let len = CHUNK.min(*left);
                    input.read_exact(len, &mut chunk)?;
                    *left -= len;
                    *left == 0
                }
                None => input.read(CHUNK, &mut chunk)? < CHUNK,
            };
            if whole && !last {
                continue;
            }
            watch(&chunk, last);
            let mut rest = &chunk[..];
            loop {
                let progress = step(&mut transcoder, &mut rest, last, &mut out).map_err(explain)?;
                if let Some(description) = transcoder.description() {
                    take(description, &out.bytes)?;
                    out.bytes.clear();
                }
                input.show_progress();
                if progress == Progress::Done {
                    break;
                }
            }
            if last {
                return Ok(transcoder);
            }
            chunk.clear();
        }
    }
}

/// The type that encoded input declares, found without using the input up. A fault is left for
/// the real run to report.
pub fn peek_type(input: &mut Input, plan: &Plan) -> Result<Option<TensorType>> {
    let plan = Plan { target: Target::Summary, ..plan.clone() };
    let Ok(mut probe) = Transcoder::try_new(plan, memory::limits()) else { return Ok(None) };
    let (mut seen, mut fed, mut last) = (Vec::new(), 0, false);
    while probe.description().is_none() {
        if fed == seen.len() && !last {
            last = input.read(CHUNK, &mut seen)? < CHUNK;
        }
        let mut rest = &seen[fed..];
        let progress = step(&mut probe, &mut rest, last, &mut codec::Output::default());
        fed = seen.len() - rest.len();
        if progress.is_err() {
            break;
        }
    }
    input.put_back(seen);
    Ok(probe.description().map(|description| description.ty.clone()))
}

pub fn step(
    transcoder: &mut Transcoder,
    input: &mut &[u8],
    last: bool,
    out: &mut codec::Output,
) -> codec::Result<Progress> {
    if last { transcoder.finish(input, out) } else { transcoder.push(input, out) }
}

fn describe(stored: &StoredArray, ty: Option<&TensorType>, pack_bits: bool) -> Array {
    let mut array = Array::new(stored.layout.element_type).with_shape(stored.shape.clone());
    (array.layout, array.pack_bits) = (stored.layout, pack_bits);
    if !stored.fortran_order {
        return array;
    }
    if pack_bits || ty.is_some_and(|ty| !ty.is_dense()) {
        // Bits run along the last axis and blocks along the first, so the axes must keep their places.
        array.view = Some(View { byte_offset: 0, byte_strides: stored.fortran_strides() });
        return array;
    }
    // Fortran order is row-major order with the axes reversed.
    let rank = stored.shape.len();
    array.indexed_dimensions = match ty.filter(|ty| ty.dimensions().len() == rank) {
        Some(ty) => ty.indexed().map(|dimension| dimension.name().to_owned()).collect(),
        None => Array::default_names(rank).map(|name| name.as_ref().to_owned()).collect(),
    };
    array.indexed_dimensions.reverse();
    array.shape.reverse();
    array
}
