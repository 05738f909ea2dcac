//! Reads tensors of one type, in any of Vespa's JSON forms.

use std::borrow::Cow;

use crate::codec::{
    Dimension, ElementType, Format, Output, Plan, Progress, Source, Target, TensorType, Transcoder,
};
use crate::documents::error::{Error, Reason, Result, invalid};
use crate::documents::limits::{MAX_DOCUMENT, Room};
use crate::documents::values::{Cells, Json};

pub struct Decoder {
    ty: TensorType,
    transcoder: Transcoder,
    out: Output,
    /// For a dense type: what Vespa writes before its hex, and a plan for the digits alone.
    hex: Option<(String, Transcoder)>,
}

impl Decoder {
    /// The array has its axes and labels in the order in which `ty` names the dimensions.
    pub fn new(ty: TensorType, element_type: Option<ElementType>, room: &Room) -> Self {
        let plan = |format| Plan::new(Source::Encoded(format), Target::array(element_type));
        let hex = ty
            .is_dense()
            .then(|| Transcoder::try_new(plan(Format::Hex).with_type(ty.clone()), room.codec_limits()).ok());
        let hex = hex.flatten().map(|hex| (format!("{{\"type\":\"{}\",\"values\":\"", ty.canonical()), hex));
        Self { hex, ..Self::of_plan(plan(Format::Json), ty, room) }
    }

    /// One that refuses hex, for a cell type that is only assumed.
    pub fn of_numbers(ty: TensorType, room: &Room) -> Self {
        let plan = Plan::new(Source::Encoded(Format::Json), Target::array(None));
        Self::of_plan(Plan { reads_constant: true, ..plan }, ty, room)
    }

    fn of_plan(plan: Plan, ty: TensorType, room: &Room) -> Self {
        let transcoder = Transcoder::try_new(plan.with_type(ty.clone()), room.codec_limits());
        Self {
            ty,
            transcoder: transcoder.expect("a plan with no conversion is sound"),
            out: Output::default(),
            hex: None,
        }
    }

    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// The codec would read a null as NaN, which it may not have been.
    pub fn read(&mut self, json: Json, cells: &mut Cells) -> Result {
        cells.clear();
        cells.reserve(self.digits(json).map_or(0, str::len))?;
        if let (true, Some((_, transcoder))) = (self.append_hex(json, &mut cells.data), &self.hex) {
            describe(&self.ty, transcoder, cells);
            return Ok(());
        } else if json.has_null() {
            return Err(invalid(
                "a cell is null, which is how Vespa writes NaN and infinity; ask it for tensors in hex, which keeps them",
            ));
        }
        // The cells lend their buffers, so that nothing is left here after a large tensor.
        self.swap(cells);
        let read = self.run(json.text().as_bytes(), cells);
        self.swap(cells);
        read?;
        describe(&self.ty, &self.transcoder, cells);
        Ok(())
    }

    /// Appends the elements of a dense tensor in hex exactly as Vespa writes it, in less time. All else
    /// is for the reader of JSON to explain. The caller makes the room.
    pub fn append_hex(&mut self, json: Json, elements: &mut Vec<u8>) -> bool {
        let (Some(digits), Some((_, transcoder))) = (self.digits(json), &mut self.hex) else { return false };
        let len = elements.len();
        std::mem::swap(&mut self.out.bytes, elements);
        let is_read = transcoder.run(digits.as_bytes(), &mut self.out).is_ok();
        std::mem::swap(&mut self.out.bytes, elements);
        if !is_read {
            elements.truncate(len);
        }
        is_read
    }

    fn digits<'a>(&self, json: Json<'a>) -> Option<&'a str> {
        let digits = json.text().strip_prefix(&*self.hex.as_ref()?.0)?.strip_suffix("\"}")?;
        (digits.len() as u64 == block_bytes(&self.ty).saturating_mul(2)).then_some(digits)
    }

    fn swap(&mut self, cells: &mut Cells) {
        std::mem::swap(&mut self.out.bytes, &mut cells.data);
        std::mem::swap(&mut self.out.labels, &mut cells.labels);
    }

    fn run(&mut self, mut text: &[u8], cells: &mut Cells) -> Result {
        // No option applies to what is read, so the codec's advice would mislead.
        let plain = |error| Error::from(error).without_remedies();
        if self.ty.is_dense() && self.ty.block_len().is_some() {
            cells.reserve(2 * block_bytes(&self.ty) as usize)?;
            return self.transcoder.run(text, &mut self.out).map_err(plain);
        }
        // A few bytes of cells by address may stand for any number of zeros.
        self.transcoder.reset();
        loop {
            let ahead = (8 * text.len()).min(1 << 20);
            cells.reserve(self.out.bytes.len() + self.out.labels.allocated() + ahead)?;
            if self.transcoder.finish(&mut text, &mut self.out).map_err(plain)? != Progress::Paused {
                return Ok(());
            }
        }
    }
}

fn describe(ty: &TensorType, transcoder: &Transcoder, cells: &mut Cells) {
    let description = transcoder.description().expect("a whole tensor has a description");
    cells.layout = description.element_type.layout();
    cells.blocks = description.blocks.filter(|_| !ty.is_dense());
    cells.shape.extend(description.ty.indexed().filter_map(Dimension::fixed_size));
    cells.is_fixed = ty.block_len().is_some();
}

/// At most `u64::MAX`, which also stands for a size that is open.
pub fn block_bytes(ty: &TensorType) -> u64 {
    ty.block_len().unwrap_or(u64::MAX).saturating_mul(ty.cell_type().size() as u64)
}

/// Refuses a type of which no document could hold one block.
pub fn check_size(ty: &TensorType) -> Result {
    let problem = match block_bytes(ty) {
        _ if ty.block_len().is_none() => format!("{ty} leaves a size open"),
        bytes if bytes <= MAX_DOCUMENT as u64 => return Ok(()),
        bytes => format!("{ty} takes {bytes} bytes, and the limit for a document is {MAX_DOCUMENT}"),
    };
    Err(Reason::LimitExceeded.says(problem))
}

/// The type that a tensor's `type` key gives. A label may be "type" too, but has no such value.
pub fn own_type(json: Json<'_>) -> Option<Cow<'_, str>> {
    let text = json.member("type").filter(|value| value.is_string())?.string().ok()?;
    (text.starts_with("tensor<") || text.starts_with("tensor(")).then_some(text)
}
