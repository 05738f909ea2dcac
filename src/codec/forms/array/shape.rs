//! Settles an array's type and shape from all that a request says about them.

use super::{Array, View};
use crate::codec::cells::Axis;
use crate::codec::error::{Error, Fault, Result};
use crate::codec::limits::{self, MAX_CELLS, MAX_SIZE};
use crate::codec::types::{CellType, Dimension, Size, TensorType};

/// What is known only when all input is there.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub bytes: u64,
    pub labels: u64,
}

pub(super) struct Shape {
    /// In the order of the array's axes and labels. With packed bits, it has the packed size.
    pub ty: TensorType,
    /// One for a dense tensor.
    pub blocks: Option<u64>,
    /// Elements along the last axis.
    pub row_len: u64,
    /// Elements in a block.
    pub block_len: u64,
}

impl Shape {
    pub fn settle(
        array: &Array,
        expected: Option<&TensorType>,
        cell_type: Option<CellType>,
        totals: Option<Totals>,
    ) -> Result<Self> {
        let mut ty = stated_type(array, expected, cell_type)?;
        if let Some(expected) = expected {
            let lacks_block_axis = !expected.is_dense() && array.shape.len() == expected.indexed().count();
            if lacks_block_axis && !array.shape.is_empty() {
                return Err(ty
                    .mismatch(expected, "; with mapped dimensions, axis 0 of the shape counts the blocks")
                    .into());
            }
            ty.agree_with(expected)?;
        }
        if array.pack_bits && (ty.cell_type() != CellType::Int8 || ty.indexed().next().is_none()) {
            return Err(Fault::Request("needs int8 cells and an indexed dimension").in_field("pack_bits"));
        }

        let mapped = ty.mapped().count() as u64;
        let mut blocks = if mapped == 0 { Some(1) } else { array.shape.first().copied() };
        let bytes = totals.filter(|_| array.view.is_none()).map(|totals| totals.bytes);
        if let (None, Some(Totals { labels: labels @ 1.., .. })) = (blocks, totals) {
            blocks = Some(whole_groups("labels", labels, mapped, &ty)?);
        }
        let size = array.layout.size() as u64;
        let elements = bytes
            .map(|bytes| whole_groups("bytes", bytes, size, &array.layout.element_type.name()))
            .transpose()?;
        let packing = if array.pack_bits { 8 } else { 1 };
        if ty.block_len().is_none() {
            let (Some(elements), Some(blocks @ 1..), false) = (elements, blocks, array.pack_bits) else {
                return Err(ty.unknown_size().in_field("shape"));
            };
            let block_len = whole_groups("elements", elements, blocks, &ty)?;
            ty.bind_by_count(block_len, "elements")?;
        }

        let last_size = ty.indexed().last().and_then(Dimension::fixed_size).unwrap_or(1);
        let row_len = array.shape.last().filter(|_| array.pack_bits).copied().unwrap_or(last_size * packing);
        let block_len = (ty.block_len().unwrap_or_default() / last_size).saturating_mul(row_len);
        if let (None, Some(elements)) = (blocks, elements) {
            blocks = Some(whole_groups("elements", elements, block_len, &ty)?);
        }
        let shape = Self { ty, blocks, row_len, block_len };
        let expected = block_len.saturating_mul(blocks.unwrap_or(1));
        if let Some(found) = elements.filter(|&found| found != expected) {
            return Err(shape.wrong_count("elements", found, expected));
        }
        limits::check("the number of blocks", blocks.unwrap_or(0), MAX_SIZE)?;
        limits::check("the number of elements", expected.max(block_len), MAX_CELLS)?;
        Ok(shape)
    }

    /// The shape as it goes into a message.
    pub fn brief(&self) -> String {
        match self.blocks {
            Some(blocks) if !self.ty.is_dense() => format!("{} with {blocks} blocks", self.ty.brief()),
            _ if self.ty.is_scalar() => "a scalar, which is what no shape means,".to_owned(),
            _ => self.ty.brief(),
        }
    }

    pub fn wrong_count(&self, what: &'static str, found: u64, expected: u64) -> Error {
        Fault::Count { what, found, expected, holder: self.brief() }.into()
    }

