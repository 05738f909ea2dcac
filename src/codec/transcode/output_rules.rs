//! The target's half of a plan.

use super::plan::{Plan, Target};
use crate::codec::cells::Conversion;
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{Content, Format};
use crate::codec::limits::Limits;
use crate::codec::types::{CellType, ElementType, Layout, TensorType};

pub(super) struct OutputRules {
    pub target: Target,
    /// Names an array's dimensions in the order wanted.
    pub order: Option<TensorType>,
    cell_type: Option<CellType>,
    pub conversion: Conversion,
    pub step: usize,
    max_output: u64,
}

impl OutputRules {
    pub fn new(&Plan { target, ref ty, cell_type, conversion, .. }: &Plan, limits: &Limits) -> Self {
        let order = ty.as_ref().filter(|_| matches!(target, Target::Array { .. })).cloned();
        Self { target, order, cell_type, conversion, step: limits.step, max_output: limits.max_output }
    }

    pub fn cell_type_for(&self, source: &TensorType) -> CellType {
        match self.target {
            // The only kind of scalar that Vespa's C++ reads.
            Target::Encoded(_) if source.is_scalar() => CellType::Double,
            Target::Encoded(_) => self.cell_type.unwrap_or(source.cell_type()),
            Target::Array { .. } | Target::Summary => source.cell_type(),
        }
    }

    /// An array's elements, and otherwise the cells' own type.
    pub fn element_type_for(&self, source: &TensorType, content: Content) -> ElementType {
        let cells = self.cell_type_for(source).element_type();
        match (self.target, content) {
            (Target::Array { element_type: Some(chosen), .. }, _) => chosen,
            (Target::Array { unpack_bits: false, .. }, Content::Elements { original, .. }) => {
                self.conversion.element_type_for(original)
            }
            (Target::Array { unpack_bits: false, .. }, Content::Cells | Content::Packed) => {
                self.conversion.element_type_for(cells)
            }
            (Target::Array { unpack_bits: true, .. } | Target::Encoded(_) | Target::Summary, _) => cells,
        }
    }

    /// What the writer is given for each cell.
    pub fn layout_for(&self, source: &TensorType, content: Content) -> Layout {
        match self.target {
            Target::Encoded(_) | Target::Array { unpack_bits: true, .. } => {
                self.cell_type_for(source).layout()
            }
            Target::Array { unpack_bits: false, .. } => self.element_type_for(source, content).layout(),
            Target::Summary => Layout::F64,
        }
    }

    /// The conversion of cells. Unpacking applies the caller's to the bits.
    pub fn cell_conversion(&self) -> Conversion {
        match self.target {
            Target::Array { unpack_bits: true, .. } => {
                Conversion::default().with_reinterpret(self.conversion.reinterpret)
            }
            Target::Array { unpack_bits: false, .. } | Target::Encoded(_) | Target::Summary => {
                self.conversion
            }
        }
    }

    /// Whether the number of blocks comes before them.
    pub fn needs_count(&self) -> bool {
        matches!(self.target, Target::Array { .. } | Target::Encoded(Format::Binary))
    }

    #[inline]
    pub fn check_output(&self, needed: u64) -> Result<()> {
        if needed > self.max_output {
            Err(Fault::OutputTooLarge { needed, limit: self.max_output }.into())
        } else {
            Ok(())
        }
    }
}
