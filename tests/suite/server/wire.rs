//! gRPC's own layer: framing, compression, health and reflection.

use bytes::Bytes;
use prost::Message;
use tensorwire::proto::*;
use tonic::codec::CompressionEncoding;
use tonic::{Code, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::{floats, hex};

/// Sends each of `frames` as it is, and returns the reply's bytes.
async fn raw_call(
    server: &Server,
    request: http::Request<()>,
    frames: Vec<Bytes>,
) -> Result<Vec<u8>, Status> {
    let (mut sender, connection) =
        h2::client::handshake(tokio::net::TcpStream::connect(&server.grpc).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    let (response, mut body) = sender.send_request(request, false).unwrap();
    frames.into_iter().for_each(|frame| body.send_data(frame, false).unwrap());
    body.send_data(Bytes::new(), true).unwrap();
    let (head, mut body) = response.await.unwrap().into_parts();
    if let Some(status) = Status::from_header_map(&head.headers) {
        return Err(status);
    }
    let mut reply = Vec::new();
    while let Some(data) = body.data().await {
        reply.extend(data.unwrap());
    }
    let status = Status::from_header_map(&body.trailers().await.unwrap().unwrap()).unwrap();
    if status.code() == Code::Ok { Ok(reply) } else { Err(status) }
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
    let encoded = |encoding: &'static str| {
        let mut request = raw_request("Encode");
        request.headers_mut().insert("grpc-encoding", encoding.parse().unwrap());
        request
    };
    // Cut short twice, not protobuf, a type that is not UTF-8, and compressed with no encoding.
    for digits in ["0000", "000000000901", "0000000002FFFF", "00000000031A01FF", "010000000100"] {
        refused(
            raw_call(&server, raw_request("Encode"), vec![hex(digits).into()]).await,
            Code::InvalidArgument,
            "INVALID_REQUEST",
        );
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
    assert_eq!(
        raw_call(&server, raw_request("Nothing"), vec![]).await.unwrap_err().code(),
        Code::Unimplemented
    );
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
    assert_eq!(
        health.check(HealthCheckRequest { service: "other".into() }).await.unwrap_err().code(),
        Code::NotFound
    );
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
