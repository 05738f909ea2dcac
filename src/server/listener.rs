//! Accepts gRPC connections, up to the cap.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::connection::{self, Buffers, Peer};
use super::layers::Stack;
use super::state::Server;
use super::tls::Tls;

/// How many connections at a time get large buffers.
const WITH_LARGE_BUFFERS: usize = 32;

/// Runs until the drain begins.
pub async fn accept(
    server: Arc<Server>,
    listener: TcpListener,
    tls: Option<Arc<Tls>>,
    stack: Stack,
    cap: usize,
    connections: TaskTracker,
) {
    let [places, large] = [cap, WITH_LARGE_BUFFERS].map(|count| Arc::new(Semaphore::new(count)));
    while let Some((socket, peer)) = server.shutdown.draining.run_until_cancelled(next(&listener)).await {
        let Ok(place) = places.clone().try_acquire_owned() else {
            server.metrics.refused("TOO_MANY_CONNECTIONS");
            tracing::warn!(%peer, "connection refused: --max-connections is reached");
            continue;
        };
        let large = large.clone().try_acquire_owned();
        let buffers = if large.is_ok() { Buffers::LARGE } else { Buffers::SMALL };
        let peer = Peer { server: server.clone(), stack: stack.clone(), address: peer, buffers };
        let tls = tls.as_deref().map(Tls::acceptor);
        server.metrics.connections.inc();
        connections.spawn(async move {
            if let Err(error) = connection::serve(&peer, socket, tls).await {
                tracing::debug!(peer = %peer.address, %error, "connection failed");
            }
            drop((place, large));
            peer.server.metrics.connections.dec();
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
