//! TLS and mutual TLS from PEM files.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use super::Config;

/// `None` if TLS is not asked for.
pub fn acceptor(config: &Config) -> Result<Option<TlsAcceptor>, String> {
    let (Some(cert), Some(key)) = (&config.tls_cert, &config.tls_key) else { return Ok(None) };
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in seconds on any target"
    )]
    let provider = Arc::new(ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    let builder = match &config.tls_client_ca {
        None => builder.with_no_client_auth(),
        Some(path) => {
            let mut roots = RootCertStore::empty();
            for authority in certificates("--tls-client-ca", path)? {
                roots.add(authority).map_err(fault("--tls-client-ca", path))?;
            }
            let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider)
                .build()
                .map_err(fault("--tls-client-ca", path))?;
            builder.with_client_cert_verifier(verifier)
        }
    };
    let chain = certificates("--tls-cert", cert)?;
    let private = PrivateKeyDer::from_pem_file(key).map_err(fault("--tls-key", key))?;
    let mut tls = builder
        .with_single_cert(chain, private)
        .map_err(fault("--tls-cert does not go with --tls-key", key))?;
    tls.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Some(Arc::new(tls).into()))
}

fn certificates(flag: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(fault(flag, path))?;
    if all.is_empty() { Err(fault(flag, path)("it holds no PEM certificate")) } else { Ok(all) }
}

fn fault<E: Display>(flag: &str, path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{flag} {}: {error}", path.display())
}
