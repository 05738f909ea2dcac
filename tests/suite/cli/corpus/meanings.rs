//! A value reaches Vespa with the meaning that the user gave it, or not at all.

use super::*;
use crate::cli::sandbox::{floats, npy};

#[test]
fn a_position_is_in_degrees() {
    check(
        "p position; ps array<position>; m map<string,stop>",
        r#"
        | {"id":1,"p":{"lat":59.9,"lng":10.7}} | "p":{"lat":59.9,"lng":10.7}
        | {"id":1,"p":{"lon":10.7,"lat":59.9}} | "p":{"lat":59.9,"lng":10.7}
        | {"id":1,"p":"S59.9;W10.7"} | "p":{"lat":-59.9,"lng":-10.7}
        | {"id":1,"p":{"x":10700000,"y":59900000}} | "p":{"lat":59.9,"lng":10.7}
        | {"id":1,"p":{"x":10.7,"y":59.9}} | 1: field "p" ... millionths
        | {"id":1,"p":{"x":10,"y":59}} | 1: millionths
        | {"id":"id:n:doc::1","fields":{"p":{"x":10.7,"y":59.9}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"p":{"assign":{"x":10.7,"y":59.9}}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"ps":{"add":[{"x":10.7,"y":59.9}]}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"ps[0]":{"assign":{"x":10.7,"y":59.9}}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"m{a.b}.at":{"assign":{"lat":1,"lon":2}}}} | "m{a.b}.at":{"assign":{"lat":1.0,"lng":2.0}}
        | {"update":"id:n:doc::1","fields":{"m{\"a}\"}.at":{"assign":{"x":1,"y":2}}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"ps":{"match":{"element":0,"assign":{"x":1,"y":2}}}}} | 1: millionths
        | {"update":"id:n:doc::1","fields":{"p.x":{"assign":7},"ps[1]":{"remove":0}}} | "p.x":{"assign":7},"ps[1]":{"remove":0}
        | {"id":1,"p":"\"N1;E2\"","ps":["{\"lat\":3,\"lng\":4}"]} | "p":{"lat":1.0,"lng":2.0},"ps":[{"lat":3.0,"lng":4.0}]
        | {"id":1,"p":{"lat":NaN,"lng":1}} | 1: the latitude is NaN
        | {"id":1,"p":{"lat":1,"lng":"NaN"}} | 1: the longitude is NaN
        | {"id":1,"p":{"lat":91,"lng":1}} | 1: from -90 to 90
        | {"id":1,"p":{"lat":1,"lng":null}} | 1: missing
        | {"id":1,"p":{"lat":1,"lng":2,"lon":3}} | 1: a second time
        | {"id":1,"p":[59.9,10.7]} | 1: a position is
        | {"id":1,"p":"59.9,10.7"} | 1: a position is
        | {"id":1,"ps":[{"lat":1,"lon":2}]} | "ps":[{"lat":1.0,"lng":2.0}]
        | {"id":1,"m":{"a":{"at":{"x":1.5,"y":2}}}} | 1: millionths
        "#,
    );
}

#[test]
fn a_reference_is_a_whole_id_of_its_type() {
    check(
        "r reference<shop>",
        r#"
        | {"id":1,"r":"id:n:shop::s0"} | "r":"id:n:shop::s0"
        | {"id":1,"r":"s0"} | 1: a whole id of the document type shop ... parent=NAMESPACE
        | {"id":1,"r":"id:n:brand::s0"} | 1: not of the document type shop
        | {"id":1,"r":"id:n:shop::"} | 1: empty
        --field r,parent=n | {"id":1,"r":7} | "r":"id:n:shop::7"
        "#,
    );
}

#[test]
fn an_id_is_one_that_vespa_takes() {
    check(
        "n int",
        r#"
        | {"id":"id:mail:docs:g=alice:1","n":1} | 1: a whole id of the type "docs"
        | {"id":"id:mail:docs::1","n":1} | 1: a whole id of the type "docs"
        | {"id":"id:mail:doc:g=alice:1","n":1} | {"put":"id:mail:doc:g=alice:1","fields":{"n":1}}
        | {"id":"id:7","n":1} | {"put":"id:doc:doc::id:7","fields":{"n":1}}
        --namespace shop | {"id":"id:mail:doc::1","n":1} | 1: another namespace
        | {"id":"id:m:doc:n=9223372036854775808:1","n":1} | 1: 64 bits
        | {"id":"id:m:doc:g=a,b:1","n":1} | 1: comma
        | {"id":"id:m:doc:x=1:1","n":1} | 1: only n=NUMBER
        | {"id":"id::doc::1","n":1} | 1: lacks its namespace
        | {"id":"..","n":1} | 1: URL
        | {"id":"a\u0001","n":1} | 1: the id
        | {"id":1.5,"n":1} | 1: whole number
        | {"put":"id:m:doc:n=x:1","fields":{"n":1}} | 1: 64 bits
        | {"remove":"id:m:doc::"} | 1: empty
        "#,
    );
}

