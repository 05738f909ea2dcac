//! Readiness, and the steps from a signal to the exit.

use std::time::Duration;

use tokio::signal::unix::{self, SignalKind};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::config::Config;

/// Time for the calls that are cut off to send their status.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Shutdown {
    /// Probes are told to send no more traffic.
    pub unready: CancellationToken,
    /// No new connections are taken, and open ones are asked to leave.
    pub draining: CancellationToken,
    /// Calls that are still open are ended.
    pub stopping: CancellationToken,
}

impl Shutdown {
    pub fn is_ready(&self) -> bool {
        !self.unready.is_cancelled()
    }

    /// Returns when all `connections` have closed, or their time is up.
    pub async fn drain(&self, config: &Config, connections: &TaskTracker) {
        tracing::info!("draining");
        self.unready.cancel();
        sleep(config.drain_delay).await;
        self.draining.cancel();
        connections.close();
        if timeout(config.drain_timeout, connections.wait()).await.is_err() {
            tracing::warn!("--drain-timeout ran out; ending the calls that are left");
            self.stopping.cancel();
            timeout(LAST_WORDS, connections.wait()).await.ok();
        }
    }
}

/// Resolves on SIGTERM or SIGINT. They are caught from this call on, not from the first poll.
pub fn signal() -> std::io::Result<impl Future<Output = ()>> {
    // SIGHUP stays caught, and is ignored: those who send it want the TLS files read again, as they are anyway.
    drop(unix::signal(SignalKind::hangup())?);
    let (mut terminate, mut interrupt) =
        (unix::signal(SignalKind::terminate())?, unix::signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
