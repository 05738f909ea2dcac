//! A tensor's type: its cell type and its dimensions.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;

use super::CellType;
use crate::codec::error::{Error, Fault, Result, quote, shorten};
use crate::codec::limits::{self, MAX_DIMENSIONS, MAX_NAME, MAX_SIZE};
use crate::codec::remedy::Remedy;

/// What a dimension holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Labels: `x{}`.
    Mapped,
    /// Indexes, as many as the tensor has: `x[]`.
    Any,
    /// This many indexes: `x[3]`.
    Fixed(u32),
}

impl Size {
    pub(crate) fn fixed(name: &str, size: u64) -> Result<Self> {
        if size == 0 {
            return Err(Fault::EmptyDimension(quote(name)).into());
        }
        limits::check("a dimension's size", size, MAX_SIZE)?;
        Ok(Self::Fixed(size as u32))
    }
}

/// A named dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    name: CompactString,
    size: Size,
}

impl Dimension {
    /// The most that it takes in any form beside its name.
    pub(crate) const WEIGHT: usize = 16;

    /// A dimension with a name that both Vespa's Java and its C++ take in a type.
    pub(crate) fn try_new(name: &str, size: Size) -> Result<Self> {
        Self::check_name(name)?;
        Ok(Self { name: name.into(), size })
    }

    /// A dimension with any name that Vespa's Java reads from a blob.
    pub(crate) fn from_blob(name: &str, size: Size) -> Result<Self> {
        let allowed = |byte: u8, others: &[u8]| byte.is_ascii_alphanumeric() || others.contains(&byte);
        match name.as_bytes() {
            [first, rest @ ..]
                if allowed(*first, b"-_@") && rest.iter().all(|&byte| allowed(byte, b"_@$")) =>
            {
                Ok(Self { name: name.into(), size })
            }
            _ => Err(Fault::Name(quote(name)).into()),
        }
    }

    pub(crate) fn check_name(name: &str) -> Result<()> {
        limits::check("a name's length in bytes", name.len() as u64, MAX_NAME)?;
        let starts_well = name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
        if starts_well && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            Ok(())
        } else {
            Err(Fault::Name(quote(name)).into())
        }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it holds.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Whether it holds labels.
    pub fn is_mapped(&self) -> bool {
        self.size == Size::Mapped
    }

    /// The size, where it is fixed.
    pub fn fixed_size(&self) -> Option<u64> {
        match self.size {
            Size::Fixed(size) => Some(size.into()),
            Size::Mapped | Size::Any => None,
        }
    }
}

/// A cell type and dimensions. The dimensions keep the order in which they were given, which is
/// the order of axes and labels; the type prints as Vespa's Java prints it, sorted by name.
/// A clone allocates nothing.
#[derive(Clone, Debug, Eq)]
pub struct TensorType {
    cell_type: CellType,
    dimensions: Arc<[Dimension]>,
    // These two follow from the dimensions, and every tensor asks for them.
    mapped_count: u32,
    block_len: Option<u64>,
}

impl PartialEq for TensorType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cell_type == other.cell_type
            && (Arc::ptr_eq(&self.dimensions, &other.dimensions) || self.dimensions == other.dimensions)
    }
}

fn block_len(dimensions: &[Dimension]) -> Option<u64> {
    let mut indexed = dimensions.iter().filter(|dimension| !dimension.is_mapped());
    indexed.try_fold(1u64, |cells, dimension| Some(cells.saturating_mul(dimension.fixed_size()?)))
}

impl TensorType {
    pub(crate) fn try_new(cell_type: CellType, dimensions: Vec<Dimension>) -> Result<Self> {
        Self::check_rank(dimensions.len() as u64)?;
        for (index, dimension) in dimensions.iter().enumerate() {
            if dimensions[..index].iter().any(|earlier| earlier.name == dimension.name) {
                return Err(Fault::RepeatedDimension(quote(&dimension.name)).into());
            }
        }
        let mapped_count = dimensions.iter().filter(|dimension| dimension.is_mapped()).count() as u32;
        Ok(Self { cell_type, mapped_count, block_len: block_len(&dimensions), dimensions: dimensions.into() })
    }

    pub(crate) fn check_rank(dimensions: u64) -> Result<()> {
        limits::check("the number of dimensions", dimensions, MAX_DIMENSIONS)
    }

    /// How the cells are stored.
    pub fn cell_type(&self) -> CellType {
        self.cell_type
    }

    /// All dimensions.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// The dimensions that hold labels.
    pub fn mapped(&self) -> impl Iterator<Item = &Dimension> + Clone {
        self.dimensions.iter().filter(|dimension| dimension.is_mapped())
    }

    /// The dimensions that hold indexes.
    pub fn indexed(&self) -> impl DoubleEndedIterator<Item = &Dimension> + Clone {
        self.dimensions.iter().filter(|dimension| !dimension.is_mapped())
    }

    /// Whether no dimension is mapped. A scalar is dense.
    pub fn is_dense(&self) -> bool {
        self.mapped_count == 0
    }

    /// How many labels address a block.
    pub fn mapped_count(&self) -> usize {
        self.mapped_count as usize
    }

    pub(crate) fn indexed_count(&self) -> usize {
        self.dimensions.len() - self.mapped_count()
    }

    /// Whether there are dimensions, and all are mapped.
    pub fn is_sparse(&self) -> bool {
        !self.is_scalar() && self.indexed_count() == 0
    }

    /// Whether there are no dimensions.
    pub fn is_scalar(&self) -> bool {
        self.dimensions.is_empty()
    }

    /// Cells per block, at most `u64::MAX`; `None` while a size is open.
    pub fn block_len(&self) -> Option<u64> {
        self.block_len
    }

