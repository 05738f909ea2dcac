//! Fixed loads, each with what must hold under it.

use std::time::Duration;

use tensorwire::proto::*;
use tokio::time::sleep;

use crate::measure::{BOUND, beside_small_calls, cpu, memory, start};
use crate::script::{Crowd, KIB, MIB, Reading, Script, Until};
use crate::support::calls::array;
use crate::support::process::Server;
use crate::support::raw::Raw;

/// Resident memory after ten idle seconds, in MiB.
const IDLE: u64 = 96;
/// Resident memory under a load that needs little, in MiB.
const FLAT: u64 = 64;

const SERVED: &[&str] = &["OK"];
const RETRIED: &[&str] = &["OK", "OVERLOADED"];
const STALLED: &[&str] = &["STALLED", "OVERLOADED"];

struct Table<'a> {
    words: &'a [&'a str],
    failed: Vec<String>,
}

impl Table<'_> {
    /// Runs `load`, which says what came of it and whether that is right.
    async fn row(
        &mut self,
        name: &str,
        flags: &[&str],
        bound: u64,
        load: impl AsyncFnOnce(&Server) -> (String, bool),
    ) {
        if !self.words.is_empty() && !self.words.iter().any(|word| name.contains(word)) {
            return;
        }
        let server = start(flags);
        let ((mut outcome, is_right), _, failed) = beside_small_calls(&server, load(&server)).await;
        server.settle().await;
        if failed > 0 {
            outcome += &format!("; {failed} small calls failed");
        }
        let (peak, mut idle) = (memory(&server, "VmHWM"), memory(&server, "VmRSS"));
        for _ in 0..10 {
            if idle >= IDLE {
                sleep(Duration::from_secs(1)).await;
                idle = memory(&server, "VmRSS");
            }
        }
        println!(
            "| {name} | {outcome} | {:.1} s | {peak} MiB | {bound} MiB | {idle} MiB |",
            cpu(&server).as_secs_f64()
        );
        if !is_right || failed > 0 || peak >= bound || idle >= IDLE {
            self.failed.push(name.to_owned());
        }
    }

    /// Every call must end in one of the `allowed` ways, and some in the first.
    async fn crowd(
        &mut self,
        name: &str,
        flags: &[&str],
        bound: u64,
        allowed: &[&str],
        crowd: impl FnOnce() -> Crowd,
    ) {
        let load = async |server: &Server| {
            let tally = crowd().run(server).await;
            (tally.to_string(), tally.has_only(allowed) && tally.count(allowed[0]) > 0)
        };
        self.row(name, flags, bound, load).await;
    }
}

/// Workers whose calls have 32 sizes from `least` to `most`.
fn sized(workers: usize, least: usize, most: usize, script: impl Fn(usize) -> Script) -> Crowd {
    let scripts = (0..32).map(|step| script(least + (most - least) * step / 31)).collect();
    Crowd { workers, connections: 10, scripts, until: Until::Seconds(15), seed: 0 }
}

/// While `slow` runs, a call of 15 MiB is made each second, and must be served at once.
async fn beside_large_calls(server: &Server, slow: Crowd, expected: &str) -> (String, bool) {
    let (connection, large) = (Raw::connect(server).await, Script::encode(15 * MIB, Format::Binary));
    let (mut made, mut served) = (0, 0);
    let others = async {
        loop {
            sleep(Duration::from_secs(1)).await;
            served += usize::from(large.play(&connection).await == "OK");
            made += 1;
        }
    };
    let tally = tokio::select! {
        tally = slow.run(server) => tally,
        () = others => unreachable!(),
    };
    (
        format!("{tally}; {served} of {made} other calls of 15 MiB served"),
        tally.has_only(&[expected]) && served == made,
    )
}

/// The server's CPU time for each of `times` calls in a row, and how the last ended.
async fn cost(server: &Server, script: Script, times: u32) -> (Duration, String) {
    let (connection, before, mut outcome) = (Raw::connect(server).await, cpu(server), String::new());
    for _ in 0..times {
        outcome = script.play(&connection).await;
    }
    ((cpu(server) - before) / times, outcome)
}

