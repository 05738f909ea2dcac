//! The process around the service: sockets, limits, the admin port and shutdown.
//!
//! tonic's routes are served straight from h2, and not by tonic's own server. That server cannot
//! end one stream whose client has stopped reading, and its layers end when a handler returns,
//! long before a streamed reply does. Here one future lasts as long as the call.

mod admin;
mod call;
mod config;
mod connection;
mod cork;
mod inbound;
mod inflate;
mod layers;
mod listener;
mod method;
mod shutdown;
mod tls;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

pub use self::config::{AdminAddress, Config};
use self::method::Method;
use self::shutdown::Shutdown;
use crate::codec::CellType;
use crate::codec::cells::Level;
use crate::service::Budget;
use crate::telemetry::logs;
use crate::telemetry::metrics::Metrics;
use crate::telemetry::traces::Traces;

/// Why the server did not start. Each message names the setting.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Setting(String),
    #[error("{0}: {1}")]
    Io(String, std::io::Error),
}

/// What all connections and calls share.
struct Server {
    config: Config,
    budget: Arc<Budget>,
    metrics: Metrics,
    traces: Option<Traces>,
    shutdown: Shutdown,
}

/// Serves until SIGTERM or SIGINT, and then drains.
pub fn run(config: Config) -> Result<(), StartError> {
    config.check().map_err(StartError::Setting)?;
    let _flush_logs = logs::start(config.log_format, config.log_level);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = config.threads {
        runtime.worker_threads(threads.into());
    }
    let runtime =
        runtime.enable_all().build().map_err(|error| StartError::Io("--threads".to_owned(), error))?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_background();
    outcome
}

async fn serve(config: Config) -> Result<(), StartError> {
    let tls = tls::acceptor(&config).map_err(StartError::Setting)?;
    let traces = Traces::from_env().map_err(StartError::Setting)?;
    let signal = shutdown::signal().map_err(|error| StartError::Io("catching signals".to_owned(), error))?;
    let (grpc, grpc_address) = bind("--listen", &config.listen).await?;
    let (admin, admin_address) = bind("--admin-listen", &config.admin.admin_listen).await?;

    let (reporter, health) = tonic_health::server::health_reporter();
    let server = Arc::new(Server {
        budget: Arc::new(Budget::new(config.memory_budget)),
        metrics: Metrics::new(
            &Method::ALL.map(Method::name),
            &CellType::ALL.map(CellType::name),
            config.memory_budget,
        ),
        traces,
        shutdown: Shutdown::ready(reporter).await,
        config,
    });
    let connections = TaskTracker::new();
    connections.spawn(listener::accept(
        server.clone(),
        grpc,
        tls,
        layers::stack(&server, health),
        connections.clone(),
    ));
    tokio::spawn(admin::serve(server.clone(), admin));
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(grpc = %grpc_address, admin = %admin_address, simd = Level::best().name(), version, "listening");

    signal.await;
    server.shutdown.drain(&server.config, &connections).await;
    server.traces.iter().for_each(Traces::flush);
    tracing::info!("stopped");
    Ok(())
}

async fn bind(flag: &str, address: &str) -> Result<(TcpListener, std::net::SocketAddr), StartError> {
    let failed = |error| StartError::Io(format!("{flag} {address}"), error);
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let local = listener.local_addr().map_err(failed)?;
    Ok((listener, local))
}
