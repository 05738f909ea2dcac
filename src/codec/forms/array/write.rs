use crate::codec::cells::Unpacker;
use crate::codec::error::Result;
use crate::codec::forms::{Addresses, Blocks, Extent, Output, Writer};
use crate::codec::types::{ElementType, LabelSlice};

pub(crate) struct ArrayWriter {
    element_type: ElementType,
    unpacker: Option<Unpacker>,
}

impl ArrayWriter {
    /// With an unpacker it is given int8 cells, and otherwise finished elements.
    pub fn new(element_type: ElementType, unpacker: Option<Unpacker>) -> Self {
        Self { element_type, unpacker }
    }
}

impl Writer for ArrayWriter {
    fn extent(&self) -> Extent {
        let size = self.element_type.size() as u64 * if self.unpacker.is_some() { 8 } else { 1 };
        Extent {
            least_per_cell: size,
            most_per_cell: size,
            most_per_block: 0,
            overhead: Some(0),
            verbatim: self.unpacker.is_none(),
        }
    }

    fn block(&mut self, address: LabelSlice, out: &mut Output) -> Result<()> {
        out.labels.append(address);
        Ok(())
    }

    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        match blocks.addresses {
            Addresses::Numbered(first) => out.labels.push_numbers(first..first + blocks.count as u64),
            Addresses::Chosen(first, places) => {
                out.labels.push_numbers(places.iter().map(|&place| first + place as u64));
            }
            Addresses::Listed(labels) => out.labels.append(labels),
        }
        self.cells(blocks.cells, out);
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        match &self.unpacker {
            Some(unpacker) => unpacker.unpack(cells, &mut out.bytes),
            None => out.bytes.extend_from_slice(cells),
        }
    }
}
