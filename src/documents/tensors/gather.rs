//! One tensor's elements and labels, gathered from nested lists, maps and structs.

use std::borrow::Cow;

use super::axes;
use crate::codec::{CellType, Dimension, ElementType, TensorType};
use crate::documents::error::{Error, Result, invalid};
use crate::documents::field_type::FieldType;
use crate::documents::limits::{MAX_DEPTH, too_deep};
use crate::documents::remedy::Remedy;
use crate::documents::values::{Cells, Data, Datum, Grid, Kind, Value, from_base64, null_cell};

/// What the levels of a value stand for: the mapped dimensions, and within them the indexed.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The mapped ones first, and each kind in the order in which the type names them.
    dimensions: Vec<String>,
    pub(crate) mapped: usize,
    /// `None` where each value shows it.
    pub(crate) indexed: Option<usize>,
    /// The elements of binary data, where that is taken.
    pub(crate) bytes: Option<ElementType>,
    /// Whether text may stand for binary data.
    pub(crate) reads_base64: bool,
    /// Whether a struct of numbers is a vector, as the row of a table is.
    pub(crate) takes_structs: bool,
    /// The shape of a block, for a value that has none.
    pub(crate) block: Vec<u64>,
    /// The type, for messages.
    holder: String,
}

impl Levels {
    /// Those of a type.
    pub fn of(ty: &TensorType) -> Self {
        Self {
            dimensions: ty.mapped().chain(ty.indexed()).map(Dimension::name).map(str::to_owned).collect(),
            mapped: ty.mapped_count(),
            indexed: Some(ty.indexed_count()),
            bytes: (ty.cell_type() == CellType::Int8).then_some(ElementType::Int8),
            reads_base64: false,
            takes_structs: false,
            block: Vec::new(),
            holder: ty.to_string(),
        }
    }

    /// Those of `ty`, unless there is none, or the names are given and are not its own in its order.
    pub fn of_names(ty: Option<&TensorType>, mapped: &[String], indexed: &[String]) -> Self {
        let own = ty.map_or_else(|| Self::named(Vec::new(), Vec::new()), Self::of);
        let (own_mapped, own_indexed) = own.dimensions.split_at(own.mapped);
        let or_own = |given: &[String], own: &[String]| if given.is_empty() { own } else { given }.to_vec();
        let named = Self::named(or_own(mapped, own_mapped), or_own(indexed, own_indexed));
        if named.dimensions == own.dimensions && named.mapped == own.mapped { own } else { named }
    }

    /// With no type. If there are no `indexed` names, each value has as many axes as it shows.
    fn named(mapped: Vec<String>, indexed: Vec<String>) -> Self {
        Self {
            mapped: mapped.len(),
            indexed: Some(indexed.len()).filter(|&count| count > 0),
            dimensions: [mapped, indexed].concat(),
            bytes: None,
            reads_base64: false,
            takes_structs: false,
            block: Vec::new(),
            holder: "the tensor".to_owned(),
        }
    }

    /// Takes the sizes that a block has before it is packed from `ty`. One that is not known is 0.
    pub fn with_block_of(mut self, ty: Option<&TensorType>, pack_bits: bool) -> Self {
        let size = |name: &String| ty.and_then(|ty| ty.find(name)?.fixed_size()).unwrap_or(0);
        self.block = self.dimensions[self.mapped..].iter().map(size).collect();
        if let (Some(last), true) = (self.block.last_mut(), pack_bits) {
            *last *= 8;
        }
        self
    }

    pub(crate) fn with_bytes(self, bytes: Option<ElementType>) -> Self {
        Self { reads_base64: bytes.is_some(), bytes: bytes.or(self.bytes), ..self }
    }

    /// Replaces `cells`. Says whether any other levels with as many dimensions of each kind would
    /// give the same.
    pub(crate) fn gather(&self, value: Value, cells: &mut Cells) -> Result<bool> {
        cells.clear();
        let mut walk =
            Walk { cells, levels: self, address: Vec::new(), blocks: 0, rank: None, is_general: true };
        walk.whole(value)?;
        let (blocks, is_general) = (walk.blocks, walk.is_general);
        cells.blocks = Some(blocks).filter(|_| self.mapped > 0);
        Ok(is_general)
    }
}

/// A size that the first list at its depth is yet to show.
const OPEN: u64 = u64::MAX;

