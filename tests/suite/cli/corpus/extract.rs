//! Visits and results to Parquet.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;

use super::*;

fn read(sandbox: &Sandbox) -> Vec<RecordBatch> {
    let file = std::fs::File::open(sandbox.path("out.parquet")).unwrap();
    ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap().map(Result::unwrap).collect()
}

/// A list of fixed size is `{"fixed": [...]}`, and a map is `{"map": [[key, value], ...]}`.
fn value(array: &dyn Array, row: usize) -> Value {
    let all = |array: &dyn Array| (0..array.len()).map(|row| value(array, row)).collect::<Vec<_>>();
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int8 => array.as_primitive::<Int8Type>().value(row).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).into(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => json!({"bytes": array.as_binary::<i32>().value(row)}),
        DataType::List(_) => all(&array.as_list::<i32>().value(row)).into(),
        DataType::FixedSizeList(..) => json!({"fixed": all(&array.as_fixed_size_list().value(row))}),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            json!({"map": all(entries.column(0)).into_iter().zip(all(entries.column(1))).collect::<Vec<_>>()})
        }
        DataType::Struct(fields) => fields
            .iter()
            .zip(array.as_struct().columns())
            .map(|(field, column)| (field.name().clone(), value(column, row)))
            .collect(),
        other => panic!("{other}"),
    }
}

fn rows(sandbox: &Sandbox) -> Vec<Value> {
    let batches = read(sandbox).into_iter().map(arrow_array::StructArray::from);
    batches.flat_map(|batch| (0..batch.len()).map(move |row| value(&batch, row))).collect()
}

#[track_caller]
fn extract(sandbox: &Sandbox, flags: &str, input: &str, said: &[&str]) -> Vec<Value> {
    sandbox.pipe(&format!("extract - --output out.parquet {flags}"), input.as_bytes()).fails(0, said);
    rows(sandbox)
}

fn visit(values: &[&str]) -> String {
    values
        .iter()
        .enumerate()
        .map(|(id, value)| format!("{{\"id\":\"id:n:doc::{id}\",\"fields\":{{\"v\":{value}}}}}\n"))
        .collect()
}

#[track_caller]
fn column(flags: &str, values: &[&str]) -> Value {
    extract(&Sandbox::new(), flags, &visit(values), &[]).iter().map(|row| row["v"].clone()).collect()
}

