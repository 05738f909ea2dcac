//! gRPC's own layer: framing, compression, health and reflection.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use tensorwire::proto::*;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codec::CompressionEncoding;
use tonic::{Code, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::calls::*;
use crate::support::process::{Server, eventually};
use crate::support::raw::{Raw, compressed, with_encoding};
use crate::support::{floats, hex};

async fn raw_call(
    server: &Server,
    request: http::Request<()>,
    frames: Vec<Bytes>,
) -> Result<Vec<u8>, Status> {
    Raw::connect(server).await.call(request, frames).await
}

#[tokio::test]
async fn frames_may_be_cut_anywhere_and_hold_many_messages() {
    let server = Server::start(&[]);
    let messages = ["0603", "", "01017802", "0102"]
        .map(|digits| InspectRequest { chunk: hex(digits).into(), ..Default::default() });
    let body: Bytes = messages.iter().flat_map(|message| framed(&message.encode_to_vec())).collect();
    for size in (1..12).chain([body.len()]) {
        let reply = raw_call(&server, raw_request("Inspect"), cut(body.clone(), size)).await.unwrap();
        assert_eq!(InspectResponse::decode(&reply[5..]).unwrap().sum, Some(3.0));
    }
}

#[tokio::test]
async fn broken_framing_and_protobuf_are_the_callers_fault() {
    let server = Server::start(&[]);
    let encoded = |encoding| with_encoding(raw_request("Encode"), encoding);
    // Cut short twice, not protobuf, and a type that is not UTF-8.
    for digits in ["0000", "000000000901", "0000000002FFFF", "00000000031A01FF"] {
        refused(
            raw_call(&server, raw_request("Encode"), vec![hex(digits).into()]).await,
            Code::InvalidArgument,
            "INVALID_REQUEST",
        );
    }
    // No message, two, compressed with no encoding, the same but empty, and an unknown flag.
    for digits in ["", "00000000000000000000", "010000000100", "0100000000", "020000000100"] {
        let outcome = raw_call(&server, raw_request("Encode"), vec![hex(digits).into()]).await;
        refused(outcome, Code::Internal, "PROTOCOL_ERROR");
    }
    for encoding in ["gzip", "zstd"] {
        refused(
            raw_call(&server, encoded(encoding), vec![hex("01000000020102").into()]).await,
            Code::InvalidArgument,
            "INVALID_REQUEST",
        );
    }
    refused(raw_call(&server, encoded("snappy"), vec![]).await, Code::Unimplemented, "UNSUPPORTED_ENCODING");
    refused(
        raw_call(&server, raw_request("Encode"), vec![hex("00FFFFFFFF").into()]).await,
        Code::ResourceExhausted,
        "REQUEST_TOO_LARGE",
    );
    refused(raw_call(&server, raw_request("Nothing"), vec![]).await, Code::Unimplemented, "UNKNOWN_METHOD");
    assert!(!server.get("/metrics").1.contains("Nothing"));
    server.settle().await;
}

#[tokio::test]
async fn compressed_requests_are_accepted_within_the_message_limit() {
    let server = Server::start(&["--max-message-size", "1MiB"]);
    let request = array(
        "tensor<float>(x[200000])",
        ElementType::Float32,
        floats((0..200_000).map(|index| (index % 97) as f32)),
    );
    let plain = server.client().await.encode(request.clone()).await.unwrap().into_inner();
    for encoding in [CompressionEncoding::Gzip, CompressionEncoding::Zstd] {
        let mut client = server.client().await.send_compressed(encoding);
        assert!(client.encode(request.clone()).await.unwrap().into_inner() == plain);
        assert!(
            encode_stream(&mut client, streamed(request.clone(), 100_001)).await.unwrap().1 == plain.encoded
        );
        for bytes in [1 << 20, 8 << 20] {
            refused(client.encode(zeros(bytes)).await, Code::ResourceExhausted, "REQUEST_TOO_LARGE");
        }
    }
    server.settle().await;
}

#[tokio::test]
async fn health_knows_the_server_and_the_service() {
    let server = Server::start(&[]);
    let mut health = HealthClient::new(server.endpoint().connect().await.unwrap());
    for service in ["", "tensorwire.v1.CodecService"] {
        assert_eq!(
            health.check(HealthCheckRequest { service: service.into() }).await.unwrap().into_inner().status(),
            ServingStatus::Serving
        );
    }
    let other = HealthCheckRequest { service: "other".into() };
    refused(health.check(other.clone()).await, Code::NotFound, "UNKNOWN_SERVICE");
    let mut watch = health.watch(other).await.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::ServiceUnknown);
    assert!(timeout(Duration::from_millis(300), watch.message()).await.is_err(), "the watch stays open");
}

