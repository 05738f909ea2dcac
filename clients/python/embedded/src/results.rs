//! The codec's output as Python objects.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use tensorwire::codec::{Description, Dimension, Format, Labels, Output, RowsOutput, Summary, Target};

use crate::buffers::Elements;
use crate::memory;
use crate::refusal::Fault;

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;
pub type RowResults<'py> = PyResult<(Bound<'py, PyAny>, Vec<(usize, Fault)>)>;

/// `bytes` for the binary format, and else a `str`.
pub fn encoded<'py>(py: Python<'py>, format: Format, bytes: &[u8]) -> Object<'py> {
    memory::check(bytes.len() as u64)?;
    if format != Format::Binary {
        return Ok(PyString::from_bytes(py, bytes)?.into_any());
    }
    // `PyBytes::new` would panic where this raises MemoryError.
    let copy = |room: &mut [u8]| {
        room.copy_from_slice(bytes);
        Ok(())
    };
    Ok(PyBytes::new_with(py, bytes.len(), copy)?.into_any())
}

/// The fields of a `TensorHeader`, in their order.
pub fn header<'py>(py: Python<'py>, of: &Description, shape: Vec<u64>, labels: &Labels) -> Object<'py> {
    let ty = &of.ty;
    let indexed: Vec<_> = ty.indexed().map(Dimension::name).collect();
    let mapped: Vec<_> = ty.mapped().map(Dimension::name).collect();
    let labels = PyList::new(py, labels.iter())?;
    (shape, of.element_type.name(), ty.canonical(), indexed, mapped, labels, ty.cell_type().name())
        .into_bound_py_any(py)
}

/// A header and the elements.
pub fn decoded<'py>(py: Python<'py>, of: &Description, shape: Vec<u64>, out: Output) -> Object<'py> {
    (header(py, of, shape, &out.labels)?, Elements(out.bytes)).into_bound_py_any(py)
}

/// The fields of an `Inspection`, in their order.
pub fn inspection<'py>(py: Python<'py>, of: &Description, summary: Summary) -> Object<'py> {
    let Summary {
        cell_count, block_count, nan_count, infinite_count, zero_count, min, max, sum, trace, ..
    } = summary;
    (of.ty.canonical(), cell_count, block_count, nan_count, infinite_count, zero_count, min, max, sum, trace)
        .into_bound_py_any(py)
}

/// The rows that succeeded, and the errors. Those rows are a list, or if they were decoded, one
/// array with each one's number of blocks.
pub fn rows(py: Python<'_>, target: Target, out: RowsOutput) -> RowResults<'_> {
    let RowsOutput { mut output, lengths, block_counts, errors, description, .. } = out;
    let mut failed = errors.iter().map(|&(row, _)| row).peekable();
    let good = (0..lengths.len()).filter(|row| failed.next_if_eq(row).is_none());
    let results = match (target, description) {
        (_, None) => PyList::empty(py).into_any(),
        (Target::Encoded(format), _) => {
            let mut rest = &output.bytes[..];
            let mut next = |len| rest.split_off(..len as usize).expect("the lengths add up to the output's");
            let each = good.map(|row| encoded(py, format, next(lengths[row])));
            each.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)?
        }
        (_, Some(first)) => {
            let mut counts: Vec<_> = good.map(|row| u64::from(block_counts[row])).collect();
            let blocks = counts.iter().sum();
            let mut shape = first.shape();
            if first.ty.is_dense() {
                shape.insert(0, blocks);
                counts.clear();
            } else {
                shape[0] = blocks;
            }
            output.bytes.shrink_to_fit();
            (decoded(py, &first, shape, output)?, counts).into_bound_py_any(py)?
        }
    };
    Ok((results, errors.into_iter().map(|(row, error)| (row, error.into())).collect()))
}
