//! Calls that stop moving.

use std::time::Duration;

use bytes::{Buf, Bytes};
use prost::Message;
use tensorwire::proto::*;
use tokio::io::AsyncWriteExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Code;

use crate::support::assert_mentions;
use crate::support::calls::*;
use crate::support::process::{Server, eventually};
use crate::support::raw::{Raw, receive, send};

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
    body.send_data(framed(&request.encode_to_vec()), true).unwrap();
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

#[tokio::test]
async fn a_message_that_trickles_stalls_and_one_that_keeps_the_rate_does_not() {
    let server = Server::start(&["--stall-timeout", "1s"]);
    let (connection, message) = (Raw::connect(&server).await, framed(&zeros(40_000).encode_to_vec()));
    let upload = async |method, size| {
        let (response, mut body) = connection.open(raw_request(method)).await;
        let sending = send(&mut body, cut(message.clone(), size), Duration::from_millis(50));
        tokio::join!(sending, receive(response, None, drop)).1
    };
    let (unary, stream, steady) =
        tokio::join!(upload("Encode", 1), upload("EncodeStream", 1), upload("Encode", 1000));
    refused(unary, Code::DeadlineExceeded, "STALLED");
    refused(stream, Code::DeadlineExceeded, "STALLED");
    steady.unwrap();
}

#[tokio::test]
async fn whole_messages_below_the_rate_stall_once_half_of_the_budget_is_in_use() {
    let server =
        Server::start(&["--stall-timeout", "1s", "--memory-budget", "5MiB", "--max-message-size", "1MiB"]);
    let OpenStream { sender, mut replies } =
        OpenStream::start(&mut server.client().await, ENDLESS).await.unwrap();
    tokio::spawn(async move {
        while sender.send(chunk(vec![0; 4])).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
    refused(drain(&mut replies).await, Code::DeadlineExceeded, "STALLED");
}

/// A stream of one large chunk, from a client with these windows for the call and the connection.
async fn with_windows(
    server: &Server,
    call: u32,
) -> (h2::client::Connection<tokio::net::TcpStream>, h2::client::ResponseFuture) {
    let socket = tokio::net::TcpStream::connect(&server.grpc).await.unwrap();
    let (mut sender, connection) =
        h2::client::Builder::new().initial_window_size(call).handshake::<_, Bytes>(socket).await.unwrap();
    let (response, mut body) = sender.send_request(raw_request("EncodeStream"), false).unwrap();
    for message in streamed(zeros(200_000), 200_000) {
        body.send_data(framed(&message.encode_to_vec()), false).unwrap();
    }
    body.send_data(Bytes::new(), true).unwrap();
    (connection, response)
}

/// grpc-go reports a status that follows half a message as a broken stream.
#[tokio::test]
async fn a_stalled_stream_ends_between_messages_when_its_last_room_comes_late() {
    let server = Server::start(&["--stall-timeout", "2s"]);
    let stall = async |last: u32| {
        // The connection's window runs out first, as it does when other calls share it.
        let (mut connection, response) = with_windows(&server, 65_535 + last).await;
        let mut reading = std::pin::pin!(async {
            let (mut body, mut received) = (response.await.unwrap().into_body(), Vec::new());
            while let Some(data) = body.data().await {
                received.extend(data.unwrap());
            }
            (received, tonic::Status::from_header_map(&body.trailers().await.unwrap().unwrap()).unwrap())
        });
        let mut turn = async |time| {
            tokio::select! {
                biased;
                outcome = &mut reading => Some(outcome),
                _ = tokio::time::timeout(time, &mut connection) => None,
            }
        };
        assert!(turn(Duration::from_millis(500)).await.is_none());
        connection.set_target_window_size(1 << 20);
        tokio::spawn(connection);
        let (received, status) = reading.await;
        refused(Err::<(), _>(status), Code::DeadlineExceeded, "STALLED");
        let mut rest = &received[..];
        while !rest.is_empty() {
            let len = rest.try_get_u8().and_then(|_| rest.try_get_u32()).expect("a whole prefix");
            rest =
                rest.get(len as usize..).unwrap_or_else(|| panic!("half a message with {last} bytes late"));
        }
    };
    futures_util::future::join_all([1, 3, 5, 8, 12, 16, 17, 100, 600, 1023, 5000].map(stall)).await;
}
