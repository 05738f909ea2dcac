//! The codec and the document engine as a Python module. Only `tensorwire.Embedded` calls it, with arguments that it has checked.

mod application;
mod arrow;
mod buffers;
mod columns;
mod compiled;
mod feeding;
mod hits;
mod memory;
mod pace;
mod plan;
mod records;
mod refusal;
mod results;

use pyo3::prelude::*;
use tensorwire::codec::{Array, ElementType, Format, Output, Plan, Source, Target, Transcoder};

#[pymodule]
fn tensorwire_embedded(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fill_statics()?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Refusal", module.py().get_type::<refusal::Refusal>())?;
    module.add_function(wrap_pyfunction!(memory::free_memory, module)?)?;
    module.add("DocumentRefusal", module.py().get_type::<refusal::DocumentRefusal>())?;
    module.add_class::<application::Application>()?;
    module.add_class::<columns::ColumnRuns>()?;
    module.add_class::<compiled::Compiled>()
}

/// Some are filled at their first use, under a lock. Were that to happen without the GIL, a child
/// that is forked meanwhile would wait for ever.
fn fill_statics() -> refusal::Result<()> {
    let source = Source::Array(Array::new(ElementType::Bool).with_shape(vec![1]));
    let plan = Plan::new(source, Target::Encoded(Format::Binary));
    let mut transcoder = Transcoder::try_new(plan, memory::held_limits())?;
    Ok(transcoder.finish(&mut &[1][..], &mut Output::default()).map(drop)?)
}
