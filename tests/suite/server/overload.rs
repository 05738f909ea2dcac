//! One budget for all calls.

use futures_util::future::join_all;
use prost::Message;
use tensorwire::proto::*;
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::support::calls::*;
use crate::support::process::{Client, Server, eventually};
use crate::support::raw::Raw;

#[tokio::test]
async fn large_work_is_refused_while_small_calls_and_probes_go_on() {
    let server = Server::start(&["--memory-budget", "32MiB"]);
    let channel = server.endpoint().connect().await.unwrap();
    let mut client = Client::new(channel.clone());
    // Each of these holds its window, its buffers and a mebibyte to transpose in, until there is none left for large work.
    let mut holders = Vec::new();
    let refusal = loop {
        let mut stream = OpenStream::start(&mut client, "tensor<float>(y[512],x[512])").await.unwrap();
        match stream.replies.message().await {
            Ok(_) => holders.push(stream),
            refusal => break refusal,
        }
    };
    refused(refusal, Code::ResourceExhausted, "OVERLOADED");
    assert_eq!(holders.len(), 7, "seven eighths of the budget are for large work");
    refused(client.encode(zeros(2 << 20)).await, Code::ResourceExhausted, "OVERLOADED");
    let large_item = text(Format::Literal, "tensor(x[400000])", "{}");
    refused(
        client.decode_batch(DecodeBatchRequest { requests: vec![large_item] }).await,
        Code::ResourceExhausted,
        "OVERLOADED",
    );
    client.encode(zeros(3072)).await.unwrap();
    HealthClient::new(channel).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(server.refusals("OVERLOADED"), 3.0);

    drop(holders);
    server.settle().await;
    client.encode(zeros(2 << 20)).await.unwrap();
}

#[tokio::test]
async fn a_flood_of_large_calls_is_served_or_told_to_retry() {
    let server = Server::start(&["--memory-budget", "32MiB"]);
    let (client, request) = (server.client().await, zeros(3 << 20));
    let outcomes = join_all((0..60).map(|_| async { client.clone().encode(request.clone()).await })).await;
    let (served, others): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    assert!(!served.is_empty() && !others.is_empty());
    others.into_iter().for_each(|outcome| drop(refused(outcome, Code::ResourceExhausted, "OVERLOADED")));
    server.settle().await;
}

#[tokio::test]
async fn a_thousand_small_calls_at_once_are_all_served() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let outcomes = join_all((0..1000).map(|_| async { client.clone().encode(zeros(3072)).await })).await;
    assert!(outcomes.iter().all(Result::is_ok));
}

#[tokio::test]
async fn a_reply_is_charged_until_the_client_has_taken_it() {
    let server = Server::start(&[]);
    let request = text(Format::Literal, "tensor(x[1000000])", "{}").encode_to_vec();
    let (response, mut body) = Raw::connect(&server).await.open(raw_request("Decode")).await;
    body.send_data(framed(&request), true).unwrap();
    let mut reply = response.await.unwrap().into_body();
    eventually("only the reply is held", || {
        (8e6..8.1e6).contains(&server.metric("memory_budget_used_bytes"))
    })
    .await;
    while let Some(data) = reply.data().await {
        reply.flow_control().release_capacity(data.unwrap().len()).unwrap();
    }
    server.settle().await;
}

#[tokio::test]
async fn a_small_message_that_parses_into_a_huge_one_is_refused() {
    let server = Server::start(&["--memory-budget", "16MiB"]);
    let mut client = server.client().await;
    let batch = EncodeBatchRequest { requests: vec![EncodeRequest::default(); 100_000] };
    refused(client.encode_batch(batch).await, Code::ResourceExhausted, "MEMORY_LIMIT");
    let mut labels = values("tensor(k{})", &[1.0]);
    labels.tensor.as_mut().unwrap().labels = vec![String::new(); 500_000];
    refused(client.encode(labels).await, Code::ResourceExhausted, "MEMORY_LIMIT");
    server.settle().await;
}

#[tokio::test]
async fn long_work_leaves_a_single_thread_free_for_others() {
    let server = Server::start(&["--threads", "1"]);
    let mut client = server.client().await;
    // Sixty elements in and none out, so only the server's own yielding lets anything else run.
    let mut zero = array("tensor(k{})", ElementType::Int8, vec![0]);
    zero.conversion = Some(Conversion { drop_zeros: true, ..Conversion::default() });
    let tensor = zero.tensor.as_mut().unwrap();
    (tensor.shape, tensor.byte_strides) = (vec![16 << 20], vec![0]);
    let (mut other, requests) = (client.clone(), vec![zero; 60]);
    let long = tokio::spawn(async move { other.encode_batch(EncodeBatchRequest { requests }).await });
    eventually("the work starts", || server.metric("received_bytes_total") > 0.0).await;
    client.encode(zeros(4)).await.unwrap();
    assert!(!long.is_finished());
    long.abort();
    server.settle().await;
}

#[tokio::test]
async fn lengths_that_are_not_followed_up_do_not_fill_the_budget() {
    let server = Server::start(&[]);
    let connection = Raw::connect(&server).await;
    let mut open = Vec::new();
    for (method, len) in [("Encode", 16 << 20), ("Encode", 120 << 10), ("Inspect", 16 << 20)].repeat(100) {
        let (response, mut body) = connection.open(raw_request(method)).await;
        body.send_data([&[0], &u32::to_be_bytes(len)[..], &[0]].concat().into(), false).unwrap();
        open.push((response, body));
    }
    eventually("all have arrived", || server.metric("received_bytes_total") == 1800.0).await;
    assert!(server.metric("memory_budget_used_bytes") < 5e6);
    let mut client = server.client().await.max_decoding_message_size(usize::MAX);
    client.encode(zeros(15 << 20)).await.unwrap();
    assert_eq!(server.refusals("OVERLOADED"), 0.0);
}

#[tokio::test]
async fn a_stream_that_has_had_a_reply_is_never_refused_and_a_brief_one_needs_no_reservation() {
    let server = Server::start(&["--memory-budget", "48MiB"]);
    let mut client = server.client().await;
    let mut admitted = Vec::new();
    let refusal = loop {
        let mut stream = OpenStream::start(&mut client, "tensor<float>(x[524288])").await.unwrap();
        match stream.replies.message().await {
            Ok(first) => admitted.push((stream, first.unwrap().chunk.len())),
            refusal => break refusal,
        }
    };
    refused(refusal, Code::ResourceExhausted, "OVERLOADED");
    assert!(admitted.len() > 30);
    let brief: Vec<_> =
        streamed(zeros(3072), 1000).iter().map(|message| framed(&message.encode_to_vec())).collect();
    Raw::connect(&server).await.call(raw_request("EncodeStream"), brief).await.unwrap();

    let finish = async |(OpenStream { sender, mut replies }, first): (OpenStream, usize)| {
        let sending = async move {
            for _ in 0..8 {
                sender.send(chunk(vec![0; 256 << 10])).await.unwrap();
            }
        };
        assert_eq!(first + tokio::join!(sending, drain(&mut replies)).1.unwrap(), 9 + (2 << 20));
    };
    join_all(admitted.into_iter().map(finish)).await;
    server.settle().await;
}