    /// The same dimensions with another cell type.
    pub fn with_cell_type(mut self, cell_type: CellType) -> Self {
        self.cell_type = cell_type;
        self
    }

    /// The same type with its dimensions in Vespa's order.
    pub fn sorted(mut self) -> Self {
        if !self.is_sorted() {
            Arc::make_mut(&mut self.dimensions).sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
        self
    }

    fn is_sorted(&self) -> bool {
        self.dimensions.is_sorted_by(|a, b| a.name <= b.name)
    }

    /// The same type with its dimensions in the order of `other`, which has the same names.
    pub(crate) fn ordered_as(mut self, other: &Self) -> Self {
        Arc::make_mut(&mut self.dimensions).sort_by_cached_key(|dimension| other.position(&dimension.name));
        self
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.name == name)
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Dimension> {
        self.position(name).map(|index| &self.dimensions[index])
    }

    /// Fixes the size of the indexed dimension number `axis`.
    pub(crate) fn bind(&mut self, axis: usize, size: u64) -> Result<()> {
        let size = self.indexed().nth(axis).map(|dimension| Size::fixed(&dimension.name, size));
        size.transpose()?.into_iter().for_each(|size| self.resize(axis, size));
        Ok(())
    }

    /// The same type with another size for its last indexed dimension, if it has any.
    pub(crate) fn with_last_size(mut self, size: Size) -> Self {
        self.indexed_count().checked_sub(1).into_iter().for_each(|axis| self.resize(axis, size));
        self
    }

    /// The size of the last indexed dimension, if there is one and it is fixed.
    pub(crate) fn last_size(&self) -> Option<u64> {
        self.indexed().next_back()?.fixed_size()
    }

    fn resize(&mut self, axis: usize, size: Size) {
        let indexed =
            Arc::make_mut(&mut self.dimensions).iter_mut().filter(|dimension| !dimension.is_mapped());
        indexed.skip(axis).take(1).for_each(|dimension| dimension.size = size);
        self.block_len = block_len(&self.dimensions);
    }

    /// Fixes the one open size so that a block has `cells`.
    pub(crate) fn bind_by_count(&mut self, cells: u64, what: &'static str) -> Result<()> {
        let open: Vec<_> =
            self.indexed().enumerate().filter(|(_, dimension)| dimension.size == Size::Any).collect();
        let [(axis, _)] = open[..] else {
            return Err(self.unknown_size());
        };
        let group = self.indexed().filter_map(Dimension::fixed_size).fold(1, u64::saturating_mul);
        if !cells.is_multiple_of(group) {
            return Err(Fault::Remainder { what, found: cells, group, holder: self.brief() }.into());
        }
        self.bind(axis, cells / group)
    }

    /// Checks that this is the `expected` type, and takes from it the sizes that are open here.
    pub(crate) fn agree_with(&mut self, expected: &Self) -> Result<()> {
        if self == expected {
            return Ok(());
        }
        let fits = |own: &Dimension| match (own.size, expected.find(&own.name).map(Dimension::size)) {
            (Size::Any, Some(Size::Fixed(_))) | (Size::Fixed(_), Some(Size::Any)) => true,
            (size, other) => Some(size) == other,
        };
        // A scalar is written as double whatever its type said, so its cell type proves nothing.
        let same_cells = self.cell_type == expected.cell_type || self.is_scalar();
        if !(same_cells
            && self.dimensions.len() == expected.dimensions.len()
            && self.dimensions.iter().all(fits))
        {
            return Err(self.mismatch(expected, "").into());
        }
        if self.block_len.is_none() {
            for own in Arc::make_mut(&mut self.dimensions).iter_mut().filter(|own| own.size == Size::Any) {
                own.size = expected.find(&own.name).map_or(Size::Any, Dimension::size);
            }
            self.block_len = block_len(&self.dimensions);
        }
        Ok(())
    }

    pub(crate) fn mismatch(&self, expected: &Self, hint: &'static str) -> Fault {
        Fault::TypeMismatch { found: self.brief(), expected: expected.brief(), hint }
    }

    /// The fault for a type that still has an open size.
    pub(crate) fn unknown_size(&self) -> Error {
        let open = self.indexed().filter(|dimension| dimension.size == Size::Any);
        let names: Vec<_> = open.map(Dimension::name).collect();
        Fault::UnknownSize(shorten(&names.join(" and "), 200)).with(&[Remedy::GiveType])
    }

    /// About how many bytes it takes to write, copy or compare the type.
    pub(crate) fn weight(&self) -> usize {
        self.dimensions.iter().map(|dimension| Dimension::WEIGHT + dimension.name.len()).sum()
    }

    /// The type as it goes into a message.
    pub(crate) fn brief(&self) -> String {
        shorten(&self.canonical(), 300)
    }

    /// The type as Vespa's Java prints it.
    pub fn canonical(&self) -> String {
        if self.is_sorted() { self.as_written() } else { self.clone().sorted().as_written() }
    }

    /// The type with its dimensions in their own order, which is that of an array's axes and labels.
    pub fn as_written(&self) -> String {
        let mut text = String::with_capacity(48);
        text.push_str("tensor");
        if self.cell_type != CellType::Double {
            text.extend(["<", self.cell_type.name(), ">"]);
        }
        text.push('(');
        for (index, dimension) in self.dimensions.iter().enumerate() {
            text.extend([if index > 0 { "," } else { "" }, dimension.name()]);
            match dimension.size {
                Size::Mapped => text.push_str("{}"),
                Size::Any => text.push_str("[]"),
                Size::Fixed(size) => text.extend(["[", itoa::Buffer::new().format(size), "]"]),
            }
        }
        text.push(')');
        text
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.canonical())
    }
}
