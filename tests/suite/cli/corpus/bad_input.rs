//! What a bad row, a bad file and a bad flag do to the run.

use std::io::Write;

use serde_json::json;

use super::*;

const MIXED: &[u8] = b"{\"id\":1,\"v\":[1]}
{\"id\":2,\"v\":[1,2]}
{\"id\":3,\"v\":[3],
{\"id\":4,\"v\":[4]}
not JSON

{\"id\":7,\"t\":\"cut
{\"id\":8,\"t\":\"caf\xE9\"}
[9]
{\"id\":10,\"v\":[10],\"v\":[11]}
{\"id\":11,\"v\":[11]}
{\"id\":12,\"v\":[";

#[test]
fn the_first_bad_row_stops_the_run_and_leaves_the_old_output() {
    let sandbox = with_fields("v tensor<int8>(x[1]); t string");
    sandbox.write("in.jsonl", MIXED);
    sandbox.write("out.jsonl", "old");
    sandbox
        .run("feed in.jsonl --schema doc.sd --output out.jsonl")
        .fails(1, &[r#"in.jsonl: line 2, id "2", field "v": found 2 values"#]);
    assert_eq!(sandbox.read("out.jsonl"), b"old");
    assert_eq!(sandbox.list("."), ["doc.sd", "in.jsonl", "out.jsonl"]);
    assert_eq!(json_lines(&sandbox.run("feed in.jsonl --schema doc.sd").stdout).len(), 1);
}

#[test]
fn rejects_take_the_bad_rows_and_no_others() {
    let sandbox = with_fields("v tensor<int8>(x[1]); t string");
    let line = "feed - --schema doc.sd --output out --rejects bad";
    sandbox.pipe(line, MIXED).fails(1, &["wrote 3 documents", "rejected 8, which bad lists"]);
    let ids: Vec<_> = json_lines(&sandbox.read("out")).iter().map(|put| put["put"].clone()).collect();
    assert_eq!(ids, ["id:doc:doc::1", "id:doc:doc::4", "id:doc:doc::11"]);
    let rejects = json_lines(&sandbox.read("bad"));
    assert_eq!(
        rejects.iter().map(|reject| reject["line"].clone()).collect::<Vec<_>>(),
        [2, 3, 5, 7, 8, 9, 10, 12]
    );
    let reason = "found 2 values, but tensor<int8>(x[1]) takes 1; to keep the first of them, add the option truncate in --field";
    assert_eq!(
        rejects[0],
        json!({"file": "standard input", "line": 2, "id": "2", "field": "v", "reason": reason, "record": {"id": 2, "v": [1, 2]}})
    );
    assert_eq!(rejects[1]["text"], r#"{"id":3,"v":[3],"#);
    assert!(rejects[4]["reason"].as_str().unwrap().contains("not UTF-8"));

    sandbox.pipe(line, br#"{"id":1,"t":"a"}"#).fails(0, &["wrote 1 document in"]);
    assert_eq!(sandbox.read("bad"), b"");
}

#[test]
fn no_cut_of_a_file_passes_for_whole() {
    let text = r#"[{"put":"id:n:doc::1","fields":{"v":[1]}},{"remove":"id:n:doc::2"}]"#;
    let sandbox = with_fields("v tensor(x[1])");
    for len in 1..=text.len() {
        let outcome = sandbox.pipe("feed - --schema doc.sd", &text.as_bytes()[..len]);
        assert_eq!(outcome.code, Some((len < text.len()).into()), "{len}: {}", outcome.stderr);
    }
}

#[test]
fn a_document_too_deep_or_too_large_is_refused() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}"), (r#"[{"a":"#, "}]")] {
        let deep = |depth| open.repeat(depth) + "1" + &close.repeat(depth);
        for depth in [70, 100_000] {
            let texts =
                [r#"{"id":1,"f":X}"#, r#"{"id":1,"v":X}"#, r#"{"put":"id:n:doc::1","fields":{"f":X}}"#];
            for text in texts.map(|text| text.replace('X', &deep(depth))) {
                feed("f other; v tensor(x[1])", "", &text).fails(1, &["line 1"]);
            }
        }
        feed("f other", "", &format!(r#"{{"id":1,"f":{}}}"#, deep(70))).fails(1, &["limit of 64 levels"]);
        assert_eq!(
            feed("f other", "", &format!(r#"{{"id":1,"f":{}}}"#, deep(30))).fields(),
            format!(r#""f":{}"#, deep(30))
        );
    }

    // The input has no end.
    let sandbox = with_fields("t string");
    let mut child = sandbox.command("feed - --schema doc.sd").spawn().unwrap();
    let (mut stdin, text) = (child.stdin.take().unwrap(), vec![b'a'; 1 << 20]);
    stdin.write_all(b"{\"id\":1,\"t\":\"\"}\n{\"t\":\"").unwrap();
    let taken = (0..200).take_while(|_| stdin.write_all(&text).is_ok()).count();
    drop(stdin);
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(
        taken < 130 && stderr.contains("line 2: the document is larger than the limit of 128 MiB"),
        "{stderr}"
    );
}

#[test]
fn a_bad_row_ends_the_run_while_the_input_stays_open() {
    let sandbox = with_fields("t string");
    let mut child = sandbox.command("feed - --schema doc.sd").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // More than one piece, of which the command need not take all.
    let _ = stdin.write_all(format!("{{}}{}", " ".repeat(600_000)).as_bytes());
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_file_of_another_kind_is_named() {
    let sandbox = with_fields("t string");
    sandbox.write("good", r#"{"id":1}"#);
    let cases: [(&[u8], _); 3] = [
        (b"id,t\n1,a\n", r#"it starts with "id,t"#),
        (b"\xFF\xFE{\0}\0", "UTF-16"),
        (b"version https://git-lfs.", "Git LFS"),
    ];
    for (content, cause) in cases {
        sandbox.write("bad", content);
        let outcome = sandbox.run("feed good bad --schema doc.sd");
        outcome.fails(1, &["bad: ", cause]);
        assert_eq!(outcome.stdout, b"");
    }
    sandbox.run("feed good absent --schema doc.sd").fails(1, &["cannot read absent"]);
    sandbox.run("extract good --field t -o a.npy").fails(1, &["no documents or hits"]);
}

#[test]
fn flags_that_cannot_work_are_usage_errors() {
    let sandbox = with_fields("v tensor<float>(x[8]); t string");
    sandbox.write("in", r#"{"id":1}"#);
    let cases = [
        ("--field w=v", "no such field"),
        ("--field v=a --field v=b", "twice"),
        ("--type v=int --type v=long", "twice"),
        ("--field v,pack-bits", "pack-bits needs int8 cells"),
        ("--field v,normalize=l3", "one of l2, max"),
        ("--field v,pack", "not an option"),
        ("--field t,truncate", "options are for tensors"),
        ("--type v", "NAME=TYPE"),
        ("--type v=vector", "not a type"),
        ("--namespace a:b", "colon"),
        ("--ids /dev/null", "--ids is for a matrix"),
        ("--rejects in", "one of its own"),
        ("--rejects out --output ./out", "one of its own"),
        ("--rejects -", "cannot both be"),
        ("--output doc.sd", "another flag names"),
        ("--output ./in", "in is an input"),
        ("--output out.Parquet", "JSON Lines"),
        ("--output out.npy.gz", "JSON Lines"),
        ("--output out.parquet.gz", "JSON Lines"),
        ("--output out.arrow.ZST", "JSON Lines"),
    ];
    for (flags, cause) in cases {
        sandbox.run(&format!("feed in --schema doc.sd {flags}")).fails(2, &[cause]);
    }
    for flags in ["--to parquet --output in", "--field v --output v.npy --ids in"] {
        sandbox.run(&format!("extract in {flags}")).fails(2, &["in is an input"]);
    }
    sandbox.run("feed in").fails(2, &["--schema or --document-type"]);
    sandbox.run("feed in --schema doc.sd --field v=typo --output out").fails(1, &[r#"has no column "typo""#]);
    assert_eq!(sandbox.list("."), ["doc.sd", "in"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_under_dev_is_a_file_like_any_other() {
    let (sandbox, folder) = (with_fields("t string"), tempfile::tempdir_in("/dev/shm").unwrap());
    let (path, record) = (folder.path().join("in"), r#"{"id":1,"t":"a"}"#);
    std::fs::write(&path, record).unwrap();
    sandbox.run(&format!("feed {0} --schema doc.sd --output {0}", path.display())).fails(2, &["is an input"]);
    assert_eq!(std::fs::read_to_string(path).unwrap(), record);
}

#[test]
fn half_a_record_is_never_fed() {
    let input = "{\"id\":1,\"t\":\"\"}, \"u\":\"a\"}\n{\"id\":2,\"t\":\"b\"} ,\n{\"id\":3,\"t\":\"\"}}";
    let outcome = feed("t string", "--rejects bad", input);
    outcome.fails(1, &["rejected 2"]);
    assert_eq!(json_lines(&outcome.stdout), [json!({"put": "id:doc:doc::2", "fields": {"t": "b"}})]);
}
