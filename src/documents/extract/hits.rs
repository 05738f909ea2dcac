//! All that one body holds, as a table, and its columns for callers who have no Arrow.

use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;

use super::blocks::element_type;
use super::columns::{Column, Columns};
use super::rows::feature;
use super::series::{Held, Nesting, Series};
use crate::codec::limits::Meter;
use crate::codec::{ElementType, Labels, TensorType};
use crate::documents::error::Result;
use crate::documents::field_type::FieldType;
use crate::documents::fields;
use crate::documents::limits::Room;
use crate::documents::out::Out;
use crate::documents::values::{Value, column_of};

/// The hits of a result, or the documents of a page or a visit.
pub struct Hits {
    pub(super) columns: Arc<Columns>,
    pub(super) ids: Series,
    /// One for each column.
    pub(super) series: Vec<Series>,
    pub(super) size: usize,
}

/// The tensors of one column, one after the other.
pub struct Stacked<'a> {
    /// The column's.
    pub name: &'a str,
    /// With its dimensions in the order of the axes and the labels.
    pub ty: &'a TensorType,
    /// That of `data`.
    pub element_type: ElementType,
    /// A dense tensor that is missing has NaN, or 0 for int8.
    pub data: Vec<u8>,
    /// The rows that lack it.
    pub missing: &'a [usize],
    /// For each row of a mapped type.
    pub block_counts: Vec<u32>,
    /// Of all blocks.
    pub labels: Labels,
}

impl Hits {
    /// What `extract` writes, as a copy.
    pub fn table(&self) -> Result<RecordBatch> {
        self.columns.table(&self.ids, &self.series)
    }

    /// The memory that it holds, and that a copy of all its columns takes, near enough.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of documents.
    pub fn count(&self) -> usize {
        self.ids.len
    }

    /// Each document's id, or the hit's own where its summary has none.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ids.texts()
    }

    /// A document that is no hit has NaN.
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.ids.places().map(|row| match self.columns.score.map(|place| self.series[place].get(row)) {
            Some(Held::Float(score)) => score,
            _ => f64::NAN,
        })
    }

    /// The columns without the scores. A feature that is a number counts as a tensor.
    fn columns(&self) -> impl Iterator<Item = (&Column, &Series, Option<&TensorType>)> {
        static NUMBER: LazyLock<Option<TensorType>> = LazyLock::new(|| "tensor()".parse().ok());
        let all = self.columns.all.iter().zip(&self.series).enumerate();
        all.filter(|(place, _)| Some(*place) != self.columns.score).map(|(_, (own, series))| match own.ty {
            FieldType::Double if feature(&own.name).is_some() => (own, series, NUMBER.as_ref()),
            _ => (own, series, own.ty.tensor()),
        })
    }

    /// The columns that are no tensors, with their names.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.columns().filter(|(.., ty)| ty.is_none()).map(|(column, series, _)| (&*column.name, series))
    }

    /// Those as a line of JSON for each row, without its nulls. `meter` is asked while the text grows.
    pub fn field_lines(&self, meter: Option<Arc<dyn Meter>>) -> Result<Vec<u8>> {
        let arrays = self.columns().filter(|(.., ty)| ty.is_none()).map(|(own, series, _)| own.arrow(series));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> =
            arrays.iter().map(|(field, array)| (field.name(), column_of(field, array))).collect();
        let mut out = Out::new(Room::new(meter));
        for row in self.ids.places() {
            out.start = out.bytes().len();
            out.reserve(0, 4).map(|()| out.put("{"))?;
            for (name, column) in columns.iter().filter(|(_, column)| !column.is_null(row)) {
                out.key(name).and_then(|()| fields::show(Value::of(column, row), &mut out))?;
            }
            out.put("}\n");
        }
        Ok(std::mem::take(out.bytes()))
    }

    /// The tensor fields and the features. Each is copied when it is asked for.
    pub fn tensors(&self) -> impl Iterator<Item = Stacked<'_>> {
        self.columns().filter_map(|(column, series, ty)| Some(stack(&column.name, ty?, series)))
    }

    /// The name of each of those, and the rows that lack it.
    pub fn missing(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.columns().filter_map(|(column, series, ty)| ty.map(|_| (&*column.name, &series.nulls[..])))
    }
}

fn stack<'a>(name: &'a str, ty: &'a TensorType, series: &'a Series) -> Stacked<'a> {
    let (mut labels, mut address, missing) = (Labels::default(), Vec::new(), &series.nulls[..]);
    let block_counts = match ty.is_dense() {
        true => Vec::new(),
        false => series.places().map(|row| add_labels(series, row, &mut address, &mut labels)).collect(),
    };
    let mut cells = series;
    while let Some(inner) = cells.children.last() {
        cells = inner;
    }
    let (element_type, mut data) = (element_type(ty), cells.bytes.clone());
    for &row in missing.iter().filter(|_| ty.is_dense()) {
        let len = data.len() / series.len;
        let gap = &mut data[row * len..][..len];
        match element_type {
            ElementType::Float32 => gap.as_chunks_mut().0.fill(f32::NAN.to_le_bytes()),
            ElementType::Float64 => gap.as_chunks_mut().0.fill(f64::NAN.to_le_bytes()),
            _ => {}
        }
    }
    Stacked { name, ty, element_type, data, missing, block_counts, labels }
}

/// Adds the labels of the blocks in one list or map, and counts those. `address` has those of the levels above.
fn add_labels(series: &Series, at: usize, address: &mut Vec<String>, labels: &mut Labels) -> u32 {
    let (keys, inner, places) = match series.get(at) {
        Held::Map(keys, values, places) => (Some(keys), values, places),
        Held::List(items, places) => (None, items, places),
        _ => return 0,
    };
    let is_last = !matches!(inner.nesting, Nesting::List | Nesting::Map);
    let (mut count, mut digits) = (0, itoa::Buffer::new());
    for (number, item) in places.enumerate() {
        let label = match keys.map(|keys| keys.get(item)) {
            Some(Held::Text(label)) => std::str::from_utf8(label).expect("only text is added"),
            _ => digits.format(number),
        };
        if is_last {
            labels.extend(address.iter().map(String::as_str).chain([label]));
            count += 1;
        } else {
            address.push(label.to_owned());
            count += add_labels(inner, item, address, labels);
            address.pop();
        }
    }
    count
}
