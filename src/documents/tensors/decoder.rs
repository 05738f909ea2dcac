//! Reads tensors of one type, in any of Vespa's JSON forms.

use std::borrow::Cow;

use super::{Cells, explain, limits};
use crate::codec::{self, ElementType, Format, Output, Plan, Source, Target, TensorType, Transcoder};
use crate::documents::Outcome;
use crate::documents::json::Json;

const NULL_CELL: &str =
    "a cell is null, which is how Vespa writes NaN and infinity; ask it for tensors in hex, which keeps them";

pub struct Decoder {
    ty: TensorType,
    transcoder: Transcoder,
    out: Output,
}

impl Decoder {
    /// The array has its axes and labels in the order in which `ty` names the dimensions.
    pub fn new(ty: TensorType, element_type: Option<ElementType>) -> Self {
        Self::of_plan(Plan::new(Source::Encoded(Format::Json), Target::array(element_type)), ty)
    }

    /// One that refuses hex, for a cell type that is only assumed.
    pub fn of_numbers(ty: TensorType) -> Self {
        let plan = Plan::new(Source::Encoded(Format::Json), Target::array(None));
        Self::of_plan(Plan { reads_constant: true, ..plan }, ty)
    }

    fn of_plan(plan: Plan, ty: TensorType) -> Self {
        let transcoder = Transcoder::try_new(plan.with_type(ty.clone()), limits());
        Self {
            ty,
            transcoder: transcoder.expect("a plan with no conversion is sound"),
            out: Output::default(),
        }
    }

    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    pub fn read(&mut self, json: Json, cells: &mut Cells) -> Outcome {
        refuse_null(json)?;
        self.run(json, cells).map_err(|error| explain(&error))
    }

    pub(super) fn run(&mut self, json: Json, cells: &mut Cells) -> codec::Result<()> {
        self.out.bytes.clear();
        self.out.labels.clear();
        self.transcoder.run(json.text().as_bytes(), &mut self.out)?;
        std::mem::swap(&mut self.out.bytes, &mut cells.data);
        std::mem::swap(&mut self.out.labels, &mut cells.labels);
        let description = self.transcoder.description().expect("a whole tensor has a description");
        cells.layout = description.element_type.layout();
        cells.blocks = description.blocks.filter(|_| !self.ty.is_dense());
        cells.shape.clear();
        cells.shape.extend(description.ty.indexed().filter_map(codec::Dimension::fixed_size));
        Ok(())
    }
}

/// The codec would read it as NaN, which it may not have been.
pub(super) fn refuse_null(json: Json) -> Outcome {
    let may_have = memchr::memchr(b'u', json.text().as_bytes()).is_some();
    if may_have && json.has_null() { Err(NULL_CELL.to_owned()) } else { Ok(()) }
}

/// The type that a tensor's `type` key gives. A label may be "type" too, but has no such value.
pub fn own_type(json: Json<'_>) -> Option<Cow<'_, str>> {
    let mut found = None;
    // An error ends the search early.
    let _ = json.is_object().then(|| {
        json.each_member(|key, value| {
            let is_type = |text: &Cow<str>| text.starts_with("tensor<") || text.starts_with("tensor(");
            found = (key == "type").then(|| value.string().ok().filter(is_type)).flatten();
            if found.is_some() { Err(String::new()) } else { Ok(()) }
        })
    });
    found
}
