//! Bytes and text equal to Vespa's own.

use std::collections::BTreeMap;

use serde_json::Value;
use tensorwire::codec::{
    Array, CellType, ElementType, Format, Limits, Plan, Reason, Result, Source, Target, TensorType,
};

use crate::support::vectors::{cases, cases_at};
use crate::support::{convert, doubles, hex, reading, run, run_with};

/// A blob's type, and the bytes of each block by its labels, so that their order does not matter.
fn blocks(blob: &[u8]) -> (String, BTreeMap<Vec<String>, Vec<u8>>) {
    let (out, transcoder) =
        run_with(&reading(Format::Binary, "", Target::array(None)), Limits::default(), &[], blob, 0).unwrap();
    let ty = &transcoder.description().unwrap().ty;
    let mut labels = out.labels.iter().map(str::to_owned);
    let blocks = out.bytes.chunks(ty.block_len().unwrap() as usize * ty.cell_type().size());
    (
        ty.to_string(),
        blocks.map(|block| (labels.by_ref().take(ty.mapped().count()).collect(), block.to_vec())).collect(),
    )
}

fn encode_doubles(ty: &str, shape: Vec<u64>, labels: &[String], data: &[u8]) -> Result<Vec<u8>> {
    let source = Source::Array(Array::new(ElementType::Float64).with_shape(shape));
    run(&Plan::new(source, Target::Encoded(Format::Binary)).with_type(ty.parse().unwrap()), labels, data)
        .map(|out| out.bytes)
}

#[test]
fn encoding_and_decoding_match_java() {
    for case in cases("encode", 300) {
        let (blob, labels) = (case.bytes("binary_hex"), case.labels());
        let encoded =
            encode_doubles(case.text("type"), case.shape(), &labels, &case.bytes("values_f64_le_hex"));
        if labels.contains(&String::new()) {
            assert_eq!(encoded.unwrap_err().reason(), Reason::InvalidRequest);
            assert_eq!(convert(Format::Binary, "", &blob, Format::Binary).unwrap(), blob);
        } else {
            assert_eq!(encoded.unwrap(), blob, "{}", case.name());
        }
        let decoded =
            run(&reading(Format::Binary, "", Target::array(Some(ElementType::Float64))), &[], &blob).unwrap();
        assert!(decoded.labels.iter().eq(&labels), "{}", case.name());
        if !case.0["decoded_f64_le_hex"].is_null() {
            assert_eq!(decoded.bytes, case.bytes("decoded_f64_le_hex"), "{}", case.name());
        }
    }
}

#[test]
fn odd_blobs_are_accepted_and_damaged_ones_refused() {
    for case in cases("blobs", 48) {
        let outcome = run(&reading(Format::Binary, "", Target::array(None)), &[], &case.bytes("binary_hex"));
        assert_eq!(outcome.is_ok(), case.text("expect") == "accept", "{}: {outcome:?}", case.name());
    }
}

#[test]
fn type_strings_agree_with_java_and_cpp() {
    for case in cases("types", 68).iter().filter(|case| case.0["java"] == case.0["cpp"]) {
        let ours = case.text("spec").parse::<TensorType>().map(|ty| ty.to_string());
        assert_eq!(ours.as_deref().ok(), case.0["java"].as_str(), "{}", case.text("spec"));
    }
}

#[test]
fn text_reads_as_java_reads_it_or_is_refused() {
    for case in cases("text", 174) {
        let format = if case.text("form") == "json" { Format::Json } else { Format::Literal };
        match convert(format, case.text("type"), case.text("text"), Format::Binary) {
            Ok(blob) if case.0["refuse"].is_null() => {
                assert_eq!(blocks(&blob), blocks(&case.bytes("binary_hex")), "{}", case.name())
            }
            outcome => {
                assert!(outcome.is_err() && !case.0["refuse"].is_null(), "{}: {outcome:?}", case.name())
            }
        }
    }
}

