//! One tensor in the input, and its way through a transcoder.

use super::failure::Result;
use super::terminal::report;
use super::{memory, wording};
use crate::codec::{self, Array, Conversion, Format, Plan, Progress, Source, Target, TensorType, Transcoder};
use crate::files::{ArrayFile, Bundle, Compression, FileFormat, Input, Reading, StoredArray};

/// Bytes read at a time: few enough to be still in the cache when they are written.
const CHUNK: u64 = 256 << 10;

pub struct Tensor {
    /// What messages call it.
    pub subject: String,
    /// Its name among several.
    pub name: Option<String>,
    pub content: Content,
}

pub enum Content {
    Array(StoredArray),
    Encoded(Format),
}

impl Tensor {
    /// Reads as far as the cells of the input's only tensor, or of the one that is named.
    pub fn open(input: Input, format: FileFormat, reading: &Reading) -> Result<(Self, Input)> {
        let file = input.name().to_owned();
        if let Some(format) = format.encoded() {
            return Ok((Self { subject: file, name: None, content: Content::Encoded(format) }, input));
        }
        let ArrayFile { input, array, name, notes } = ArrayFile::open(input, format, reading)?;
        notes.iter().for_each(|note| report("note", note));
        Ok((Self::of_array(&file, name, array), input))
    }

    pub fn of_array(file: &str, name: Option<String>, array: StoredArray) -> Self {
        let subject = name.as_ref().map_or(file.to_owned(), |name| Bundle::subject(file, name));
        Self { subject, name, content: Content::Array(array) }
    }

    pub fn array(&self) -> Option<&StoredArray> {
        match &self.content {
            Content::Array(array) => Some(array),
            Content::Encoded(_) => None,
        }
    }

    /// A plan that reads this tensor as `ty`.
    pub fn plan(&self, ty: Option<&TensorType>, conversion: Conversion, target: Target) -> Plan {
        let source = match &self.content {
            Content::Array(array) => Source::Array(describe(array, ty, conversion)),
            Content::Encoded(format) => Source::Encoded(*format),
        };
        Plan { ty: ty.cloned(), conversion, ..Plan::new(source, target) }
    }

    /// Carries out `plan`. `watch` sees each piece of input, and `take` each piece of output.
    pub fn transcode(
        &self,
        input: &mut Input,
        plan: Plan,
        mut watch: impl FnMut(&[u8], bool),
        mut take: impl FnMut(&codec::Description, &codec::Output) -> Result,
    ) -> Result<Transcoder> {
        let mut reordering = self.reordering(&plan)?;
        let is_as_stored = reordering.is_none();
        let explain = |error| {
            wording::explain(&error, &self.subject, |index| self.array()?.position(index, is_as_stored))
        };
        let plan = Plan { reads_constant: input.compression() == Some(Compression::Lz4), ..plan };
        let mut transcoder = Transcoder::try_new(plan, memory::limits()).map_err(explain)?;
        let (mut chunk, mut reordered, mut out) =
            (Vec::new(), codec::Output::default(), codec::Output::default());
        let mut pass = |input: &mut Input, mut rest: &[u8], last: bool| -> Result {
            watch(rest, last);
            loop {
                let progress = step(&mut transcoder, &mut rest, last, &mut out).map_err(explain)?;
                if let Some(description) = transcoder.description() {
                    take(description, &out)?;
                    out.bytes.clear();
                    out.labels.clear();
                }
                input.show_progress();
                if progress == Progress::Done {
                    return Ok(());
                }
            }
        };
        let (mut left, mut last) = (self.array().map(StoredArray::byte_len), false);
        while !last {
            chunk.clear();
            last = match &mut left {
                Some(left) => {
                    let len = CHUNK.min(*left);
                    input.read_exact(len, &mut chunk)?;
                    *left -= len;
                    *left == 0
                }
                None => input.read(CHUNK, &mut chunk)? < CHUNK,
            };
            let Some(reordering) = &mut reordering else {
                pass(input, &chunk, last)?;
                continue;
            };
            let (mut rest, mut progress) = (&chunk[..], Progress::Paused);
            while progress == Progress::Paused {
                progress = step(reordering, &mut rest, last, &mut reordered).map_err(explain)?;
                pass(input, &reordered.bytes, last && progress == Progress::Done)?;
                reordered.bytes.clear();
            }
        }
        Ok(transcoder)
    }

    /// Puts an array in row-major order first, if `plan` cannot read it as it is stored.
    fn reordering(&self, plan: &Plan) -> Result<Option<Transcoder>> {
        let Some(stored) =
            self.array().filter(|stored| must_reorder(stored, plan.ty.as_ref(), plan.conversion))
        else {
            return Ok(None);
        };
        let source = Source::Array(describe(stored, None, Conversion::default()));
        let made = Transcoder::try_new(Plan::new(source, Target::array(None)), memory::limits());
        made.map(Some).map_err(|error| wording::explain(&error, &self.subject, |_| None))
    }
}

/// The type that encoded input declares, found without using the input up. A fault is left for
/// the real run to report.
pub fn peek_type(input: &mut Input, plan: &Plan) -> Result<Option<TensorType>> {
    let plan = Plan { target: Target::Summary, conversion: Conversion::default(), ..plan.clone() };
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

/// Whether the first and the last axes have their own meaning, so that they must keep their places.
fn must_reorder(stored: &StoredArray, ty: Option<&TensorType>, conversion: Conversion) -> bool {
    let renames_axes = ty.is_none_or(|ty| ty.is_dense() && ty.dimensions().len() == stored.shape.len());
    stored.fortran_order && (conversion.works_on_last_axis() || !renames_axes)
}

fn describe(stored: &StoredArray, ty: Option<&TensorType>, conversion: Conversion) -> Array {
    let (array, mut shape, rank) =
        (Array::new(stored.layout.element_type), stored.shape.clone(), stored.shape.len());
    if must_reorder(stored, ty, conversion) {
        return array.with_shape(shape);
    }
    let array = array.with_byte_order(stored.layout.order);
    if !stored.fortran_order {
        return array.with_shape(shape);
    }
    // Fortran order is row-major order with the axes reversed.
    let mut names: Vec<_> = match ty {
        Some(ty) => ty.indexed().map(|dimension| dimension.name().to_owned()).collect(),
        None => Array::default_names(rank).map(|name| name.as_ref().to_owned()).collect(),
    };
    names.reverse();
    shape.reverse();
    array.with_shape(shape).with_indexed_dimensions(names)
}
