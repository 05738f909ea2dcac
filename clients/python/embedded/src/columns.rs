//! An Arrow column as rows to encode, through the engine's reader.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensorwire::codec::TensorType;
use tensorwire::documents::{Levels, Run, Runs};

use crate::arrow::Chunks;
use crate::buffers::Elements;

/// With its output, a run stays in the cache.
const RUN_BYTES: usize = 1 << 20;

/// Gives each run's rows, element type, shape, elements, counts of blocks, labels and their lengths,
/// or in the place of a bad row its problem.
#[pyclass]
pub struct ColumnRuns {
    chunks: Chunks,
    levels: Levels,
    runs: Option<Runs>,
}

#[pymethods]
impl ColumnRuns {
    /// The names count where there is no type, or where they are not the type's in its order.
    #[new]
    fn new(
        column: &Bound<'_, PyAny>,
        ty: &str,
        mapped: Vec<String>,
        indexed: Vec<String>,
        pack_bits: bool,
    ) -> PyResult<Self> {
        let ty: Option<TensorType> = ty.parse().ok();
        let levels = Levels::of_names(ty.as_ref(), &mapped, &indexed).with_block_of(ty.as_ref(), pack_bits);
        Ok(Self { chunks: Chunks::of(column)?, levels, runs: None })
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        loop {
            match self.runs.as_mut().and_then(Runs::next) {
                Some(Ok(run)) => return parts(py, run).map(Some),
                Some(Err(error)) => return error.problem.clone().into_bound_py_any(py).map(Some),
                None => {}
            }
            let Some(chunk) = self.chunks.next(py)? else { return Ok(None) };
            self.runs = Some(Runs::new(&self.chunks.field, &chunk, self.levels.clone(), RUN_BYTES, None));
        }
    }
}

fn parts(
    py: Python<'_>,
    Run { rows, element_type, shape, block_counts, labels, data }: Run,
) -> PyResult<Bound<'_, PyAny>> {
    let bytes = |numbers: &[u32]| PyBytes::new(py, bytemuck::cast_slice(numbers));
    let lengths: Vec<_> = labels.iter().map(|label| label.len() as u32).collect();
    let (elements, text) =
        (element_type.map(|elements| elements.name()), PyBytes::new(py, labels.text().as_bytes()));
    (rows, elements, shape, Elements(data), bytes(&block_counts), text, bytes(&lengths)).into_bound_py_any(py)
}
