//! Arrow's arrays from Python and to it, through the capsules of its C interface.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, make_array};
use arrow_schema::{ArrowError, DataType, Field};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// The library reads only streams of tables, and a column's has the same layout.
#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut FFI_ArrowArray) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

/// The chunks of a column. Those of a table are structs.
pub struct Chunks {
    pub field: Field,
    only: Option<ArrayRef>,
    /// It owns the stream, and releases it.
    capsule: Option<Py<PyCapsule>>,
}

fn unreadable(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn pointer<T>(capsule: &Bound<'_, PyCapsule>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule.pointer_checked(Some(name))?.as_ptr().cast())
}

fn field_of(schema: &FFI_ArrowSchema) -> PyResult<Field> {
    Field::try_from(schema).map_err(unreadable)
}

/// The start of an array, as the interface lays it out.
#[repr(C)]
struct ArrayStart {
    length_nulls_and_offset: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut Self,
}

/// polars gives a column of nulls a buffer, which the library refuses.
///
/// # Safety
/// `array` is of the type `ty`, and is ours.
unsafe fn drop_null_buffers(array: *mut ArrayStart, ty: &DataType) {
    let fields: Vec<_> = match ty {
        DataType::Struct(members) => members.iter().collect(),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => vec![item],
        _ => Vec::new(),
    };
    // SAFETY: the caller's promise. An array has as many children as it says.
    unsafe {
        if *ty == DataType::Null {
            (*array).n_buffers = 0;
        }
        for (index, field) in fields.into_iter().enumerate().take((*array).n_children as usize) {
            drop_null_buffers(*(*array).children.add(index), field.data_type());
        }
    }
}

fn array_of(mut array: FFI_ArrowArray, field: &Field) -> PyResult<ArrayRef> {
    // SAFETY: the producer gave us this array with this type.
    unsafe { drop_null_buffers((&raw mut array).cast(), field.data_type()) };
    // SAFETY: the producer gave this array with this type, and the interface has no way to check that.
    unsafe { from_ffi_and_data_type(array, field.data_type().clone()) }.map(make_array).map_err(unreadable)
}

/// Calls one of a stream's functions, which fills a `T`.
fn filled<T>(
    capsule: &Bound<'_, PyCapsule>,
    mut empty: T,
    get: fn(&Stream) -> unsafe extern "C" fn(*mut Stream, *mut T) -> c_int,
) -> PyResult<T> {
    let stream = pointer::<Stream>(capsule, c"arrow_array_stream")?;
    // SAFETY: a capsule of this name holds a stream, which only we use. One that is not released has all
    // its functions, and its last error lives until the next call.
    unsafe {
        if (&raw const (*stream).release).read().is_none() {
            return Err(PyValueError::new_err("the Arrow stream has been read already"));
        } else if get(&*stream)(stream, &mut empty) == 0 {
            return Ok(empty);
        }
        let cause =
            ((*stream).get_last_error)(stream).as_ref().map(|cause| CStr::from_ptr(cause).to_string_lossy());
        Err(PyValueError::new_err(format!("the Arrow stream failed: {}", cause.unwrap_or_default())))
    }
}

impl Chunks {
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !value.hasattr("__arrow_c_array__")? {
            let capsule = value.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
            let field = field_of(&filled(&capsule, FFI_ArrowSchema::empty(), |stream| stream.get_schema)?)?;
            return Ok(Self { field, only: None, capsule: Some(capsule.unbind()) });
        }
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
            value.call_method0("__arrow_c_array__")?.extract()?;
        let (at_schema, at_array) = (pointer(&schema, c"arrow_schema")?, pointer(&array, c"arrow_array")?);
        // SAFETY: capsules of these names hold these structs, and are alive. The array is moved out of its own.
        let (field, array) = unsafe { (field_of(&*at_schema)?, FFI_ArrowArray::from_raw(at_array)) };
        Ok(Self { only: Some(array_of(array, &field)?), field, capsule: None })
    }

    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<ArrayRef>> {
        let Some(capsule) = &self.capsule else { return Ok(self.only.take()) };
        let array = filled(capsule.bind(py), FFI_ArrowArray::empty(), |stream| stream.get_next)?;
        (!array.is_released()).then(|| array_of(array, &self.field)).transpose()
    }
}

/// What `__arrow_c_stream__` gives for a table.
pub fn stream<'py>(py: Python<'py>, table: RecordBatch) -> PyResult<Bound<'py, PyCapsule>> {
    let schema = table.schema();
    let batches = RecordBatchIterator::new([Ok(table)], schema);
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
}
