//! Readiness, and the steps from a signal to the exit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::signal::unix::{self, SignalKind};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::Config;
use crate::service::SERVICE_NAME;

/// Time for the calls that are cut off to send their status.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Shutdown {
    reporter: HealthReporter,
    ready: AtomicBool,
    /// No new connections are taken, and open ones are asked to leave.
    pub draining: CancellationToken,
    /// Calls that are still open are ended.
    pub stopping: CancellationToken,
}

impl Shutdown {
    pub async fn ready(reporter: HealthReporter) -> Self {
        let (ready, draining, stopping) = Default::default();
        let shutdown = Self { reporter, ready, draining, stopping };
        shutdown.report(ServingStatus::Serving).await;
        shutdown
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Relaxed)
    }

    /// Returns when all `connections` have closed, or their time is up.
    pub async fn drain(&self, config: &Config, connections: &TaskTracker) {
        tracing::info!("draining");
        self.report(ServingStatus::NotServing).await;
        sleep(config.drain_delay).await;
        self.draining.cancel();
        connections.close();
        if timeout(config.drain_timeout, connections.wait()).await.is_err() {
            tracing::warn!("--drain-timeout ran out; ending the calls that are left");
            self.stopping.cancel();
            timeout(LAST_WORDS, connections.wait()).await.ok();
        }
    }

    async fn report(&self, status: ServingStatus) {
        self.ready.store(status == ServingStatus::Serving, Relaxed);
        for service in ["", SERVICE_NAME] {
            self.reporter.set_service_status(service, status).await;
        }
    }
}

/// Resolves on SIGTERM or SIGINT. They are caught from this call on, not from the first poll.
pub fn signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (unix::signal(SignalKind::terminate())?, unix::signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
