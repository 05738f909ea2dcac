//! What the tests share.

#[cfg(feature = "app")]
pub mod calls;
pub mod model;
#[cfg(feature = "app")]
pub mod process;
pub mod vectors;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tensorwire::codec::{Format, Limits, Output, Plan, Progress, Result, Source, Target, Transcoder};

pub fn hex(digits: &str) -> Vec<u8> {
    const_hex::decode(digits).unwrap()
}

pub fn floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

pub fn doubles(values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    values.into_iter().flat_map(f64::to_le_bytes).collect()
}

/// Checks a property on the same cases every time.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap();
}

/// A plan that reads `format`, with a type beside it unless `ty` is empty.
pub fn reading(format: Format, ty: &str, target: Target) -> Plan {
    Plan { ty: (!ty.is_empty()).then(|| ty.parse().unwrap()), ..Plan::new(Source::Encoded(format), target) }
}

/// Runs a plan on input cut into pieces of `cut` bytes, or whole if that is 0.
pub fn run_with(
    plan: &Plan,
    limits: Limits,
    labels: &[String],
    input: &[u8],
    cut: usize,
) -> Result<(Output, Transcoder)> {
    let mut transcoder = Transcoder::try_new(plan.clone(), limits)?;
    labels.iter().try_for_each(|label| transcoder.push_label(label))?;
    let mut out = Output::default();
    let mut last = input;
    if cut > 0 {
        for mut piece in std::mem::take(&mut last).chunks(cut) {
            while transcoder.push(&mut piece, &mut out)? == Progress::Paused {}
            assert!(piece.is_empty());
        }
    }
    while transcoder.finish(&mut last, &mut out)? == Progress::Paused {}
    if let Some(total) = transcoder.description().unwrap().total_bytes {
        assert_eq!(total, out.bytes.len() as u64);
    }
    Ok((out, transcoder))
}

/// Runs a plan whole and in several cuts and step sizes, and insists that all runs agree.
pub fn run(plan: &Plan, labels: &[String], input: &[u8]) -> Result<Output> {
    let run = |cut, step| {
        run_with(plan, Limits { step, ..Limits::default() }, labels, input, cut).map(|(out, _)| out)
    };
    let whole = run(0, usize::MAX);
    for (cut, step) in [(0, 1), (1, 1 << 20), (3, 7), (67, 200), (input.len().max(1), 1 << 20)] {
        match (&whole, run(cut, step)) {
            (Ok(whole), Ok(pieces)) => assert_eq!(*whole, pieces, "in pieces of {cut}"),
            (Err(_), Err(_)) => {}
            (whole, pieces) => panic!("whole: {whole:?}; in pieces of {cut}: {pieces:?}"),
        }
    }
    whole
}

pub fn convert(from: Format, ty: &str, input: impl AsRef<[u8]>, to: Format) -> Result<Vec<u8>> {
    Ok(run(&reading(from, ty, Target::Encoded(to)), &[], input.as_ref())?.bytes)
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}
