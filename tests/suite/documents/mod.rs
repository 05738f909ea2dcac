//! The engine, called directly.

mod batches;
mod hits;
mod inputs;
mod mappings;

use std::sync::Arc;

use tensorwire::documents::{Batch, Feeder, Lines, Mapping, Result, Spec, Texts};

/// The first of the `files` is the mapping.
fn load(files: &[(&str, &str)]) -> Result<Arc<Mapping>> {
    let folder = Texts(files.iter().map(|&(path, text)| (path.into(), text.into())).collect());
    Mapping::try_new(Spec::read(&folder, files[0].0.as_ref())?, &folder).map(Arc::new)
}

fn feed(feeder: &mut Feeder, mut batch: Batch, lines: &mut Lines) {
    while feeder.step(&mut batch, lines).unwrap() {}
}

/// `parts` has ` ... ` between them.
#[track_caller]
fn assert_says<T>(outcome: Result<T>, parts: &str) {
    let said = outcome.map(drop).expect_err(parts).to_string();
    assert!(parts.split(" ... ").all(|part| said.contains(part)), "no {parts:?} in: {said}");
}
