//! Drops small blocks of zeros, many at a time.

use super::cast::Cast;
use crate::codec::cells::ZeroTest;
use crate::codec::error::Result;
use crate::codec::forms::Blocks;
use crate::codec::types::{ElementType, Layout};

pub(super) struct ZeroFilter {
    /// Bytes of 0 come out as zeros, whatever the conversion.
    input: ZeroTest,
    output: ZeroTest,
    /// The places, among the last blocks, of those that are kept.
    pub kept: Vec<usize>,
    left: Vec<usize>,
    gathered: Vec<u8>,
}

impl ZeroFilter {
    /// For cells that come out in this layout.
    pub fn new(output: Layout) -> Self {
        let (input, output) = (ZeroTest::new(ElementType::UInt8.layout()), ZeroTest::new(output));
        Self { input, output, kept: Vec::new(), left: Vec::new(), gathered: Vec::new() }
    }

    /// Whether any of these converted cells is not zero.
    pub fn has_others(&self, cells: &[u8]) -> bool {
        self.output.first_other(cells).is_some()
    }

    /// Fills the empty `out` with the blocks that do not come out as zeros. An error counts values from `index`.
    pub fn convert_others(
        &mut self,
        blocks: Blocks,
        cast: &mut Cast,
        index: u64,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        // Most of a sparse row is never converted.
        self.input.other_blocks(
            blocks.cells,
            blocks.cells.len() / blocks.count,
            &mut self.kept,
            &mut self.gathered,
        );
        if let Err(error) = cast.apply(&self.gathered, index, out) {
            // Only all of them give the fault its index.
            return cast.apply(blocks.cells, index, out).and(Err(error));
        }
        // Some may have become zeros.
        let len = out.len() / self.kept.len().max(1);
        self.output.other_blocks(out, len, &mut self.left, &mut self.gathered);
        if self.left.len() < self.kept.len() {
            self.left.iter_mut().for_each(|place| *place = self.kept[*place]);
            std::mem::swap(&mut self.kept, &mut self.left);
            out.clone_from(&self.gathered);
        }
        Ok(())
    }
}
