//! Input and output that end too soon are never taken for whole.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use flate2::write::GzEncoder;

use super::*;

#[test]
fn an_arrow_stream_is_read_to_its_end() {
    let column: ArrayRef = Arc::new(Int32Array::from(vec![1]));
    let table = RecordBatch::try_from_iter([("id", column.clone()), ("n", column)]).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    writer.write(&table).unwrap();
    let whole = writer.into_inner().unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&whole).unwrap();
    let mut gzip = gzip.finish().unwrap();

    let sandbox = with_fields("n int");
    let run = |input: &[u8]| sandbox.pipe("feed - --schema doc.sd", input);
    assert_eq!([run(&whole).fields(), run(&gzip).fields()], [r#""n":1"#; 2]);
    run(&whole[..whole.len() - 8]).fails(1, &["no end marker"]);
    run(&whole.repeat(2)).fails(1, &["goes on after the Arrow stream's end"]);
    for len in 1..whole.len() {
        run(&whole[..len]).fails(1, &[]);
    }
    let checksum = gzip.len() - 8;
    gzip[checksum] ^= 1;
    run(&gzip).fails(1, &["checksum"]);
}

#[test]
fn a_big_endian_stream_is_refused_by_name() {
    #[rustfmt::skip]
    let schema = [
        255, 255, 255, 255, 56, 0, 0, 0,
        // A message of version 5, whose header is a schema.
        16, 0, 0, 0, 10, 0, 12, 0, 8, 0, 10, 0, 4, 0, 0, 0, 12, 0, 0, 0, 16, 0, 0, 0, 4, 0, 1, 0,
        // The schema is big-endian, and has no fields.
        8, 0, 12, 0, 8, 0, 4, 0, 8, 0, 0, 0, 8, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    ];
    with_fields("n int").pipe("feed - --schema doc.sd", &schema).fails(1, &["big-endian"]);
}

#[test]
fn a_closed_pipe_is_success_only_for_the_main_output() {
    let sandbox = with_fields("n int");
    sandbox.write("out.jsonl", "old");
    for (flags, n, code) in [("-o out.jsonl --rejects -", "0.5", 1), ("", "1", 0)] {
        let mut child = sandbox.command(&format!("feed - --schema doc.sd {flags}")).spawn().unwrap();
        drop(child.stdout.take());
        // Another test's new process may hold the pipe open for a moment, so this is more than it takes.
        let rows: String = (0..20_000).map(|id| format!("{{\"id\":{id},\"n\":{n}}}\n")).collect();
        let _ = child.stdin.take().unwrap().write_all(rows.as_bytes());
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(code), "{flags}");
    }
    assert_eq!(sandbox.read("out.jsonl"), b"old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_hang_up_leaves_no_hidden_file() {
    use std::process::{Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};

    use crate::cli::sandbox::BINARY;

    let sandbox = with_fields("n int");
    // The tests themselves may run under nohup, which the command would honour.
    let mut command = Command::new("env");
    command.args(["--default-signal=HUP", BINARY]).current_dir(sandbox.path(".")).stdin(Stdio::piped());
    let mut child =
        command.args("feed - --schema doc.sd -o out.jsonl --rejects bad.jsonl".split(' ')).spawn().unwrap();
    let (mut stdin, rows) =
        (child.stdin.take().unwrap(), (0..100_000).map(|id| format!("{{\"id\":{id},\"n\":1}}\n")));
    stdin.write_all(rows.collect::<String>().as_bytes()).unwrap();
    while sandbox.list(".").len() < 3 && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    assert_eq!((child.wait().unwrap().code(), sandbox.list(".")), (None, vec!["doc.sd".to_owned()]));
}

#[test]
fn what_vespa_gave_in_part_is_reported() {
    let document = r#"{"id":"id:n:doc::1","fields":{"n":1}}"#;
    let (more, last) =
        (format!(r#"{{"documents":[{document}],"continuation":"AA"}}"#), r#"{"documents":[]}"#);
    let lines = format!(r#"{document} {{"continuation":{{"token":"AA","percentFinished":50}}}}"#);
    let result = |coverage| format!(r#"{{"root":{{"coverage":{coverage},"children":[{document}]}}}}"#);
    let cases = [
        (more.clone(), true),
        (more + last, false),
        (lines.clone(), true),
        (lines + r#"{"continuation":{"percentFinished":100}} {"sessionStats":{"documentCount":1}}"#, false),
        (result(r#"{"degraded":{"timeout":true}}"#), true),
        (result(r#"{"full":true}"#), false),
    ];
    for (input, is_incomplete) in cases {
        let commands = ["extract - -o out.parquet", "feed -"];
        for command in &commands[..if input.contains("root") { 1 } else { 2 }] {
            let done = with_fields("n int").pipe(&format!("{command} --schema doc.sd"), input.as_bytes());
            assert_eq!((done.code, done.stderr.contains("incomplete")), (Some(0), is_incomplete), "{input}");
        }
    }
}

#[test]
fn an_id_with_a_plus_is_reported_once() {
    feed("n int", "", r#"{"id":"c++","n":1} {"id":"a+b","n":1}"#)
        .feed_warning(&[r#""id:doc:doc::c++" has a +"#]);
}
