//! Accepts gRPC connections, up to the cap.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use super::layers::Stack;
use super::{Server, connection};

/// Runs until the drain begins.
pub async fn accept(
    server: Arc<Server>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    stack: Stack,
    connections: TaskTracker,
) {
    let open = &server.metrics.connections;
    while let Some((socket, peer)) = server.shutdown.draining.run_until_cancelled(next(&listener)).await {
        if open.get() >= server.config.max_connections.into() {
            server.metrics.refused("TOO_MANY_CONNECTIONS");
            tracing::warn!(%peer, "connection refused: --max-connections is reached");
            continue;
        }
        open.inc();
        let (server, tls, stack) = (server.clone(), tls.clone(), stack.clone());
        connections.spawn(async move {
            if let Err(error) = connection::serve(&server, socket, peer, tls, stack).await {
                tracing::debug!(%peer, %error, "connection failed");
            }
            server.metrics.connections.dec();
        });
    }
}

/// The next connection. A failure is waited out, since it is mostly a lack of file descriptors.
pub async fn next(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
