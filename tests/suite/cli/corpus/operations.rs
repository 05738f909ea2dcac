//! Vespa's own feed and visit files.

use super::*;

fn put(value: &str) -> String {
    format!(r#"{{"id":"id:n:doc::1","fields":{{"v":{value}}}}}"#)
}

#[test]
fn only_tensors_change() {
    let operations = r#"[
      { "fields": { "n": 1.10, "v": {"a": [1, 2]}, "t": " a\u0000 ", "d": {} },
        "condition": "doc.n == 1", "put": "id:n:doc:n=7:a" },
      {"update": "id:n:doc::b", "create": true, "fields": {
        "v": {"remove": {"addresses": [{"k": "a"}]}, "add": {"blocks": {"b": [3, 4]}}},
        "d": {"modify": {"operation": "multiply", "cells": [{"address": {"x": "0"}, "value": 0.5}]}},
        "n": {"increment": 1}, "list[0]": {"assign": 1}}},
      {"update": "id:n:doc::c", "fields": {"v": {"assign": null}, "d": {"assign": [5]}}},
      {"remove": "id:n:doc::d"},
      {"put": "id:n:other::e", "fields": {"v": [300]}}
    ]"#;
    let expected = [
        r#"{"put":"id:n:doc:n=7:a","fields":{"n":1.10,"v":{"type":"tensor<int8>(k{},x[2])","blocks":{"a":"0102"}},"t":" a\u0000 ","d":{}},"condition":"doc.n == 1"}"#,
        r#"{"update":"id:n:doc::b","create":true,"fields":{"v":{"remove":{"addresses":[{"k":"a"}]},"add":{"type":"tensor<int8>(k{},x[2])","blocks":{"b":"0304"}}},"d":{"modify":{"operation":"multiply","cells":[{"address":{"x":"0"},"value":0.5}]}},"n":{"increment":1},"list[0]":{"assign":1}}}"#,
        r#"{"update":"id:n:doc::c","fields":{"v":{"assign":null},"d":{"assign":{"type":"tensor<int8>(x[1])","values":"05"}}}}"#,
        r#"{"remove":"id:n:doc::d"}"#,
        r#"{"put":"id:n:other::e","fields":{"v":[300]}}"#,
    ];
    let fed = feed("v tensor<int8>(k{},x[2]); d tensor<int8>(x[1]); n double", "", operations);
    let fed = fed
        .feed_warning(&[r#"the other type "other" pass as they are"#, r#"field "t" is not in the schema"#]);
    assert_eq!(fed.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn every_form_is_retyped() {
    let forms = [
        r#"{"type":"tensor<float>(x[2])","values":[1.0,-2.0]}"#,
        r#"{"values":"3F800000C0000000","type":"tensor<float>(x[2])"}"#,
        r#"{"type":"tensor<int8>(d0[2])","values":"01FE"}"#,
        r#"{"cells":[{"address":{"x":"1"},"value":-2.0},{"address":{"x":"0"},"value":1.0}]}"#,
        r#"[{"address":{"x":"1"},"value":-2.0},{"address":{"x":"0"},"value":1.0}]"#,
        "[1.0,-2.0]",
        r#""3f80c000""#,
    ];
    for form in forms {
        assert_eq!(
            feed("v tensor<bfloat16>(x[2])", "", &put(form)).content(),
            r#""values":"3F80C000""#,
            "{form}"
        );
    }
    // Vespa's forms have the axes in the order of their names, whatever the schema's.
    let fed = feed("v tensor<int8>(y[3],x[2])", "--to json", &put("[1,2,3,4,5,6]"));
    assert_eq!(fed.content(), r#""values":[[1,2,3],[4,5,6]]"#);
    let other = put(r#"{"type":"tensor(a[1],b[2])","values":[1,2]}"#);
    feed("v tensor(x[1],y[2])", "", &other).fails(1, &["has other dimensions"]);
}

#[test]
fn hex_is_never_read_by_a_guessed_width() {
    let floats = put(r#"{"values":"3F800000C0000000"}"#);
    feed("v tensor<bfloat16>(x[2])", "", &floats).fails(1, &["would fit float cells", "--from-schema"]);
    feed("v tensor<bfloat16>(x[2])", "--field v,truncate", &floats)
        .fails(1, &["is not known", "--from-schema"]);

    let sandbox = with_fields("v tensor<bfloat16>(x[1])");
    sandbox.write("old.sd", schema("v tensor<float>(x[2])"));
    let run = |flags, input: &str| {
        sandbox.pipe(&format!("feed - --schema doc.sd --from-schema old.sd {flags}"), input.as_bytes())
    };
    assert_eq!(run("--field v,truncate", &floats).content(), r#""values":"3F80""#);
    run("", &floats).fails(2, &["the old schema has tensor<float>(x[2])", "option truncate"]);
    let other = put(r#"{"type":"tensor(x[2])","values":[1,2]}"#);
    run("--field v,truncate", &other).fails(1, &["the input is tensor(x[2])"]);
}

#[test]
fn a_new_field_is_filled_from_an_old_one() {
    let (fields, flags) = (
        "v tensor<float>(k{},x[8]); bits tensor<int8>(k{},x[1])",
        "--field bits=v,pack-bits --skip v --update",
    );
    let bits = |blocks: &str| {
        format!(r#""bits":{{"assign":{{"type":"tensor<int8>(k{{}},x[1])","blocks":{blocks}}}}}"#)
    };
    let hex = format!(r#"{{"a":"{}3F800000"}}"#, "0".repeat(56));
    for form in [r#"{"a":[0,0,0,0,0,0,0,0.1]}"#, r#"[{"address":{"k":"a","x":"7"},"value":1}]"#, &hex] {
        assert_eq!(feed(fields, flags, &put(form)).fields(), bits(r#"{"a":"01"}"#), "{form}");
    }
    assert_eq!(feed(fields, flags, &put(r#"{"blocks":{}}"#)).fields(), bits("{}"));
    assert!(feed(fields, flags, &put("{}")).feed().starts_with(r#"{"update":"id:n:doc::1","#));
    let modify = r#"{"update":"id:n:doc::1","fields":{"v":{"modify":{"operation":"add","cells":[]}}}}"#;
    feed(fields, flags, modify).fails(1, &[r#"field "bits""#, "operands"]);
}

#[test]
fn pages_of_the_document_api_give_their_documents() {
    let (document, expected) = (put("1"), put("1") + "\n");
    let page =
        format!(r#"{{"pathId":"/document/v1/","documents":[{document},{document}],"continuation":"A"}}"#);
    assert_eq!(feed("v int", "", &page).feed_warning(&["incomplete"]), expected.repeat(2));
    let lines = format!("{{\"continuation\":{{\"token\":\"A\"}}}}\n{document}\n{{\"sessionStats\":{{}}}}");
    assert_eq!(feed("v int", "", &lines).feed_warning(&["incomplete"]), expected);
    for last in [r#"{"continuation":{"percentFinished":100.0}}"#, r#"{"documents":[],"documentCount":0}"#] {
        assert_eq!(
            feed("v int", "", &format!("{lines}\n{last}\n{{\"sessionTrace\":{{}}}}")).feed(),
            expected
        );
    }
    assert_eq!(feed("v int", "", &document.replacen('{', r#"{"pathId":"/a","#, 1)).feed(), expected);
    let failed = r#"{"pathId":"/document/v1/","documents":[],"message":"Timed out"}"#;
    feed("v int", "", failed).fails(1, &["Vespa reports a failure", "Timed out"]);
}

#[test]
fn a_bad_operation_is_refused() {
    let cases = [
        (put("[1,null]"), "a cell is null"),
        (put("[1]"), "found 1 values"),
        (put("[1,200]"), "out of range"),
        (r#"{"put":"doc:1","fields":{}}"#.to_owned(), "not of the form"),
        (r#"{"put":"id:n:doc:n=x:1","fields":{}}"#.to_owned(), "n=NUMBER"),
        (r#"{"fields":{}}"#.to_owned(), "the id is missing"),
        (r#"{"put":"id:n:doc::1","remove":"id:n:doc::1"}"#.to_owned(), "more than one"),
        (r#"{"put":"id:n:doc::1","fields":{"n":[1,,2]}}"#.to_owned(), "expected a value"),
        (r#"{"root":{"children":[{"id":"a"}]}}"#.to_owned(), "tensorwire extract"),
    ];
    for (operation, cause) in cases {
        feed("v tensor<int8>(x[2]); n array<int>", "", &operation).fails(1, &["line 1", cause]);
    }
    feed("v int", "--namespace n", &put("1")).fails(2, &["have their ids"]);
}
