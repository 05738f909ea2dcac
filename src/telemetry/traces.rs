//! A span per call, exported over OTLP when the standard OTEL variables ask for it.

use http::HeaderMap;
use opentelemetry::KeyValue;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span as _, SpanKind, Status, TraceId, Tracer, TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tonic::transport::ClientTlsConfig;

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Traces {
    /// `None` unless an OTLP endpoint or exporter is set. Must be called within a runtime.
    pub fn from_env() -> Result<Option<Self>, String> {
        let exporter = variable("OTEL_TRACES_EXPORTER");
        let endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
            .or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT"));
        let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        match exporter.as_deref() {
            _ if disabled => return Ok(None),
            Some("none") => return Ok(None),
            None if endpoint.is_none() => return Ok(None),
            None | Some("otlp") => {}
            Some(other) => return Err(format!("OTEL_TRACES_EXPORTER is {other:?}; use otlp or none")),
        }
        let protocols = ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"];
        if let Some((name, protocol)) = protocols.into_iter().find_map(|name| Some((name, variable(name)?)))
            && protocol != "grpc"
        {
            return Err(format!("{name} is {protocol:?}; traces are sent with grpc, usually to port 4317"));
        }

        let mut exporter = SpanExporter::builder().with_tonic();
        if endpoint.is_some_and(|endpoint| endpoint.starts_with("https:")) {
            // Left alone, the exporter trusts no authority at all.
            exporter = exporter.with_tls_config(ClientTlsConfig::new().with_enabled_roots());
        }
        let exporter = exporter.build().map_err(|error| format!("OTEL_EXPORTER_OTLP_ENDPOINT: {error}"))?;
        let named = variable("OTEL_SERVICE_NAME").is_some()
            || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
        let resource =
            if named { Resource::builder() } else { Resource::builder().with_service_name("tensorwire") };
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource.build())
            .build();
        Ok(Some(Self { tracer: provider.tracer("tensorwire"), provider }))
    }

    /// Starts the span of a call to `service/method`, under the caller's `traceparent`.
    pub fn start(&self, service: &'static str, method: &'static str, headers: &HeaderMap) -> Span {
        let parent = TraceContextPropagator::new().extract(&Headers(headers));
        let attributes = [("rpc.system", "grpc"), ("rpc.service", service), ("rpc.method", method)];
        let builder = self.tracer.span_builder(format!("{service}/{method}")).with_kind(SpanKind::Server);
        let builder = builder.with_attributes(attributes.map(|(key, value)| KeyValue::new(key, value)));
        Span(builder.start_with_context(&self.tracer, &parent))
    }

    /// Sends the spans that are left. This blocks, and needs the runtime to be running.
    pub fn flush(&self) {
        if let Err(error) = self.provider.shutdown() {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

pub struct Span(opentelemetry_sdk::trace::Span);

impl Span {
    pub fn trace_id(&self) -> TraceId {
        self.0.span_context().trace_id()
    }

    pub fn end(mut self, code: i32, reason: Option<&str>) {
        self.0.set_attribute(KeyValue::new("rpc.grpc.status_code", i64::from(code)));
        if code != 0 {
            self.0.set_status(Status::error(reason.unwrap_or_default().to_owned()));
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
