//! Accepts gRPC connections, up to the cap.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{select_all, unfold};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::connection::{self, Buffers, Peer};
use super::layers::Stack;
use super::socket::Listener;
use super::state::Server;
use super::tls::Tls;

/// How many connections at a time get large buffers.
const WITH_LARGE_BUFFERS: usize = 32;

/// Runs until the drain begins.
pub async fn accept(
    server: Arc<Server>,
    listeners: Vec<Listener>,
    tls: Option<Arc<Tls>>,
    stack: Stack,
    cap: usize,
    connections: TaskTracker,
) {
    let [places, large] = [cap, WITH_LARGE_BUFFERS].map(|count| Arc::new(Semaphore::new(count)));
    let callers = |listener| unfold(listener, async |own: Listener| Some((own.next().await, own))).boxed();
    let mut callers = select_all(listeners.into_iter().map(callers));
    while let Some((socket, peer)) =
        server.shutdown.draining.run_until_cancelled(callers.next()).await.flatten()
    {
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
