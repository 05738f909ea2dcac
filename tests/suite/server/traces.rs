//! Spans, as a collector gets them.

use std::sync::Arc;

use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value::Value};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, status::StatusCode};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::{TlsAcceptor, rustls};
use tokio_stream::wrappers::TcpListenerStream;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};
use tonic::{Request, Response, Status};

use super::tls::Keys;
use crate::support::calls::*;
use crate::support::process::{Server, serve};
use crate::support::raw::{Raw, receive, with_encoding};
use crate::support::{assert_mentions, hex};

const TRACE: &str = "0123456789abcdef0123456789abcdef";
const PARENT: &str = "1122334455667788";

#[derive(Clone)]
struct Collector(UnboundedSender<ExportTraceServiceRequest>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.0.send(request.into_inner()).unwrap();
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Collector {
    /// Returns its host and port. With `callers`, it takes only those whom that authority has signed.
    async fn start(
        over_http: bool,
        keys: Option<&Keys>,
        callers: Option<&Keys>,
    ) -> (String, UnboundedReceiver<ExportTraceServiceRequest>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("localhost:{}", listener.local_addr().unwrap().port());
        let (sender, exports) = unbounded_channel();
        if over_http {
            let tls = keys.map(|keys| acceptor(keys, callers));
            tokio::spawn(async move {
                while let Ok((socket, _)) = listener.accept().await {
                    match &tls {
                        Some(tls) => {
                            let Ok(socket) = tls.accept(socket).await else { continue };
                            Self(sender.clone()).serve_http(socket).await
                        }
                        None => Self(sender.clone()).serve_http(socket).await,
                    }
                }
            });
        } else {
            let mut server = tonic::transport::Server::builder();
            if let Some(keys) = keys {
                let identity = Identity::from_pem(keys.read("cert"), keys.read("key"));
                let mut tls = ServerTlsConfig::new().identity(identity);
                if let Some(callers) = callers {
                    tls = tls.client_ca_root(Certificate::from_pem(callers.read("ca")));
                }
                server = server.tls_config(tls).unwrap();
            }
            let server = server.add_service(TraceServiceServer::new(Self(sender)));
            tokio::spawn(server.serve_with_incoming(TcpListenerStream::new(listener)));
        }
        (address, exports)
    }

    async fn serve_http(self, socket: impl AsyncRead + AsyncWrite + Unpin) {
        let service = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| {
            let exports = self.0.clone();
            async move {
                assert_eq!(request.uri().path(), "/v1/traces");
                let body = request.into_body().collect().await?.to_bytes();
                exports.send(Message::decode(body).unwrap()).unwrap();
                Ok::<_, hyper::Error>(http::Response::new(Empty::<bytes::Bytes>::new()))
            }
        });
        hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(socket), service).await.ok();
    }
}

fn acceptor(keys: &Keys, callers: Option<&Keys>) -> TlsAcceptor {
    let chain = vec![CertificateDer::from_pem_slice(&keys.read("cert")).unwrap()];
    #[allow(deprecated, reason = "the server uses ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = callers.map_or_else(WebPkiClientVerifier::no_client_auth, |callers| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(&callers.read("ca")).unwrap()).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    });
    let builder = rustls::ServerConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_client_cert_verifier(verifier);
    Arc::new(
        builder.with_single_cert(chain, PrivateKeyDer::from_pem_slice(&keys.read("key")).unwrap()).unwrap(),
    )
    .into()
}

fn attribute<'a>(attributes: &'a [KeyValue], key: &str) -> Option<&'a str> {
    match attributes.iter().find(|attribute| attribute.key == key)?.value.as_ref()?.value.as_ref()? {
        Value::StringValue(text) => Some(text),
        _ => None,
    }
}

