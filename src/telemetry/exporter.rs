//! The OTLP exporter that the standard variables ask for. A bad value is a warning: the server is
//! of use without traces.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use tokio::runtime::Handle;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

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

/// What the variables for TLS name, in PEM.
struct Tls {
    /// To be trusted in place of the system's.
    authorities: Option<Vec<u8>>,
    /// A chain and its key, for a collector that asks who is calling.
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    const SETTINGS: [&str; 3] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"];

    /// `None` unless the endpoint is `https`.
    fn for_endpoint(endpoint: Option<&str>) -> Result<Option<Self>, Failure> {
        if !endpoint.is_some_and(|endpoint| endpoint.to_ascii_lowercase().starts_with("https://")) {
            for name in Self::SETTINGS.into_iter().filter(|name| setting(name).is_some()) {
                tracing::warn!("OTEL_EXPORTER_OTLP_{name} has no use, since the endpoint is not https");
            }
            return Ok(None);
        }
        let [authorities, chain, key] = Self::SETTINGS.map(read_pem);
        let identity = match (chain?, key?) {
            (Some(chain), Some(key)) => Some((chain, key)),
            (None, None) => None,
            _ => {
                return Err(
                    "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY must be set together".into()
                );
            }
        };
        Ok(Some(Self { authorities: authorities?, identity }))
    }
}

/// The file that a setting names, if it holds what that is for. The exporter's own errors name no setting.
fn read_pem(name: &str) -> Result<Option<Vec<u8>>, String> {
    let Some(path) = setting(name) else { return Ok(None) };
    let fault = |error: &dyn Error| format!("OTEL_EXPORTER_OTLP_{name} {path}: {error}");
    let pem = std::fs::read(&path).map_err(|error| fault(&error))?;
    let parsed = match name {
        "CLIENT_KEY" => PrivateKeyDer::from_pem_slice(&pem).map(drop),
        _ => CertificateDer::from_pem_slice(&pem).map(drop),
    };
    parsed.map(|()| Some(pem)).map_err(|error| fault(&error))
}

fn over_grpc() -> Result<SpanExporter, Failure> {
    let mut exporter = SpanExporter::builder().with_tonic();
    let mut endpoint = setting("ENDPOINT");
    if let Some(endpoint) = &mut endpoint {
        if !endpoint.contains("://") {
            endpoint.insert_str(0, if is_true(setting("INSECURE")) { "http://" } else { "https://" });
        }
        exporter = exporter.with_endpoint(&*endpoint);
    }
    if let Some(Tls { authorities, identity }) = Tls::for_endpoint(endpoint.as_deref())? {
        // Left alone, the exporter trusts no authority at all.
        let mut tls = match authorities {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_enabled_roots(),
        };
        if let Some((chain, key)) = identity {
            tls = tls.identity(Identity::from_pem(chain, key));
        }
        exporter = exporter.with_tls_config(tls);
    }
    Ok(exporter.build()?)
}

fn over_http() -> Result<SpanExporter, Failure> {
    #[allow(deprecated, reason = "the server's own TLS uses ring too")]
    let provider = ring::default_provider();
    let tls = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    // Plain HTTP must work on a system that has no authorities.
    let unused = Tls { authorities: Some(Vec::new()), identity: None };
    let Tls { authorities, identity } = Tls::for_endpoint(setting("ENDPOINT").as_deref())?.unwrap_or(unused);
    let tls = match authorities {
        None => tls.with_native_roots()?,
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            for authority in CertificateDer::pem_slice_iter(&pem) {
                roots.add(authority?)?;
            }
            tls.with_root_certificates(roots)
        }
    };
    let connector = HttpsConnectorBuilder::new().with_tls_config(match identity {
        None => tls.with_no_client_auth(),
        Some((chain, key)) => {
            let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
            tls.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(&key)?)?
        }
    });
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
