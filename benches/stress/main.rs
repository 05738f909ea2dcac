//! The real server's resident memory under overload, with default settings. Linux only.
//!
//! `cargo bench --bench stress` prints a table, and fails if a bound is passed.
//! `cargo bench --bench stress -- soak 10` runs a mix of calls for ten minutes.

mod soak;
#[allow(dead_code)]
#[path = "../../tests/suite/support"]
mod support {
    pub mod calls;
    pub mod process;
}

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use tensorwire::proto::*;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use self::support::calls::*;
use self::support::process::{Client, Server};

const OVERLOAD_MIB: u64 = 384;
const FLAT_MIB: u64 = 64;

/// A figure from `/proc/PID/status`, in MiB.
fn memory(server: &Server, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

/// Prints a row once all of the budget is back, and says whether it is within `bound`.
async fn report(server: Server, load: &str, outcome: String, bound: u64) -> bool {
    server.settle().await;
    let peak = memory(&server, "VmHWM");
    println!("| {load} | {outcome} | {peak} MiB | {bound} MiB |");
    peak < bound
}

/// Clients with large frames and windows, which is what costs the server most.
async fn connect(server: &Server, connections: usize) -> Vec<Client> {
    let channels = join_all(
        (0..connections)
            .map(|_| async { server.endpoint().max_frame_size(1 << 20).connect().await.unwrap() }),
    )
    .await;
    channels.into_iter().map(|channel| Client::new(channel).max_decoding_message_size(usize::MAX)).collect()
}

/// Runs `load` while small calls and health checks, on a connection of their own, must succeed.
async fn beside_small_calls<T>(server: &Server, load: impl Future<Output = T>) -> T {
    let channel = server.endpoint().connect().await.unwrap();
    let small = async {
        loop {
            Client::new(channel.clone()).encode(zeros(3072)).await.unwrap();
            HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await.unwrap();
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        outcome = load => outcome,
        () = small => unreachable!(),
    }
}

async fn large_calls(connections: usize) -> bool {
    let server = Server::start(&[]);
    let (clients, request) = (connect(&server, connections).await, zeros(15 << 20));
    let caller = async |mut client: Client| {
        let mut served = 0;
        for _ in 0..5 {
            match client.encode(request.clone()).await {
                Ok(_) => served += 1,
                refusal => drop(refused(refusal, Code::ResourceExhausted, "OVERLOADED")),
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        served
    };
    let served: usize =
        beside_small_calls(&server, join_all(clients.into_iter().cycle().take(200).map(caller)))
            .await
            .iter()
            .sum();
    let load = format!("200 calls of 15 MiB at once, five times, on {connections} connection(s)");
    report(server, &load, format!("{served} served, {} told to retry", 1000 - served), OVERLOAD_MIB).await
}

fn endless(chunk_size: usize) -> impl futures_util::Stream<Item = EncodeStreamRequest> {
    let first = header(array("tensor<float>(x[2000000000])", ElementType::Float32, Vec::new()));
    tokio_stream::iter(std::iter::once(first).chain(std::iter::repeat(chunk(vec![0; chunk_size]))))
}

async fn unread_streams(connections: usize) -> bool {
    let server = Server::start(&[]);
    let clients = connect(&server, connections).await;
    let load = async {
        let start = async |mut client: Client| client.encode_stream(endless(256 << 10)).await;
        let unread = join_all(clients.into_iter().cycle().take(200).map(start)).await;
        support::process::eventually("all streams end", || {
            server.metric(r#"calls_in_flight{method="EncodeStream"}"#) == 0.0
        })
        .await;
        unread
    };
    let _unread = beside_small_calls(&server, load).await;
    let outcome =
        format!("{} stalled, {} told to retry", server.refusals("STALLED"), server.refusals("OVERLOADED"));
    report(
        server,
        &format!("200 streams that are never read, on {connections} connection(s)"),
        outcome,
        OVERLOAD_MIB,
    )
    .await
}

async fn small_calls() -> bool {
    let server = Server::start(&[]);
    let call = async |mut client: Client| client.encode(zeros(3072)).await.unwrap();
    let served = join_all(connect(&server, 10).await.into_iter().cycle().take(1000).map(call)).await.len();
    report(server, "1,000 calls of 768 floats at once", format!("{served} served"), FLAT_MIB).await
}

async fn five_gibibytes() -> bool {
    let server = Server::start(&[]);
    let first = header(array("tensor<float>(x[5120],y[262144])", ElementType::Float32, Vec::new()));
    let messages = std::iter::once(first).chain(std::iter::repeat_n(chunk(vec![0; 1 << 20]), 5120));
    let mut replies =
        server.client().await.encode_stream(tokio_stream::iter(messages)).await.unwrap().into_inner();
    let bytes = drain(&mut replies).await.unwrap();
    report(server, "A 5 GiB float tensor through EncodeStream", format!("{bytes} bytes back"), FLAT_MIB).await
}

async fn large_json() -> bool {
    let server = Server::start(&[]);
    let (rows, row) = (2500, Bytes::from("-0.1234567,".repeat(10_000)));
    let start = format!(r#"{{"type":"tensor<float>(x[{}])","values":["#, rows * 10_000 + 1);
    let chunks =
        std::iter::once(start.into()).chain(std::iter::repeat_n(row, rows)).chain([Bytes::from("0]}")]);
    let headers = std::iter::once(Some(text(Format::Json, "", ""))).chain(std::iter::repeat(None));
    let messages = headers.zip(chunks).map(|(header, chunk)| DecodeStreamRequest { header, chunk });
    let mut replies =
        server.client().await.decode_stream(tokio_stream::iter(messages)).await.unwrap().into_inner();
    let mut bytes = 0;
    while let Some(reply) = replies.message().await.unwrap() {
        bytes += reply.chunk.len();
    }
    report(server, "275 MB of JSON through DecodeStream", format!("{bytes} bytes back"), FLAT_MIB).await
}

#[tokio::main]
async fn main() {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [word, minutes] = &args[..]
        && word == "soak"
    {
        return soak::run(minutes.parse().expect("a number of minutes")).await;
    }
    println!("| Load | Outcome | Peak resident | Bound |\n| --- | --- | --- | --- |");
    let within = [
        large_calls(1).await,
        large_calls(100).await,
        unread_streams(1).await,
        unread_streams(100).await,
        small_calls().await,
        five_gibibytes().await,
        large_json().await,
    ];
    assert!(within.iter().all(|&within| within), "a bound was passed");
}
