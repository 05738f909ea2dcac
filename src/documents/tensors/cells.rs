//! One tensor's elements and labels, gathered from nested lists, maps and structs.

use std::borrow::Cow;

use super::NULL_CELL;
use crate::codec::{self, CellType, Conversion, Converter, ElementType, Labels, Layout, TensorType};
use crate::documents::value::{Kind, Value};
use crate::documents::{MAX_DEPTH, Outcome, too_deep};

pub struct Cells {
    pub layout: Layout,
    /// The number of blocks, if the first axis of a mapped tensor is not in `shape`.
    pub blocks: Option<u64>,
    pub shape: Vec<u64>,
    /// None where the blocks are numbered.
    pub labels: Labels,
    pub data: Vec<u8>,
}

impl Default for Cells {
    fn default() -> Self {
        let (blocks, shape, labels, data) = Default::default();
        Self { layout: Layout::F64, blocks, shape, labels, data }
    }
}

/// A size that the first list at its depth is yet to show.
const OPEN: u64 = u64::MAX;

impl Cells {
    #[inline]
    pub fn push(&mut self, layout: Layout, elements: &[u8]) -> Outcome {
        if layout != self.layout && !self.data.is_empty() {
            return self.push_unlike(layout, elements).map_err(|error| error.problem().to_string());
        }
        self.layout = layout;
        self.data.extend_from_slice(elements);
        Ok(())
    }

    /// The members of a struct may be numbers of several types, which all become doubles.
    #[cold]
    fn push_unlike(&mut self, layout: Layout, elements: &[u8]) -> codec::Result<()> {
        let widen = |from, elements: &[u8], out: &mut Vec<u8>| {
            Converter::new(from, Layout::F64, Conversion::default()).convert(elements, 0, out)
        };
        if self.layout != Layout::F64 {
            let earlier = std::mem::take(&mut self.data);
            widen(std::mem::replace(&mut self.layout, Layout::F64), &earlier, &mut self.data)?;
        }
        widen(layout, elements, &mut self.data)
    }

    /// The outer levels of `value` are the mapped dimensions, and the inner ones the indexed, each in
    /// the order in which `ty` names them.
    pub fn gather<'a>(&mut self, value: impl Value<'a>, ty: &TensorType) -> Outcome {
        self.shape.clear();
        self.labels.clear();
        self.data.clear();
        let mut walk = Walk { cells: self, ty, address: Vec::new(), blocks: 0, rank: None };
        walk.level(value)?;
        let blocks = walk.blocks;
        self.blocks = Some(blocks).filter(|_| !ty.is_dense());
        Ok(())
    }
}

struct Walk<'a, 'w> {
    cells: &'w mut Cells,
    ty: &'w TensorType,
    /// The labels of the levels above.
    address: Vec<Cow<'a, str>>,
    blocks: u64,
    /// How deep in a block the numbers lie, once the first has shown it.
    rank: Option<usize>,
}

impl<'a> Walk<'a, '_> {
    fn level<V: Value<'a>>(&mut self, value: V) -> Outcome {
        if self.address.len() == self.ty.mapped_count() {
            self.cells.labels.extend(self.address.iter().map(|label| &**label));
            return self.block(value);
        }
        match value.kind()? {
            Kind::Map => match value.two_members(["indices", "values"]) {
                Some([indices, values]) if indices.kind()? == Kind::List => self.zipped(indices, values),
                _ => value.entries(|label, inner| self.labelled(label, inner)),
            },
            Kind::List => self.listed(value),
            Kind::Null => Err(NULL_CELL.to_owned()),
            other => Err(format!("found {}, where {} takes a map or a list", other.brief(), self.ty)),
        }
    }

    #[inline]
    fn labelled(&mut self, label: Kind<'a>, value: impl Value<'a>) -> Outcome {
        if self.ty.mapped_count() == 1 {
            // The usual case needs no address, and no string for a number.
            match label {
                Kind::Integer(number) => match i64::try_from(number) {
                    Ok(number) => self.cells.labels.push(itoa::Buffer::new().format(number)),
                    Err(_) => self.cells.labels.push(&number.to_string()),
                },
                Kind::Text(label) => self.cells.labels.push(&label),
                other => self.cells.labels.push(&other.into_key("a label")?),
            }
            return self.block(value);
        }
        self.address.push(label.into_key("a label")?);
        self.level(value)?;
        self.address.pop();
        Ok(())
    }

    /// A list is numbered, unless its items are keys with their values.
    fn listed<V: Value<'a>>(&mut self, list: V) -> Outcome {
        let is_alone = self.ty.mapped_count() == 1;
        if is_alone
            && self.ty.is_sparse()
            && let Some(count) = list.push_cells(self.cells)?
        {
            self.blocks = count;
            return Ok(());
        }
        let (mut number, mut has_keys) = (0, None);
        list.items(|item| {
            let entry = item.as_entry()?;
            if *has_keys.get_or_insert(entry.is_some()) != entry.is_some() {
                return Err(format!(
                    "item {number} lacks its key or its value, or is the first to have them"
                ));
            }
            number += 1;
            match entry {
                Some((label, value)) => self.labelled(label, value),
                None if is_alone => self.block(item),
                None => self.labelled(Kind::Integer(number - 1), item),
            }
        })
    }

    fn zipped<V: Value<'a>>(&mut self, indices: V, values: V) -> Outcome {
        let (mut labels, mut count) = (Vec::new(), 0);
        indices.items(|index| {
            labels.push(index);
            Ok(())
        })?;
        if values.kind()? != Kind::List {
            return Err("the indices are a list, and the values are not".to_owned());
        }
        values.items(|value| {
            count += 1;
            labels.get(count - 1).map_or(Ok(()), |label| self.labelled(label.kind()?, value))
        })?;
        if count == labels.len() {
            Ok(())
        } else {
            Err(format!("there are {} indices and {count} values", labels.len()))
        }
    }

    #[inline]
    fn block(&mut self, value: impl Value<'a>) -> Outcome {
        self.blocks += 1;
        if self.ty.indexed_count() == 0 { value.push_cell(self.cells) } else { self.axis(value, 0) }
    }

    fn axis<V: Value<'a>>(&mut self, value: V, depth: usize) -> Outcome {
        if depth == MAX_DEPTH {
            return Err(too_deep());
        } else if depth == self.cells.shape.len() {
            self.cells.shape.push(OPEN);
        }
        let numbers = match value.kind()? {
            Kind::List => value.push_cells(self.cells)?,
            Kind::Bytes(bytes) if self.ty.cell_type() == CellType::Int8 => {
                self.cells.push(ElementType::Int8.layout(), bytes)?;
                Some(bytes.len() as u64)
            }
            Kind::Null => return Err(NULL_CELL.to_owned()),
            other => return Err(format!("found {}, where {} takes a list", other.brief(), self.ty)),
        };
        let mut len = numbers.unwrap_or(0);
        if numbers.is_none() {
            value.items(|item| {
                len += 1;
                self.axis(item, depth + 1)
            })?;
        } else if *self.rank.get_or_insert(depth) != depth {
            return Err("the lists are not nested equally deep".to_owned());
        }
        match std::mem::replace(&mut self.cells.shape[depth], len) {
            first if first == OPEN || first == len => Ok(()),
            first => Err(format!(
                "a list has {len} items where an earlier one has {first}, and {} takes one length",
                self.ty
            )),
        }
    }
}