async fn oversized_batch(server: &Server) -> (String, bool) {
    let mut item = array("", ElementType::Float32, 0.123_456_7_f32.to_le_bytes().to_vec());
    item.format = Format::Json.into();
    let tensor = item.tensor.as_mut().unwrap();
    (tensor.shape, tensor.byte_strides) = (vec![2_000_000], vec![0]);
    let (alone, _) = cost(server, Script::unary("Encode", item.clone()), 10).await;
    let batch = Script::unary("EncodeBatch", EncodeBatchRequest { requests: vec![item; 40_000] });
    let (all, outcome) = cost(server, batch, 3).await;
    let ratio = all.div_duration_f64(alone);
    (
        format!("{outcome}, for the CPU of {ratio:.1} full replies"),
        outcome == "REPLY_TOO_LARGE" && ratio < 8.0,
    )
}

pub async fn run(words: &[&str]) {
    println!(
        "| Load | Outcome | CPU | Peak resident | Bound | Idle again |\n| --- | --- | --- | --- | --- | --- |"
    );
    let mut table = Table { words, failed: Vec::new() };
    unary_calls(&mut table).await;
    large_replies(&mut table).await;
    documents(&mut table).await;
    streams(&mut table).await;
    slow_clients(&mut table).await;
    assert!(table.failed.is_empty(), "these failed: {:#?}", table.failed);
}

async fn unary_calls(table: &mut Table<'_>) {
    let small = || Crowd::of(1000, Script::encode(3072, Format::Binary), Until::Once).on(10);
    table.crowd("1,000 calls of 768 floats at once", &[], FLAT, SERVED, small).await;
    let in_turn = async |server: &Server| {
        let (each, outcome) = cost(server, Script::encode(15 * MIB, Format::Binary), 200).await;
        (format!("{outcome}, {:.1} ms of CPU each", each.as_secs_f64() * 1000.0), outcome == "OK")
    };
    table.row("200 calls of 15 MiB in turn", &[], BOUND, in_turn).await;
    for threads in ["2", "16", "128"] {
        let flags = ["--threads", threads];
        let json = || sized(100, 100 * KIB, 5 * MIB, |size| Script::encode(size, Format::Json));
        table
            .crowd(
                &format!("100 workers, 0.1 to 5 MiB to JSON, {threads} threads"),
                &flags,
                BOUND,
                RETRIED,
                json,
            )
            .await;
    }
    let binary = || sized(60, 300 * KIB, 15 * MIB, |size| Script::encode(size, Format::Binary));
    table.crowd("60 workers, 0.3 to 15 MiB to binary", &[], BOUND, RETRIED, binary).await;
    let encode = || sized(100, 100 * KIB, 7 * MIB, |size| Script::encode_rows(size, Format::Hex));
    table.crowd("100 workers, EncodeRows of 0.1 to 7 MiB to hex", &[], BOUND, RETRIED, encode).await;
    let decode = || sized(100, 100 * KIB, 15 * MIB, Script::decode_rows);
    table.crowd("100 workers, DecodeRows of 0.1 to 15 MiB of hex", &[], BOUND, RETRIED, decode).await;
    for encoding in ["gzip", "zstd"] {
        let calls =
            || Crowd::of(200, Script::encode(15 * MIB, Format::Binary).compressed(encoding), Until::Admitted);
        table
            .crowd(&format!("200 {encoding} calls of 15 MiB at once, retried"), &[], BOUND, RETRIED, calls)
            .await;
    }
    for connections in [1, 100] {
        let burst =
            || Crowd::of(250, Script::encode(12 * MIB, Format::Binary), Until::Admitted).on(connections);
        let name = format!("250 calls of 12 MiB at once, retried, on {connections} connection(s)");
        table.crowd(&name, &[], BOUND, RETRIED, burst).await;
    }
    let many = || Crowd::of(1000, Script::encode(3 * MIB, Format::Binary), Until::Admitted).on(1000);
    table.crowd("1,000 connections with a call of 3 MiB each, retried", &[], BOUND, RETRIED, many).await;
    table.row("A batch of 40,000 tiny items whose JSON is too large", &[], BOUND, oversized_batch).await;
}

/// Calls that cost far more to write than to read.
async fn large_replies(table: &mut Table<'_>) {
    let calls: [(_, fn() -> Script); 5] = [
        ("15 million empty rows", || Script::empty_rows(15_000_000, 4, Format::Json)),
        ("8 million empty rows with a name of 1,000 bytes", || {
            Script::empty_rows(8_000_000, 1000, Format::Json)
        }),
        ("9,000 rows of one cell with 127 such names", || Script::named_rows(9000, 127, 1000, Format::Json)),
        ("9,000 blocks of one cell with 127 such names", || {
            Script::named_blocks(9000, 127, 1000, Format::Json)
        }),
        ("One block with 8 MiB of labels to escape", || Script::escaped(128, 64 * KIB)),
    ];
    let refused = &["REPLY_TOO_LARGE", "OVERLOADED"];
    for (name, script) in calls {
        table
            .crowd(&format!("{name}, to JSON"), &[], BOUND, refused, || Crowd::of(1, script(), Until::Once))
            .await;
    }
    let scripts = || calls.iter().map(|(_, script)| script()).collect();
    let all =
        || Crowd { workers: 100, connections: 10, scripts: scripts(), until: Until::Seconds(15), seed: 0 };
    table
        .crowd("100 workers with those five calls, 16 threads", &["--threads", "16"], BOUND, refused, all)
        .await;
}

