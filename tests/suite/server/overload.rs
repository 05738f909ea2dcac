//! One budget for all calls.

use futures_util::future::join_all;
use tensorwire::proto::*;
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::support::calls::*;
use crate::support::process::{Client, Server};

#[tokio::test]
async fn large_work_is_refused_while_small_calls_and_probes_go_on() {
    let server = Server::start(&["--memory-budget", "32MiB"]);
    let channel = server.endpoint().connect().await.unwrap();
    let mut client = Client::new(channel.clone());
    // Each of these holds a mebibyte to transpose in, until there is none left for large work.
    let mut holders = Vec::new();
    let refusal = loop {
        let mut stream = OpenStream::start(&mut client, "tensor<float>(y[512],x[512])").await.unwrap();
        match stream.replies.message().await {
            Ok(_) => holders.push(stream),
            refusal => break refusal,
        }
    };
    refused(refusal, Code::ResourceExhausted, "OVERLOADED");
    assert!((24..=28).contains(&holders.len()), "seven eighths of the budget are for large work");
    refused(client.encode(zeros(2 << 20)).await, Code::ResourceExhausted, "OVERLOADED");
    let large_item = text(Format::Literal, "tensor(x[200000])", "{}");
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
    let (mut sender, connection) =
        h2::client::handshake(tokio::net::TcpStream::connect(&server.grpc).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    let request = prost::Message::encode_to_vec(&text(Format::Literal, "tensor(x[1000000])", "{}"));
    let (response, mut body) = sender.send_request(raw_request("Decode"), false).unwrap();
    body.send_data(framed(&request), true).unwrap();
    let mut reply = response.await.unwrap().into_body();
    assert!(server.metric("memory_budget_used_bytes") > 8e6);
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
    let server = Server::start(&["--threads", "1", "--memory-budget", "1GiB"]);
    let mut client = server.client().await;
    // Six bytes in and none out, so only the server's own yielding lets anything else run.
    let literal = InspectRequest {
        chunk: "{}".into(),
        format: Format::Literal.into(),
        r#type: "tensor(x[30000000])".into(),
    };
    let mut other = client.clone();
    let long = tokio::spawn(async move { other.inspect(tokio_stream::iter([literal])).await });
    crate::support::process::eventually("the work starts", || {
        server.metric("memory_budget_used_bytes") > 2e8
    })
    .await;
    client.encode(zeros(4)).await.unwrap();
    assert!(!long.is_finished());
    long.abort();
    server.settle().await;
}
