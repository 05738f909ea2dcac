//! TLS and mutual TLS.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tempfile::TempDir;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use super::settings::failure;
use crate::support::assert_mentions;
use crate::support::calls::zeros;
use crate::support::process::{Client, Server, eventually, serve};

/// An authority, and a certificate for localhost that it has signed.
pub struct Keys(TempDir);

impl Keys {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let cert =
            CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let keys = Self(TempDir::new().unwrap());
        for (name, pem) in [("ca", authority.pem()), ("cert", cert.pem()), ("key", key.serialize_pem())] {
            std::fs::write(keys.path(name), pem).unwrap();
        }
        keys
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }
}

async fn works(server: &Server, trusted: &Keys, own: Option<&Keys>) -> bool {
    let mut tls = ClientTlsConfig::new()
        .domain_name("localhost")
        .ca_certificate(Certificate::from_pem(trusted.read("ca")));
    if let Some(own) = own {
        tls = tls.identity(Identity::from_pem(own.read("cert"), own.read("key")));
    }
    let endpoint =
        Endpoint::from_shared(format!("https://{}", server.grpc)).unwrap().tls_config(tls).unwrap();
    Client::new(endpoint.connect_lazy()).encode(zeros(1 << 20)).await.is_ok()
}

#[tokio::test]
async fn tls_serves_only_those_who_speak_it() {
    let keys = Keys::new();
    let server = Server::start(&["--tls-cert", &keys.path("cert"), "--tls-key", &keys.path("key")]);
    assert!(works(&server, &keys, None).await);
    assert!(!works(&server, &Keys::new(), None).await);
    assert!(Client::new(server.endpoint().connect_lazy()).encode(zeros(4)).await.is_err());
}

#[tokio::test]
async fn mutual_tls_serves_only_clients_of_its_authority() {
    let (keys, clients) = (Keys::new(), Keys::new());
    let server = Server::start(&[
        "--tls-cert",
        &keys.path("cert"),
        "--tls-key",
        &keys.path("key"),
        "--tls-client-ca",
        &clients.path("ca"),
    ]);
    assert!(works(&server, &keys, Some(&clients)).await);
    assert!(!works(&server, &keys, Some(&keys)).await);
    assert!(!works(&server, &keys, None).await);
}

#[tokio::test]
async fn a_changed_certificate_is_picked_up_and_a_bad_one_keeps_the_old() {
    let (live, old, new) = (Keys::new(), Keys::new(), Keys::new());
    let install = |keys: &Keys, name| {
        std::fs::write(live.path("next"), keys.read(name)).unwrap();
        std::fs::rename(live.path("next"), live.path(name)).unwrap();
    };
    install(&old, "cert");
    install(&old, "key");
    let server = Server::start(&["--tls-cert", &live.path("cert"), "--tls-key", &live.path("key")]);

    install(&new, "cert");
    server.signal("HUP");
    eventually("the half-made change is seen", || server.log().contains("the old ones stay in use")).await;
    assert!(works(&server, &old, None).await);
    install(&new, "key");
    eventually("the change is seen", || server.log().contains("and are in use")).await;
    assert!(works(&server, &new, None).await && !works(&server, &old, None).await);
}

#[test]
fn a_wrong_file_stops_the_start() {
    let (keys, other) = (Keys::new(), Keys::new());
    let (cert, key) = (keys.path("cert"), keys.path("key"));
    let cases = [
        ([&keys.path("missing"), &key, &cert], "--tls-cert"),
        ([&key, &key, &cert], "--tls-cert"),
        ([&cert, &cert, &cert], "--tls-key"),
        ([&cert, &other.path("key"), &cert], "does not go with"),
        ([&cert, &key, &key], "--tls-client-ca"),
    ];
    for ([cert, key, authority], named) in cases {
        assert_mentions(
            failure(&mut serve(&["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", authority])),
            &[named],
        );
    }
}
