//! TLS and mutual TLS from PEM files, which are read again when they change.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use super::config::Config;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Tls {
    files: Files,
    current: RwLock<Arc<ServerConfig>>,
    /// What the files held when they were last tried.
    tried: Mutex<Vec<Option<Vec<u8>>>>,
}

struct Files {
    cert: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
}

impl Files {
    /// A pipe can be read only once, so it is left alone.
    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        let paths = [&self.cert, &self.key].into_iter().chain(&self.client_ca);
        paths.map(|path| path.is_file().then(|| std::fs::read(path).ok())?).collect()
    }
}

impl Tls {
    /// `None` if TLS is not asked for.
    pub fn load(config: &Config) -> Result<Option<Self>, String> {
        let (Some(cert), Some(key)) = (config.tls_cert.clone(), config.tls_key.clone()) else {
            return Ok(None);
        };
        let files = Files { cert, key, client_ca: config.tls_client_ca.clone() };
        Ok(Some(Self { tried: Mutex::new(files.contents()), current: RwLock::new(settings(&files)?), files }))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone().into()
    }

    /// Follows the files for ever. Open connections keep what they began with.
    pub async fn follow(self: Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let this = self.clone();
            tokio::task::spawn_blocking(move || this.refresh()).await.ok();
        }
    }

    fn refresh(&self) {
        let (contents, mut tried) =
            (self.files.contents(), self.tried.lock().unwrap_or_else(PoisonError::into_inner));
        if contents == *tried {
            return;
        }
        *tried = contents;
        match settings(&self.files) {
            Ok(new) => {
                *self.current.write().unwrap_or_else(PoisonError::into_inner) = new;
                tracing::info!("the TLS files have changed, and are in use");
            }
            Err(error) => tracing::warn!(error, "the TLS files have changed, but the old ones stay in use"),
        }
    }
}

fn settings(Files { cert, key, client_ca }: &Files) -> Result<Arc<ServerConfig>, String> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in seconds on any target"
    )]
    let provider = Arc::new(ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    let builder = match client_ca {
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
    Ok(Arc::new(tls))
}

fn certificates(flag: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(fault(flag, path))?;
    if all.is_empty() { Err(fault(flag, path)("it holds no PEM certificate")) } else { Ok(all) }
}

fn fault<E: Display>(flag: &str, path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{flag} {}: {error}", path.display())
}