#[tokio::test]
async fn what_is_not_grpc_gets_an_http_error() {
    let server = Server::start(&[]);
    let connection = Raw::connect(&server).await;
    let cases = [
        ("GET", None, 405),
        ("PUT", Some("application/grpc"), 405),
        ("POST", None, 415),
        ("POST", Some("application/json"), 415),
        ("POST", Some("application/grpc-web"), 415),
        ("POST", Some("application/grpc+proto"), 200),
    ];
    for (method, content_type, status) in cases {
        for path in ["/", "/grpc.health.v1.Health/Check"] {
            let mut head = http::Request::builder().method(method).uri(format!("http://localhost{path}"));
            if let Some(content_type) = content_type {
                head = head.header("content-type", content_type);
            }
            let (response, mut body) = connection.open(head.body(()).unwrap()).await;
            body.send_data(framed(&[]), true).unwrap();
            let response = response.await.unwrap();
            assert_eq!(response.status(), status, "{method} {content_type:?}");
            assert_eq!(response.headers().contains_key("allow"), status == 405);
        }
    }
}

#[tokio::test]
async fn a_compressed_message_may_have_many_members() {
    let server = Server::start(&[]);
    let request =
        array("tensor<float>(x[90000])", ElementType::Float32, floats((0..90_000).map(|index| index as f32)));
    let plain = server.client().await.encode(request.clone()).await.unwrap().into_inner();
    for encoding in ["gzip", "zstd"] {
        let message = request.encode_to_vec();
        let parts = message.chunks(7001).flat_map(|part| [part, &[]]);
        let members: Vec<u8> = parts.flat_map(|part| compressed(encoding, part).slice(5..)).collect();
        let marked = |members: &[u8]| vec![[&[1], &framed(members)[1..]].concat().into()];
        let head = || with_encoding(raw_request("Encode"), encoding);
        let reply = raw_call(&server, head(), marked(&members)).await.unwrap();
        assert!(EncodeResponse::decode(&reply[5..]).unwrap() == plain);
        let cut_short = raw_call(&server, head(), marked(&members[..members.len() - 1])).await;
        refused(cut_short, Code::InvalidArgument, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn empty_gzip_members_leave_a_single_thread_free_for_others() {
    let server = Server::start(&["--threads", "1"]);
    let members = compressed("gzip", &[])[5..].repeat(700_000);
    let (connection, size) = (Raw::connect(&server).await, members.len() as f64);
    let message = [&[1], &framed(&members)[1..]].concat().into();
    let head = with_encoding(raw_request("Encode"), "gzip");
    let long = tokio::spawn(async move { connection.call(head, vec![message]).await });
    eventually("all has arrived", || server.metric("received_bytes_total") > size).await;
    server.client().await.encode(zeros(4)).await.unwrap();
    assert_eq!(server.metric(r#"calls_in_flight{method="Encode"}"#), 1.0);
    long.abort();
    server.settle().await;
}

#[tokio::test]
async fn reflection_answers_an_unknown_name_and_may_idle() {
    use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
    use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
    use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_response::MessageResponse};
    let server = Server::start(&["--stall-timeout", "1s"]);
    let (questions, receiver) = tokio::sync::mpsc::channel(1);
    let mut client = ServerReflectionClient::new(server.endpoint().connect().await.unwrap());
    let mut answers =
        client.server_reflection_info(ReceiverStream::new(receiver)).await.unwrap().into_inner();
    let mut ask = async |symbol: &str| {
        let message_request = Some(MessageRequest::FileContainingSymbol(symbol.to_owned()));
        questions.send(ServerReflectionRequest { host: String::new(), message_request }).await.unwrap();
        answers.message().await.unwrap().unwrap().message_response.unwrap()
    };
    assert!(
        matches!(ask("no.Such").await, MessageResponse::ErrorResponse(error) if error.error_code == Code::NotFound as i32)
    );
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert!(matches!(ask("tensorwire.v1.Tensor").await, MessageResponse::FileDescriptorResponse(_)));
}

#[tokio::test]
async fn both_versions_of_reflection_list_the_service() {
    use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request::MessageRequest};
    let server = Server::start(&[]);
    let list = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    };
    for version in ["v1", "v1alpha"] {
        let mut request = raw_request("");
        *request.uri_mut() =
            format!("http://localhost/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
                .parse()
                .unwrap();
        let reply = raw_call(&server, request, vec![framed(&list.encode_to_vec())]).await.unwrap();
        assert!(String::from_utf8_lossy(&reply).contains("tensorwire.v1.CodecService"));
    }
}
