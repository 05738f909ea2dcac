//! The target's end of the pipeline: its writer, and the order that it wants cells and labels in.

use super::output_rules::OutputRules;
use super::plan::{Description, Target};
use super::spilled::Reorder;
use crate::codec::cells::{Axis, Gather, Unpacker};
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{ArrayWriter, Content, Extent, Output, Summarizer, Writer};
use crate::codec::limits;
use crate::codec::types::{CellType, Dimension, LabelSlice, Labels, TensorType};

pub(super) struct OrderedWriter {
    /// The type that it is made for.
    pub source: TensorType,
    pub description: Description,
    pub writer: Box<dyn Writer>,
    pub extent: Extent,
    /// The bytes that the last tensor began with.
    pub start_len: usize,
    /// Reads a held block in the target's order, if that is not the source's.
    pub transpose: Option<Box<Gather>>,
    /// For each label of the target, its position in the source. Empty if they are the same.
    label_order: Vec<usize>,
    address: Labels,
}

impl OrderedWriter {
    /// A writer for tensors of the type `source`, whose sizes are fixed.
    pub fn try_new(source: &TensorType, content: Content, rules: &OutputRules) -> Result<Self> {
        let ty = source.clone().with_cell_type(rules.cell_type_for(source));
        let ty = match (rules.target, &rules.order) {
            (Target::Summary, _) => ty,
            (_, Some(order)) if ty.dimensions().len() > 1 => ty.ordered_as(order),
            _ => ty.sorted(),
        };
        let element_type = rules.element_type_for(source, content);
        let unpack_bits = matches!(rules.target, Target::Array { unpack_bits: true, .. });
        let writer: Box<dyn Writer> = match rules.target {
            Target::Encoded(format) => format.writer(&ty)?,
            Target::Summary => Box::new(Summarizer::new(&ty)),
            Target::Array { .. } => {
                let unpacker = unpack_bits.then(|| {
                    check_packed(&ty)?;
                    Unpacker::try_new(element_type.layout(), rules.conversion)
                });
                Box::new(ArrayWriter::new(element_type, unpacker.transpose()?))
            }
        };
        let (transpose, label_order) = if ty.dimensions().len() > 1 {
            (transpose(source, &ty, rules.layout_for(source, content).size()), label_order(source, &ty))
        } else {
            Default::default()
        };
        Ok(Self {
            source: source.clone(),
            description: Description { ty, blocks: None, element_type, unpack_bits, total_bytes: None },
            extent: writer.extent(),
            start_len: 0,
            writer,
            transpose,
            label_order,
            address: Labels::default(),
        })
    }

    /// Starts a tensor, unless it is sure to be too large.
    #[inline]
    pub fn begin(&mut self, blocks: Option<u64>, rules: &OutputRules, out: &mut Output) -> Result<()> {
        let (start, counted) = (out.bytes.len(), blocks.unwrap_or(0));
        self.writer.begin(counted, out);
        self.start_len = out.bytes.len() - start;
        let cell_bytes = self.source.block_len().unwrap_or_default() * counted * self.extent.least_per_cell;
        let least = self.start_len as u64 + cell_bytes;
        self.description.blocks = blocks;
        self.description.total_bytes = self.extent.overhead.map(|overhead| least + overhead);
        rules.check_output(least)
    }

    /// Whether cells and labels go out in the order that they come in.
    pub fn keeps_order(&self) -> bool {
        self.transpose.is_none() && self.label_order.is_empty()
    }

    /// How `blocks` of cells of `size` bytes get from the source's order to the target's.
    pub fn reorder(&self, blocks: u64, size: usize) -> Reorder {
        let mut order = positions(self.source.indexed(), self.description.ty.indexed());
        if self.transpose.is_none() {
            order = (0..self.source.indexed_count()).collect();
        }
        Reorder {
            size,
            lens: [blocks]
                .into_iter()
                .chain(self.source.indexed().filter_map(Dimension::fixed_size))
                .collect(),
            order: [0].into_iter().chain(order.into_iter().map(|axis| axis + 1)).collect(),
        }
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
    match ty.last_size() {
        Some(size) if ty.cell_type() == CellType::Int8 => {
            limits::check("the unpacked size of an axis", size * 8, u32::MAX.into())
        }
        _ => Err(Fault::Invalid("needs int8 cells and an indexed dimension").in_field("unpack_bits")),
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
