//! All that one body holds, as a table, and its columns for callers who have no Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type};
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field};

use super::columns::Columns;
use super::rows::{SCORE, feature};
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
    pub(super) table: RecordBatch,
    pub(super) columns: Arc<Columns>,
    pub(super) size: usize,
}

/// The tensors of one column, one after the other.
pub struct Stacked<'a> {
    /// The column's.
    pub name: &'a str,
    /// With its dimensions in the order of the axes and the labels.
    pub ty: TensorType,
    /// That of `data`.
    pub element_type: ElementType,
    /// A dense tensor that is missing has NaN, or 0 for int8.
    pub data: Vec<u8>,
    /// The rows that lack it.
    pub missing: Vec<u32>,
    /// For each row of a mapped type.
    pub block_counts: Vec<u32>,
    /// Of all blocks.
    pub labels: Labels,
}

impl Hits {
    /// What `extract` writes.
    pub fn table(&self) -> &RecordBatch {
        &self.table
    }

    /// The memory that it holds, and that a copy of all its columns takes, near enough.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Each document's id, or the hit's own where its summary has none.
    pub fn ids(&self) -> &StringArray {
        self.table.column(0).as_string()
    }

    /// A document that is no hit has NaN.
    pub fn scores(&self) -> Vec<f64> {
        match self.columns.places.get(SCORE).map(|place| self.table.column(1 + place)) {
            Some(scores) => {
                scores.as_primitive::<Float64Type>().iter().map(|own| own.unwrap_or(f64::NAN)).collect()
            }
            None => vec![f64::NAN; self.table.num_rows()],
        }
    }

    /// The columns after the ids, without the scores. A feature that is a number counts as a tensor.
    fn columns(&self) -> impl Iterator<Item = (&Field, &ArrayRef, Option<TensorType>)> {
        let score = self.columns.places.get(SCORE).copied();
        self.columns.all.iter().enumerate().filter(move |(place, _)| Some(*place) != score).map(
            |(place, own)| {
                let is_number = own.ty == FieldType::Double && feature(&own.name).is_some();
                let ty = own.ty.tensor().cloned().or_else(|| "tensor()".parse().ok().filter(|_| is_number));
                (self.table.schema_ref().field(1 + place), self.table.column(1 + place), ty)
            },
        )
    }

    /// The columns that are no tensors.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, &ArrayRef)> {
        self.columns().filter(|(.., ty)| ty.is_none()).map(|(field, array, _)| (field, array))
    }

    /// Those as a line of JSON for each row, without its nulls. `meter` is asked while the text grows.
    pub fn field_lines(&self, meter: Option<Arc<dyn Meter>>) -> Result<Vec<u8>> {
        let columns: Vec<_> =
            self.fields().map(|(field, array)| (field.name(), column_of(field, array))).collect();
        let mut out = Out::new(Room::new(meter));
        for row in 0..self.table.num_rows() {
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
        self.columns().filter_map(|(field, array, ty)| Some(stack(field.name(), ty?, array)))
    }
}

fn stack<'a>(name: &'a str, ty: TensorType, array: &dyn Array) -> Stacked<'a> {
    let rows = 0..array.len();
    let missing: Vec<_> = rows.clone().filter(|&row| array.is_null(row)).map(|row| row as u32).collect();
    let (mut labels, mut address) = (Labels::default(), Vec::new());
    let block_counts = match ty.is_dense() {
        true => Vec::new(),
        false => rows.map(|row| add_labels(array, row, &mut address, &mut labels)).collect(),
    };
    let mut cells = array;
    loop {
        cells = match cells.data_type() {
            DataType::FixedSizeList(..) => cells.as_fixed_size_list().values(),
            DataType::List(_) => cells.as_list::<i32>().values(),
            DataType::Map(..) => cells.as_map().values(),
            _ => break,
        };
    }
    let (element_type, bytes, gap): (_, _, &[u8]) = match cells.data_type() {
        DataType::Int8 => (ElementType::Int8, cells.as_primitive::<Int8Type>().values().inner(), &[0]),
        DataType::Float32 => (
            ElementType::Float32,
            cells.as_primitive::<Float32Type>().values().inner(),
            &f32::NAN.to_le_bytes(),
        ),
        _ => (
            ElementType::Float64,
            cells.as_primitive::<Float64Type>().values().inner(),
            &f64::NAN.to_le_bytes(),
        ),
    };
    let mut data = bytes.to_vec();
    for &row in missing.iter().filter(|_| ty.is_dense()) {
        let len = data.len() / array.len();
        data[row as usize * len..][..len]
            .chunks_exact_mut(gap.len())
            .for_each(|cell| cell.copy_from_slice(gap));
    }
    Stacked { name, ty, element_type, data, missing, block_counts, labels }
}

/// Adds the labels of the blocks in one list or map, and counts those. `address` has those of the levels above.
fn add_labels(array: &dyn Array, at: usize, address: &mut Vec<String>, labels: &mut Labels) -> u32 {
    let (offsets, keys, inner) = match array.as_map_opt() {
        Some(map) => (map.value_offsets(), Some(map.keys().as_string::<i32>()), map.values()),
        None => (array.as_list::<i32>().value_offsets(), None, array.as_list::<i32>().values()),
    };
    let is_last = !matches!(inner.data_type(), DataType::List(_) | DataType::Map(..));
    let (mut count, mut digits) = (0, itoa::Buffer::new());
    for (number, item) in (offsets[at] as usize..offsets[at + 1] as usize).enumerate() {
        let label = keys.map_or_else(|| digits.format(number), |keys| keys.value(item));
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
