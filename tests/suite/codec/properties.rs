//! What holds for every tensor. `run` also checks that any cut of the input gives the same.

use proptest::prelude::*;
use proptest::sample::Index;
use tensorwire::codec::{Format, Limits, Target};

use crate::support::model::{Model, models};
use crate::support::{convert, for_all, reading, run, run_with};

fn formats(model: &Model) -> impl Iterator<Item = Format> {
    Format::ALL.into_iter().filter(|&format| format != Format::Hex || model.mapped.is_empty())
}

fn encode(model: &Model, format: Format) -> Vec<u8> {
    run(&model.encoding(Target::Encoded(format)), &model.labels(), &model.data()).unwrap().bytes
}

#[test]
fn every_form_makes_the_round_trip() {
    for_all(400, models(), |model| {
        for format in formats(&model) {
            let encoded = encode(&model, format);
            let ty = if format == Format::Hex { model.ty() } else { String::new() };
            assert_eq!(convert(format, &ty, &encoded, Format::Binary).unwrap(), model.binary(), "{format:?}");
            assert_eq!(convert(Format::Binary, "", model.binary(), format).unwrap(), encoded, "{format:?}");
            let decoded = run(&reading(format, &model.ty(), Target::array(None)), &[], &encoded).unwrap();
            assert_eq!(decoded.bytes, model.data(), "{format:?}");
            assert!(decoded.labels.iter().eq(&model.labels()), "{format:?}");
        }
    });
}

#[test]
fn json_is_read_whatever_its_layout() {
    for_all(300, models(), |model| {
        for format in [Format::Json, Format::JsonHex] {
            // A tree has its keys sorted, which puts "cells" and "blocks" before "type".
            let ours = encode(&model, format);
            let tree: serde_json::Value = serde_json::from_slice(&ours).unwrap();
            let pretty =
                format!("\u{FEFF}{}\r\n", serde_json::to_string_pretty(&tree).unwrap().replace('\n', "\r\n"));
            let again: serde_json::Value =
                serde_json::from_slice(&convert(Format::Json, "", pretty, format).unwrap()).unwrap();
            assert_eq!(again, tree);
        }
    });
}

#[test]
fn every_truncation_and_every_surplus_fails() {
    for_all(60, models(), |model| {
        let plans = formats(&model).map(|format| {
            (reading(format, &model.ty(), Target::array(None)), Vec::new(), encode(&model, format))
        });
        for (plan, labels, input) in
            plans.chain([(model.encoding(Target::Encoded(Format::Json)), model.labels(), model.data())])
        {
            let longer = [&input[..], b"0"].concat();
            for bad in (0..input.len()).map(|len| &input[..len]).chain([&longer[..]]) {
                for cut in [0, 5] {
                    assert!(
                        run_with(&plan, Limits::default(), &labels, bad, cut).is_err(),
                        "{plan:?} took {bad:?}"
                    );
                }
            }
        }
    });
}

#[test]
fn damaged_input_gives_an_error_or_a_tensor_that_makes_the_round_trip() {
    let bytes = prop_oneof![any::<u8>(), proptest::sample::select(&b"[]{},:\"'\\ 0-.e"[..])];
    for_all(600, (models(), any::<Index>(), bytes), |(model, at, byte)| {
        for format in formats(&model) {
            let mut input = encode(&model, format);
            *at.get_mut(&mut input) = byte;
            let plan = reading(format, &model.ty(), Target::Encoded(Format::Binary));
            if let Ok(out) = run(&plan, &[], &input) {
                assert_eq!(convert(Format::Binary, "", &out.bytes, Format::Binary).unwrap(), out.bytes);
            }
        }
    });
}
