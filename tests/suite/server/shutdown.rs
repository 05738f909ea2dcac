//! From a signal to the exit.

use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::calls::*;
use crate::support::process::{Server, eventually, output};

fn probe(server: &Server) -> Option<i32> {
    output(&mut server.probe()).status.code()
}

#[tokio::test]
async fn on_a_signal_it_turns_unready_finishes_open_calls_and_exits_with_zero() {
    for signal in ["TERM", "INT"] {
        let server = Server::start(&["--drain-timeout", "10m"]);
        let OpenStream { sender, mut replies } =
            OpenStream::start(&mut server.client().await, "tensor<float>(x[1])").await.unwrap();
        let mut health = HealthClient::new(server.endpoint().connect().await.unwrap());
        let mut watch = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
        let _silent = tokio::net::TcpStream::connect(&server.grpc).await.unwrap();
        assert_eq!((server.get("/readyz").0, probe(&server)), (200, Some(0)));

        server.signal(signal);
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
        refused(watch.message().await, Code::Unavailable, "STOPPING");
        assert_eq!((server.get("/readyz").0, server.get("/healthz").0, probe(&server)), (503, 200, Some(1)));
        eventually("the port closes", || std::net::TcpStream::connect(&server.grpc).is_err()).await;
        sender.send(chunk(vec![0; 4])).await.unwrap();
        drop(sender);
        assert_eq!(drain(&mut replies).await.unwrap(), 10);
        assert_eq!(server.exit().await.0.code(), Some(0));
    }
}

#[tokio::test]
async fn a_call_that_outlasts_the_drain_is_told_that_the_server_stops() {
    let server = Server::start(&["--drain-timeout", "100ms"]);
    let mut stream = OpenStream::start(&mut server.client().await, "tensor<float>(x[1])").await.unwrap();
    server.signal("TERM");
    refused(drain(&mut stream.replies).await, Code::Unavailable, "STOPPING");
    assert_eq!(server.exit().await.0.code(), Some(0));
}

#[tokio::test]
async fn during_the_drain_delay_it_is_unready_but_takes_new_calls() {
    let server = Server::start(&["--drain-delay", "10m"]);
    server.signal("TERM");
    eventually("it turns unready", || server.get("/readyz").0 == 503).await;
    server.client().await.encode(zeros(4)).await.unwrap();
}