/// Makes a mistake, leaves a stream open past the exit, and returns the log and what was exported.
async fn run(
    variables: &[(&str, &str)],
    mut exports: UnboundedReceiver<ExportTraceServiceRequest>,
) -> (String, Vec<ResourceSpans>) {
    let server =
        Server::spawn(serve(&["--threads", "1", "--drain-timeout", "10ms"]).envs(variables.iter().copied()));
    let mut request = Request::new(values("tensor<int8>(x[1])", &[987654.0]));
    request.metadata_mut().insert("traceparent", format!("00-{TRACE}-{PARENT}-01").parse().unwrap());
    let mut client = server.client().await;
    client.encode(request).await.unwrap_err();
    let _open = OpenStream::start(&mut client, "tensor(x[1])").await.unwrap();
    server.signal("TERM");
    let log = server.exit().await.1;
    (log, std::iter::from_fn(|| exports.try_recv().ok()).flat_map(|export| export.resource_spans).collect())
}

#[tokio::test]
async fn a_span_continues_the_callers_trace_and_is_an_error_only_if_the_server_failed() {
    let (address, exports) = Collector::start(false, None, None).await;
    let (log, exported) =
        run(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{address}"))], exports).await;
    assert_mentions(log, &[TRACE]);
    let spans: Vec<_> = exported.iter().flat_map(|spans| &spans.scope_spans[0].spans).collect();
    let [mistake, stopped] = spans[..] else { panic!("{spans:?}") };
    let name = "tensorwire.v1.CodecService/Encode";
    assert_eq!(
        (&mistake.trace_id, &mistake.parent_span_id, mistake.name.as_str()),
        (&hex(TRACE), &hex(PARENT), name)
    );
    let keys =
        ["rpc.system.name", "rpc.method", "rpc.response.status_code", "tensorwire.reason", "error.type"];
    assert_eq!(
        keys.map(|key| attribute(&mistake.attributes, key)),
        [Some("grpc"), Some(name), Some("INVALID_ARGUMENT"), Some("VALUE_OUT_OF_RANGE"), None]
    );
    assert_eq!(attribute(&stopped.attributes, "error.type"), Some("UNAVAILABLE"));
    assert_eq!(
        [mistake, stopped].map(|span| span.status.clone().unwrap_or_default().code()),
        [StatusCode::Unset, StatusCode::Error]
    );
    assert!(!format!("{exported:?}").contains("987654 "));
}

#[tokio::test]
async fn each_protocol_works_with_and_without_tls() {
    let keys = Keys::new();
    let ca = keys.path("ca");
    let (own, system) = (("OTEL_EXPORTER_OTLP_CERTIFICATE", ca.as_str()), ("SSL_CERT_FILE", ca.as_str()));
    let cases = [
        ("", "https://", system, true),
        ("GRPC", "https://", own, true),
        ("grpc", "", system, true),
        ("grpc", "", ("OTEL_EXPORTER_OTLP_INSECURE", "TRUE"), false),
        ("HTTP/Protobuf", "http://", ("OTEL_TRACES_EXPORTER", "OTLP"), false),
        ("http/protobuf", "https://", own, true),
        ("http/protobuf", "https://", system, true),
    ];
    for (protocol, scheme, other, has_tls) in cases {
        let (address, exports) =
            Collector::start(protocol.contains('/'), has_tls.then_some(&keys), None).await;
        let endpoint = format!("{scheme}{address}");
        let variables =
            [("OTEL_EXPORTER_OTLP_PROTOCOL", protocol), ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint), other];
        let (log, exported) = run(&variables, exports).await;
        assert!(!exported.is_empty(), "{variables:?}: {log}");
    }
}

