//! The target's end of the pipeline: its writer, and the order that it wants cells and labels in.

use super::goal::Goal;
use super::{Description, Target};
use crate::codec::cells::{Axis, Gather, Unpacker};
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{ArrayWriter, Extent, Output, Summarizer, Writer};
use crate::codec::limits;
use crate::codec::types::{CellType, Dimension, LabelSlice, Labels, Layout, TensorType};

pub(super) struct Outlet {
    pub description: Description,
    pub writer: Box<dyn Writer>,
    pub extent: Extent,
    /// Reads a held block in the target's order, if that is not the source's.
    pub transpose: Option<Box<Gather>>,
    /// For each label of the target, its position in the source. Empty if they are the same.
    label_order: Vec<usize>,
    address: Labels,
}

impl Outlet {
    /// Starts the output for a `source` whose sizes are fixed. `layout` is what the writer is given.
    pub fn open(
        source: &TensorType,
        blocks: Option<u64>,
        layout: Layout,
        goal: &Goal,
        out: &mut Output,
    ) -> Result<Self> {
        let ty = source.clone().with_cell_type(goal.cell_type_for(source));
        let ty = match (goal.target, &goal.order) {
            (Target::Summary, _) => ty,
            (_, Some(order)) if ty.dimensions().len() > 1 => ty.ordered_as(order),
            _ => ty.sorted(),
        };
        let start = out.bytes.len();
        let (mut element_type, mut unpacks) = (ty.cell_type().element_type(), false);
        let writer: Box<dyn Writer> = match goal.target {
            Target::Encoded(format) => format.writer(&ty, blocks, out)?,
            Target::Summary => Box::new(Summarizer::new(&ty)),
            Target::Array { element_type: chosen, unpack_bits } => {
                (element_type, unpacks) = (chosen.unwrap_or(element_type), unpack_bits);
                let unpacker = unpack_bits.then(|| {
                    check_packed(&ty)?;
                    Unpacker::try_new(element_type.layout(), goal.conversion)
                });
                Box::new(ArrayWriter::new(element_type, unpacker.transpose()?))
            }
        };

        let extent = writer.extent();
        let cell_bytes = |blocks: u64| ty.block_len().unwrap_or_default() * blocks * extent.least_per_cell;
        let least = (out.bytes.len() - start) as u64 + cell_bytes(blocks.unwrap_or(0));
        goal.check_output(least)?;
        let total_bytes = extent.overhead.map(|overhead| least + overhead);
        let (transpose, label_order) = if ty.dimensions().len() > 1 {
            (transpose(source, &ty, layout.size()), label_order(source, &ty))
        } else {
            Default::default()
        };
        let description = Description { ty, blocks, element_type, unpack_bits: unpacks, total_bytes };
        Ok(Self { description, writer, extent, transpose, label_order, address: Labels::default() })
    }

    /// Whether cells and labels go out in the order that they come in.
    pub fn keeps_order(&self) -> bool {
        self.transpose.is_none() && self.label_order.is_empty()
    }

    /// Starts a block, given its labels in the order of the source.
    #[inline]
    pub fn block(&mut self, address: LabelSlice, out: &mut Output) -> Result<()> {
        if self.label_order.is_empty() {
            return self.writer.block(address, out);
        }
        self.address.clear();
        self.address.extend(self.label_order.iter().map(|&position| address.get(position)));
        self.writer.block(self.address.all(), out)
    }
}

fn check_packed(ty: &TensorType) -> Result<()> {
    match ty.indexed().last().and_then(Dimension::fixed_size) {
        Some(size) if ty.cell_type() == CellType::Int8 => {
            limits::check("the unpacked size of an axis", size * 8, u32::MAX.into())
        }
        _ => Err(Fault::Request("needs int8 cells and an indexed dimension").in_field("unpack_bits")),
    }
}

/// Where each of the `target` dimensions is among the `source` ones, if they differ in order.
fn positions<'a, I: Iterator<Item = &'a Dimension> + Clone>(source: I, target: I) -> Vec<usize> {
    if source.clone().eq(target.clone()) {
        return Vec::new();
    }
    target.filter_map(|wanted| source.clone().position(|dimension| dimension == wanted)).collect()
}

fn label_order(source: &TensorType, target: &TensorType) -> Vec<usize> {
    positions(source.mapped(), target.mapped())
}

fn transpose(source: &TensorType, target: &TensorType, size: usize) -> Option<Box<Gather>> {
    let order = Some(positions(source.indexed(), target.indexed())).filter(|order| !order.is_empty())?;
    let axes = Axis::row_major(source.indexed().filter_map(Dimension::fixed_size), size);
    let gather = Gather::new(size, 0, order.into_iter().map(|position| axes[position]));
    (!gather.is_contiguous()).then(|| Box::new(gather))
}
