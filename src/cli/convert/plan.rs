//! Turns the flags into a plan for one tensor.

use super::options::Options;
use crate::cli::failure::Result;
use crate::cli::files::{FileFormat, Input};
use crate::cli::tensor::{Tensor, peek_type};
use crate::codec::{CellType, Conversion, ElementType, Plan, Rounding, Source, Target};

/// The plan, and what the elements really are where the codec is told otherwise.
pub fn make(
    input: &mut Input,
    tensor: &Tensor,
    to: FileFormat,
    options: &Options,
) -> Result<(Plan, Option<ElementType>)> {
    let Options { mut element_type, unpack_bits, pack_bits, cell_type, .. } = *options;
    let target = to.encoded().map_or(Target::Array { element_type, unpack_bits }, Target::Encoded);
    let conversion = options.conversion();
    let mut plan = Plan { cell_type, conversion, ..tensor.plan(options.ty.as_ref(), pack_bits, target) };
    if to.encoded().is_some() || pack_bits {
        return Ok((plan, None));
    }

    let storable =
        |own| if to == FileFormat::Npy && own == ElementType::BFloat16 { ElementType::Float32 } else { own };
    match &mut plan.source {
        Source::Array(array) if unpack_bits => {
            // numpy.packbits gives uint8, with the same bits.
            if array.layout.element_type == ElementType::UInt8 {
                array.layout.element_type = ElementType::Int8;
            }
        }
        Source::Array(array) => {
            let from = array.layout.element_type;
            let wanted = element_type.unwrap_or(storable(from));
            if from == wanted
                && matches!(from, ElementType::Int64 | ElementType::UInt64)
                && conversion.scale.is_none()
            {
                // No cell type holds these values, but doubles that stay doubles keep every bit.
                array.layout.element_type = ElementType::Float64;
                return Ok((Plan::new(plan.source, Target::array(None)), Some(from)));
            }
            plan = between_arrays(plan, from, wanted);
        }
        Source::Encoded(_) if to == FileFormat::Npy && element_type.is_none() => {
            let ty = if plan.ty.is_some() { plan.ty.clone() } else { peek_type(input, &plan)? };
            element_type = ty.map(|ty| storable(ty.cell_type().element_type()));
            plan.target = Target::Array { element_type, unpack_bits };
        }
        Source::Encoded(_) => {}
    }
    Ok((plan, None))
}

/// Elements pass through cells on their way, which must not change the result.
fn between_arrays(plan: Plan, from: ElementType, to: ElementType) -> Plan {
    let as_cells = |end| CellType::ALL.into_iter().find(|cells| cells.element_type() == end);
    let cell_type = as_cells(to).or(as_cells(from)).unwrap_or(CellType::Double);
    let Conversion { mut rounding, scale, .. } = plan.conversion;
    if rounding == Rounding::Vespa && from.integer_range().is_some() && scale.is_none() {
        // Integers are not rounded by default, even once they are doubles.
        rounding = Rounding::Exact;
    }
    let conversion = Conversion { rounding, ..plan.conversion };
    Plan { target: Target::array(Some(to)), cell_type: Some(cell_type), conversion, ..plan }
}
