//! Long work lets other threads run, and answers Ctrl-C.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tensorwire::codec::Progress;

use crate::refusal::Result;

/// Taking the GIL back from a busy thread takes 5 ms, so it is done seldom.
const SLICE: Duration = Duration::from_millis(50);

/// Calls `step` until it is done. Between slices `tick` is called, and may raise.
pub fn to_end(
    py: Python<'_>,
    tick: Option<&Bound<'_, PyAny>>,
    mut step: impl FnMut() -> Result<Progress> + Send,
) -> PyResult<()> {
    let mut progress = step()?;
    while progress == Progress::Paused {
        progress = py.detach(|| {
            let since = Instant::now();
            loop {
                match step() {
                    Ok(Progress::Paused) if since.elapsed() < SLICE => {}
                    outcome => return outcome,
                }
            }
        })?;
        py.check_signals()?;
        tick.map(Bound::call0).transpose()?;
    }
    Ok(())
}
