//! The table that a result gives, and its columns as Python's values.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyDict, PyList};
use tensorwire::documents::Extractor;

use crate::arrow;
use crate::buffers::Elements;
use crate::results::Object;

#[pyclass(frozen)]
pub struct Table {
    pub rows: RecordBatch,
    /// The name of the column with the hits' scores, if there is one.
    pub score: Option<String>,
}

/// A column's name, its tensor type, its elements with their type and shape, and its rows that are
/// null. A mapped type also has each row's number of blocks, and their labels.
type Stacked<'a> =
    (&'a str, &'a str, Elements, &'static str, Vec<usize>, Vec<usize>, Option<(Vec<usize>, Vec<String>)>);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.rows.num_rows()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        arrow::stream(py, &self.rows)
    }

    fn ids<'py>(&self, py: Python<'py>) -> Object<'py> {
        list(py, self.rows.schema_ref().field(0), self.rows.column(0), 0..self.rows.num_rows())
    }

    /// The columns that are not [`stacked`](Self::stacked), by their names.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for (field, array) in
            self.columns().filter(|(field, _)| tensor_type(field).is_none() && !self.is_score(field))
        {
            all.set_item(field.name(), list(py, field, array, 0..array.len())?)?;
        }
        Ok(all)
    }

    /// The hits' scores, or else the tensors and the features that are numbers.
    fn stacked(&self, scores: bool) -> Vec<Stacked<'_>> {
        let type_of =
            |field| if scores { self.is_score(field).then_some("tensor()") } else { tensor_type(field) };
        self.columns()
            .filter_map(|(field, array)| Some(stack(field.name(), type_of(field)?, array)))
            .collect()
    }
}

impl Table {
    fn columns(&self) -> impl Iterator<Item = (&Field, &dyn Array)> {
        self.rows
            .schema_ref()
            .fields()
            .iter()
            .zip(self.rows.columns())
            .skip(1)
            .map(|(field, array)| (&**field, &**array))
    }

    fn is_score(&self, field: &Field) -> bool {
        self.score.as_deref() == Some(field.name())
    }
}

fn tensor_type(field: &Field) -> Option<&str> {
    let is_feature = || field.name().contains("features.") && *field.data_type() == DataType::Float64;
    field
        .metadata()
        .get(Extractor::TYPE_KEY)
        .map(String::as_str)
        .or_else(|| is_feature().then_some("tensor()"))
}

fn stack<'a>(name: &'a str, ty: &'a str, array: &dyn Array) -> Stacked<'a> {
    let missing = (0..array.len()).filter(|&row| array.null_count() > 0 && array.is_null(row)).collect();
    let mapped = matches!(array.data_type(), DataType::List(_) | DataType::Map(..)).then(|| {
        let mut labels = Vec::new();
        let counts =
            (0..array.len()).map(|row| add_labels(array, row, &mut Vec::new(), &mut labels)).collect();
        (counts, labels)
    });
    let (mut cells, mut shape) = (array, vec![array.len()]);
    loop {
        cells = match cells.data_type() {
            DataType::FixedSizeList(_, size) => {
                shape.push(*size as usize);
                cells.as_fixed_size_list().values()
            }
            DataType::List(_) | DataType::Map(..) => {
                let inner =
                    cells.as_map_opt().map_or_else(|| cells.as_list::<i32>().values(), |map| map.values());
                shape[0] = inner.len();
                inner
            }
            _ => break,
        };
    }
    let (elements, bytes) = match cells.data_type() {
        DataType::Int8 => ("int8", cells.as_primitive::<Int8Type>().values().inner()),
        DataType::Float32 => ("float32", cells.as_primitive::<Float32Type>().values().inner()),
        _ => ("float64", cells.as_primitive::<Float64Type>().values().inner()),
    };
    (name, ty, Elements(bytes.to_vec()), elements, shape, missing, mapped)
}

/// Adds the labels of the blocks in one list or map, and counts those.
fn add_labels(array: &dyn Array, at: usize, address: &mut Vec<String>, labels: &mut Vec<String>) -> usize {
    let (offsets, keys, inner) = match (array.as_list_opt::<i32>(), array.as_map_opt()) {
        (Some(list), _) => (list.value_offsets(), None, list.values()),
        (_, Some(map)) => (map.value_offsets(), Some(map.keys().as_string::<i32>()), map.values()),
        _ => {
            labels.extend_from_slice(address);
            return 1;
        }
    };
    let mut count = 0;
    for (number, item) in (offsets[at] as usize..offsets[at + 1] as usize).enumerate() {
        address.push(keys.map_or_else(|| number.to_string(), |keys| keys.value(item).to_owned()));
        count += add_labels(inner, item, address, labels);
        address.pop();
    }
    count
}

fn list<'py>(py: Python<'py>, field: &Field, array: &dyn Array, rows: Range<usize>) -> Object<'py> {
    if let (Some(texts), true) = (array.as_string_opt::<i32>(), field.metadata().is_empty()) {
        return PyList::new(py, rows.map(|row| texts.is_valid(row).then(|| texts.value(row))))
            .map(Bound::into_any);
    }
    let items = rows.map(|row| value(py, field, array, row)).collect::<PyResult<Vec<_>>>()?;
    Ok(PyList::new(py, items)?.into_any())
}

/// One of the types that the engine makes.
fn value<'py>(py: Python<'py>, field: &Field, array: &dyn Array, row: usize) -> Object<'py> {
    let between = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
    match field.data_type() {
        _ if array.is_null(row) => Ok(py.None().into_bound(py)),
        DataType::Utf8 if field.extension_type_name().is_some() => {
            py.import("json")?.call_method1("loads", (array.as_string::<i32>().value(row),))
        }
        DataType::Utf8 => array.as_string::<i32>().value(row).into_bound_py_any(py),
        DataType::Binary => Ok(PyBytes::new(py, array.as_binary::<i32>().value(row)).into_any()),
        DataType::Boolean => array.as_boolean().value(row).into_bound_py_any(py),
        DataType::Int8 => array.as_primitive::<Int8Type>().value(row).into_bound_py_any(py),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into_bound_py_any(py),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into_bound_py_any(py),
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).into_bound_py_any(py),
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            list(py, item, lists.values(), between(lists.value_offsets()))
        }
        DataType::Map(..) => {
            let (map, all) = (array.as_map(), PyDict::new(py));
            let (key, inner) = map.entries_fields();
            for at in between(map.value_offsets()) {
                all.set_item(value(py, key, map.keys(), at)?, value(py, inner, map.values(), at)?)?;
            }
            Ok(all.into_any())
        }
        DataType::Struct(members) => {
            let all = PyDict::new(py);
            for (member, column) in
                members.iter().zip(array.as_struct().columns()).filter(|(_, column)| column.is_valid(row))
            {
                all.set_item(member.name(), value(py, member, column, row)?)?;
            }
            Ok(all.into_any())
        }
        _ => array.as_primitive::<Float64Type>().value(row).into_bound_py_any(py),
    }
}
