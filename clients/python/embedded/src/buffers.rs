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

/// A result that grows past this moves to huge pages, as numpy's large arrays have them. Faults on
/// small pages take as long as all of the work.
const LARGE: usize = 8 << 20;
/// The allocator gives so many bytes a mapping of their own, which keeps its kind of pages as it grows.
const MAPPED: usize = 33 << 20;

/// Gathers a `bytes` in an `io.BytesIO`, whose content Python can then have with no further copy.
pub struct Sink<'py> {
    file: Bound<'py, PyAny>,
    len: usize,
}

impl<'py> Sink<'py> {
    pub fn new(py: Python<'py>) -> PyResult<Self> {
        Ok(Self { file: py.import("io")?.call_method0("BytesIO")?, len: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> PyResult<()> {
        let py = self.file.py();
        if self.len < LARGE && self.len + bytes.len() >= LARGE {
            let large = self.file.get_type().call1((unfilled(py)?,))?;
            large.call_method1("write", (self.file.call_method0("getvalue")?,))?;
            self.file = large;
        }
        // SAFETY: the view is read-only, a BytesIO keeps no reference to it, and it is gone before `bytes` is.
        let view = unsafe {
            let view = ffi::PyMemoryView_FromMemory(
                bytes.as_ptr().cast_mut().cast(),
                bytes.len() as isize,
                ffi::PyBUF_READ,
            );
            Bound::from_owned_ptr_or_err(py, view)?
        };
        self.len += bytes.len();
        self.file.call_method1(pyo3::intern!(py, "write"), (view,)).map(drop)
    }

    pub fn finish(self) -> PyResult<Bound<'py, PyAny>> {
        self.file.call_method0("truncate")?;
        self.file.call_method0("getvalue")
    }
}

/// A `bytes` for a sink to write over. What it leaves unwritten takes no memory, and is cut off.
fn unfilled(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: with no source, Python leaves the content to its caller.
    let bytes = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(std::ptr::null(), MAPPED as isize))?
    };
    #[cfg(target_os = "linux")]
    // SAFETY: the advice changes no content. It is for the pages that the object lies in.
    unsafe {
        let before = bytes.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(bytes.as_ptr().wrapping_byte_sub(before).cast(), before + MAPPED, libc::MADV_HUGEPAGE);
    }
    Ok(bytes)
}
