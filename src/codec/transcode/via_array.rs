//! Work along the last axis of an encoded tensor. It is decoded to an array of its own cells on
//! the way, which puts them in order, and then treated as any array is.

use super::pass::{Follows, Pass, Progress};
use super::plan::{Description, Plan, Source, Target};
use crate::codec::cells::{Conversion, Rounding};
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{Array, Origin, Output};
use crate::codec::limits::Limits;
use crate::codec::types::{CellType, Size, TensorType};

/// The second half, which takes what the decoding pass gives.
pub(super) struct ViaArray {
    plan: Plan,
    limits: Limits,
    /// The pass, and the array that it was made for.
    encoding: Option<(Pass, Description)>,
    has_started: bool,
    decoded: Output,
    /// Bytes of `decoded` that have been taken.
    taken: usize,
    is_decoded: bool,
}

impl ViaArray {
    /// Returns the decoding pass too.
    pub fn try_new(plan: Plan, limits: Limits) -> Result<(Pass, Self)> {
        let Conversion { truncate, rounding, saturate, reinterpret, .. } = plan.conversion;
        let ty = match plan.ty.clone() {
            Some(ty) if truncate => Some(ty.with_last_size(Size::Any)),
            None if truncate => {
                return Err(Fault::Invalid("needs a type, which says how much to keep").in_field("truncate"));
            }
            ty => ty,
        };
        // Numbers in text become cells as Vespa reads them, which leaves no choice for floats.
        let is_integer = ty.as_ref().is_some_and(|ty| ty.cell_type() == CellType::Int8);
        let rounding = if is_integer { rounding } else { Rounding::Vespa };
        let conversion = Conversion { rounding, saturate, reinterpret, ..Conversion::default() };
        let decoding = Plan { ty, conversion, target: Target::array(None), cell_type: None, ..plan.clone() };
        // The array is larger than the result, by as much as packing saves.
        let decoding_limits = limits.clone().with_max_output(limits.max_output.saturating_mul(64));
        let (encoding, has_started, decoded, taken, is_decoded) = Default::default();
        Ok((
            Pass::new(decoding, Origin::Caller, decoding_limits),
            Self { plan, limits, encoding, has_started, decoded, taken, is_decoded },
        ))
    }

    pub fn reset(&mut self) {
        self.decoded.bytes.clear();
        self.decoded.labels.clear();
        (self.has_started, self.taken, self.is_decoded) = (false, 0, false);
    }

    /// The pass that writes the result, once the array is described.
    pub fn encoding(&self) -> Option<&Pass> {
        self.encoding.as_ref().filter(|_| self.has_started).map(|(pass, _)| pass)
    }

    pub fn run(
        &mut self,
        decoding: &mut Pass,
        input: &mut &[u8],
        follows: Follows,
        out: &mut Output,
        fuel: &mut usize,
    ) -> Result<Progress> {
        let mut progress = Progress::Paused;
        loop {
            if let (Some((encoding, _)), true) = (&mut self.encoding, self.has_started) {
                self.decoded.labels.iter().try_for_each(|label| encoding.push_label(label))?;
                self.decoded.labels.clear();
                let mut rest = &self.decoded.bytes[self.taken..];
                let follows = if self.is_decoded { Follows::Nothing } else { Follows::MoreInput };
                let encoded = encoding.run(&mut rest, follows, out, fuel)?;
                self.taken = self.decoded.bytes.len() - rest.len();
                if encoded == Progress::Paused || self.is_decoded {
                    return Ok(encoded);
                }
                self.decoded.bytes.clear();
                self.taken = 0;
            }
            if progress == Progress::Done {
                return Ok(progress);
            }
            progress = decoding.run(input, follows, &mut self.decoded, fuel)?;
            self.is_decoded = progress == Progress::Done && follows == Follows::Nothing;
            if let Some(array) =
                decoding.pipeline().and_then(|pipeline| pipeline.description()).filter(|_| !self.has_started)
            {
                self.start(array)?;
            }
            if progress == Progress::Paused {
                return Ok(progress);
            }
        }
    }

    fn start(&mut self, array: &Description) -> Result<()> {
        match &mut self.encoding {
            Some((pass, known)) if known == array => pass.reset(None),
            slot => *slot = Some((encoding_pass(&self.plan, array, &self.limits)?, array.clone())),
        }
        self.has_started = true;
        Ok(())
    }
}

fn encoding_pass(plan: &Plan, array: &Description, limits: &Limits) -> Result<Pass> {
    let Conversion { truncate, pack_bits, .. } = plan.conversion;
    let len = array.ty.last_size().unwrap_or(1);
    let kept = match plan.ty.as_ref().filter(|_| truncate) {
        Some(wanted) if wanted.last_size() > Some(len) => return Err(array.ty.mismatch(wanted, "").into()),
        wanted => wanted.and_then(TensorType::last_size).unwrap_or(len),
    };
    let (own, size) =
        if pack_bits { (CellType::Int8, kept.div_ceil(8)) } else { (array.ty.cell_type(), kept) };
    let (cell_type, target) = match plan.target {
        Target::Array { element_type: None, unpack_bits: false } if !pack_bits => {
            (own, Target::array(Some(array.element_type)))
        }
        Target::Encoded(_) => (plan.cell_type.unwrap_or(own), plan.target),
        target => (own, target),
    };
    let ty = array.ty.clone().with_last_size(Size::Fixed(size as u32)).with_cell_type(cell_type);
    let source = Source::Array(Array::new(array.element_type).with_shape(array.shape()));
    let plan = Plan { source, target, ty: Some(ty), cell_type: None, ..plan.clone() };
    Ok(Pass::new(plan, Origin::Decoded { kept }, limits.clone()))
}
