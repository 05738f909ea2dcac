//! Turns the flags into a plan for one tensor.

use super::options::Options;
use crate::cli::failure::Result;
use crate::cli::tensor::{Tensor, peek_type};
use crate::codec::{ElementType, Plan, Source, Target};
use crate::files::{FileFormat, Input};

pub fn make(input: &mut Input, tensor: &Tensor, to: FileFormat, options: &Options) -> Result<Plan> {
    let Options { element_type, unpack_bits, cell_type, .. } = *options;
    let target = to.encoded().map_or(Target::Array { element_type, unpack_bits }, Target::Encoded);
    let conversion = options.conversion();
    // Between arrays, a type is only for truncating, or gave raw bytes their shape.
    let ty = options
        .ty
        .as_ref()
        .filter(|_| tensor.array().is_none() || to.encoded().is_some() || conversion.truncate);
    let mut plan = Plan { cell_type, ..tensor.plan(ty, conversion, target) };
    if let (Source::Array(array), true) = (&mut plan.source, unpack_bits)
        && array.layout.element_type == ElementType::UInt8
    {
        // numpy.packbits gives uint8, with the same bits.
        array.layout.element_type = ElementType::Int8;
    }

    let keeps_elements =
        element_type.is_none() && !(unpack_bits || conversion.pack_bits || conversion.reinterpret);
    if to == FileFormat::Npy && keeps_elements {
        let own = match (&plan.source, &plan.ty) {
            (Source::Array(array), _) => Some(array.layout.element_type),
            (Source::Encoded(_), Some(ty)) => Some(ty.cell_type().element_type()),
            (Source::Encoded(_), None) => peek_type(input, &plan)?.map(|ty| ty.cell_type().element_type()),
        };
        if own == Some(ElementType::BFloat16) {
            // numpy lacks it, and this loses nothing.
            plan.target = Target::array(Some(ElementType::Float32));
        }
    }
    Ok(plan)
}
