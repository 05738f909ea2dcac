//! Settles an array's type and sizes: first from all that its plan says, and then from each input.

use super::description::{Array, ArrayOptions, Origin, View};
use crate::codec::cells::Axis;
use crate::codec::error::{Error, Fault, Place, Result, shorten};
use crate::codec::limits::{self, MAX_CELLS, MAX_SIZE};
use crate::codec::types::{CellType, Dimension, Size, TensorType};

/// What is known only when all input is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Totals {
    pub bytes: u64,
    pub labels: u64,
}

/// What the plan says.
pub(super) struct Shape {
    /// In the order of the array's axes and labels, with the last size truncated and packed.
    ty: TensorType,
    /// The axes that count blocks: none, one, or one for each mapped dimension.
    pub block_axes: Vec<u64>,
    /// Elements along the last indexed axis, as they come.
    row_len: Option<u64>,
    /// The most of those that are kept.
    most_kept: u64,
    /// Leading axes of size 1 that the type lacks.
    dropped: usize,
}

/// What one input comes to.
pub(super) struct Sizes {
    pub ty: TensorType,
    /// One for a dense tensor.
    pub blocks: Option<u64>,
    /// Elements along the last axis, and how many of them are kept.
    pub row_len: u64,
    pub kept: u64,
    /// Elements in a block, as they come.
    pub block_elements: u64,
}

impl Shape {
    /// The shape of a mapped row lacks its first axis, which [`set_first_axis`](Self::set_first_axis) gives.
    pub fn try_new(options: &ArrayOptions, is_mapped_row: bool) -> Result<Self> {
        let ArrayOptions { array, expected, conversion, origin, .. } = options;
        let named = array.mapped_dimensions.len() + array.indexed_dimensions.len();
        TensorType::check_rank(named.max(array.shape.len().saturating_sub(1)) as u64)?;
        let mut dimensions = Vec::new();
        for name in &array.mapped_dimensions {
            dimensions.push(Dimension::try_new(name, Size::Mapped)?);
        }
        if let (Some(expected), true) = (expected, dimensions.is_empty()) {
            dimensions.extend(expected.mapped().cloned());
        }
        let mapped = dimensions.len();
        if is_mapped_row && mapped == 0 {
            return Err(Fault::Invalid("are only for a type with mapped dimensions").in_field("block_counts"));
        }

        let with_first_axis;
        let mut axes = &array.shape[..];
        if is_mapped_row && !axes.is_empty() {
            with_first_axis = [&[0], axes].concat();
            axes = &with_first_axis;
        }
        let (dropped, counting) = leading_axes(axes, mapped, options);
        let (block_axes, sizes) = axes[dropped..].split_at(counting);
        let packing = if conversion.pack_bits { 8 } else { 1 };
        let most_kept = match (origin, expected) {
            (Origin::Decoded { kept }, _) => *kept,
            _ if !conversion.truncate => u64::MAX,
            (_, Some(expected)) => expected.last_size().map_or(u64::MAX, |size| size * packing),
            (_, None) => {
                return Err(Fault::Invalid("needs a type, which says how much to keep").in_field("truncate"));
            }
        };
        let last_size = sizes.last().map(|&len| len.min(most_kept).div_ceil(packing));
        add_indexed(&mut dimensions, sizes, last_size, axes.is_empty(), options)?;

        let natural = conversion.cell_type_for(array.layout.element_type);
        let cell_type = options.cell_type.or(expected.as_ref().map(TensorType::cell_type)).unwrap_or(natural);
        let mut ty = TensorType::try_new(
            if dimensions.is_empty() { CellType::Double } else { cell_type },
            dimensions,
        )?;
        if let Some(expected) = expected {
            if !expected.is_dense() && !axes.is_empty() && axes.len() == expected.indexed_count() {
                let hint = "; with mapped dimensions, axis 0 of the shape counts the blocks";
                return Err(ty.mismatch(expected, hint).into());
            }
            ty.agree_with(expected)?;
        }
        check_last_axis(&ty, block_axes.len(), options)?;
        let block_axes = if is_mapped_row && axes.is_empty() { vec![0] } else { block_axes.to_vec() };
        Ok(Self { ty, block_axes, row_len: sizes.last().copied(), most_kept, dropped })
    }

    pub fn mapped_count(&self) -> usize {
        self.ty.mapped_count()
    }

