//! The table that a result gives, and its columns as Python's values.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int32Type, Int64Type};
use arrow_schema::{DataType, Field};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyDict, PyList};
use tensorwire::documents::{Hits, Stacked};

use crate::arrow;
use crate::buffers::Elements;
use crate::results::Object;

#[pyclass(frozen)]
pub struct Table(pub Hits);

/// A column's name, its tensor type, its elements with their type and shape, and its rows that are
/// null. A mapped type also has each row's number of blocks, and their labels.
type Tensors<'a> =
    (&'a str, String, Elements, &'static str, Vec<u64>, Vec<u32>, Option<(Vec<u32>, Vec<String>)>);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.0.table().num_rows()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        arrow::stream(py, self.0.table())
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.ids())
    }

    /// The columns that are not [`stacked`](Self::stacked), by their names.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for (field, array) in self.0.fields() {
            all.set_item(field.name(), list(py, field, array, 0..array.len())?)?;
        }
        Ok(all)
    }

    /// As float64.
    fn scores(&self) -> Elements {
        Elements(bytemuck::cast_slice(&self.0.scores()).to_vec())
    }

    /// The tensors, and the features that are numbers.
    fn stacked(&self) -> Vec<Tensors<'_>> {
        let rows = self.__len__() as u64;
        let all = self.0.tensors().map(
            |Stacked { name, ty, element_type, data, missing, block_counts, labels }| {
                let first = if ty.is_dense() {
                    rows
                } else {
                    block_counts.iter().map(|&count| u64::from(count)).sum()
                };
                let shape =
                    [first].into_iter().chain(ty.indexed().filter_map(|own| own.fixed_size())).collect();
                let blocks =
                    (!ty.is_dense()).then(|| (block_counts, labels.iter().map(str::to_owned).collect()));
                (name, ty.as_written(), Elements(data), element_type.name(), shape, missing, blocks)
            },
        );
        all.collect()
    }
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