#[test]
fn what_java_writes_reads_back() {
    for case in cases("render", 58) {
        let expected = blocks(&case.bytes("binary_hex"));
        for key in ["short_json", "long_json", "direct_json", "hex_json", "literal"] {
            let format = if key == "literal" { Format::Literal } else { Format::Json };
            let ours = convert(
                format,
                if key == "direct_json" { &expected.0 } else { "" },
                case.text(key),
                Format::Binary,
            );
            if key == "literal" && case.name() == "labels_both_quotes" {
                // Java's quoting is broken here, and the text means something else or nothing.
                assert!(ours.map_or(true, |blob| blocks(&blob) != expected));
            } else if case.text(key).contains("null") {
                // Java writes infinities as null too, so they come back as NaN.
                let json = convert(Format::Binary, "", case.bytes("binary_hex"), Format::Json).unwrap();
                let json =
                    String::from_utf8(json).unwrap().replace("-Infinity", "NaN").replace("Infinity", "NaN");
                assert_eq!(
                    blocks(&ours.unwrap()),
                    blocks(&convert(Format::Json, "", json, Format::Binary).unwrap())
                );
            } else {
                assert_eq!(blocks(&ours.unwrap()), expected, "{} {key}", case.name());
            }
        }
    }
}

#[test]
fn our_json_has_the_structure_and_values_of_javas() {
    fn same(ours: &Value, java: &Value, double: bool) -> bool {
        match (ours, java) {
            (Value::String(name), Value::Null) => ["NaN", "Infinity", "-Infinity"].contains(&name.as_str()),
            (Value::Number(a), Value::Number(b)) if !double && a.is_f64() && b.is_f64() => {
                a.as_f64().unwrap() as f32 == b.as_f64().unwrap() as f32
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, double))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b, double))
            }
            _ => ours == java,
        }
    }
    for case in cases("render", 58) {
        for (key, format) in [("short_json", Format::Json), ("hex_json", Format::JsonHex)] {
            let ours: Value = serde_json::from_slice(
                &convert(Format::Binary, "", case.bytes("binary_hex"), format).unwrap(),
            )
            .unwrap();
            let java: Value = serde_json::from_str(case.text(key)).unwrap();
            assert!(
                same(&ours, &java, !java["type"].as_str().unwrap().contains('<')),
                "{ours} is not {java}"
            );
        }
    }
}

#[test]
#[ignore = "needs Vespa's conformance file, named by VESPA_TEST_SPEC"]
fn vespas_conformance_file_holds() {
    let all = cases_at(&std::env::var("VESPA_TEST_SPEC").expect("VESPA_TEST_SPEC names the file"));
    let (mut tensors, mut encodings) = (0, 0);
    for case in all.iter().filter(|case| case.0["tensor"].is_object()) {
        let name = case.0["tensor"]["type"].as_str().unwrap().replace("double", "tensor()");
        let ty: TensorType = name.parse().unwrap();
        let block_len = ty.block_len().unwrap() as usize;
        let (mut addresses, mut values) = (Vec::new(), Vec::new());
        for cell in case.0["tensor"]["cells"].as_array().unwrap() {
            let part = |name: &str| &cell["address"][name];
            let address: Vec<_> =
                ty.mapped().map(|dimension| part(dimension.name()).as_str().unwrap().to_owned()).collect();
            if !addresses.contains(&address) {
                addresses.push(address.clone());
                values.resize(values.len() + block_len, 0.0);
            }
            let index = ty.indexed().fold(0, |index, axis| {
                index * axis.fixed_size().unwrap() + part(axis.name()).as_u64().unwrap()
            });
            let block = addresses.iter().position(|other| *other == address).unwrap();
            values[block * block_len + index as usize] = cell["value"].as_f64().unwrap();
        }
        let ours = encode_doubles(&name, Vec::new(), &addresses.concat(), &doubles(values)).unwrap();
        let listed: Vec<_> = case.list("binary").iter().map(|digits| hex(digits.as_str().unwrap())).collect();
        assert!(listed.contains(&ours), "{name}");
        assert!(ty.cell_type() == CellType::Double || !ty.is_scalar());
        for blob in &listed {
            assert_eq!(blocks(blob), blocks(&ours), "{name}");
        }
        (tensors, encodings) = (tensors + 1, encodings + listed.len());
    }
    assert_eq!((tensors, encodings), (42, 164));
}
