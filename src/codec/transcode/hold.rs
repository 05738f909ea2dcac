//! The one place where cells wait: for the rest of a block that must be transposed, or for the end
//! of a tensor whose block count, sizes or order of cells is not known in advance.

use crate::codec::error::{Fault, Result};
use crate::codec::limits::{Memory, Purpose};

#[derive(Default)]
pub(super) struct Hold {
    /// Whole blocks of converted cells, in the order of the source, and then maybe part of one.
    pub cells: Vec<u8>,
    /// Whether all blocks are held until the input ends, and not one at a time.
    pub until_end: bool,
    /// Whether cells are placed by address, and do not come in order.
    pub scattered: bool,
    /// A bit for each cell that has been placed.
    placed: Vec<u8>,
    /// Zero cells that have room but are not yet written.
    owed: usize,
}

const UNCOUNTED: Purpose = Purpose {
    work: "holding a tensor until its blocks and sizes are counted",
    advice: "state the shape and all sizes, or convert to JSON or a literal, which need no block count",
};
const SCATTERED: Purpose = Purpose {
    work: "holding a tensor whose cells are listed by address",
    advice: "send it as \"values\" or \"blocks\"",
};

impl Hold {
    /// Makes room for `bytes` more of a tensor that is held until its end.
    pub fn reserve(&mut self, bytes: usize, memory: &mut Memory) -> Result<()> {
        memory.reserve(&mut self.cells, bytes as u64, UNCOUNTED)
    }

    /// Makes room for one block. `order` names the axes in the order that needs no transpose.
    pub fn reserve_block(&mut self, bytes: u64, order: &str, memory: &mut Memory) -> Result<()> {
        let advice = format!("order the axes as ({order}), which needs no transpose");
        memory.reserve(&mut self.cells, bytes, Purpose { work: "transposing", advice: &advice })
    }

    /// Makes room for a block of zeros, which [`fill`](Self::fill) then writes.
    pub fn owe_zeros(&mut self, cells: u64, size: usize, memory: &mut Memory) -> Result<()> {
        memory.reserve(&mut self.cells, cells * size as u64, SCATTERED)?;
        let more_flags = (self.cells.len() / size + cells as usize).div_ceil(8) - self.placed.len();
        memory.reserve(&mut self.placed, more_flags as u64, SCATTERED)?;
        self.owed = cells as usize;
        Ok(())
    }

    /// Writes up to `most` of the zeros that are owed, and says whether that was all.
    pub fn fill(&mut self, most: usize, size: usize) -> bool {
        let cells = self.owed.min(most);
        self.owed -= cells;
        self.cells.resize(self.cells.len() + cells * size, 0);
        self.placed.resize((self.cells.len() / size).div_ceil(8), 0);
        self.owed == 0
    }

    /// Sets the cell at `index` among all that are held.
    pub fn place(&mut self, index: usize, cell: &[u8]) -> Result<()> {
        let (flags, flag) = (&mut self.placed[index / 8], 1 << (index % 8));
        if *flags & flag != 0 {
            return Err(Fault::Duplicate("this cell".to_owned()).into());
        }
        *flags |= flag;
        self.cells[index * cell.len()..][..cell.len()].copy_from_slice(cell);
        Ok(())
    }
}
