//! Whole bodies to hits.

use fastrand::Rng;
use serde_json::{Value, json};
use tensorwire::documents::{Held, HitReader, Hits, Report};

use super::*;

const SCHEMA: &str = "document doc {
    field text type string {} field score type double {} field rule type predicate {}
    field dense type tensor<bfloat16>(x[2]) {} field blocks type tensor<int8>(k{},x[1]) {}
}";

fn reader() -> HitReader {
    HitReader::new(load(&[("doc.toml", ""), ("doc.sd", SCHEMA)]).unwrap(), None)
}

fn read(reader: &mut HitReader, hits: &[String], is_labelled: bool) -> Result<Hits> {
    let body = format!(r#"{{"root":{{"children":[{}]}}}}"#, hits.join(","));
    reader.read(body.as_bytes(), is_labelled, &mut Report::default())
}

fn hit(fields: &str) -> String {
    format!(r#"{{"id":"id:doc:doc::1","relevance":0.5,"fields":{fields}}}"#)
}

fn first<'a>(hits: &'a Hits, field: &str) -> Held<'a> {
    hits.fields().find(|(name, _)| *name == field).unwrap().1.get(0)
}

fn random_text(random: &mut Rng, parts: &[&str], most: usize) -> String {
    (0..random.usize(1..most)).map(|_| *random.choice(parts).unwrap()).collect()
}

#[test]
fn a_body_gives_the_same_after_any_other() {
    let hex = |values| json!({"type": "tensor<bfloat16>(x[2])", "values": values});
    let choices = [
        ("text", vec![json!("a"), json!("b\n"), json!(7)]),
        ("dense", vec![hex("3F804000"), hex("BF800000"), json!([1, 2]), hex("3F80400x")]),
        ("blocks", vec![json!({"0": [1], "1": [2]}), json!({"b": [3]}), json!({})]),
        ("rule", vec![json!("true"), json!(1)]),
        ("extra", vec![json!(1), json!(0.5), json!({"type": "tensor(x[1])", "values": [4]})]),
        ("relevance", vec![json!(2.5)]),
        ("matchfeatures", vec![json!({"a": 1}), json!({"a": {"type": "tensor(k{})", "cells": {"0": 1}}})]),
    ];
    let (mut random, mut used, mut kept) = (Rng::with_seed(1), reader(), Vec::new());
    for _ in 0..3000 {
        let mut fields = || {
            let some = choices.iter().filter_map(|(name, values)| {
                values.get(random.usize(..4 * values.len())).map(|value| (name.to_string(), value.clone()))
            });
            Value::Object(some.collect()).to_string()
        };
        let hits: Vec<_> = (0..kept.len() % 3).map(|_| hit(&fields())).collect();
        let is_labelled = random.u8(..4) == 0;
        kept.push((read(&mut used, &hits, is_labelled), read(&mut reader(), &hits, is_labelled)));
    }
    assert!((30..600).contains(&kept.iter().filter(|(own, _)| own.is_err()).count()));
    for (own, fresh) in kept {
        assert_eq!(own.and_then(|hits| hits.table()), fresh.and_then(|hits| hits.table()));
    }
}

#[test]
fn strings_and_keys_are_read_as_the_library_reads_them() {
    let parts = [
        "a",
        "word ",
        "a longer run of text ",
        "é",
        "東",
        "/",
        "#",
        "]",
        "\u{7f}",
        "n",
        r"\n",
        r"\r",
        r"\t",
        r"\b",
        r"\/",
        r#"\""#,
        r"\\",
        r"\u00e9",
        r"\ud83d\ude00",
        r"\ud83d",
        r"\x",
        "\\",
        "\t",
    ];
    let (mut random, mut reader, mut taken) = (Rng::with_seed(2), reader(), 0);
    for _ in 0..5000 {
        let string = format!("\"{}\"", random_text(&mut random, &parts, 9));
        let expected = serde_json::from_str::<String>(&string).ok();
        let as_value = read(&mut reader, &[hit(&format!(r#"{{"text":{string}}}"#))], false);
        let text = |hits: &Hits| match first(hits, "text") {
            Held::Text(text) => String::from_utf8(text.to_vec()).unwrap(),
            _ => panic!("{string} gives no text"),
        };
        assert_eq!(as_value.as_ref().ok().map(text), expected, "{string}");
        let as_key = read(&mut reader, &[hit(&format!("{{{string}:1}}"))], false);
        assert_eq!(as_key.ok().map(|hits| hits.fields().last().unwrap().0.to_owned()), expected, "{string}");
        taken += usize::from(expected.is_some());
    }
    assert!((1000..4000).contains(&taken), "{taken}");
}

#[test]
fn a_number_is_what_the_library_takes_for_one() {
    let (mut random, mut reader, mut taken) = (Rng::with_seed(3), reader(), 0);
    for _ in 0..5000 {
        let number = random_text(&mut random, &["0", "1", "25", "-", "+", ".", "e", "E"], 7);
        let hits = read(&mut reader, &[hit(&format!(r#"{{"score":{number}}}"#))], false);
        let found = hits.ok().map(|hits| match first(&hits, "score") {
            Held::Float(found) => found.to_bits(),
            _ => panic!("{number} gives no float"),
        });
        assert_eq!(found, serde_json::from_str(&number).ok().map(f64::to_bits), "{number}");
        taken += usize::from(found.is_some());
    }
    assert!((300..2500).contains(&taken), "{taken}");
}
