//! The table that a result gives, and its columns as Python's values.

use std::ops::Range;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyDict, PyList, PyString};
use tensorwire::documents::{Held, Hits, Series, Stacked};

use crate::arrow;
use crate::buffers::Elements;
use crate::memory;
use crate::refusal::refused;
use crate::results::Object;

#[pyclass(frozen)]
pub struct Table(pub Hits);

/// A mapped tensor type, the rows that lack it, each row's number of blocks, and their labels.
type Blocks<'a> = (String, &'a [usize], Vec<u32>, Vec<String>);
/// A column's name, and its elements with their type and shape.
type Tensors<'a> = (&'a str, Elements, &'static str, Vec<u64>, Option<Blocks<'a>>);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.0.count()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        memory::check(self.0.size() as u64)?;
        arrow::stream(py, self.0.table().map_err(refused)?)
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.ids())
    }

    /// The columns that are not [`stacked`](Self::stacked), by their names.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for (name, series) in self.0.fields() {
            all.set_item(name, list(py, series, series.places())?)?;
        }
        Ok(all)
    }

    /// As float64.
    fn scores(&self) -> Elements {
        Elements(self.0.scores().map(f64::to_ne_bytes).collect::<Vec<_>>().into_flattened())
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
                let blocks = (!ty.is_dense()).then(|| {
                    (ty.as_written(), missing, block_counts, labels.iter().map(str::to_owned).collect())
                });
                (name, Elements(data), element_type.name(), shape, blocks)
            },
        );
        all.collect()
    }

    /// For each of those, the rows that lack it.
    fn missing(&self) -> Vec<(&str, &[usize])> {
        self.0.missing().collect()
    }
}

/// A value that is made as a list takes it.
struct At<'a>(&'a Series, usize);

fn list<'py>(py: Python<'py>, series: &Series, places: Range<usize>) -> Object<'py> {
    PyList::new(py, places.map(|at| At(series, at))).map(Bound::into_any)
}

impl<'py> IntoPyObject<'py> for At<'_> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> Object<'py> {
        let Self(series, at) = self;
        match series.get(at) {
            Held::Null => Ok(py.None().into_bound(py)),
            Held::Bool(bit) => bit.into_bound_py_any(py),
            Held::Integer(number) => number.into_bound_py_any(py),
            Held::Float(number) => number.into_bound_py_any(py),
            Held::Text(text) => PyString::from_bytes(py, text).map(Bound::into_any),
            Held::Json(text) => py.import("json")?.call_method1("loads", (PyString::from_bytes(py, text)?,)),
            Held::Binary(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
            Held::List(items, places) => list(py, items, places),
            Held::Map(keys, values, mut places) => {
                let all = PyDict::new(py);
                places.try_for_each(|at| all.set_item(At(keys, at), At(values, at)))?;
                Ok(all.into_any())
            }
            Held::Struct(names, members) => {
                let all = PyDict::new(py);
                for (name, member) in names.iter().zip(members) {
                    if !matches!(member.get(at), Held::Null) {
                        all.set_item(name, At(member, at))?;
                    }
                }
                Ok(all.into_any())
            }
        }
    }
}
