//! A span per call, exported over OTLP when the standard OTEL variables ask for it.

use std::net::SocketAddr;

use http::HeaderMap;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span as _, SpanKind, Status, TraceId, Tracer, TracerProvider};
use opentelemetry::{Key, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

use super::exporter;

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    /// `None` unless an OTLP endpoint or exporter is set. Must be called within a runtime.
    pub fn from_env() -> Option<Self> {
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter::from_env()?)
            .with_resource(resource())
            .build();
        Some(Self { tracer: provider.tracer("tensorwire"), provider })
    }

    /// Starts the span of a call to `package.Service/Method`, under the caller's `traceparent`.
    /// A method that the server does not have is `None`, so that callers cannot make up names.
    pub fn start(&self, method: Option<&'static str>, headers: &HeaderMap, peer: Option<SocketAddr>) -> Span {
        let parent = TraceContextPropagator::new().extract(&Headers(headers));
        let call = [
            KeyValue::new("rpc.system.name", "grpc"),
            KeyValue::new("rpc.method", method.unwrap_or("_OTHER")),
        ];
        let peer = peer.into_iter().flat_map(|peer| {
            [
                KeyValue::new("network.peer.address", peer.ip().to_string()),
                KeyValue::new("network.peer.port", i64::from(peer.port())),
            ]
        });
        let builder = self.tracer.span_builder(method.unwrap_or("grpc")).with_kind(SpanKind::Server);
        let builder = builder.with_attributes(call.into_iter().chain(peer));
        Span(builder.start_with_context(&self.tracer, &parent))
    }

    /// Sends the spans that are left. This blocks, and needs the runtime to be running.
    pub fn flush(&self) {
        if let Err(error) = self.provider.shutdown() {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

/// What the SDK reads from the variables, with a name if they give none.
fn resource() -> Resource {
    let resource = Resource::builder().build();
    let name = resource.get(&Key::from_static_str("service.name"));
    if name.is_none_or(|name| name.as_str().is_empty() || name.as_str().starts_with("unknown_service")) {
        return Resource::builder().with_service_name("tensorwire").build();
    }
    resource
}

pub struct Span(opentelemetry_sdk::trace::Span);

impl Span {
    pub fn trace_id(&self) -> TraceId {
        self.0.span_context().trace_id()
    }

    /// Not every failure marks the span as an error.
    pub fn end(mut self, code: &'static str, reason: Option<&'static str>, is_error: bool) {
        self.0.set_attribute(KeyValue::new("rpc.response.status_code", code));
        self.0.set_attributes(reason.map(|reason| KeyValue::new("tensorwire.reason", reason)));
        if is_error {
            self.0.set_attribute(KeyValue::new("error.type", code));
            self.0.set_status(Status::error(reason.unwrap_or_default()));
        }
        self.0.end();
    }
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(http::HeaderName::as_str).collect()
    }
}
