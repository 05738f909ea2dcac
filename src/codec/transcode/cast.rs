//! The way of a value from the source's layout to the target's, through the tensor's cell type.

use super::output_rules::OutputRules;
use super::plan::Target;
use crate::codec::cells::{Conversion, Converter, Rounding};
use crate::codec::error::{Fault, Result};
use crate::codec::forms::Content;
use crate::codec::remedy::Remedy;
use crate::codec::types::{CellType, Layout};

/// Nearly always one conversion. There are two where neither end is the cell type, since the
/// result must be what the tensor would hold: 0.1 in the text of a float tensor is the float 0.1.
pub(super) struct Cast {
    first: Converter,
    second: Option<Box<(Converter, Vec<u8>)>>,
}

impl Cast {
    /// From what a reader gives as cells.
    pub fn try_new(content: Content, cell_type: CellType, to: Layout, rules: &OutputRules) -> Result<Self> {
        let conversion = rules.cell_conversion();
        let from = match content {
            Content::Packed => return Ok(Self::direct(cell_type.layout(), to, Conversion::default())),
            Content::Cells => cell_type.layout(),
            Content::Elements { layout, .. } => layout,
        };
        let to_array = matches!(rules.target, Target::Array { unpack_bits: false, .. });
        if conversion.reinterpret {
            let (source, target) = (from.element_type, to.element_type);
            let reverses =
                target.spells_bits_of(source) || (source == target && source.integer_range().is_some());
            let decodes = to_array && content == Content::Cells;
            if !((!decodes && source.spells_bits_of(target)) || (to_array && reverses)) {
                return Err(Fault::NotBits { from: source.name(), to: target.name() }.in_field("reinterpret"));
            }
        }
        // From array to array there is no tensor between, whose cells would have to hold the values.
        if to_array || [from, to].iter().any(|end| end.element_type == cell_type.element_type()) {
            return Ok(Self::direct(from, to, conversion));
        }
        Ok(Self::through(from, conversion, cell_type, conversion.with_scale(None), to))
    }

    fn direct(from: Layout, to: Layout, conversion: Conversion) -> Self {
        Self { first: Converter::new(from, to, conversion), second: None }
    }

    /// From numbers in text, which are read as Vespa reads them before the conversion applies.
    pub fn of_numbers(cell_type: CellType, to: Layout, conversion: Conversion) -> Self {
        if cell_type == CellType::Double || to.element_type == cell_type.element_type() {
            return Self::direct(Layout::F64, to, conversion);
        }
        let is_integer = cell_type == CellType::Int8;
        let reading = conversion
            .with_rounding(if is_integer { conversion.rounding } else { Rounding::Vespa })
            .with_reinterpret(is_integer && conversion.reinterpret)
            .with_scale(None);
        Self::through(Layout::F64, reading, cell_type, conversion, to)
    }

    fn through(from: Layout, before: Conversion, cell_type: CellType, after: Conversion, to: Layout) -> Self {
        let cell = cell_type.layout();
        let second = Box::new((Converter::new(cell, to, after), Vec::new()));
        Self { first: Converter::new(from, cell, before), second: Some(second) }
    }

    /// Whether values need no buffer on their way.
    pub fn is_direct(&self) -> bool {
        self.second.is_none()
    }

    /// The number of values in `input`.
    #[inline]
    pub fn count(&self, input: &[u8]) -> usize {
        input.len() >> self.first.input_size().ilog2()
    }

    #[inline]
    pub fn apply(&mut self, input: &[u8], first_index: u64, out: &mut Vec<u8>) -> Result<()> {
        let Some((second, cells)) = self.second.as_deref_mut() else {
            return self.first.convert(input, first_index, out);
        };
        cells.clear();
        // A scale would come too late for a number that is not a cell.
        let outcome =
            self.first.convert(input, first_index, cells).map_err(|error| error.without(Remedy::Quantize));
        // A fault in the cells that did come out is earlier than the one that stopped them.
        second.convert(cells, first_index, out).and(outcome)
    }
}
