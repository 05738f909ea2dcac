//! The way of a value from the source's layout to the target's, through the tensor's cell type.

use crate::codec::cells::{Conversion, Converter, Rounding};
use crate::codec::error::Result;
use crate::codec::types::{CellType, Layout};

/// Nearly always one conversion. There are two where neither end is the cell type, since the
/// result must be what the tensor would hold: 0.1 in the text of a float tensor is the float 0.1.
pub(super) struct Cast {
    first: Converter,
    second: Option<Box<(Converter, Vec<u8>)>>,
}

impl Cast {
    pub fn direct(from: Layout, to: Layout, conversion: Conversion) -> Self {
        Self { first: Converter::new(from, to, conversion), second: None }
    }

    /// From an array's elements, which the conversion turns into cells.
    pub fn of_elements(from: Layout, cell_type: CellType, to: Layout, conversion: Conversion) -> Self {
        if [from, to].iter().any(|end| end.element_type == cell_type.element_type()) {
            return Self::direct(from, to, conversion);
        }
        Self::through(from, conversion, cell_type, Conversion { scale: None, ..conversion }, to)
    }

    /// From numbers in text, which are read as Vespa reads them before the conversion applies.
    pub fn of_numbers(cell_type: CellType, to: Layout, conversion: Conversion) -> Self {
        if cell_type == CellType::Double || to.element_type == cell_type.element_type() {
            return Self::direct(Layout::F64, to, conversion);
        }
        let rounding = if cell_type == CellType::Int8 { conversion.rounding } else { Rounding::Vespa };
        Self::through(
            Layout::F64,
            Conversion { rounding, scale: None, ..conversion },
            cell_type,
            conversion,
            to,
        )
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
        let outcome = self.first.convert(input, first_index, cells);
        // A fault in the cells that did come out is earlier than the one that stopped them.
        second.convert(cells, first_index, out).and(outcome)
    }
}