    /// The axes in the order sent, checked against a buffer of `len` bytes.
    pub fn axes(&self, view: &View, size: usize, len: usize) -> Result<Vec<Axis>> {
        let Some(blocks) = self.blocks else {
            return Err(
                Fault::Request("a view needs a shape, or labels that count its blocks").in_field("shape")
            );
        };
        let mut lens: Vec<u64> = (!self.ty.is_dense()).then_some(blocks).into_iter().collect();
        lens.extend(self.ty.indexed().filter_map(Dimension::fixed_size));
        if let (Some(last), false) = (lens.last_mut(), self.ty.is_sparse()) {
            *last = self.row_len;
        }
        let mut axes = Axis::row_major(lens.into_iter(), size);
        if !view.byte_strides.is_empty() && view.byte_strides.len() != axes.len() {
            return Err(self.wrong_count("byte_strides", view.byte_strides.len() as u64, axes.len() as u64));
        }
        axes.iter_mut().zip(&view.byte_strides).for_each(|(axis, &stride)| axis.stride = stride);

        let reaches = axes.iter().map(|axis| (i128::from(axis.len) - 1) * i128::from(axis.stride));
        let first = i128::from(view.byte_offset);
        let start = first + reaches.clone().filter(|&reach| reach < 0).sum::<i128>();
        let end = first + reaches.filter(|&reach| reach > 0).sum::<i128>() + size as i128;
        if blocks > 0 && (start < 0 || end > len as i128) {
            return Err(Fault::View { start, end, len }.into());
        }
        Ok(axes)
    }
}

/// The type that the array's own fields spell, with `expected` filling in only what they omit.
fn stated_type(
    array: &Array,
    expected: Option<&TensorType>,
    cell_type: Option<CellType>,
) -> Result<TensorType> {
    let named = array.mapped_dimensions.len() + array.indexed_dimensions.len();
    TensorType::check_rank(named.max(array.shape.len().saturating_sub(1)) as u64)?;
    let mut dimensions = Vec::new();
    for name in &array.mapped_dimensions {
        dimensions.push(Dimension::try_new(name, Size::Mapped)?);
    }
    if let (Some(expected), true) = (expected, dimensions.is_empty()) {
        dimensions.extend(expected.mapped().cloned());
    }

    let sizes = array.shape.get(usize::from(!dimensions.is_empty())..).unwrap_or_default();
    let mut add = |axis: usize, name: &str| -> Result<()> {
        let size = match sizes.get(axis) {
            Some(&size) if array.pack_bits && axis + 1 == sizes.len() => Size::fixed(name, size.div_ceil(8))?,
            Some(&size) => Size::fixed(name, size)?,
            None => Size::Any,
        };
        dimensions.push(Dimension::try_new(name, size)?);
        Ok(())
    };
    let fits = |names: usize| array.shape.is_empty() || names == sizes.len();
    if !array.indexed_dimensions.is_empty() {
        if !fits(array.indexed_dimensions.len()) {
            let (found, holder) = (array.indexed_dimensions.len() as u64, "the shape".to_owned());
            return Err(Fault::Count { what: "names", found, expected: sizes.len() as u64, holder }
                .in_field("indexed_dimensions"));
        }
        array.indexed_dimensions.iter().enumerate().try_for_each(|(axis, name)| add(axis, name))?;
    } else if let Some(expected) = expected.filter(|expected| fits(expected.indexed().count())) {
        expected.indexed().enumerate().try_for_each(|(axis, dimension)| add(axis, dimension.name()))?;
    } else {
        Array::default_names(sizes.len())
            .enumerate()
            .try_for_each(|(axis, name)| add(axis, name.as_ref()))?;
    }

    let natural =
        if array.pack_bits { CellType::Int8 } else { array.layout.element_type.default_cell_type() };
    let cell_type = cell_type.or(expected.map(TensorType::cell_type)).unwrap_or(natural);
    TensorType::try_new(if dimensions.is_empty() { CellType::Double } else { cell_type }, dimensions)
}

fn whole_groups(what: &'static str, found: u64, group: u64, holder: &dyn std::fmt::Display) -> Result<u64> {
    if !found.is_multiple_of(group) {
        let holder = crate::codec::error::shorten(&holder.to_string(), 300);
        return Err(Fault::Remainder { what, found, group, holder }.into());
    }
    Ok(found / group)
}
