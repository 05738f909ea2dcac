use super::tag::{HAS_CELL_TYPE, HAS_INDEXED, HAS_MAPPED, WIDE};
use crate::codec::error::Result;
use crate::codec::forms::counter::Counter;
use crate::codec::forms::writer::write_each;
use crate::codec::forms::{Addresses, Blocks, Extent, Output, Writer};
use crate::codec::types::{CellType, LabelSlice, TensorType};

pub(in crate::codec) struct BinaryWriter {
    /// The header as far as the count of blocks.
    header: Vec<u8>,
    is_counted: bool,
    cell_size: u64,
}

impl BinaryWriter {
    /// Chooses the plainest tag that fits.
    pub fn new(ty: &TensorType) -> Self {
        let mut header = Vec::with_capacity(32);
        let out = &mut header;
        let (typed, mapped, indexed) = (ty.cell_type() != CellType::Double, !ty.is_dense(), !ty.is_sparse());
        write_int(
            u64::from(typed) * HAS_CELL_TYPE
                + u64::from(mapped) * HAS_MAPPED
                + u64::from(indexed) * HAS_INDEXED,
            out,
        );
        if typed {
            write_int(ty.cell_type() as u64, out);
        }
        if mapped {
            write_int(ty.mapped_count() as u64, out);
            ty.mapped().for_each(|dimension| write_string(dimension.name(), out));
        }
        if indexed {
            write_int(ty.indexed_count() as u64, out);
            for dimension in ty.indexed() {
                write_string(dimension.name(), out);
                write_int(dimension.fixed_size().unwrap_or_default(), out);
            }
        }
        Self { header, is_counted: mapped, cell_size: ty.cell_type().size() as u64 }
    }
}

impl Writer for BinaryWriter {
    fn extent(&self) -> Extent {
        let (size, overhead) = (self.cell_size, (!self.is_counted).then_some(0));
        Extent { least_per_cell: size, most_per_cell: size, most_per_block: 0, overhead, verbatim: true }
    }

    fn begin(&mut self, blocks: u64, out: &mut Output) {
        out.bytes.extend_from_slice(&self.header);
        if self.is_counted {
            write_int(blocks, &mut out.bytes);
        }
    }

    fn block(&mut self, address: LabelSlice, out: &mut Output) -> Result<()> {
        address.iter().for_each(|label| write_string(label, &mut out.bytes));
        Ok(())
    }

    /// Numbered blocks are how token embeddings are stored, so they have a loop of their own.
    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        let Addresses::Numbered(first) = blocks.addresses else { return write_each(self, blocks, out) };
        let out = &mut out.bytes;
        out.reserve(blocks.cells.len() + blocks.count * Counter::SIZE);
        let mut counter = super::counter(first);
        for cells in blocks.cells.chunks_exact(blocks.cells.len() / blocks.count) {
            counter.write_and_step(out);
            out.extend_from_slice(cells);
        }
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        out.bytes.extend_from_slice(cells);
    }
}

#[inline]
fn write_int(value: u64, out: &mut Vec<u8>) {
    if value < 128 {
        out.push(value as u8);
    } else {
        out.extend_from_slice(&(value as u32 | WIDE).to_be_bytes());
    }
}

#[inline]
fn write_string(text: &str, out: &mut Vec<u8>) {
    write_int(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}
