//! The codec as a Python module. Only `tensorwire.Embedded` calls it, with arguments that it has checked.

mod buffers;
mod compiled;
mod memory;
mod pace;
mod plan;
mod refusal;
mod results;

use pyo3::prelude::*;

#[pymodule]
fn tensorwire_embedded(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Refusal", module.py().get_type::<refusal::Refusal>())?;
    module.add_class::<compiled::Compiled>()
}
