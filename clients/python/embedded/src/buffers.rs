//! Bytes that pass between Python and Rust with no copy.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;

use pyo3::ffi;
use pyo3::prelude::*;

/// Lends the bytes of a contiguous object to `read`.
///
/// PyO3's own buffer asks for the format, which numpy is slow to work out and has none of for bfloat16.
pub fn with_bytes<T>(object: &Bound<'_, PyAny>, read: impl FnOnce(&[u8]) -> PyResult<T>) -> PyResult<T> {
    struct Lent<'a>(&'a mut ffi::Py_buffer);

    impl Drop for Lent<'_> {
        fn drop(&mut self) {
            // SAFETY: the view was filled, and the thread is attached for as long as `object` is borrowed.
            unsafe { ffi::PyBuffer_Release(self.0) }
        }
    }

    let mut view = MaybeUninit::uninit();
    // SAFETY: both pointers are valid, and `object` proves that the thread is attached.
    if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), view.as_mut_ptr(), ffi::PyBUF_SIMPLE) } != 0 {
        return Err(PyErr::fetch(object.py()));
    }
    // SAFETY: a call that succeeds fills the view.
    let lent = Lent(unsafe { view.assume_init_mut() });
    read(match lent.0.len {
        0 => &[],
        // SAFETY: a simple buffer is `len` bytes in a row, which stay in place until it is released.
        // As with numpy's own functions, no other thread may write to them meanwhile.
        len => unsafe { std::slice::from_raw_parts(lent.0.buf.cast(), len as usize) },
    })
}

/// Decoded elements, which numpy takes as an array's memory.
#[pyclass]
pub struct Elements(pub Vec<u8>);

#[pymethods]
impl Elements {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let (start, len) = {
            let bytes = &mut this.try_borrow_mut()?.0;
            (bytes.as_mut_ptr(), bytes.len() as isize)
        };
        // SAFETY: Python gives a valid view. It keeps `this` alive, whose bytes Rust never touches again.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start.cast(), len, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

/// Appends to an `io.BytesIO`, whose content Python can then have with no further copy.
pub fn append(sink: &Bound<'_, PyAny>, bytes: &[u8]) -> PyResult<()> {
    // SAFETY: the view is read-only, a BytesIO keeps no reference to it, and it is gone before `bytes` is.
    let view = unsafe {
        let view = ffi::PyMemoryView_FromMemory(
            bytes.as_ptr().cast_mut().cast(),
            bytes.len() as isize,
            ffi::PyBUF_READ,
        );
        Bound::from_owned_ptr_or_err(sink.py(), view)?
    };
    sink.call_method1(pyo3::intern!(sink.py(), "write"), (view,)).map(drop)
}
