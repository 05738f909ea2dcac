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
mod descriptors;
mod health;
mod layers;
mod listener;
mod mappings;
mod method;
mod ration;
mod reflection;
mod request;
mod resident;
mod shutdown;
mod socket;
mod stall;
mod state;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::TaskTracker;

pub use self::config::{AdminAddress, Config, unset_if_empty};
use self::descriptors::Caps;
use self::mappings::Reading;
use self::method::Method;
use self::resident::Resident;
use self::shutdown::Shutdown;
use self::socket::Listener;
use self::state::Server;
use self::tls::Tls;
use crate::codec::CellType;
use crate::service::Budget;
use crate::telemetry::logs;
use crate::telemetry::metrics::Metrics;
use crate::telemetry::traces::Traces;

/// A thread that has stood in for a blocked one gives up its free memory when it ends.
const SPARE_THREADS_STAY: Duration = Duration::from_secs(2);
/// A busy thread looks at its sockets after this many turns of tasks. With tokio's 61, a small call
/// waits milliseconds behind large work. This costs small calls a twentieth more CPU.
const TURNS_PER_LOOK: u32 = 2;

/// Why the server did not start. Each message names the setting.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Setting(String),
    #[error("{0}: {1}")]
    Io(String, std::io::Error),
}

/// Serves until SIGTERM or SIGINT, and then drains.
pub fn run(config: Config) -> Result<(), StartError> {
    config.check().map_err(StartError::Setting)?;
    let _flush_logs = logs::start(config.log_format, config.log_level);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = config.threads {
        runtime.worker_threads(threads.into());
    }
    runtime.event_interval(TURNS_PER_LOOK);
    runtime.on_thread_park(Resident::tidy_thread).thread_keep_alive(SPARE_THREADS_STAY);
    let runtime =
        runtime.enable_all().build().map_err(|error| StartError::Io("--threads".to_owned(), error))?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_background();
    outcome
}

async fn serve(config: Config) -> Result<(), StartError> {
    let tls = Tls::load(&config).map_err(StartError::Setting)?.map(Arc::new);
    let caps = Caps::fit(config.max_connections).map_err(StartError::Setting)?;
    let signal = shutdown::signal().map_err(|error| StartError::Io("catching signals".to_owned(), error))?;
    let mappings = config.mappings.clone().map(Reading::first).transpose().map_err(StartError::Setting)?;
    let grpc =
        futures_util::future::try_join_all(config.listen.iter().map(|address| bind("--listen", address)))
            .await?;
    let admin = bind("--admin-listen", &config.admin.admin_listen).await?;

    // Programs read the addresses from the first line, so it comes before any warning.
    let version = env!("CARGO_PKG_VERSION");
    let addresses = grpc.iter().map(Listener::to_string).collect::<Vec<_>>().join(",");
    tracing::info!(grpc = %addresses, %admin, simd = crate::codec::instruction_set(), version, "listening");
    if caps.grpc < config.max_connections as usize {
        tracing::warn!(
            connections = caps.grpc,
            "--max-connections is lowered to fit the limit on open files"
        );
    }

    let disk = config.disk();
    // Most work needs no file, so the server is of use all the same.
    if config.spill_budget > 0
        && let Err(error) = disk.open(0)
    {
        tracing::warn!(%error, "--spill-dir cannot be written, so work that does not fit in memory is refused");
    }

    let budget = Arc::new(Budget::new(config.memory_budget, config.window_size));
    let methods: Vec<_> = Method::all().iter().map(|method| method.name.as_str()).collect();
    let server = Arc::new(Server {
        resident: Arc::new(Resident::new(budget.clone())),
        budget,
        catalog: Arc::default(),
        disk,
        metrics: Metrics::new(
            &methods,
            &CellType::ALL.map(CellType::name),
            config.memory_budget,
            config.spill_budget,
        ),
        traces: Traces::from_env(),
        shutdown: Shutdown::default(),
        config,
    });
    if let Some((reading, mappings)) = mappings {
        server.use_mappings(mappings);
        tokio::spawn(reading.follow(server.clone()));
    }
    let (stack, connections) = (layers::stack(&server), TaskTracker::new());
    connections.spawn(listener::accept(
        server.clone(),
        grpc,
        tls.clone(),
        stack,
        caps.grpc,
        connections.clone(),
    ));
    tokio::spawn(admin::serve(server.clone(), admin, caps.admin));
    tokio::spawn(server.resident.clone().release_when_idle());
    if let Some(tls) = tls {
        tokio::spawn(tls.follow());
    }

    signal.await;
    server.shutdown.drain(&server.config, &connections).await;
    server.traces.iter().for_each(Traces::flush);
    tracing::info!("stopped");
    Ok(())
}

async fn bind(flag: &str, address: &str) -> Result<Listener, StartError> {
    Listener::bind(address).await.map_err(|error| StartError::Io(format!("{flag} {address}"), error))
}
