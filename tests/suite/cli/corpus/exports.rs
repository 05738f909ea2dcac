//! Corpora as they were exported. `tests/test_exports.py` has those that other programs must write.

use std::fs;

use serde_json::{Value, json};

use super::{feed, json_lines, with_fields};
use crate::cli::sandbox::{Sandbox, floats, npy};

const FIELDS: &str = "t string; n int; v tensor<float>(x[2])";
const ONE_TWO: &str = r#""values":"3F80000040000000""#;

impl Sandbox {
    fn write_all(&self, files: &[(&str, &str)]) {
        for (name, content) in files {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            self.write(name, content);
        }
    }
}

fn keys(feed: &str) -> Vec<String> {
    let key = |line: &Value| line["put"].as_str().unwrap().rsplit(':').next().unwrap().to_owned();
    json_lines(feed.as_bytes()).iter().map(key).collect()
}

/// Row `n` is `[n, n]`.
fn counting(rows: std::ops::Range<usize>) -> Vec<u8> {
    let cells: Vec<_> = rows.clone().flat_map(|row| [row as f32; 2]).collect();
    npy("<f4", &format!("({}, 2)", rows.len()), &floats(&cells))
}

#[test]
fn a_folder_is_read_in_natural_order_without_its_side_files() {
    let sandbox = with_fields("t string; lang string");
    sandbox.write_all(&[
        ("c/lang=en/part-10.json", r#"{"id":"b","t":"x"}"#),
        ("c/lang=en/part-2.json", r#"{"id":"a","t":"x"}"#),
        ("c/lang=en/part-3.json", ""),
        ("c/lang=en/.part-2.json.crc", "crc"),
        ("c/lang=fr/part-00000", r#"{"id":"c","t":"x"}"#),
        ("c/_SUCCESS", ""),
        ("c/.cache/old.json", r#"{"id":"no","t":"x"}"#),
        ("c/README.md", "# A corpus"),
        ("c/dataset_info.json", "{}"),
        ("c/state.json", "{}"),
        ("c/logo.png", "PNG"),
    ]);
    let text = sandbox.run("feed c --schema doc.sd").feed_warning(&["c/logo.png has no known format"]);
    assert_eq!(keys(&text), ["a", "b", "c"]);
    assert!(text.ends_with("{\"t\":\"x\",\"lang\":\"fr\"}}\n"), "{text}");
}

#[test]
fn a_folder_that_is_not_one_corpus_is_refused() {
    let record = r#"{"id":1,"t":"x"}"#;
    for (other, code, phrase) in [
        ("c/b.csv", 2, "c/a.jsonl and c/b.csv differ in format"),
        ("c/_delta_log/0.json", 1, "Delta table"),
        ("c/_temporary/0/a.jsonl", 1, "has not ended well"),
    ] {
        let sandbox = with_fields(FIELDS);
        sandbox.write_all(&[("c/a.jsonl", record), (other, "id,t\n2,y\n"), ("empty/_SUCCESS", "")]);
        sandbox.run("feed c --schema doc.sd").fails(code, &[phrase]);
        sandbox.run("feed empty --schema doc.sd").fails(1, &["no file with rows"]);
        if code == 2 {
            assert_eq!(keys(&sandbox.run("feed c --schema doc.sd --from csv").feed()), ["2"]);
        }
    }
}

#[test]
fn an_output_in_a_folder_is_never_read_and_replaces_no_input() {
    let (sandbox, record) = (with_fields(FIELDS), r#"{"id":1,"t":"x"}"#);
    sandbox.write_all(&[("a.csv", "id,t\n1,x\n"), ("j/a.jsonl", record), ("j/b.jsonl", record)]);
    for output in ["j/b.jsonl", "j/../j/a.jsonl"] {
        sandbox.run(&format!("feed j --schema doc.sd -o {output}")).fails(2, &["is an input"]);
    }
    sandbox.run("feed j --schema doc.sd --rejects j/b.jsonl").fails(2, &["--rejects names a file"]);
    assert_eq!(sandbox.read("j/b.jsonl"), record.as_bytes());
    sandbox
        .shell("rm j/b.jsonl; $0 feed j --schema doc.sd > j/b.jsonl; test $(wc -l < j/b.jsonl) = 1; rm -r j");
    for _ in 0..2 {
        sandbox.run("feed . --schema doc.sd -o feed.jsonl").fails(0, &["wrote 1 document"]);
    }
}

#[test]
fn csv_takes_its_types_from_the_schema_however_it_was_saved() {
    let clean = "id,t,n,v\n007,NA,1,\"[1, 2.0]\"\n8,\"a \"\"b\"\",\nc 5\"\" é\",,\n";
    let expected =
        feed(FIELDS, "", r#"{"id":"007","t":"NA","n":1,"v":[1,2]} {"id":8,"t":"a \"b\",\nc 5\" é"}"#).feed();
    let with_ends = |end: &str| {
        clean
            .replace("v\n", &format!("v{end}"))
            .replace("\"\n", &format!("\"{end}"))
            .replace(",,\n", &format!(",,{end}"))
    };
    let with = |separator: &str| {
        ["id|t|n|v\n007|NA|1|[1, 2.0]\n", "8|\"a \"\"b\"\",\nc 5\"\" é\"||"].concat().replace('|', separator)
    };
    let sandbox = with_fields(FIELDS);
    let utf16: Vec<_> = format!("\u{FEFF}{}", with("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.to_owned(),
        format!("\u{FEFF}{}", with_ends("\r\n")),
        with_ends("\r\r\n"),
        with_ends("\r"),
        format!("\n,,,\n{}", with_ends(",\n\n,,,\n")),
        with(";"),
        with("|"),
        format!("sep=;\r\n{}", with(";")),
        format!(",{}", clean.replace("\n007", "\n0,007").replace("\n8", "\n1,8")),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        sandbox.write("a.csv", &file);
        assert_eq!(sandbox.run("feed a.csv --schema doc.sd").feed(), expected, "{}", file.escape_ascii());
    }
    sandbox.write("a.tsv", with("\t"));
    sandbox.shell("gzip a.tsv");
    assert_eq!(sandbox.run("feed a.tsv.gz --schema doc.sd").feed(), expected);
    assert_eq!(feed(FIELDS, "--from csv", clean).feed(), expected);
    feed(FIELDS, "", clean).fails(1, &["--from csv"]);
    let floats = feed(FIELDS, "--from csv", "id,t\n1.0,x\n2.0,y\n").feed_warning(&["keeps its .0"]);
    assert_eq!(keys(&floats), ["1.0", "2.0"]);
}

#[test]
fn quotes_of_other_kinds_are_named_and_then_read() {
    for (flags, quotes, row, text) in [
        ("--from csv", "backslash", r#"1,"say \"hi\", \\ x""#, r#""t":"say \"hi\", \\ x""#),
        ("--from tsv", "none", "1\t\"Hi\" he said", r#""t":"\"Hi\" he said""#),
        ("--from tsv", "none", "1\t\"Hi", r#""t":"\"Hi""#),
    ] {
        let input = format!("id{}t\n{row}\n", &row[1..2]);
        feed(FIELDS, flags, &input).fails(1, &["line 2: a ", &format!("--quotes {quotes}")]);
        assert_eq!(feed(FIELDS, &format!("{flags} --quotes {quotes}"), &input).fields(), text);
    }
    assert_eq!(feed(FIELDS, "--from csv", "id,t\n1,5\" disk").fields(), r#""t":"5\" disk""#);
    feed(FIELDS, "--from csv", "My corpus\n\nid,t\n1,x\n").fails(1, &["My corpus", "if it is a title"]);
}

#[test]
fn bad_rows_of_csv_have_their_lines_in_any_piece() {
    let mut file = b"id,t,n\n".to_vec();
    let filler = format!("\"{}\n\"\",\"", "x".repeat(500));
    (0..3000).for_each(|row| file.extend(format!("{row},{filler},1\n").bytes()));
    file.extend(b"a,x\nb,x,1,2\nc,x,NA\nd,\xE9,1\nid,t,n\ne,x,1\nf,\"cut");
    let sandbox = with_fields(FIELDS);
    sandbox.write("a.csv", &file);
    let outcome = sandbox.run("feed a.csv --schema doc.sd");
    outcome.fails(1, &["a.csv: line 6002: the row has 2 fields, and the first line names 3"]);
    assert_eq!(json_lines(&outcome.stdout).len(), 3000);

    let outcome = sandbox.run("feed a.csv --schema doc.sd --rejects bad.jsonl --threads 3");
    let expected: Vec<_> = (0..3000).map(|row| row.to_string()).chain(["e".to_owned()]).collect();
    assert_eq!(keys(str::from_utf8(&outcome.stdout).unwrap()), expected);
    let bad = json_lines(&sandbox.read("bad.jsonl"));
    let causes = [
        (6002, "2 fields"),
        (6003, "4 fields"),
        (6004, "NA"),
        (6005, "UTF-8"),
        (6006, "names again"),
        (6008, "never closed"),
    ];
    assert_eq!(bad.len(), causes.len());
    for (bad, (line, cause)) in bad.iter().zip(causes) {
        assert!(bad["line"] == line && bad["reason"].as_str().unwrap().contains(cause), "{bad}");
    }
    assert_eq!((&bad[2]["id"], &bad[2]["field"]), (&json!("c"), &json!("n")));
}

#[test]
fn dumps_and_replies_give_their_vectors() {
    let dump = r#"{"_index":"i","_id":"a","_source":{"t":"x","v":[1,2]}}"#;
    let text = feed(FIELDS, "--root _source --id _id --skip _index", dump).fields();
    assert!(text.starts_with(r#""t":"x","v":"#) && text.contains(ONE_TWO), "{text}");
    let path = "--field v=response.body.data.0.embedding";
    for (flags, value) in [
        (path, r#""response":{"body":{"data":[{"embedding":[1,2]}]}}"#),
        ("--field v=a.b", r#""a.b":[1,2],"a":{"b":[3,4]}"#),
        ("", r#""v":"[1,2]""#),
        ("--field v,bytes=float32", r#""v":"AACAPwAAAEA=""#),
        ("--field v,bytes=int8", r#""v":"AQI=""#),
    ] {
        assert_eq!(feed(FIELDS, flags, &format!(r#"{{"id":1,{value}}}"#)).content(), ONE_TWO, "{value}");
    }
    feed(FIELDS, "", r#"{"id":1,"v":"AACAPwAAAEA="}"#).fails(1, &["bytes=float32"]);
    let sparse = feed("s tensor<float>(k{})", "", r#"{"id":1,"s":"{\"a\": 0.5}"}"#);
    assert_eq!(sparse.content(), r#""cells":{"a":0.5}"#);
}

#[test]
fn times_references_and_changes_take_their_options() {
    let time = r#"{"id":1,"at":"2020-01-01T00:00:01Z"}"#;
    feed("at long", "", time).fails(1, &["epoch=s"]);
    assert_eq!(feed("at long", "--field at,epoch=s", time).fields(), r#""at":1577836801"#);
    assert_eq!(feed("at long", "--field at,epoch=ms", time).fields(), r#""at":1577836801000"#);

    let child = r#"{"id":1,"to":7}"#;
    feed("to reference<shop>", "", child).fails(1, &["parent=NAMESPACE"]);
    assert_eq!(feed("to reference<shop>", "--field to,parent=ns", child).fields(), r#""to":"id:ns:shop::7""#);

    let changes = feed(FIELDS, "--from csv --update --create --nulls clear", "id,t,n\n1,,2\n").feed();
    let fields = json!({"t": {"assign": null}, "n": {"assign": 2}});
    assert_eq!(
        json_lines(changes.as_bytes()),
        [json!({"update": "id:doc:doc::1", "create": true, "fields": fields})]
    );
}

#[test]
fn each_row_gets_its_own_row_of_a_matrix_and_its_number() {
    const ROWS: usize = 20_000;
    let sandbox = with_fields(FIELDS);
    let value = |row: usize| if row % 7000 == 5 { "bad".to_owned() } else { row.to_string() };
    let pad = "x".repeat(30);
    let csv = |rows: std::ops::Range<usize>| {
        rows.fold("n,t\n".to_owned(), |text, row| text + &format!("{},{pad}\n", value(row)))
    };
    let records: String =
        (0..ROWS).map(|row| format!("{{\"n\":\"{}\",\"t\":\"{pad}\"}}\n", value(row))).collect();
    let first = csv(0..17_000).replacen(&format!("bad,{pad}"), "too,many,fields", 1);
    sandbox.write_all(&[
        ("c/2.csv", &first),
        ("c/10.csv", &csv(17_000..ROWS)),
        ("a.jsonl", &records),
        ("e/_SUCCESS", ""),
    ]);
    sandbox.write("e/9.npy", counting(0..9000));
    sandbox.write("e/10.npy", counting(9000..ROWS));
    for (input, lines) in [("c", [7, 7007, 14_007]), ("a.jsonl", [6, 7006, 14_006])] {
        let outcome =
            sandbox.run(&format!("feed {input} --schema doc.sd --column v=e --number-rows --rejects bad"));
        outcome.fails(1, &["wrote 19997 documents", "rejected 3"]);
        for line in json_lines(&outcome.stdout) {
            let row = line["fields"]["n"].as_u64().unwrap();
            assert_eq!(line["put"], format!("id:doc:doc::{row}"));
            assert_eq!(line["fields"]["v"]["values"], format!("{:08X}", (row as f32).to_bits()).repeat(2));
        }
        let found: Vec<_> = json_lines(&sandbox.read("bad")).iter().map(|bad| bad["line"].clone()).collect();
        assert_eq!(found, lines);
    }
    sandbox
        .run("feed c/10.csv c/2.csv --schema doc.sd --column v=e --number-rows")
        .fails(2, &["--keep-order"]);
}

#[test]
fn a_matrix_with_other_rows_than_its_table_is_refused() {
    let (sandbox, table) = (with_fields(FIELDS), "id,t\na,x\nb,y\n");
    sandbox.write("a.csv", table);
    for rows in [1, 3] {
        sandbox.write("e.npy", counting(0..rows));
        let outcome = sandbox.run("feed a.csv --schema doc.sd --column v=e.npy");
        outcome.fails(1, &[&format!("has {rows} rows in e.npy, and the input has 2")]);
        assert_eq!(outcome.stdout, b"");
        let piped =
            sandbox.pipe("feed - --from csv --schema doc.sd --column v=e.npy -o out", table.as_bytes());
        piped.fails(1, &[&format!("has {rows} rows")]);
        assert!(!sandbox.path("out").exists());
    }
    sandbox.run("feed a.csv --schema doc.sd --column v=e.npy --rejects e.npy").fails(2, &["--rejects"]);
    let put = br#"{"put":"id:doc:doc::1","fields":{"t":"x"}}"#;
    sandbox.pipe("feed - --schema doc.sd --number-rows", put).fails(2, &["do not apply"]);
}

#[test]
fn the_benchmarks_matrices_are_fed_and_converted() {
    let sandbox = with_fields(FIELDS);
    for (format, descr, data) in
        [("fbin", "<f4", floats(&[1.0, 2.0])), ("u8bin", "|u1", vec![1, 2]), ("i8bin", "|i1", vec![1, 2])]
    {
        let (name, file) = (format!("a.{format}"), [&[1, 0, 0, 0, 2, 0, 0, 0], &data[..]].concat());
        sandbox.write(&name, &file);
        assert_eq!(sandbox.run(&format!("feed {name} --schema doc.sd")).content(), ONE_TWO);
        assert_eq!(sandbox.run(&format!("convert {name} - --to npy")).bytes(), npy(descr, "(1, 2)", &data));
        sandbox.write(&name, &file[..file.len() - 1]);
        sandbox.run(&format!("feed {name} --schema doc.sd")).fails(1, &["cut short"]);
    }
}

#[test]
fn a_check_reports_fields_bad_rows_and_repeats() {
    let fields = "t string; n int; q tensor<int8>(x[2]); m tensor<int8>(k{},x[1]); w tensor<int8>(a{},b{})";
    let input = r#"{"id":"a","t":"x","q":[-3,7],"m":{"type":[-9]},"other":"z"}
        {"id":"b","n":"one"}
        {"id":"c","q":[100,0],"w":{"120":{"121":4}}}
        {"id":"d","n":"two"}
        {"id":"a","t":"y"}"#;
    for form in ["json-hex", "json"] {
        let outcome = feed(fields, &format!("--check --json --to {form}"), input);
        outcome.fails(1, &["2 bad rows and 1 repeated id"]);
        let report: Value = serde_json::from_slice(&outcome.stdout).unwrap();
        let found: Vec<_> = (report["fields"].as_array().unwrap().iter())
            .map(|field| {
                json!([
                    field["column"],
                    field["documents"],
                    field["int8_range"]["min"],
                    field["int8_range"]["max"]
                ])
            })
            .collect();
        let expected = json!([
            ["t", 2, null, null],
            ["n", 0, null, null],
            ["q", 2, -3, 100],
            ["m", 1, -9, -9],
            ["w", 1, 4, 4]
        ]);
        assert_eq!(json!(found), expected);
        let counts = ["ok", "documents", "bad_rows", "repeats", "repeated_ids", "unused_columns"]
            .map(|key| &report[key]);
        assert_eq!(json!(counts), json!([false, 3, 2, 1, ["id:doc:doc::a"], ["other"]]));
        let cause = &report["causes"][0];
        assert_eq!(json!([cause["reason"], cause["field"], cause["rows"]]), json!(["INVALID_VALUE", "n", 2]));
        assert!(cause["first"].as_str().unwrap().starts_with("standard input: line 2"), "{cause}");
    }
}

#[test]
fn a_check_passes_only_what_it_has_seen_whole() {
    let check = |flags: &str, rows: &str| {
        feed(FIELDS, &format!("--from csv --check {flags}"), &format!("id,t\n{rows}"))
    };
    let report = check("", "1,x\n2,y\n").text();
    assert!(
        report.ends_with("documents: 2\ncolumns that go nowhere: 0\nbad rows: 0\nrepeated ids: 0\n"),
        "{report}"
    );
    check("--max-ids 2", "1,x\n2,y\n3,z\n3,z\n1,z\n").fails(1, &["1 repeated id and 2 ids beyond --max-ids"]);
    assert!(check("--allow-repeats", "1,x\n1,y\n").text().contains("repeated ids: 1\n  id:doc:doc::1\n"));
    check("-o feed.jsonl", "1,x\n").fails(2, &["--output"]);
}

#[test]
fn inspect_sketches_a_mapping_that_feeds_the_table() {
    let csv = "id,Zip code,price,v,at\n1,007,1.5,\"[1, 2.5]\",2020-01-01\n2,10,,\"[3, 4]\",2020-01-02\n";
    let records = r#"{"_id":"a","r":{"data":[{"e":[0.5,1]}],"tags":["x"]},"odd":[{"a":1},2],"m":[[0.5,1],[2,3]]}
        {"_id":"b","r":{"data":[{"e":[2,1]}],"tags":[]},"m":[[0.5,1]]}"#;
    for (name, content, shapes, filled) in [
        (
            "a.csv",
            csv,
            json!(["integer", "text", "float", "float[2]", "time"]),
            r#""Zip_code":"007","price":1.5,"v":{"type":"tensor<float>(x[2])""#,
        ),
        (
            "a.jsonl",
            records,
            json!([
                "text",
                "{data: {e: float[2]}[1], tags: text[*]}",
                "mixed or unreadable[2]",
                "float[*, 2]"
            ]),
            r#""r_data_0_e":{"type":"tensor<float>(x[2])""#,
        ),
    ] {
        let sandbox = Sandbox::with(name, content);
        let report: Value =
            serde_json::from_str(&sandbox.run(&format!("inspect {name} --json")).text()).unwrap();
        let found: Vec<_> =
            report["columns"].as_array().unwrap().iter().map(|column| &column["shape"]).collect();
        assert_eq!(json!(found), shapes);
        sandbox.write("doc.sd", report["schema"].as_str().unwrap());
        sandbox.write("doc.toml", report["mapping"].as_str().unwrap());
        let text = sandbox.run(&format!("feed {name} --mapping doc.toml")).feed();
        assert!(text.contains(filled), "{text}");
    }
}
