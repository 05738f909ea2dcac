//! Calls that stop moving.

use std::time::Duration;

use tensorwire::proto::*;
use tokio::io::AsyncWriteExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Code;

use crate::support::assert_mentions;
use crate::support::calls::*;
use crate::support::process::{Server, eventually};

const ENDLESS: &str = "tensor<float>(x[2000000000])";

#[tokio::test]
async fn a_client_that_stops_sending_is_cut_off_and_a_slow_one_is_not() {
    let server = Server::start(&["--stall-timeout", "1s"]);
    let mut client = server.client().await;
    let mut silent = OpenStream::start(&mut client, ENDLESS).await.unwrap();
    let OpenStream { sender, mut replies } =
        OpenStream::start(&mut client, "tensor<float>(x[30])").await.unwrap();
    for _ in 0..30 {
        sender.send(chunk(vec![0; 4])).await.unwrap();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    drop(sender);
    assert_eq!(drain(&mut replies).await.unwrap(), 126);
    refused(drain(&mut silent.replies).await, Code::DeadlineExceeded, "STALLED");
    server.settle().await;
}

#[tokio::test]
async fn a_client_that_sends_all_before_it_reads_gets_an_error_and_its_other_calls_go_on() {
    let server = Server::start(&["--stall-timeout", "1s"]);
    let mut client = server.client().await;
    let OpenStream { sender, mut replies } = OpenStream::start(&mut client, ENDLESS).await.unwrap();
    let sending = tokio::spawn(async move { while sender.send(chunk(vec![0; 1 << 18])).await.is_ok() {} });
    while server.refusals("STALLED") == 0.0 {
        client.encode(zeros(100_000)).await.unwrap();
    }
    // All is freed while the client still has not read.
    server.settle().await;
    sending.await.unwrap();
    assert_mentions(
        refused(drain(&mut replies).await, Code::DeadlineExceeded, "STALLED"),
        &["receive while you send"],
    );
    client.encode(zeros(100_000)).await.unwrap();
    assert_eq!(server.metric("connections"), 1.0);
}

#[tokio::test]
async fn a_client_that_does_not_read_its_socket_is_disconnected() {
    let server = Server::start(&["--stall-timeout", "1s"]);
    // Only the client's writes reach the socket, so the server's back up however wide the window.
    let mut socket = tokio::net::TcpStream::connect(&server.grpc).await.unwrap();
    let (near, mut far) = tokio::io::duplex(1 << 20);
    let mut builder = h2::client::Builder::new();
    let (mut sender, connection) = builder
        .initial_window_size(1 << 30)
        .initial_connection_window_size(1 << 30)
        .handshake(near)
        .await
        .unwrap();
    tokio::spawn(connection);
    tokio::spawn(async move {
        tokio::io::copy(&mut far, &mut socket).await.ok();
        socket.shutdown().await
    });
    let request = DecodeStreamRequest {
        header: Some(text(Format::Literal, "tensor(x[5000000])", "")),
        chunk: "{}".into(),
    };
    let (_response, mut body) = sender.send_request(raw_request("DecodeStream"), false).unwrap();
    body.send_data(framed(&prost::Message::encode_to_vec(&request)), true).unwrap();
    eventually("the call starts", || server.metric("sent_bytes_total") > 0.0).await;
    eventually("the connection closes", || server.metric("connections") == 0.0).await;
    server.settle().await;
}

#[tokio::test]
async fn a_deadline_covers_the_whole_stream() {
    let server = Server::start(&[]);
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    sender.send(header(array(ENDLESS, ElementType::Float32, Vec::new()))).await.unwrap();
    let mut request = tonic::Request::new(ReceiverStream::new(receiver));
    request.set_timeout(Duration::from_secs(1));
    // tonic's client stops its own timer when the headers come, so the status is the server's.
    let mut replies = server.client().await.encode_stream(request).await.unwrap().into_inner();
    tokio::spawn(async move {
        while sender.send(chunk(vec![0; 4])).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
    refused(drain(&mut replies).await, Code::DeadlineExceeded, "DEADLINE");
    server.settle().await;
}