async fn documents(table: &mut Table<'_>) {
    let threads = &["--threads", "16"];
    let calls: [(_, _, fn(usize) -> Script); 5] = [
        ("documents from records", 7, Script::documents),
        ("documents from Arrow", 7, Script::table),
        ("one document in pieces", 30, Script::in_pieces),
        ("a query", 7, Script::query),
        ("documents to decode", 7, Script::visit),
    ];
    for (name, most, script) in calls {
        let name = format!("100 workers, 0.1 to {most} MiB of {name}, 16 threads");
        table.crowd(&name, threads, BOUND, RETRIED, || sized(100, 100 * KIB, most * MIB, script)).await;
    }
    let scripts = || Script::costly().iter().map(|(_, script)| script.clone()).collect();
    let all =
        || Crowd { workers: 100, connections: 10, scripts: scripts(), until: Until::Seconds(15), seed: 0 };
    let ends = &["REPLY_TOO_LARGE", "MEMORY_LIMIT", "LIMIT_EXCEEDED", "OVERLOADED", "OK"];
    table
        .crowd(
            "100 workers with short documents that stand for gigabytes, 16 threads",
            threads,
            BOUND,
            ends,
            all,
        )
        .await;
}

async fn streams(table: &mut Table<'_>) {
    let one = || Crowd::of(1, Script::stream(MIB, 5120, Format::Binary), Until::Once);
    table.crowd("A 5 GiB float tensor through EncodeStream", &[], FLAT, SERVED, one).await;
    let json = || Crowd::of(1, Script::large_json(2500), Until::Once);
    table.crowd("275 MB of JSON through DecodeStream", &[], FLAT, SERVED, json).await;
    let burst = || Crowd::of(300, Script::stream(256 * KIB, 32, Format::Binary), Until::Admitted);
    table
        .crowd("300 streams of 8 MiB at once, retried only before any reply", &[], BOUND, RETRIED, burst)
        .await;
    for (streams, size, count) in [(30, 4, 200_000), (200, 96, 30_000)] {
        let read = || Crowd::of(streams, Script::stream(size, count, Format::Binary), Until::Once);
        table.crowd(&format!("{streams} streams of {size}-byte chunks"), &[], BOUND, SERVED, read).await;
    }
    for (streams, size, connections) in
        [(30, 4, 30), (200, 96, 1), (200, 256 * KIB, 1), (200, 256 * KIB, 100)]
    {
        let script = || Script::stream(size, 1024 * MIB / size, Format::Binary).read(Reading::Never);
        let name = format!(
            "{streams} streams of {size}-byte chunks that are never read, on {connections} connection(s)"
        );
        table
            .crowd(&name, &[], BOUND, STALLED, || Crowd::of(streams, script(), Until::Once).on(connections))
            .await;
    }
}

async fn slow_clients(table: &mut Table<'_>) {
    let large = || Script::encode(16 * MIB - KIB, Format::Binary);
    let uploads = async |server: &Server| {
        beside_large_calls(server, Crowd::of(7, large().sent_at(200_000), Until::Once), "OK").await
    };
    table.row("Seven uploads of 16 MiB at 200 KB/s", &[], BOUND, uploads).await;
    let downloads = async |server: &Server| {
        beside_large_calls(server, Crowd::of(6, large().read(Reading::At(MIB)), Until::Once), "OK").await
    };
    table.row("Six replies of 16 MiB read at 1 MiB/s", &[], BOUND, downloads).await;
    let trickles = async |server: &Server| {
        let kinds = [("Encode", 16 * MIB), ("Encode", 120 * KIB), ("EncodeStream", 4 * MIB)];
        let scripts = kinds.map(|(method, len)| Script::trickle(method, len)).into();
        beside_large_calls(
            server,
            Crowd { workers: 160, connections: 4, scripts, until: Until::Once, seed: 0 },
            "STALLED",
        )
        .await
    };
    table.row("160 calls that send a length, and then a byte a second", &[], BOUND, trickles).await;
}
