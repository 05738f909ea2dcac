//! JSON Lines of plain records.

use serde_json::json;

use super::*;

fn tensor(ty: &str, options: &str, value: &str) -> Outcome {
    feed(
        &format!("v {ty}"),
        &format!("--to json --field v=v{options}"),
        &format!(r#"{{"id":1,"v":{value}}}"#),
    )
}

#[test]
fn tensors_come_from_lists_maps_and_indices() {
    let (sparse, mixed) = ("tensor<int8>(k{})", "tensor<int8>(k{},x[2])");
    let cases = [
        ("tensor<int8>(x[3])", "[1, -2.0, true]", r#""values":[1,-2,1]"#),
        ("tensor<int8>(x[2])", "[[1,2]]", r#""values":[1,2]"#),
        ("tensor<int8>(x[2])", r#""01FF""#, r#""values":[1,-1]"#),
        ("tensor<int8>(x[2])", r#"{"values":[1,2]}"#, r#""values":[1,2]"#),
        ("tensor<int8>(y[2],x[3])", "[[1,2,3],[4,5,6]]", r#""values":[[1,4],[2,5],[3,6]]"#),
        ("tensor<int8>(y[2],x[3])", "[1,2,3,4,5,6]", r#""values":[[1,4],[2,5],[3,6]]"#),
        ("tensor<float>(x[2])", r#"[NaN,"-Infinity"]"#, r#""values":["NaN","-Infinity"]"#),
        (sparse, r#"{"type":1,"cells":2,"\u00e9\"":3}"#, r#""cells":{"type":1,"cells":2,"é\"":3}"#),
        (sparse, r#"{"cells":1}"#, r#""cells":{"cells":1}"#),
        (sparse, r#"{"cells":{"a":1}}"#, r#""cells":{"a":1}"#),
        (sparse, r#"{"values":[5,6],"indices":[2054,"007"]}"#, r#""cells":{"2054":5,"007":6}"#),
        (sparse, r#"{"indices":1,"values":2}"#, r#""cells":{"indices":1,"values":2}"#),
        (sparse, r#"[["a",1],["b",2]]"#, r#""cells":{"a":1,"b":2}"#),
        (sparse, r#"[{"key":"a","value":1}]"#, r#""cells":{"a":1}"#),
        (sparse, "[7,8]", r#""cells":{"0":7,"1":8}"#),
        (sparse, "{}", r#""cells":{}"#),
        (mixed, "[[1,2],[3,4],[5,6]]", r#""blocks":{"0":[1,2],"1":[3,4],"2":[5,6]}"#),
        (mixed, "[]", r#""blocks":{}"#),
        (mixed, r#"{"blocks":[1,2]}"#, r#""blocks":{"blocks":[1,2]}"#),
        (mixed, r#"{"a":"0102"}"#, r#""blocks":{"a":[1,2]}"#),
        (mixed, r#"{"indices":["a"],"values":[[1,2]]}"#, r#""blocks":{"a":[1,2]}"#),
        (
            "tensor<int8>(p{},k{},x[1])",
            r#"[{"a":[1],"b":[2]},{"c":[3]}]"#,
            concat!(
                r#""blocks":[{"address":{"k":"a","p":"0"},"values":[1]},{"address":{"k":"b","p":"0"},"values":[2]},"#,
                r#"{"address":{"k":"c","p":"1"},"values":[3]}]"#
            ),
        ),
    ];
    for (ty, value, expected) in cases {
        assert_eq!(tensor(ty, "", value).content(), expected, "{ty} {value}");
    }
}

#[test]
fn options_are_those_of_convert() {
    let cases = [
        ("tensor<int8>(x[2])", ",pack-bits,pad", "[1,0,-1,2,0,0,0,1,1]", r#""values":[-111,-128]"#),
        ("tensor<int8>(x[1])", ",truncate,pack-bits", "[0,0,0,0,0,0,0,1,1]", r#""values":[1]"#),
        ("tensor<float>(x[2])", ",truncate,normalize=l2", "[3,4,12]", r#""values":[0.6,0.8]"#),
        ("tensor<int8>(x[2])", ",scale=127,rounding=nearest-even", "[0.5,-1]", r#""values":[64,-127]"#),
        ("tensor<int8>(x[2])", ",saturate", "[300,-300]", r#""values":[127,-128]"#),
        ("tensor<int8>(x[2])", ",reinterpret", "[200,1]", r#""values":[-56,1]"#),
        ("tensor<float>(k{})", ",drop-zeros", "[0,0.5,0,2]", r#""cells":{"1":0.5,"3":2.0}"#),
        ("tensor<int8>(k{},x[1])", ",pack-bits", "[[0,0,0,0,0,0,1,1]]", r#""blocks":{"0":[3]}"#),
        ("tensor<int8>(k{},x[1])", ",truncate,pack-bits", "[]", r#""blocks":{}"#),
    ];
    for (ty, options, value, expected) in cases {
        assert_eq!(tensor(ty, options, value).content(), expected, "{ty} {options}");
    }
}

#[test]
fn a_bad_tensor_is_refused_with_its_way_out() {
    let cases = [
        ("tensor(x[2])", "[1,null]", "a cell is null"),
        ("tensor(x[2])", r#""[ 0.5 -2. ]""#, "as Python prints it"),
        ("tensor(x[9])", r#""[0.5 ... 2.]""#, "as Python prints it"),
        ("tensor(x[1])", r#""[np.float32(0.5)]""#, "as Python prints it"),
        ("tensor(x[2])", r#"{"values":[1,null]}"#, "a cell is null"),
        ("tensor(k{})", r#"{"cells":{"a":null}}"#, "a cell is null"),
        ("tensor(k{},x[1])", "[[1],null]", "a cell is null"),
        ("tensor(x[2])", "[1]", "found 1 values, but tensor(x[2]) takes 2"),
        ("tensor(x[2])", "[]", "found 0 values"),
        ("tensor(x[2])", "[1,2,3]", "option truncate"),
        ("tensor<int8>(x[1])", "[1,1,1,1,1,1,1,1]", "option pack-bits"),
        ("tensor(x[2],y[3])", "[[1,2],[3,4],[5,6]]", "found 3 x 2 values"),
        ("tensor(k{},x[2])", "[[1,2],[3]]", "1 items where an earlier one has 2"),
        ("tensor(k{},x[2])", "[1,2]", "takes a list"),
        ("tensor(x[2],y[1])", "[[1],[[2]]]", "not nested equally deep"),
        ("tensor(x[2])", r#"[1,"2"]"#, r#"found the text "2""#),
        ("tensor(x[2])", "[1,1e999]", "too large for a double"),
        ("tensor(x[2])", "{}", "ambiguous"),
        ("tensor(k{})", r#"{"a":1,"a":2}"#, "occurs twice"),
        ("tensor(k{})", r#"{"":1}"#, "is empty"),
        ("tensor(k{})", r#"{"indices":[1,2],"values":[3]}"#, "2 indices and 1 values"),
        ("tensor(k{})", r#"{"indices":[1.5],"values":[3]}"#, "text or a whole number"),
        ("tensor<int8>(x[2])", "[1,200]", "at cell 1: 200 is out of range"),
        ("tensor<int8>(x[2])", "[1,0.5]", "scale=127"),
    ];
    for (ty, value, cause) in cases {
        tensor(ty, "", value).fails(1, &[r#"standard input: line 1, id "1", field "v": "#, cause]);
    }
}

#[test]
fn padding_does_not_hide_a_short_row() {
    let input = "{\"id\":1,\"v\":[1,1,1,1,1,1,1,1]}\n{\"id\":2,\"v\":[1,1,1,1,1,1,1]}";
    feed("v tensor<int8>(x[1])", "--field v,pack-bits", input)
        .fails(1, &["line 2", "found 7 values", "option pad"]);
}

#[test]
fn other_fields_keep_their_values() {
    let cases = [
        ("long", "-9223372036854775808", "-9223372036854775808"),
        ("long", r#""9007199254740993""#, "9007199254740993"),
        ("int", "3.0", "3"),
        ("double", "0.10000000000000000555", "0.10000000000000000555"),
        ("float", "NaN", r#""NaN""#),
        ("bool", "true", "true"),
        ("string", r#""007 \"\\\n\t\ud83d\ude00 東京 ""#, "\"007 \\\"\\\\\\n\\t😀 東京 \""),
        ("string", "1.50", r#""1.50""#),
        ("raw", r#""AAE=""#, r#""AAE=""#),
        ("array<array<int>>", "[ [1], [] ]", "[[1],[]]"),
        ("weightedset<long>", r#"{"5": 2}"#, r#"{"5":2}"#),
        ("map<string,string>", r#"[["a","b"]]"#, r#"{"a":"b"}"#),
        ("map<string,int>", r#"{"a":null,"b":1}"#, r#"{"b":1}"#),
        ("position", r#"{"lon":-2,"lat":1.5,"alt":null}"#, r#"{"lat":1.5,"lng":-2.0}"#),
    ];
    for (ty, value, expected) in cases {
        let fields = feed(&format!("f {ty}"), "", &format!(r#"{{"id":1,"f":{value}}}"#)).fields();
        assert_eq!(fields, format!(r#""f":{expected}"#));
    }
    assert_eq!(
        feed("a int; b tensor(x[1]); c string", "--allow-empty", r#"{"id":1,"a":null,"b":null,"c":NaN}"#)
            .fields(),
        ""
    );
}

#[test]
fn what_vespa_would_refuse_in_a_field_is_an_error() {
    let cases = [
        ("int", "2147483648", "out of range for int"),
        ("byte", "-129", "out of range for byte"),
        ("long", "1.5", "the number 1.5, where long belongs"),
        ("long", "1e18", "too large to be sure"),
        ("float", "1e39", "out of range for float"),
        ("double", "9007199254740993", "cannot hold"),
        ("bool", r#""yes""#, "where bool belongs"),
        ("string", "[1]", "a list, where string belongs"),
        ("string", r#""a\u0000""#, "U+0000 as character 2"),
        ("string", r#""\ud83d""#, "not valid JSON"),
        ("string", r#""\uFFFF""#, "U+FFFF"),
        ("raw", r#""a b!""#, "not base64"),
        ("array<int>", "[1,null]", "holds null"),
        ("array<string>", r#""['a']""#, "as Python prints it"),
        ("map<int,int>", r#"{"a":1}"#, "where int belongs"),
        ("map<string,int>", r#"{"a":1,"a":2}"#, "occurs twice"),
    ];
    for (ty, value, cause) in cases {
        feed(&format!("f {ty}"), "", &format!(r#"{{"id":1,"f":{value}}}"#))
            .fails(1, &[r#"field "f""#, cause]);
    }
}

#[test]
fn ids_are_made_of_text_as_it_is() {
    let id = |flags, key| {
        let fed = feed("t string", flags, &json!({"url": key, "t": "a"}).to_string()).feed();
        json_lines(fed.as_bytes())[0]["put"].as_str().unwrap().to_owned()
    };
    assert_eq!(id("--id url", json!("https://a/b c?é:\"007")), "id:doc:doc::https://a/b c?é:\"007");
    assert_eq!(id("--id url --namespace n", json!(u64::MAX)), "id:n:doc::18446744073709551615");
    assert_eq!(id("--id url", json!("id:n:doc:g=a:1")), "id:n:doc:g=a:1");
    assert_eq!(id("--id url", json!("id:7")), "id:doc:doc::id:7");
    let long = format!(r#"{{"id":"{}"}}"#, "a".repeat(65_536));
    let cases = [
        ("", r#"{"t":"a"}"#, "the id is missing"),
        ("", r#"{"id":null}"#, "is null"),
        ("", r#"{"id":""}"#, "is empty"),
        ("", r#"{"id":1.5}"#, "text or a whole number"),
        ("", r#"{"id":"a\u001b"}"#, "U+001B"),
        ("", &long, "65536 characters"),
        ("", r#"{"documentid":"id:n:other::1"}"#, "not of the document type doc"),
        ("", r#"{"id":"id:mail:docs:g=alice:1","t":"a"}"#, "not of the document type doc"),
        ("", r#"{"id":"id:n:doc:n=9223372036854775808:1","t":"a"}"#, "64 bits"),
        ("", r#"{"id":"id:n:doc:g=a,b:1","t":"a"}"#, "a comma"),
        ("", r#"{"id":"..","t":"a"}"#, "cannot travel in a URL"),
        ("--namespace m", r#"{"id":"id:n:doc::1","t":"a"}"#, "another namespace"),
    ];
    for (flags, record, cause) in cases {
        feed("t string", flags, record).fails(1, &["line 1", cause]);
    }
}

#[test]
fn one_column_fills_several_fields_and_the_rest_are_named() {
    let record = r#"{"id":"a","e":[1,-2],"bits":"old","extra":NaN,"t":"x"}"#;
    let fields = "e tensor<bfloat16>(x[2]); bits tensor<int8>(x[1]); t string";
    let fed = feed(fields, "--field bits=e,pack-bits,pad --update --skip t", &[record, record].join("\n"));
    let expected = concat!(
        r#"{"update":"id:doc:doc::a","fields":{"e":{"assign":{"type":"tensor<bfloat16>(x[2])","values":"3F80C000"}},"#,
        r#""bits":{"assign":{"type":"tensor<int8>(x[1])","values":"80"}}}}"#,
        "\n"
    );
    assert_eq!(
        fed.feed_warning(&[r#"column "bits" is left out"#, r#"column "extra" is left out"#]),
        expected.repeat(2)
    );
}

#[test]
fn with_no_schema_every_column_is_a_field() {
    let line = "feed - --document-type d --type v=tensor<int8>(x[1]) --skip id";
    let fed = Sandbox::new().pipe(line, br#"{"id":1,"v":[3],"n":12345678901234567890123,"m":{"a":[1.0]}}"#);
    assert_eq!(
        fed.fields(),
        r#""v":{"type":"tensor<int8>(x[1])","values":"03"},"n":12345678901234567890123,"m":{"a":[1.0]}"#
    );
}

#[test]
fn text_may_be_saved_in_many_ways() {
    let (a, b) = (r#"{"id":1,"t":"{\\"}"#, r#"{"id":2,"t":"\"}"}"#);
    let expected = feed("t string", "", &format!("{a}\n{b}\n")).feed();
    assert_eq!(json_lines(expected.as_bytes())[1], json!({"put": "id:doc:doc::2", "fields": {"t": "\"}"}}));
    let spread = b.replace(',', " ,\r\n\t").replace(':', " :\n");
    let texts = [
        format!("\u{FEFF}{a}\r\n\r\n  \r\n\u{FEFF}{b}"),
        format!("{a}\r{b}\r"),
        format!("{a}{b}"),
        format!("[{a},{b}]"),
        format!("\u{FEFF}[\n  {a},\n  {spread}\n]\n"),
    ];
    for text in texts {
        assert_eq!(feed("t string", "", &text).feed(), expected, "{text}");
    }
    assert_eq!(feed("t string", "", "\n").feed(), "");

    let sandbox = with_fields("t string");
    sandbox.write("a.jsonl.zst", zstd::encode_all(a.as_bytes(), 1).unwrap());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, b.as_bytes()).unwrap();
    assert_eq!(sandbox.pipe("feed a.jsonl.zst - --schema doc.sd", &gzip.finish().unwrap()).feed(), expected);
}

#[test]
fn many_pieces_keep_their_order_and_their_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let text =
        |random: &mut fastrand::Rng| ["{", "}\"", "\\", "é\n"][random.usize(..4)].repeat(random.usize(..300));
    let mut texts: Vec<_> = (0..6000).map(|_| text(&mut random)).collect();
    texts[3000] = "longer than a piece ".repeat(60_000);
    let records = texts.iter().enumerate().map(|(id, text)| format!("{:#}\n", json!({"id": id, "t": text})));
    let input: String = records.collect();
    let documents = json_lines(feed("t string", "", &input).feed().as_bytes());
    let expected = texts
        .iter()
        .enumerate()
        .map(|(id, text)| json!({"put": format!("id:doc:doc::{id}"), "fields": {"t": text}}));
    assert!(documents.into_iter().eq(expected));
    feed("t string", "", &(input + "{}")).fails(1, &["line 24001: the id is missing"]);
}
