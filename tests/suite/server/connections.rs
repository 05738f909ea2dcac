//! Caps on connections and streams, and a connection's age.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::calls::*;
use crate::support::process::{Server, eventually, output, serve_with};

#[tokio::test]
async fn connections_past_the_cap_are_closed_until_one_leaves() {
    let server = Server::start(&["--max-connections", "2"]);
    let (mut first, mut second) = (server.client().await, server.client().await);
    first.encode(zeros(4)).await.unwrap();
    second.encode(zeros(4)).await.unwrap();
    assert_eq!(TcpStream::connect(&server.grpc).await.unwrap().read(&mut [0]).await.unwrap(), 0);
    assert_eq!(server.refusals("TOO_MANY_CONNECTIONS"), 1.0);
    drop(first);
    eventually("a place is free", || server.metric("connections") == 1.0).await;
    server.client().await.encode(zeros(4)).await.unwrap();
}

#[tokio::test]
async fn a_connection_that_never_speaks_loses_its_place() {
    let server = Server::start(&["--stall-timeout", "200ms"]);
    TcpStream::connect(&server.grpc).await.unwrap().read_to_end(&mut Vec::new()).await.unwrap();
    eventually("the place is free", || server.metric("connections") == 0.0).await;
}

#[tokio::test]
async fn clients_are_told_the_cap_on_streams() {
    let server = Server::start(&["--max-streams", "3"]);
    let (sender, connection) =
        h2::client::handshake::<_>(TcpStream::connect(&server.grpc).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    eventually("the settings arrive", || sender.current_max_send_streams() == 3).await;
}

#[tokio::test]
async fn an_old_connection_is_replaced_and_its_open_stream_finishes() {
    let server = Server::start(&["--max-connection-age", "1s"]);
    let mut client = server.client().await;
    let OpenStream { sender, mut replies } =
        OpenStream::start(&mut client, "tensor<float>(x[1])").await.unwrap();
    while server.metric("connections") < 2.0 {
        // tonic's client may fail the one call that meets the GOAWAY.
        client.encode(zeros(4)).await.ok();
    }
    // Longer than an idle connection is given to leave.
    tokio::time::sleep(Duration::from_millis(1200)).await;
    sender.send(chunk(vec![0; 4])).await.unwrap();
    drop(sender);
    assert_eq!(drain(&mut replies).await.unwrap(), 10);
}

#[tokio::test]
async fn a_finished_connection_is_not_reset_while_its_client_still_speaks() {
    let server = Server::start(&["--max-connection-age", "100ms"]);
    let mut socket = TcpStream::connect(&server.grpc).await.unwrap();
    let (settings, window_update) = (b"\0\0\0\x04\0\0\0\0\0", b"\0\0\x04\x08\0\0\0\0\0\0\0\0\x01");
    socket.write_all(&[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &settings[..]].concat()).await.unwrap();
    socket.read_to_end(&mut Vec::new()).await.unwrap();
    for _ in 0..10 {
        socket.write_all(window_update).await.unwrap();
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    drop(socket);
    eventually("the connection closes", || server.metric("connections") == 0.0).await;
}

#[tokio::test]
async fn data_after_a_cancel_spares_the_other_calls_and_a_worn_window_gets_a_new_connection() {
    let [data, headers, reset, settings, go_away, window_update] = [0, 1, 3, 4, 7, 8];
    let frame = |kind: u8, flags: u8, stream: u32, body: &[u8]| {
        [&(body.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), body].concat()
    };
    let head = b"\x83\x86\x01\x01a\x04\x1c/grpc.health.v1.Health/Check\x0f\x10\x10application/grpc";
    // The connection's window is 256 KiB.
    let server = Server::start(&["--max-streams", "4", "--window-size", "64KiB"]);
    let mut socket = TcpStream::connect(&server.grpc).await.unwrap();
    socket.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();
    socket.write_all(&frame(settings, 0, 0, &[])).await.unwrap();
    let mut farewells = Vec::new();
    for round in 0..5 {
        let (spared, cancelled) = (4 * round + 1, 4 * round + 3);
        let frames = [
            frame(headers, 4, spared, head),
            frame(headers, 4, cancelled, head),
            // The server resets the stream for this, as after a refusal, and the two resets cross.
            frame(window_update, 0, cancelled, &i32::MAX.to_be_bytes()),
            frame(reset, 0, cancelled, &[0, 0, 0, 8]),
            frame(data, 0, cancelled, &[0; 16 << 10]),
            frame(data, 1, spared, &framed(&[])),
        ];
        socket.write_all(&frames.concat()).await.unwrap();
        let mut reply = Vec::new();
        while reply.is_empty() || (round == 4 && farewells.is_empty()) {
            let mut head = [0; 9];
            socket.read_exact(&mut head).await.unwrap();
            let mut body = vec![0; usize::from(u16::from_be_bytes([head[1], head[2]]))];
            socket.read_exact(&mut body).await.unwrap();
            if head[3] == go_away {
                farewells.push((round, body[7]));
            } else if head[3] == data {
                reply = body;
            }
        }
        assert_eq!(reply, framed(&[8, 1]), "the reply is SERVING");
    }
    assert_eq!(farewells, [(4, 0)], "the only GOAWAY is the last round's, with no error");
}

#[tokio::test]
async fn the_limit_on_open_files_is_raised_or_the_cap_is_lowered_and_probes_answer() {
    for (limit, served) in [("-Sn 100", 150.0), ("-n 100", 60.0)] {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#), env!("CARGO_BIN_EXE_tensorwire")]);
        let server = Server::spawn(&mut serve_with(shell, &["--stall-timeout", "10m"]));
        let _clients = join_all((0..150).map(|_| TcpStream::connect(&server.grpc))).await;
        eventually("each is served or closed", || {
            (server.metric("connections"), server.refusals("TOO_MANY_CONNECTIONS"))
                == (served, 150.0 - served)
        })
        .await;
        let _idlers = join_all((0..200).map(|_| TcpStream::connect(&server.admin))).await;
        assert!(output(&mut server.probe()).status.success());
        assert_eq!(server.log().contains("--max-connections is lowered"), served < 150.0);
    }
}

#[tokio::test]
async fn a_peer_that_goes_silent_is_closed_and_an_idle_one_is_not() {
    let server = Server::start(&["--stall-timeout", "1s"]);
    let mut idle = HealthClient::new(server.endpoint().connect().await.unwrap());
    let _idle_watch = idle.watch(HealthCheckRequest::default()).await.unwrap();
    let mut silent = Vec::new();
    for watches in [false, true] {
        let (mut sender, mut connection) =
            h2::client::handshake(TcpStream::connect(&server.grpc).await.unwrap()).await.unwrap();
        let mut head = raw_request("");
        let method = if watches { "Watch" } else { "Check" };
        *head.uri_mut() = format!("http://localhost/grpc.health.v1.Health/{method}").parse().unwrap();
        let (response, mut body) = sender.send_request(head, false).unwrap();
        body.send_data(framed(&[]), true).unwrap();
        // From here on nothing drives the connection, but its socket stays open.
        let response = tokio::select! {
            response = response => response.unwrap(),
            _ = &mut connection => panic!("the connection ended"),
        };
        silent.push((sender, connection, response));
    }
    eventually("the silent ones close", || server.metric("connections") == 1.0).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(
        (server.metric("connections"), server.metric(r#"calls_in_flight{method="Watch"}"#)),
        (1.0, 1.0)
    );
}
