//! Good, bad and cancelled calls on connections that come and go.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use prost::Message;
use tensorwire::proto::*;
use tonic::Code;
use tonic::codec::CompressionEncoding;

use crate::measure::{self, memory};
use crate::support::calls::*;
use crate::support::process::{Client, Server, eventually};
use crate::support::raw::Raw;

const CALLERS: usize = 8;
/// How far resident memory may rise after the first minute, in MiB. The allocator keeps some.
const SLACK: u64 = 32;

async fn one_of_each(mut client: Client, turn: usize) {
    let mut labelled = values("tensor<bfloat16>(k{},x[2])", &vec![0.5; 2000]);
    labelled.tensor.as_mut().unwrap().labels = (0..1000).map(|index| format!("{turn}-{index}")).collect();
    let json = client
        .encode(EncodeRequest { format: Format::Json.into(), ..labelled })
        .await
        .unwrap()
        .into_inner()
        .text;
    decode_stream(&mut client, text(Format::Json, "", &json), 5000).await.unwrap();
    refused(
        client.decode(text(Format::Json, "", &json[..json.len() - 1])).await,
        Code::InvalidArgument,
        "TRUNCATED",
    );
    refused(
        client.encode(values("tensor<int8>(x[1])", &[300.0])).await,
        Code::InvalidArgument,
        "VALUE_OUT_OF_RANGE",
    );
    client.encode_batch(EncodeBatchRequest { requests: vec![zeros(1536); 100] }).await.unwrap();
    client.encode(zeros(4 << (turn % 20))).await.unwrap();
    client.clone().send_compressed(CompressionEncoding::Zstd).encode(zeros(1 << 18)).await.unwrap();
    let transposed = array("tensor<float>(y[512],x[512])", ElementType::Float32, vec![0; 1 << 20]);
    encode_stream(&mut client, streamed(transposed, 100_000)).await.unwrap();
    if turn.is_multiple_of(10) {
        refused(client.encode(zeros(17 << 20)).await, Code::ResourceExhausted, "REQUEST_TOO_LARGE");
    }
}

/// Resets a stream in mid-tensor. tonic's client does not, while it has more to send.
async fn cancel_one(server: &Server) {
    let first = header(array("tensor<float>(x[1000000])", ElementType::Float32, Vec::new()));
    let (response, mut body) = Raw::connect(server).await.open(raw_request("EncodeStream")).await;
    for message in [first, chunk(vec![0; 1 << 18]), chunk(vec![0; 1 << 18])] {
        body.send_data(framed(&message.encode_to_vec()), false).unwrap();
    }
    let mut replies = response.await.unwrap().into_body();
    replies.data().await.unwrap().unwrap();
    body.send_reset(h2::Reason::CANCEL);
}

pub async fn run(minutes: u64) {
    let mut server = measure::start(&[]);
    server.keep_for(2 * Duration::from_mins(minutes));
    let mut rows = Vec::new();
    println!("| Minute | Calls | Cancelled | Resident | File descriptors |\n| --- | --- | --- | --- | --- |");
    for minute in 1..=minutes {
        let start = Instant::now();
        let caller = async |first: usize| {
            for turn in (first..).take_while(|_| start.elapsed() < Duration::from_secs(60)) {
                one_of_each(server.client().await, turn).await;
                cancel_one(&server).await;
                // Keeps the number of sockets in TIME_WAIT well below that of the ports.
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        join_all((0..CALLERS).map(caller)).await;
        server.settle().await;
        eventually("all connections close", || server.metric("connections") == 0.0).await;
        let (resident, files) = (
            memory(&server, "VmRSS"),
            std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().count(),
        );
        let cancelled = server.metric(r#"calls_total{method="EncodeStream",code="CANCELLED"}"#);
        println!("| {minute} | {} | {cancelled} | {resident} MiB | {files} |", server.metric("calls_total"));
        rows.push((resident, files));
    }
    assert!(
        rows.iter().all(|&(resident, files)| resident <= rows[0].0 + SLACK && files <= rows[0].1 + 1),
        "something grows"
    );
}