/// The parts of one of Spark's vectors. A sparse one has its size and its indices.
type Vector<'a> = (Option<[Value<'a>; 2]>, Value<'a>);

pub fn as_spark_vector(value: Value<'_>) -> Option<Vector<'_>> {
    let [kind, size, indices, values] = value.members_among(["type", "size", "indices", "values"])?;
    let values = values.filter(|values| values.kind() == Ok(Kind::List))?;
    match kind?.kind().ok()? {
        Kind::Integer(0) => Some((Some([size?, indices?]), values)),
        Kind::Integer(1) => Some((None, values)),
        _ => None,
    }
}

struct Walk<'w> {
    cells: &'w mut Cells,
    levels: &'w Levels,
    /// The labels of the levels above.
    address: Vec<String>,
    blocks: u64,
    /// How deep in a block the numbers lie, once the first has shown it.
    rank: Option<usize>,
    is_general: bool,
}

impl Walk<'_> {
    fn whole(&mut self, mut value: Value) -> Result {
        let Levels { mapped, indexed, .. } = *self.levels;
        if let Value::Datum(Datum::Tensor(tensor)) = value
            && let Some(labels) = &tensor.labels
            && (mapped == 1 || tensor.keys().is_none())
        {
            self.cells.reserve(labels.allocated())?;
            self.cells.labels.extend(labels.iter());
            return self.take_grid(tensor.grid(), mapped.min(1));
        }
        // A batch of one. The codec drops its axis from a dense tensor.
        while mapped > 0
            && let Some(indexed) = indexed
            && value.kind()? == Kind::List
            && value.grid()?.is_none_or(|(_, axes)| axes.names.is_empty() && axes.permutation.is_empty())
            && value.depth() > mapped + indexed
            && let [only] = value.items()?.take(2).collect::<Result<Vec<_>>>()?[..]
            && only.as_entry()?.is_none()
        {
            value = only;
        }
        self.level(value)
    }

    /// Takes all of an array, whose first axis counts the blocks if `leading` is 1.
    fn take_grid(&mut self, grid: Grid, leading: usize) -> Result {
        let (blocks, shape) =
            grid.shape.split_at_checked(leading).ok_or_else(|| self.misfit("a number", "a list"))?;
        (self.blocks, self.cells.is_fixed) = (blocks.first().copied().unwrap_or(1), grid.is_fixed);
        self.cells.shape.extend(shape);
        self.cells.push(grid.layout, grid.data)
    }

    fn misfit(&self, found: &str, wanted: &str) -> Error {
        invalid(format!("found {found}, where {} takes {wanted}", self.levels.holder))
    }

    /// Lets `take` have an array with its axes in the order of the dimensions.
    fn arranged(&mut self, value: Value, take: impl FnOnce(&mut Self, Grid) -> Result) -> Result<bool> {
        let Some((grid, axes)) = value.grid()? else { return Ok(false) };
        if axes.names.is_empty() && axes.permutation.is_empty() {
            return take(self, grid).map(|()| true);
        }
        self.is_general = false;
        self.cells.reserve(2 * grid.data.len())?;
        let (shape, data) = axes::transposed(grid, &axes::order(grid.shape, axes, &self.levels.dimensions)?);
        take(self, Grid { shape: &shape, data: &data, ..grid }).map(|()| true)
    }

    fn level(&mut self, value: Value) -> Result {
        let mapped = self.levels.mapped;
        if self.address.len() == mapped && mapped > 0 {
            self.address.iter().try_for_each(|label| self.cells.push_label(label))?;
            return self.block(value);
        }
        let take = |walk: &mut Self, grid: Grid| match mapped {
            0 | 1 => walk.take_grid(grid, mapped),
            _ => walk.listed(Value::Grid(grid)),
        };
        if self.arranged(value, take)? {
            return Ok(());
        } else if mapped == 0 {
            return self.block(value);
        }
        match value.kind()? {
            Kind::Map => match (as_spark_vector(value), value.two_members(["indices", "values"])) {
                (Some((None, values)), _) => self.listed(values),
                (Some((Some([_, indices]), values)), _) => self.zipped(indices, values),
                (_, Some([indices, values])) if indices.kind()? == Kind::List => self.zipped(indices, values),
                _ => self.mapped(value),
            },
            Kind::List => self.listed(value),
            Kind::Null => Err(null_cell()),
            kind @ (Kind::Bytes(_) | Kind::Text(_))
                if self.levels.reads_base64 && mapped == 1 && self.levels.indexed == Some(0) =>
            {
                self.binary(kind).map(|count| self.blocks = count)
            }
            other => Err(self.misfit(&other.brief(), "a map or a list")),
        }
    }

    fn mapped(&mut self, map: Value) -> Result {
        // The usual sparse vector has its numbers in one piece.
        if let Value::Cell(cell) = map
            && let Data::Map { span, keys, values } = &cell.column.data
            && let rows = cell.column.span(*span, cell.row)
            && self.is_sparse_vector()
            && let Some((layout, bytes)) = values.numbers(rows.clone())
        {
            self.blocks = rows.len() as u64;
            self.cells.push(layout, bytes)?;
            return rows.into_iter().try_for_each(|row| self.label(keys.at(row).kind()));
        }
        for entry in map.entries()? {
            let (label, inner) = entry?;
            if !map.is_padded_with(inner) {
                self.labelled(label, inner)?;
            }
        }
        Ok(())
    }

    fn is_sparse_vector(&self) -> bool {
        self.levels.mapped == 1 && self.levels.indexed == Some(0)
    }

    /// The label is looked at where it lies: a move of one that was just written stalls the processor.
    #[inline(always)]
    fn label(&mut self, label: Result<Kind>) -> Result {
        match label {
            Ok(Kind::Integer(number)) if let Ok(number) = i64::try_from(number) => {
                self.cells.push_label(itoa::Buffer::new().format(number))
            }
            Ok(Kind::Text(ref text)) => self.cells.push_label(text),
            other => self.cells.push_label(&other?.into_key("a label")?),
        }
    }

    #[inline]
    fn labelled(&mut self, label: Kind, value: Value) -> Result {
        if self.levels.mapped == 1 {
            return self.label(Ok(label)).and_then(|()| self.block(value));
        }
        // A level may have any number of others that are empty.
        self.cells.push_work()?;
        self.address.push(label.into_key("a label")?.into_owned());
        self.level(value)?;
        self.address.pop();
        Ok(())
    }

    /// A list is numbered, unless its items are keys with their values.
    fn listed(&mut self, list: Value) -> Result {
        let is_alone = self.levels.mapped == 1;
        if is_alone
            && self.levels.indexed.is_none_or(|count| count == 0)
            && let Some(count) = list.push_cells(self.cells)?
        {
            self.blocks = count;
            return Ok(());
        }
        let mut has_keys = None;
        for (number, item) in (0..).zip(list.items()?) {
            let item = item?;
            let entry = item.as_entry()?;
            if *has_keys.get_or_insert(entry.is_some()) != entry.is_some() {
                return Err(invalid(format!(
                    "item {number} lacks its key or its value, or is the first to have them"
                )));
            }
            match entry {
                Some((label, value)) => self.labelled(label, value),
                None if is_alone => self.block(item),
                None => self.labelled(Kind::Integer(number), item),
            }?;
        }
        Ok(())
    }

    fn zipped(&mut self, indices: Value, values: Value) -> Result {
        if values.kind()? != Kind::List {
            return Err(invalid("the indices are a list, and the values are not"));
        }
        if self.is_sparse_vector()
            && let Some(count) = values.push_cells(self.cells)?
        {
            indices.items()?.try_for_each(|label| self.label(label?.kind()))?;
            self.blocks = count;
            return same_count(self.cells.labels.len(), count as usize);
        }
        zip(indices, values, |label, value| self.labelled(label, value))
    }

    #[inline]
    fn block(&mut self, value: Value) -> Result {
        self.blocks += 1;
        let is_list = || matches!(value.kind(), Ok(Kind::List));
        match self.levels.indexed {
            Some(0) if self.levels.mapped > 0 || !is_list() => value.push_cell(self.cells),
            None if !is_list() && !value.is_map() => value.push_cell(self.cells),
            _ => self.axis(value, 0),
        }
    }

    fn axis(&mut self, value: Value, depth: usize) -> Result {
        if depth == MAX_DEPTH {
            return Err(too_deep());
        } else if matches!(value, Value::Cell(_))
            && self.arranged(value, |walk, grid| walk.axis(Value::Grid(grid), depth))?
        {
            return Ok(());
        } else if depth == self.cells.shape.len() {
            self.cells.shape.push(OPEN);
        }
        let numbers = match value.kind()? {
            Kind::List => value.push_cells(self.cells)?,
            kind @ (Kind::Bytes(_) | Kind::Text(_)) => Some(self.binary(kind)?),
            Kind::Map if let Some((sparse, values)) = as_spark_vector(value) => match sparse {
                Some([size, indices]) => Some(self.scattered(size, indices, values)?),
                None => return self.axis(values, depth),
            },
            Kind::Map if self.is_row_of_table(value) => {
                let mut members = value.entries()?.with_nulls();
                Some(
                    members
                        .try_fold(0, |count, member| member?.1.push_cell(self.cells).map(|()| count + 1))?,
                )
            }
            Kind::Null => return Err(null_cell()),
            other => return Err(self.misfit(&other.brief(), "a list")),
        };
        let mut len = numbers.unwrap_or(0);
        if numbers.is_none() {
            for item in value.items()? {
                len += 1;
                self.axis(item?, depth + 1)?;
            }
        } else if *self.rank.get_or_insert(depth) != depth {
            return Err(invalid("the lists are not nested equally deep"));
        }
        if len == 0 {
            self.cells.push_work()?;
        }
        match std::mem::replace(&mut self.cells.shape[depth], len) {
            first if first == OPEN || first == len => Ok(()),
            first => Err(invalid(format!(
                "a list has {len} items where an earlier one has {first}, and {} takes one length",
                self.levels.holder
            ))),
        }
    }

    fn is_row_of_table(&self, value: Value) -> bool {
        self.levels.takes_structs
            && matches!(value, Value::Cell(cell) if matches!(cell.column.data, Data::Struct(_)))
    }

    /// Appends the elements that binary data or base64 holds, and counts them.
    fn binary(&mut self, kind: Kind) -> Result<u64> {
        self.is_general = false;
        let (bytes, element_type) = match (&kind, self.levels.bytes) {
            (Kind::Bytes(bytes), Some(element_type)) => (Cow::from(*bytes), element_type),
            (Kind::Text(text), Some(element_type)) if self.levels.reads_base64 => {
                self.cells.reserve(2 * text.len())?;
                (from_base64(text)?.into(), element_type)
            }
            _ => return Err(self.misfit(&kind.brief(), "a list").or(Remedy::Bytes)),
        };
        if !bytes.len().is_multiple_of(element_type.size()) {
            return Err(invalid(format!(
                "{} bytes are not a whole number of {}",
                bytes.len(),
                element_type.name()
            )));
        }
        self.cells.is_fixed = false;
        self.cells.push(element_type.layout(), &bytes).map(|()| (bytes.len() / element_type.size()) as u64)
    }

    /// Appends a sparse vector with its zeros, and gives its length.
    fn scattered(&mut self, size: Value, indices: Value, values: Value) -> Result<u64> {
        let size = usize::try_from(size.kind()?.to_integer(&FieldType::Int)?).unwrap_or(0);
        self.cells.reserve(16 * size)?;
        let (mut vector, mut next) = (vec![0.0f64; size], 0);
        zip(indices, values, |index, value| {
            let index = index.to_integer(&FieldType::Int)?;
            let at = usize::try_from(index).ok().filter(|at| (next..size).contains(at));
            let at =
                at.ok_or_else(|| invalid(format!("the index {index} is out of order, or not below {size}")))?;
            (vector[at], next) = (value.kind()?.to_float(&FieldType::Double)?, at + 1);
            Ok(())
        })?;
        self.cells.is_fixed = false;
        self.cells.push(crate::codec::Layout::F64, bytemuck::cast_slice(&vector)).map(|()| size as u64)
    }
}

fn zip<'a>(
    indices: Value<'a>,
    values: Value<'a>,
    mut each: impl FnMut(Kind<'a>, Value<'a>) -> Result,
) -> Result {
    let (mut indices, mut values, mut count) = (indices.items()?, values.items()?, 0);
    loop {
        match (indices.next(), values.next()) {
            (Some(index), Some(value)) => each(index?.kind()?, value?)?,
            (index, value) => {
                let rest = |items: &mut dyn Iterator<Item = _>| items.take(1 << 24).count();
                let indices = count + index.iter().count() + rest(&mut indices);
                return same_count(indices, count + value.iter().count() + rest(&mut values));
            }
        }
        count += 1;
    }
}

fn same_count(indices: usize, values: usize) -> Result {
    if indices == values {
        Ok(())
    } else {
        Err(invalid(format!("there are {indices} indices and {values} values")))
    }
}
