//! Socket files.

use std::os::unix::fs::PermissionsExt;

use tonic::transport::Endpoint;

use crate::support::assert_mentions;
use crate::support::calls::zeros;
use crate::support::process::{Client, Server, output, serve};

async fn call(address: &str) {
    let address = if address.starts_with("unix:") { address.to_owned() } else { format!("http://{address}") };
    let channel = Endpoint::try_from(address).unwrap().connect().await.unwrap();
    assert_eq!(
        Client::new(channel).encode(zeros(1 << 20)).await.unwrap().into_inner().encoded.len(),
        (1 << 20) + 9
    );
}

#[tokio::test]
async fn a_file_serves_beside_a_port_and_goes_with_its_server() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tw.sock");
    let address = format!("unix:{}", path.display());
    let server = Server::start(&["--listen", &format!("127.0.0.1:0,{address}")]);
    let (port, file) = server.grpc.split_once(',').unwrap();
    assert_eq!((file, path.metadata().unwrap().permissions().mode() & 0o777), (&*address, 0o666));
    tokio::join!(call(port), call(file));
    server.signal("TERM");
    assert!(server.exit().await.0.success() && !path.exists());
}

#[tokio::test]
async fn only_a_stale_socket_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tw.sock");
    let flags = ["--listen", &format!("unix://{}", path.display())];
    let is_refused = || {
        assert_mentions(String::from_utf8_lossy(&output(&mut serve(&flags)).stderr), &["--listen", "in use"])
    };
    drop(Server::start(&flags));
    assert!(path.exists());
    let server = Server::start(&flags);
    is_refused();
    call(&server.grpc).await;
    drop(server);

    std::fs::remove_file(&path).and_then(|()| std::fs::write(&path, "mine")).unwrap();
    is_refused();
    assert_eq!(std::fs::read(&path).unwrap(), b"mine");
}