#[test]
fn only_the_user_pads_a_list() {
    let rows = [380, 384].map(|len| serde_json::json!({"id": len, "v": vec![1; len]}).to_string());
    for input in [[&*rows[0], &rows[1]], [&rows[1], &rows[0]]].map(|rows| rows.join("\n")) {
        let fed = feed("v tensor<int8>(x[48])", "--field v,pack-bits --rejects bad.jsonl", &input);
        let ids: Vec<_> = json_lines(&fed.stdout).iter().map(|put| put["put"].clone()).collect();
        assert_eq!((fed.code, ids), (Some(1), vec!["id:doc:doc::384".into()]));
    }
    let padded = feed("v tensor<int8>(x[48])", "--field v,pack-bits,pad", &rows[0]);
    assert_eq!(padded.content(), format!(r#""values":"{}F0""#, "FF".repeat(47)));
}

#[test]
fn keys_that_vespa_would_merge_are_refused() {
    check(
        "m map<long,int>; w weightedset<int>; s map<string,int>; deep array<map<byte,int>>",
        r#"
        | {"id":1,"m":{"01":1,"1":2}} | 1: the key "1" occurs twice
        | {"id":1,"w":{"+1":1,"1":2}} | 1: occurs twice
        | {"id":1,"deep":[{"0":1,"-0":2}]} | 1: occurs twice
        | {"id":1,"s":[{"key":"a","value":1},{"key":"\u0061","value":2}]} | 1: occurs twice
        | {"id":"id:n:doc::1","fields":{"m":{"01":1,"1":2}}} | 1: occurs twice
        | {"update":"id:n:doc::1","fields":{"w":{"add":{"01":1,"1":2}}}} | 1: occurs twice
        | {"id":1,"m":{"01":1},"s":{"01":1,"1":2}} | "m":{"1":1},"s":{"01":1,"1":2}
        "#,
    );
}

#[test]
fn an_update_changes_what_it_did_before() {
    check(
        "t tensor<int8>(k{}); d tensor<int8>(x[2]); m map<int,int>; n int",
        r#"
        --field t,drop-zeros | {"update":"id:n:doc::1","fields":{"t":{"add":{"cells":{"a":0}}}}} | "t":{"add":{"type":"tensor<int8>(k{})","cells":{"a":0}}}
        --field t,drop-zeros | {"update":"id:n:doc::1","fields":{"t":{"assign":{"cells":{"a":0,"b":1}}}}} | "t":{"assign":{"type":"tensor<int8>(k{})","cells":{"b":1}}}
        | {"update":"id:n:doc::1","fields":{"t":{"remove":{"addresses":[{"old":"a"}]}}}} | "t":{"remove":{"addresses":[{"k":"a"}]}}
        | {"update":"id:n:doc::1","fields":{"d":{"modify":{"operation":"add","cells":[{"address":{"y":"1"},"value":2}]}}}} | "d":{"modify":{"operation":"add","cells":[{"address":{"x":"1"},"value":2}]}}
        --skip m | {"update":"id:n:doc::1","fields":{"m{1}":{"assign":2},"n":{"increment":1}}} | "n":{"increment":1}
        | {"update":"id:n:doc::1","fields":{"m{1}":{"increment":2},"m{2}":{"remove":0}}} | "m{1}":{"increment":2},"m{2}":{"remove":0}
        --update | {"id":"id:n:doc::1","fields":{"d":{},"n":1}} | "n":{"assign":1}
        --update | {"id":1,"d":{},"n":1} | 1: {} is ambiguous
        --update --nulls clear | {"id":"id:n:doc::1","fields":{"d":{}}} | "d":{"assign":null}
        "#,
    );
}

#[test]
fn extract_converts_no_value_to_suit_its_sample() {
    let cases = [
        ("[]", r#"["red"]"#, true),
        ("{}", r#"{"a":"red"}"#, true),
        ("null", r#""007""#, true),
        ("[]", "[7]", false),
        ("7", r#""007""#, false),
        ("7", "7.5", false),
        ("0.5", "9007199254740993", false),
        (r#""a""#, "7", false),
        ("true", r#""true""#, false),
        (r#"{"a":1}"#, r#"{"a":"01"}"#, false),
    ];
    let put = |at, value: &str| format!("{{\"put\":\"id:n:doc::{at}\",\"fields\":{{\"v{at}\":{value}}}}}\n");
    let mut input: String = cases.iter().enumerate().map(|(at, case)| put(at, case.0)).collect();
    input += &format!("{{\"remove\":\"id:n:doc::1\"{}}}\n", " ".repeat(1 << 20)).repeat(20);
    input.extend(cases.iter().enumerate().map(|(at, case)| put(at, case.1)));
    let sandbox = Sandbox::with("in.jsonl", input);
    sandbox.run("extract in.jsonl -o out.parquet --rejects bad.jsonl").fails(1, &["rejected 7"]);
    let fed = sandbox.run("feed out.parquet --document-type doc --allow-empty").feed();
    let bad = json_lines(&sandbox.read("bad.jsonl"));
    for (at, (_, later, is_kept)) in cases.into_iter().enumerate() {
        let reason =
            bad.iter().find(|bad| bad["field"] == format!("v{at}")).map(|bad| bad["reason"].to_string());
        let is_refused = reason.is_some_and(|reason| reason.contains("--type"));
        assert_eq!((fed.contains(&put(at, later)), is_refused), (is_kept, !is_kept), "{later}");
    }
}

#[test]
fn a_table_that_was_extracted_with_no_schema_is_never_transposed() {
    for (ty, own, cells) in [
        ("tensor(y[2],x[2])", "tensor(x[2],y[2])", r#""values":[[1.0,2.0],[3.0,4.0]]"#),
        ("tensor(b{},a{})", "tensor(a{},b{})", r#""cells":[{"address":{"a":"p","b":"q"},"value":1.0}]"#),
    ] {
        let (sandbox, field) =
            (with_fields(&format!("v {ty}")), format!(r#""v":{{"type":"{own}",{cells}}}"#));
        let visit = format!(r#"{{"id":"id:n:doc::1","fields":{{{field}}}}}"#);
        sandbox.pipe("extract - -o out.parquet", visit.as_bytes()).fails(0, &[]);
        sandbox.run("feed out.parquet --schema doc.sd").fails(1, &["its axes are nested as", "--type"]);
        assert_eq!(
            sandbox.run(&format!("feed out.parquet --schema doc.sd --type v={own} --to json")).fields(),
            field
        );
    }
}

#[test]
fn extract_takes_all_that_vespa_writes() {
    let hit = r#"{"id":"id:n:doc::1","relevance":0.5,"fields":{"n":1}}"#;
    let cases = [
        (r#"{"sessionTrace":{"traces":[]}} {"put":"id:n:doc::1","fields":{"n":1}}"#, r#""n":1"#),
        (r#"{"id":"id:n:doc::1","fields":{"relevance":3}}"#, r#""relevance":3"#),
        (
            r#"{"root":{"children":[{"id":"id:n:doc::1","relevance":0.5,"fields":{"relevance":3}}]}}"#,
            r#""relevance":3"#,
        ),
        (&format!("[{hit}]"), r#""n":1"#),
        (hit, r#""n":1"#),
        (r#"{"id":"id:n:doc::1","relevance":1,"fields":{"ps":{"a":1}}}"#, r#""ps":[{"key":"a","value":1}]"#),
        (
            r#"{"id":"id:n:doc::1","fields":{"m":{"a":[{"at":{"lat":1.5,"lng":2.5}}]}}}"#,
            r#""m":{"a":[{"at":{"lat":1.5,"lng":2.5}}]}"#,
        ),
    ];
    for (input, expected) in cases {
        let own = if input.contains(r#""relevance":3"#) { "; relevance int" } else { "" };
        let sandbox = with_fields(&format!("n int; ps array<pair>; m map<string,array<stop>>{own}"));
        sandbox.pipe("extract - --schema doc.sd -o out.parquet", input.as_bytes()).fails(0, &["wrote 1 row"]);
        let fed = String::from_utf8(sandbox.run("feed out.parquet --schema doc.sd").stdout).unwrap();
        assert_eq!(fed, format!("{{\"put\":\"id:n:doc::1\",\"fields\":{{{expected}}}}}\n"), "{input}");
    }
    let wide = r#"{"id":"id:n:doc::1","fields":{"v":[200]}}"#;
    let refused =
        Sandbox::new().pipe("extract - --type v=tensor<int8>(x[1]) -o out.parquet", wide.as_bytes());
    refused.fails(1, &["200"]);
    assert!(
        !refused.stderr.contains("--field") && !refused.stderr.contains("reinterpret"),
        "{}",
        refused.stderr
    );
}

#[test]
fn ids_go_to_the_rows_of_their_shards() {
    let sandbox = with_fields("v tensor<int8>(x[1])");
    for shard in [2, 10] {
        sandbox.write(&format!("shard_{shard}.npy"), npy("<f4", "(1, 1)", &floats(&[shard as f32])));
    }
    let run = |inputs: &str| sandbox.run(&format!("feed {inputs} --schema doc.sd --ids ids.txt"));
    for ids in ["a\nb\n", "a\rb\r", "a\r\nb", "a\r\rb"] {
        sandbox.write("ids.txt", ids);
        run("shard_10.npy shard_2.npy").fails(2, &["shard_10.npy comes before shard_2.npy", "--keep-order"]);
        for (inputs, first) in
            [("shard_2.npy shard_10.npy", "02"), ("shard_10.npy shard_2.npy --keep-order", "0A")]
        {
            let puts = json_lines(run(inputs).feed().as_bytes());
            assert_eq!([&puts[0]["put"], &puts[0]["fields"]["v"]["values"]], ["id:doc:doc::a", first]);
        }
    }
}
