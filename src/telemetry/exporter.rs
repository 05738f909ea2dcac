//! The OTLP exporter that the standard variables ask for. A bad value is a warning: the server is
//! of use without traces.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use tokio::runtime::Handle;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tonic::transport::{Certificate, ClientTlsConfig};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

type Failure = Box<dyn Error>;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// An exporter's setting, for traces or else for all signals.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// `None` unless an OTLP endpoint or exporter is set. Must be called within a runtime.
pub fn from_env() -> Option<SpanExporter> {
    if is_true(variable("OTEL_SDK_DISABLED")) || !is_wanted() {
        return None;
    }
    let exporter = match setting("PROTOCOL").map(|protocol| protocol.to_ascii_lowercase()).as_deref() {
        Some("http/protobuf") => over_http(),
        None | Some("grpc") => over_grpc(),
        Some(value) => {
            tracing::warn!(value, "OTEL_EXPORTER_OTLP_PROTOCOL is not grpc or http/protobuf; using grpc");
            over_grpc()
        }
    };
    exporter.inspect_err(|error| tracing::warn!(%error, "no traces will be sent")).ok()
}

fn is_wanted() -> bool {
    let mut wanted = None;
    let names = variable("OTEL_TRACES_EXPORTER").unwrap_or_default().to_ascii_lowercase();
    for name in names.split(',').map(str::trim) {
        match name {
            "" => {}
            "otlp" => wanted = Some(true),
            "none" => wanted = wanted.or(Some(false)),
            value => tracing::warn!(value, "OTEL_TRACES_EXPORTER is not otlp or none; ignoring it"),
        }
    }
    wanted.unwrap_or_else(|| setting("ENDPOINT").is_some())
}

/// The authorities to trust in place of the system's, in PEM.
fn authorities() -> Result<Option<Vec<u8>>, Failure> {
    let read = |path| {
        std::fs::read(&path).map_err(|error| format!("OTEL_EXPORTER_OTLP_CERTIFICATE {path}: {error}"))
    };
    Ok(setting("CERTIFICATE").map(read).transpose()?)
}

fn is_https(endpoint: &str) -> bool {
    endpoint.to_ascii_lowercase().starts_with("https://")
}

fn over_grpc() -> Result<SpanExporter, Failure> {
    let mut exporter = SpanExporter::builder().with_tonic();
    let Some(mut endpoint) = setting("ENDPOINT") else { return Ok(exporter.build()?) };
    if !endpoint.contains("://") {
        endpoint.insert_str(0, if is_true(setting("INSECURE")) { "http://" } else { "https://" });
    }
    if is_https(&endpoint) {
        // Left alone, the exporter trusts no authority at all.
        exporter = exporter.with_tls_config(match authorities()? {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_enabled_roots(),
        });
    }
    Ok(exporter.with_endpoint(endpoint).build()?)
}

fn over_http() -> Result<SpanExporter, Failure> {
    #[allow(deprecated, reason = "the server's own TLS uses ring too")]
    let (connector, provider) = (HttpsConnectorBuilder::new(), ring::default_provider());
    let is_https = setting("ENDPOINT").is_some_and(|endpoint| is_https(&endpoint));
    let connector = match if is_https { authorities()? } else { Some(Vec::new()) } {
        None => connector.with_provider_and_native_roots(provider)?,
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            for authority in CertificateDer::pem_slice_iter(&pem) {
                roots.add(authority?)?;
            }
            let tls =
                ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
            connector.with_tls_config(tls.with_root_certificates(roots).with_no_client_auth())
        }
    };
    let timeout = setting("TIMEOUT")
        .and_then(|millis| millis.parse().ok())
        .map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    let client = HyperClient::new(connector.https_or_http().enable_http1().build(), timeout, None);
    let exporter = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
    Ok(exporter.with_http_client(OnRuntime(Handle::current(), client)).build()?)
}

/// The SDK exports from a thread of its own, where hyper finds no runtime.
#[derive(Debug)]
struct OnRuntime(Handle, HyperClient<HttpsConnector<HttpConnector>>);

#[tonic::async_trait]
impl HttpClient for OnRuntime {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let client = self.1.clone();
        self.0.spawn(async move { client.send_bytes(request).await }).await?
    }
}
