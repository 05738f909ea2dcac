//! What the tests share.

#[cfg(feature = "app")]
pub mod calls;
pub mod model;
mod plain;
#[cfg(feature = "app")]
pub mod process;
#[cfg(feature = "app")]
pub mod raw;
#[cfg(feature = "app")]
pub mod tables;
pub mod vectors;

pub use plain::*;
use tensorwire::codec::{Array, Format, Limits, Output, Plan, Progress, Result, Source, Target, Transcoder};

pub fn hex(digits: &str) -> Vec<u8> {
    const_hex::decode(digits).unwrap()
}

/// A plan with a type, unless `ty` is empty.
pub fn planned(source: Source, ty: &str, target: Target) -> Plan {
    let plan = Plan::new(source, target);
    if ty.is_empty() { plan } else { plan.with_type(ty.parse().unwrap()) }
}

pub fn reading(format: Format, ty: &str, target: Target) -> Plan {
    planned(Source::Encoded(format), ty, target)
}

pub fn writing(array: Array, ty: &str, format: Format) -> Plan {
    planned(Source::Array(array), ty, Target::Encoded(format))
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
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
    let run =
        |cut, step| run_with(plan, Limits::default().with_step(step), labels, input, cut).map(|(out, _)| out);
    let whole = run(0, usize::MAX);
    for (cut, step) in [(0, 1), (1, 1 << 20), (3, 7), (67, 200), (input.len().max(1), 1 << 20)] {
        match (&whole, run(cut, step)) {
            (Ok(whole), Ok(pieces)) => assert_eq!(*whole, pieces, "in pieces of {cut}"),
            (Err(whole), Err(pieces)) if whole.reason() == pieces.reason() => {}
            (whole, pieces) => panic!("whole: {whole:?}; in pieces of {cut}: {pieces:?}"),
        }
    }
    whole
}

pub fn convert(from: Format, ty: &str, input: impl AsRef<[u8]>, to: Format) -> Result<Vec<u8>> {
    Ok(run(&reading(from, ty, Target::Encoded(to)), &[], input.as_ref())?.bytes)
}

/// As [`run`], for a result that is text.
pub fn text_of(plan: &Plan, labels: &[&str], input: impl AsRef<[u8]>) -> Result<String> {
    Ok(String::from_utf8(run(plan, &strings(labels), input.as_ref())?.bytes).unwrap())
}
