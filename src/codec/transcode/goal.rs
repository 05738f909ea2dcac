//! The target's half of a plan.

use super::Target;
use crate::codec::cells::Conversion;
use crate::codec::error::{Fault, Result};
use crate::codec::types::{CellType, Layout, TensorType};

pub(super) struct Goal {
    pub target: Target,
    /// Names an array's dimensions in the order wanted.
    pub order: Option<TensorType>,
    pub cell_type: Option<CellType>,
    pub conversion: Conversion,
    pub max_output: u64,
}

impl Goal {
    pub fn cell_type_for(&self, source: &TensorType) -> CellType {
        match self.target {
            // The only kind of scalar that Vespa's C++ reads.
            Target::Encoded(_) if source.is_scalar() => CellType::Double,
            Target::Encoded(_) => self.cell_type.unwrap_or(source.cell_type()),
            Target::Array { .. } | Target::Summary => source.cell_type(),
        }
    }

    pub fn check_output(&self, needed: u64) -> Result<()> {
        if needed > self.max_output {
            Err(Fault::OutputTooLarge { needed, limit: self.max_output }.into())
        } else {
            Ok(())
        }
    }

    /// What the writer is given for each cell.
    pub fn layout_for(&self, source: &TensorType) -> Layout {
        let cell_type = self.cell_type_for(source);
        match self.target {
            Target::Encoded(_) | Target::Array { unpack_bits: true, .. } => cell_type.layout(),
            Target::Array { element_type, .. } => element_type.unwrap_or(cell_type.element_type()).layout(),
            Target::Summary => Layout::F64,
        }
    }

    /// The conversion of cells. Unpacking applies the caller's to the bits.
    pub fn cell_conversion(&self) -> Conversion {
        match self.target {
            Target::Array { unpack_bits: true, .. } => Conversion::default(),
            _ => self.conversion,
        }
    }
}