#[tokio::test]
async fn a_collector_that_asks_for_a_certificate_gets_it_and_one_that_cannot_be_used_is_a_warning() {
    const CHAIN: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
    const KEY: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";
    let (keys, own) = (Keys::new(), Keys::new());
    let (ca, chain, key, other_key) = (keys.path("ca"), own.path("cert"), own.path("key"), keys.path("key"));
    for protocol in ["grpc", "http/protobuf"] {
        let cases: [(_, &[(&str, &str)], _, _); 8] = [
            ("https", &[(CHAIN, &chain), (KEY, &key)], true, None),
            ("https", &[("OTEL_EXPORTER_OTLP_TRACES_CLIENT_CERTIFICATE", &chain), (KEY, &key)], true, None),
            ("https", &[], false, None),
            ("https", &[(CHAIN, &chain)], false, Some("must be set together")),
            ("https", &[(CHAIN, &chain), (KEY, &chain)], false, Some(KEY)),
            ("https", &[(CHAIN, &own.path("missing")), (KEY, &key)], false, Some(CHAIN)),
            ("https", &[(CHAIN, &chain), (KEY, &other_key)], false, Some("no traces will be sent")),
            ("http", &[(CHAIN, &chain), (KEY, &key)], true, Some("CLIENT_KEY has no use")),
        ];
        for (scheme, identity, is_sent, warning) in cases {
            let tls = (scheme == "https").then_some(&keys);
            let (address, exports) = Collector::start(protocol != "grpc", tls, Some(&own)).await;
            let endpoint = format!("{scheme}://{address}");
            let variables = [
                ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
                ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint),
                ("OTEL_EXPORTER_OTLP_CERTIFICATE", &ca),
            ];
            let (log, exported) = run(&[&variables, identity].concat(), exports).await;
            assert_eq!(!exported.is_empty(), is_sent, "{protocol} {identity:?}: {log}");
            assert_mentions(log, warning.as_slice());
        }
    }
}

#[tokio::test]
async fn what_is_unimplemented_is_a_span_error() {
    let (address, mut exports) = Collector::start(false, None, None).await;
    let server = Server::spawn(serve(&[]).env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}")));
    let connection = Raw::connect(&server).await;
    for request in [with_encoding(raw_request("Encode"), "snappy"), raw_request("Transmogrify")] {
        let (response, _body) = connection.open(request).await;
        receive(response, None, |_| ()).await.unwrap_err();
        server.settle().await;
    }
    server.signal("TERM");
    server.exit().await;
    let exported = std::iter::from_fn(|| exports.try_recv().ok()).flat_map(|export| export.resource_spans);
    let spans: Vec<_> = exported.flat_map(|mut spans| spans.scope_spans.remove(0).spans).collect();
    let keys = ["rpc.method", "tensorwire.reason", "error.type"];
    let mut found: Vec<_> =
        spans.iter().map(|span| keys.map(|key| attribute(&span.attributes, key).unwrap())).collect();
    found.sort();
    assert_eq!(
        found,
        [
            ["_OTHER", "UNKNOWN_METHOD", "UNIMPLEMENTED"],
            ["tensorwire.v1.CodecService/Encode", "UNSUPPORTED_ENCODING", "UNIMPLEMENTED"]
        ]
    );
    assert!(spans.iter().all(|span| span.status.as_ref().unwrap().code() == StatusCode::Error));
}

#[tokio::test]
async fn an_unknown_value_is_a_warning_and_the_resource_is_read_by_the_sdk() {
    let cases = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon", true, Some("tensorwire")),
        ("OTEL_TRACES_EXPORTER", "zipkin", true, Some("tensorwire")),
        ("OTEL_TRACES_EXPORTER", "None", false, None),
        ("OTEL_SERVICE_NAME", "", false, Some("tensorwire")),
        ("OTEL_RESOURCE_ATTRIBUTES", "peer.service.name=other", false, Some("tensorwire")),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b, service.name = mine", false, Some("mine")),
    ];
    for (name, value, warns, service) in cases {
        let (address, exports) = Collector::start(false, None, None).await;
        let (log, exported) =
            run(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{address}")), (name, value)], exports)
                .await;
        assert_eq!(log.contains(name), warns, "{log}");
        let found = exported
            .first()
            .and_then(|spans| attribute(&spans.resource.as_ref()?.attributes, "service.name"));
        assert_eq!(found, service, "{name}={value}");
    }
}