    pub fn set_first_axis(&mut self, len: u64) {
        self.block_axes[0] = len;
    }

    pub fn sizes(&self, options: &ArrayOptions, totals: Option<Totals>) -> Result<Sizes> {
        let ArrayOptions { array, conversion, .. } = options;
        let mut ty = self.ty.clone();
        let is_counted = ty.is_dense() || !self.block_axes.is_empty();
        let mut blocks = is_counted.then(|| self.block_axes.iter().copied().fold(1, u64::saturating_mul));
        let bytes = totals.filter(|_| array.view.is_none()).map(|totals| totals.bytes);
        if let (None, Some(Totals { labels: labels @ 1.., .. })) = (blocks, totals) {
            blocks = Some(whole_groups("labels", labels, ty.mapped_count() as u64, &ty)?);
        }
        let size = array.layout.size() as u64;
        let elements = bytes
            .map(|bytes| whole_groups("bytes", bytes, size, &array.layout.element_type.name()))
            .transpose()?;
        if ty.block_len().is_none() {
            let (Some(elements), Some(blocks @ 1..), false) = (elements, blocks, conversion.pack_bits) else {
                return Err(ty.unknown_size().or_at(Place::Field("shape")));
            };
            let block_len = whole_groups("elements", elements, blocks, &ty)?;
            ty.bind_by_count(block_len, "elements")?;
        }

        let last_size = ty.last_size().unwrap_or(1);
        let (rows, least) = (
            ty.block_len().unwrap_or_default() / last_size,
            last_size * if conversion.pack_bits { 8 } else { 1 },
        );
        let row_len = match (self.row_len, elements, blocks) {
            (Some(len), ..) => len,
            _ if !conversion.truncate || blocks == Some(0) => least,
            (None, Some(elements), Some(blocks)) => {
                whole_groups("elements", elements, blocks.saturating_mul(rows), &ty)?.max(least)
            }
            _ => return Err(Fault::Invalid("is required here, to tell what to truncate").in_field("shape")),
        };
        let block_elements = rows.saturating_mul(row_len);
        if let (None, Some(elements)) = (blocks, elements) {
            blocks = Some(whole_groups("elements", elements, block_elements, &ty)?);
        }
        let mut sizes = Sizes { ty, blocks, row_len, kept: row_len.min(self.most_kept), block_elements };
        let expected = block_elements.saturating_mul(blocks.unwrap_or(1));
        if let Some(found) = elements.filter(|&found| found != expected) {
            return Err(sizes.wrong_count("elements", found, expected));
        }
        limits::check("the number of blocks", blocks.unwrap_or(0), MAX_SIZE)?;
        limits::check("the number of elements", expected.max(block_elements), MAX_CELLS)?;
        if sizes.ty.is_sparse() && conversion.normalize.is_some() {
            // The last axis is one that counts blocks.
            let Some(len) = self.block_axes.last().copied().or(blocks) else {
                return Err(Fault::Invalid("is required here, to tell what to normalize").in_field("shape"));
            };
            (sizes.row_len, sizes.kept) = (len, len);
        }
        Ok(sizes)
    }

    /// The axes in the order sent, checked against a buffer of `len` bytes.
    pub fn axes(&self, sizes: &Sizes, view: &View, size: usize, len: usize) -> Result<Vec<Axis>> {
        let Some(blocks) = sizes.blocks else {
            return Err(
                Fault::Invalid("a view needs a shape, or labels that count its blocks").in_field("shape")
            );
        };
        let mut lens = vec![1; self.dropped];
        lens.extend(&self.block_axes);
        lens.extend((self.block_axes.is_empty() && !sizes.ty.is_dense()).then_some(blocks));
        lens.extend(sizes.ty.indexed().filter_map(Dimension::fixed_size));
        if let (Some(last), 1..) = (lens.last_mut(), sizes.ty.indexed_count()) {
            *last = sizes.row_len;
        }
        let mut axes = Axis::row_major(lens.into_iter(), size);
        if !view.byte_strides.is_empty() && view.byte_strides.len() != axes.len() {
            return Err(sizes.wrong_count("byte_strides", view.byte_strides.len() as u64, axes.len() as u64));
        }
        axes.iter_mut().zip(&view.byte_strides).for_each(|(axis, &stride)| axis.stride = stride);

        // With no blocks nothing is read, and the other axes need not be within any limit.
        let reaches = axes
            .iter()
            .filter(|_| blocks > 0)
            .map(|axis| (i128::from(axis.len) - 1) * i128::from(axis.stride));
        let first = i128::from(view.byte_offset);
        let start = first + reaches.clone().filter(|&reach| reach < 0).sum::<i128>();
        let end = first + reaches.filter(|&reach| reach > 0).sum::<i128>() + size as i128;
        if blocks > 0 && (start < 0 || end > len as i128) {
            return Err(Fault::View { start, end, len }.into());
        }
        Ok(axes)
    }
}