#[test]
fn all_six_formats_give_the_same_column() {
    let cell = |address, value| format!(r#"{{"address":{{{address}}},"value":{value}}}"#);
    let cases = [
        (
            "tensor<bfloat16>(x[2])",
            "values",
            [
                "[1.0,-2.0]",
                r#""3F80C000""#,
                &format!("[{},{}]", cell(r#""x":"0""#, 1), cell(r#""x":"1""#, -2)),
            ]
            .map(str::to_owned),
            json!({"fixed": [1.0, -2.0]}),
        ),
        (
            "tensor<float>(k{})",
            "cells",
            [r#"{"é":1.0}"#, r#"{"é":1.0}"#, &format!("[{}]", cell(r#""k":"é""#, 1))].map(str::to_owned),
            json!({"map": [["é", 1.0]]}),
        ),
        (
            "tensor<int8>(k{},x[1])",
            "blocks",
            [
                r#"{"1":[-2],"0":[1]}"#,
                r#"{"1":"FE","0":"01"}"#,
                &format!("[{},{}]", cell(r#""k":"1","x":"0""#, -2), cell(r#""k":"0","x":"0""#, 1)),
            ]
            .map(str::to_owned),
            json!([{"fixed": [1]}, {"fixed": [-2]}]),
        ),
    ];
    for (ty, key, contents, expected) in cases {
        for (content, key) in contents.iter().zip([key, key, "cells"]) {
            assert_eq!(
                column("", &[&format!(r#"{{"type":"{ty}","{key}":{content}}}"#)]),
                json!([expected]),
                "{content}"
            );
            let bare = [content, &*format!(r#"{{"{key}":{content}}}"#)];
            assert_eq!(column(&format!("--type v={ty}"), &bare), json!([expected, expected]), "{content}");
        }
    }
}

#[test]
fn no_tensor_is_a_null() {
    let typed = r#"{"type":"tensor<int8>(x[1])","values":[1]}"#;
    assert_eq!(column("", &["{}", typed, "null"]), json!([null, {"fixed": [1]}, null]));
    assert_eq!(column("--type v=tensor(k{})", &["{}", "null"]), json!([{"map": []}, null]));
}

#[test]
fn blocks_are_lists_only_if_all_are_numbered() {
    let (ty, many) = (
        "--type v=tensor<int8>(k{})",
        (0..12).rev().map(|n| format!("\"{n}\":{n}")).collect::<Vec<_>>().join(","),
    );
    assert_eq!(column(ty, &[&format!("{{{many}}}"), "{}"]), json!([(0..12).collect::<Vec<_>>(), []]));
    assert_eq!(
        column(ty, &[r#"{"0":1}"#, r#"{"2":1,"0":2}"#]),
        json!([{"map": [["0", 1]]}, {"map": [["2", 1], ["0", 2]]}])
    );
    assert_eq!(column(ty, &[r#"{"00":1}"#]), json!([{"map": [["00", 1]]}]));
    assert_eq!(column(&format!("{ty} --labelled v"), &[r#"{"0":1}"#]), json!([{"map": [["0", 1]]}]));

    let cells = [("b", 1, 3), ("a", 0, 1), ("b", 0, 2)]
        .map(|(p, k, value)| json!({"address": {"p": p, "k": k}, "value": value}));
    let nested = column("--type v=tensor<int8>(p{},k{})", &[&json!(cells).to_string()]);
    assert_eq!(nested, json!([{"map": [["a", [1]], ["b", [2, 3]]]}]));
}

#[test]
fn what_contradicts_the_start_of_the_input_names_its_flag() {
    let document = |fields: &str| format!("{{\"id\":\"id:n:doc::1\",\"fields\":{{{fields}}}}}\n");
    let start = document(r#""v":{"0":1},"n":1,"e":{}"#) + &(" ".repeat(1 << 19) + &document("")).repeat(34);
    let late = [r#""v":{"a":1}"#, r#""n":1.5"#, r#""w":1"#, r#""e":{"type":"tensor(x[1])","values":[1]}"#];
    let sandbox = Sandbox::with("in", start + &late.map(document).concat());
    let line = "extract in --output out.parquet --type v=tensor(k{})";
    sandbox.run(&format!("{line} --rejects bad")).fails(1, &["wrote 35 rows", "rejected 4"]);
    for (reject, flag) in
        json_lines(&sandbox.read("bad")).iter().zip(["--labelled", "--type", "--type", "--type"])
    {
        assert!(reject["reason"].as_str().unwrap().contains(flag), "{reject}");
    }
    let flags = "--labelled v --type n=double --type w=int --type e=tensor(x[1])";
    sandbox.run(&format!("{line} {flags}")).fails(0, &["wrote 39 rows"]);
}

#[test]
fn fields_have_the_schemas_types_or_else_those_of_their_values() {
    let fields = json!({"n": i64::MAX, "b": true, "r": "AP8=", "a": [1, 2.5], "w": {"7": 2}, "p": {"x": 1, "s": "a"}, "j": [1, "a"]});
    let input = json!({"put": "id:n:doc::é", "fields": fields}).to_string();
    let sandbox =
        with_fields("n long; b bool; r raw; a array<float>; w weightedset<int>; p point; none string");
    let point =
        "document doc { struct point { field x type byte {} field s type string {} field y type int {} }";
    sandbox
        .write("doc.sd", String::from_utf8(sandbox.read("doc.sd")).unwrap().replace("document doc {", point));
    let mut expected = json!({
        "documentid": "id:n:doc::é", "n": i64::MAX, "b": true, "r": {"bytes": [0, 255]}, "a": [1.0, 2.5],
        "w": {"map": [[7, 2]]}, "p": {"x": 1, "s": "a", "y": null}, "none": null
    });
    assert_eq!(
        extract(&sandbox, "--schema doc.sd", &input, &[r#"field "j" is left out"#]),
        [expected.clone()]
    );
    expected = json!({
        "documentid": "id:n:doc::é", "n": i64::MAX, "b": true, "r": "AP8=", "a": [1.0, 2.5],
        "w": {"map": [["7", 2]]}, "p": {"x": 1, "s": "a"}, "j": ["1", "\"a\""]
    });
    assert_eq!(extract(&sandbox, "", &input, &[]), [expected]);
    assert_eq!(
        extract(&sandbox, "--field b", &input, &[]),
        [json!({"documentid": "id:n:doc::é", "b": true})]
    );
    assert_eq!(extract(&sandbox, "--schema doc.sd", "", &["wrote 0 rows"]), [] as [Value; 0]);
    extract(&sandbox, "", &visit(&[r#"{"values":[1]}"#]), &["if it is a tensor, give --schema or --type"]);
}

#[test]
fn hits_come_with_their_features_from_any_group() {
    let features = json!({"bm25(t)": 2, "scores": {"type": "tensor<float>(c{})", "cells": {"0": 0.5}}, "v": [1, 2], "lost": null});
    let first = json!({"id": "index:c/0/ab", "relevance": 0.5, "fields": {"documentid": "id:n:doc::1", "t": "a", "matchfeatures": features}});
    let second =
        json!({"id": "index:c/0/cd", "relevance": "-Infinity", "fields": {"summaryfeatures": {"x": 1.5}}});
    let groups = json!([{"id": "group:string:a", "children": [{"id": "hitlist:hits", "children": [second]}]}, {"id": "group:string:b", "fields": {"count()": 1}}]);
    let result = json!({"timing": {}, "root": {"fields": {"totalCount": 2}, "children": [first, {"id": "group:root:0", "children": groups}]}});
    let (sandbox, flags) = (Sandbox::new(), "--type v=tensor<int8>(x[2])");
    let hits = extract(&sandbox, flags, &format!("{result:#}"), &["wrote 2 rows"]);
    let expected = json!({
        "documentid": "id:n:doc::1", "relevance": 0.5, "t": "a", "matchfeatures.bm25(t)": 2.0, "matchfeatures.scores": [0.5],
        "matchfeatures.v": {"fixed": [1, 2]}, "matchfeatures.lost": null, "summaryfeatures.x": null
    });
    assert_eq!(hits[0], expected);
    assert_eq!(
        (&hits[1]["documentid"], &hits[1]["summaryfeatures.x"]),
        (&json!("index:c/0/cd"), &json!(1.5))
    );
    assert_eq!(read(&sandbox)[0]["relevance"].as_primitive::<Float64Type>().value(1), f64::NEG_INFINITY);

    let failed =
        json!({"root": {"errors": [{"code": 12, "message": "Timed out"}], "children": []}}).to_string();
    sandbox.pipe("extract - --output out.parquet", failed.as_bytes()).fails(1, &["Timed out"]);
}

#[test]
fn what_is_no_row_is_counted_and_a_bad_row_leaves_no_trace() {
    let input = r#"{"put":"id:n:doc::1","fields":{"a":["x"],"v":[1]}}
        {"put":"id:n:doc::2","fields":{"a":["y","z"],"v":[null]}}
        {"update":"id:n:doc::3","fields":{"v":{"assign":[3]}}}
        {"update":"id:n:doc::4","fields":{"a":{"add":["x"]}}}
        {"remove":"id:n:doc::5"}
        {"put":"id:n:other::6","fields":{}}"#;
    let sandbox = with_fields("a array<string>; v tensor<int8>(x[1])");
    sandbox.write("out.parquet", "old");
    let line = "extract - --schema doc.sd --output out.parquet";
    sandbox
        .pipe(line, input.as_bytes())
        .fails(1, &[r#"line 2, id "id:n:doc::2", field "v": a cell is null"#]);
    assert_eq!(sandbox.read("out.parquet"), b"old");
    let said = [
        "removes are",
        "more than assign",
        r#"other type "other""#,
        "wrote 2 rows",
        "left out 3; rejected 1",
    ];
    sandbox.pipe(&format!("{line} --rejects bad"), input.as_bytes()).fails(1, &said);
    let expected = [
        json!({"documentid": "id:n:doc::1", "a": ["x"], "v": {"fixed": [1]}}),
        json!({"documentid": "id:n:doc::3", "a": null, "v": {"fixed": [3]}}),
    ];
    assert_eq!(rows(&sandbox), expected);
}

#[test]
fn random_records_come_back_through_a_feed_and_a_table() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let cells = ["int8", "bfloat16", "float", "double"][seed as usize % 4];
        // Each axis is a size, or else 0 if it is numbered and -1 if it is labelled.
        let mut axes: Vec<_> = (0..random.usize(1..4)).map(|_| random.i8(-1..3)).collect();
        axes.sort_by_key(|&axis| axis > 0);
        let dimension = |(axis, name): (&i8, _)| {
            if *axis > 0 { format!("{name}[{axis}]") } else { format!("{name}{{}}") }
        };
        let dimensions: Vec<_> = axes.iter().zip(["z", "a", "m"]).map(dimension).collect();
        let sandbox = with_fields(&format!("v tensor<{cells}>({})", dimensions.join(",")));
        let (records, expected): (Vec<_>, Vec<_>) =
            (0..20).map(|_| nested(&axes, cells == "int8", &mut random)).unzip();
        let input: String =
            records.iter().enumerate().map(|(id, v)| json!({"id": id, "v": v}).to_string()).collect();

        let form = ["json", "json-hex"][random.usize(..2)];
        let fed = sandbox.pipe(&format!("feed - --schema doc.sd --to {form}"), input.as_bytes()).feed();
        let table = extract(&sandbox, "--schema doc.sd", &fed, &[]);
        assert_eq!(table.iter().map(|row| row["v"].clone()).collect::<Vec<_>>(), expected, "seed {seed}");
        assert_eq!(
            sandbox.run(&format!("feed out.parquet --schema doc.sd --to {form}")).feed(),
            fed,
            "seed {seed}"
        );
    }
}

/// A value as a record has it, and as [`value`] shows it.
fn nested(axes: &[i8], is_integer: bool, random: &mut fastrand::Rng) -> (Value, Value) {
    let Some((&axis, inner)) = axes.split_first() else {
        let number = if is_integer { json!(random.i8(..)) } else { json!(f64::from(random.i8(..)) / 4.0) };
        return (number.clone(), number);
    };
    let len = if axis > 0 { axis as usize } else { random.usize(1..4) };
    let (given, shown): (Vec<_>, Vec<_>) = (0..len).map(|_| nested(inner, is_integer, random)).unzip();
    let labels = ["\"", "type", "東京"].map(str::to_owned);
    match axis {
        1.. => (given.into(), json!({"fixed": shown})),
        0 => (given.into(), shown.into()),
        _ => (
            labels.iter().cloned().zip(given).collect(),
            json!({"map": labels.iter().zip(shown).collect::<Vec<_>>()}),
        ),
    }
}

#[test]
fn types_cannot_make_a_row_larger_than_a_document() {
    let claim = json!({"type": "tensor(x[10000000])", "cells": []});
    let input = json!({"id": "id:n:doc::1", "fields": {"a": claim, "b": claim}}).to_string();
    let outcome = Sandbox::new().pipe("extract - --output out.parquet", input.as_bytes());
    outcome.fails(1, &["160000000 bytes together", "limit of 128 MiB"]);
}

#[test]
fn the_ids_are_one_column() {
    let input = r#"{"id":"id:n:doc::1","fields":{"documentid":"id:n:doc::1","n":1}}"#;
    let sandbox = Sandbox::new();
    extract(&sandbox, "", input, &[]);
    assert_eq!(read(&sandbox)[0].num_columns(), 2);
}
