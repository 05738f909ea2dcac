//! `feed --shard`.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use flate2::write::GzEncoder;

use super::super::sandbox::{floats, fortran_npy, npy};
use super::tables::{files, parquet, table};
use super::*;

const FIELDS: &str = "n int; lang string; v tensor<float>(x[2])";
/// The rows of the files of a corpus. Each has its number as `n`, and in its vector.
const FILES: [Range<i64>; 5] = [0..40, 40..41, 41..41, 41..100, 100..130];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn numbers(rows: Range<i64>) -> RecordBatch {
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values(rows));
    RecordBatch::try_from_iter([("id", column.clone()), ("n", column)]).unwrap()
}

fn lines(rows: Range<i64>, line: impl Fn(i64) -> String) -> Vec<u8> {
    rows.flat_map(|n| (line(n) + "\n").into_bytes()).collect()
}

fn matrix(rows: Range<i64>) -> Vec<u8> {
    let cells: Vec<_> = rows.flat_map(|n| [n as f32, 0.5]).collect();
    npy("<f4", &format!("({}, 2)", cells.len() / 2), &floats(&cells))
}

/// A folder for each kind of input, with the same rows.
fn corpus() -> Sandbox {
    let sandbox = with_fields(FIELDS);
    for (at, rows) in FILES.into_iter().enumerate() {
        let [parquet, arrow, stream] = files(&numbers(rows.clone()), 7);
        let json = lines(rows.clone(), |n| format!(r#"{{"id":{n},"n":{n}}}"#));
        let kinds = [
            ("parquet.gz", gzip(&parquet)),
            ("parquet", parquet),
            ("arrow", arrow),
            ("arrows", stream),
            ("jsonl.gz", gzip(&json)),
            ("jsonl", json),
            ("csv", [b"id,n\n".to_vec(), lines(rows.clone(), |n| format!("{n},{n}"))].concat()),
            ("npy.gz", gzip(&matrix(rows.clone()))),
            ("npy", matrix(rows)),
        ];
        for (kind, bytes) in kinds {
            std::fs::create_dir_all(sandbox.path(&format!("{kind}/lang=l{at}"))).unwrap();
            sandbox.write(&format!("{kind}/lang=l{at}/part.{kind}"), bytes);
        }
    }
    sandbox
}

/// The shards' feeds, which in turn have to be the whole feed.
#[track_caller]
fn shards(sandbox: &Sandbox, inputs: &str, count: usize) -> Vec<String> {
    let run = |flags: &str| {
        let outcome = sandbox.run(&format!("feed {inputs} --schema doc.sd --to json {flags}"));
        assert_eq!(outcome.code, Some(0), "{inputs} {flags}: {}", outcome.stderr);
        String::from_utf8(outcome.stdout).unwrap()
    };
    let shards: Vec<_> = (0..count).map(|index| run(&format!("--shard {index}/{count}"))).collect();
    assert_eq!(shards.concat(), run(""), "{inputs}");
    assert_eq!(shards.concat().lines().count(), 130, "{inputs}");
    assert!(shards.iter().filter(|shard| !shard.is_empty()).count() >= count.min(2), "{inputs}");
    shards
}

#[test]
fn the_shards_in_turn_are_the_whole_feed() {
    let sandbox = corpus();
    for kind in ["parquet", "parquet.gz", "arrow", "arrows", "jsonl", "jsonl.gz", "csv", "npy", "npy.gz"] {
        for count in [1, 3, 7] {
            shards(&sandbox, kind, count);
        }
    }
}

#[test]
fn rows_keep_their_numbers_and_their_rows_of_a_matrix() {
    let sandbox = corpus();
    let cells: Vec<_> = (0..130).map(|n| n as f32).chain([0.5; 130]).collect();
    sandbox.write("fortran.npy", fortran_npy("<f4", "(130, 2)", &floats(&cells)));
    sandbox.write("one.npy", matrix(0..130));
    sandbox.write("one.npy.gz", gzip(&matrix(0..130)));
    for kind in ["parquet", "arrow", "arrows", "jsonl.gz", "csv"] {
        for column in ["npy", "one.npy", "one.npy.gz", "fortran.npy"] {
            let all =
                shards(&sandbox, &format!("{kind} --number-rows --skip id --column v={column}"), 3).concat();
            for (n, put) in json_lines(all.as_bytes()).iter().enumerate() {
                assert_eq!(put["put"], format!("id:doc:doc::{n}"));
                assert_eq!(put["fields"]["n"], n);
                assert_eq!(put["fields"]["v"]["values"][0].as_f64(), Some(n as f64));
            }
        }
    }
}

#[test]
fn only_matrices_take_keys() {
    let sandbox = corpus();
    sandbox.write("ids.txt", lines(0..130, |n| format!("key{n}\r\n")));
    shards(&sandbox, "npy --ids ids.txt", 4);
    shards(&sandbox, "jsonl/lang=l0 npy/lang=l1 npy/lang=l3 npy/lang=l4", 4);
}

#[test]
fn one_parquet_file_is_shared_evenly() {
    let sandbox = with_fields(FIELDS);
    sandbox.write("one.parquet", parquet(&numbers(0..130), 5));
    for shard in shards(&sandbox, "one.parquet", 13) {
        assert_eq!(shard.lines().count(), 10);
    }
}

#[test]
fn a_bad_row_is_one_shards_and_has_its_number_in_the_file() {
    let sandbox = with_fields(FIELDS);
    let values = (0..20).map(|n| if n == 17 { i64::MAX } else { n });
    sandbox.write(
        "one.parquet",
        parquet(&table(vec![("n", Arc::new(Int64Array::from_iter_values(values)))]), 5),
    );
    let run = |shard| sandbox.run(&format!("feed one.parquet --schema doc.sd --shard {shard}/2"));
    assert_eq!(run(0).feed().lines().count(), 10);
    run(1).fails(1, &[r#"one.parquet: row 17, id "17", field "n""#]);
}

#[test]
fn an_empty_shard_says_why_and_only_the_last_page_may_be_incomplete() {
    let sandbox = with_fields(FIELDS);
    for n in 0..2 {
        let page =
            format!(r#"{{"documents":[{{"id":"id:doc:doc::{n}","fields":{{"n":1}}}}],"continuation":"t"}}"#);
        sandbox.write(&format!("{n}.json"), page);
    }
    let run = |shard| sandbox.run(&format!("feed 0.json 1.json --schema doc.sd --shard {shard}/3"));
    run(0).feed();
    assert_eq!(run(1).feed_warning(&["the inputs are 2 pieces"]), "");
    run(2).feed_warning(&["continuation"]);
}

#[test]
fn what_shards_could_not_agree_on_is_refused() {
    let sandbox = corpus();
    sandbox.write("short.npy", matrix(0..129));
    for (flags, code, phrase) in [
        ("csv --shard 2/2", 2, "counted from 0"),
        ("csv --shard 0/0", 2, "counted from 0"),
        ("csv --shard 2", 2, "INDEX/COUNT"),
        ("- --shard 0/2", 2, "not pipes"),
        ("/dev/stdin --shard 0/2", 2, "not pipes"),
        ("npy --ids - --shard 0/2", 2, "not pipes"),
        ("jsonl --shard 0/2 --output jsonl/0.jsonl", 2, "outside the input's folder"),
        ("jsonl --shard 0/2 --rejects jsonl/lang=l0/bad.jsonl", 2, "outside the input's folder"),
        ("csv --column v=short.npy --shard 0/2", 1, "has 129 rows"),
    ] {
        let outcome = sandbox.run(&format!("feed {flags} --schema doc.sd"));
        outcome.fails(code, &[phrase]);
        assert_eq!(outcome.stdout, b"");
    }
}