impl Sizes {
    /// All elements as they come, once the blocks are counted.
    pub fn elements(&self) -> Option<u64> {
        self.blocks.map(|blocks| blocks * self.block_elements)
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
}

/// How many of the first `axes` are dropped, and how many then count blocks.
fn leading_axes(axes: &[u64], mapped: usize, options: &ArrayOptions) -> (usize, usize) {
    let indexed = match options.array.indexed_dimensions.len() {
        0 => options.expected.as_ref().map(TensorType::indexed_count),
        named => Some(named),
    };
    let leading = indexed.and_then(|indexed| axes.len().checked_sub(indexed));
    let may_drop = |dropped: usize| {
        dropped == 0 || (options.expected.is_some() && axes[..dropped].iter().all(|&len| len == 1))
    };
    let split = |counting: usize| {
        Some((leading?.checked_sub(counting).filter(|&dropped| may_drop(dropped))?, counting))
    };
    let usual = mapped.min(1).min(axes.len());
    split(mapped).or_else(|| split(usual)).unwrap_or((0, usual))
}

/// Names the indexed axes as the array does, with the expected type filling in what it omits.
fn add_indexed(
    dimensions: &mut Vec<Dimension>,
    sizes: &[u64],
    last_size: Option<u64>,
    has_no_shape: bool,
    ArrayOptions { array, expected, .. }: &ArrayOptions,
) -> Result<()> {
    let mut add = |axis: usize, name: &str| -> Result<()> {
        let size = if axis + 1 == sizes.len() { last_size } else { sizes.get(axis).copied() };
        dimensions
            .push(Dimension::try_new(name, size.map_or(Ok(Size::Any), |size| Size::fixed(name, size))?)?);
        Ok(())
    };
    let fits = |names: usize| has_no_shape || names == sizes.len();
    if !array.indexed_dimensions.is_empty() {
        if !fits(array.indexed_dimensions.len()) {
            let (found, holder) = (array.indexed_dimensions.len() as u64, "the shape".to_owned());
            return Err(Fault::Count { what: "names", found, expected: sizes.len() as u64, holder }
                .in_field("indexed_dimensions"));
        }
        array.indexed_dimensions.iter().enumerate().try_for_each(|(axis, name)| add(axis, name))
    } else if let Some(expected) = expected.as_ref().filter(|expected| fits(expected.indexed_count())) {
        expected.indexed().enumerate().try_for_each(|(axis, dimension)| add(axis, dimension.name()))
    } else {
        Array::default_names(sizes.len()).enumerate().try_for_each(|(axis, name)| add(axis, name.as_ref()))
    }
}

/// Refuses work along a last axis that the type does not have.
fn check_last_axis(ty: &TensorType, block_axes: usize, options: &ArrayOptions) -> Result<()> {
    let (conversion, is_indexed) = (options.conversion, ty.indexed_count() > 0);
    let last_axis_is_mapped = ty.is_sparse() && ty.mapped_count() == block_axes.max(1);
    if conversion.pack_bits && !(is_indexed && ty.cell_type() == CellType::Int8) {
        Err(Fault::Invalid("needs int8 cells and an indexed dimension").in_field("pack_bits"))
    } else if conversion.truncate && !is_indexed {
        Err(Fault::Invalid("needs an indexed dimension").in_field("truncate"))
    } else if conversion.normalize.is_some() && !is_indexed && !last_axis_is_mapped {
        Err(Fault::Invalid("needs a last axis that is one dimension").in_field("normalize"))
    } else {
        Ok(())
    }
}

#[inline]
fn whole_groups(what: &'static str, found: u64, group: u64, holder: &dyn std::fmt::Display) -> Result<u64> {
    if !found.is_multiple_of(group) {
        return Err(Fault::Remainder { what, found, group, holder: shorten(&holder.to_string(), 300) }.into());
    }
    Ok(found / group)
}
