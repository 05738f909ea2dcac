//! The settings of `tensorwire serve`. Each comment is also its flag's help.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::value_parser;
use tracing::level_filters::LevelFilter;

use crate::service::Budget;
use crate::spill::{Disk, Settings};
use crate::telemetry::logs::LogFormat;

/// The largest window and, nearly, the largest message that HTTP/2 and protobuf allow.
pub const MAX_WINDOW: u64 = (1 << 31) - 1;
/// What a stream of 256 KiB chunks holds beside its window.
const STREAM_BUFFERS: u64 = 2 << 20;

#[derive(Debug, clap::Args)]
pub struct AdminAddress {
    /// Address of /metrics, /healthz and /readyz
    #[arg(long, env = "TENSORWIRE_ADMIN_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:9464")]
    pub admin_listen: String,
}

#[derive(Debug, clap::Args)]
#[command(mut_args(unset_if_empty))]
pub struct Config {
    /// Addresses of the gRPC service, with commas between: HOST:PORT or unix:PATH. Port 0 picks a free one
    #[arg(
        long,
        env = "TENSORWIRE_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:50051",
        value_delimiter = ','
    )]
    pub listen: Vec<String>,
    #[command(flatten)]
    pub admin: AdminAddress,
    /// Folder of mappings and schemas for the document calls. It is read again when it changes
    #[arg(long, env = "TENSORWIRE_MAPPINGS", value_name = "FOLDER")]
    pub mappings: Option<PathBuf>,
    /// Threads that serve calls [default: one per CPU]
    #[arg(long, env = "TENSORWIRE_THREADS", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// Largest message, in or out, after decompression
    #[arg(long, env = "TENSORWIRE_MAX_MESSAGE_SIZE", value_name = "SIZE", default_value = "16MiB", value_parser = size::<1024, MAX_WINDOW>)]
    pub max_message_size: u64,
    /// Memory held for all calls together
    #[arg(long, env = "TENSORWIRE_MEMORY_BUDGET", value_name = "SIZE", default_value = "256MiB", value_parser = size::<1024, { 1 << 50 }>)]
    pub memory_budget: u64,
    /// Folder for the temporary files of streams that must hold over a quarter of the memory budget [default: the system's]
    #[arg(long, env = "TENSORWIRE_SPILL_DIR", value_name = "FOLDER")]
    pub spill_dir: Option<PathBuf>,
    /// Those files together; 0 keeps all work in memory
    #[arg(long, env = "TENSORWIRE_SPILL_BUDGET", value_name = "SIZE", default_value = "8GiB", value_parser = size::<0, { 1 << 60 }>)]
    pub spill_budget: u64,
    /// HTTP/2 window of each call. A stream uploads at most this per round trip, and holds this much of the budget
    #[arg(long, env = "TENSORWIRE_WINDOW_SIZE", value_name = "SIZE", default_value = "1MiB", value_parser = size::<65536, MAX_WINDOW>)]
    pub window_size: u64,
    /// Open connections; more are closed at once
    #[arg(long, env = "TENSORWIRE_MAX_CONNECTIONS", value_name = "N", default_value = "1024", value_parser = value_parser!(u32).range(1..))]
    pub max_connections: u32,
    /// Open calls on one connection; clients queue the rest
    #[arg(long, env = "TENSORWIRE_MAX_STREAMS", value_name = "N", default_value = "1024", value_parser = value_parser!(u32).range(1..))]
    pub max_streams: u32,

    /// Bytes a second that a client must send or read while its call waits for it
    #[arg(long, env = "TENSORWIRE_MIN_RATE", value_name = "SIZE", default_value = "1KiB", value_parser = size::<1, { 1 << 40 }>)]
    pub min_rate: u64,
    /// Ends a call whose client is this far behind --min-rate, as one is that has neither sent nor read for this long
    #[arg(long, env = "TENSORWIRE_STALL_TIMEOUT", value_name = "TIME", default_value = "30s", value_parser = timeout)]
    pub stall_timeout: Duration,
    /// Asks a client to reconnect after about this long, so that new replicas get traffic; open calls go on
    #[arg(long, env = "TENSORWIRE_MAX_CONNECTION_AGE", value_name = "TIME", default_value = "30m", value_parser = timeout)]
    pub max_connection_age: Duration,
    /// After SIGTERM, stays unready but takes new calls for this long, so that load balancers notice
    #[arg(long, env = "TENSORWIRE_DRAIN_DELAY", value_name = "TIME", default_value = "0s", value_parser = duration)]
    pub drain_delay: Duration,
    /// Then lets open calls finish for this long
    #[arg(long, env = "TENSORWIRE_DRAIN_TIMEOUT", value_name = "TIME", default_value = "20s", value_parser = duration)]
    pub drain_timeout: Duration,

    /// Serve TLS with this certificate chain (PEM)
    #[arg(long, env = "TENSORWIRE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key (PEM)
    #[arg(long, env = "TENSORWIRE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Require client certificates signed by one of these authorities (PEM)
    #[arg(long, env = "TENSORWIRE_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    pub tls_client_ca: Option<PathBuf>,

    /// Form of the log lines on standard error
    #[arg(long, env = "TENSORWIRE_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    /// off, error, warn, info (failed calls) or debug (all calls)
    #[arg(long, env = "TENSORWIRE_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,
}

impl Config {
    pub(super) fn disk(&self) -> Disk {
        Disk::new(Settings {
            folder: self.spill_dir.clone().unwrap_or_else(std::env::temp_dir),
            folder_name: "the server's --spill-dir".to_owned(),
            budget: self.spill_budget,
            share: self.memory_budget / 4,
        })
    }

    /// Checks the settings against each other.
    pub(super) fn check(&self) -> Result<(), String> {
        let show = |bytes| ByteSize(bytes).display().iec();
        let budget = show(self.memory_budget);
        if self.memory_budget < self.max_message_size {
            return Err(format!(
                "--memory-budget {budget} cannot hold a message of --max-message-size {}",
                show(self.max_message_size)
            ));
        }
        if Budget::new(self.memory_budget, self.window_size).for_large_calls()
            < self.window_size + STREAM_BUFFERS.min(self.max_message_size)
        {
            return Err(format!(
                "--memory-budget {budget} cannot hold a stream with --window-size {}",
                show(self.window_size)
            ));
        }
        Ok(())
    }
}

/// Templates and manifests write an empty variable where they mean none.
pub fn unset_if_empty(flag: clap::Arg) -> clap::Arg {
    let is_empty = flag.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    if is_empty { flag.env(None) } else { flag }
}

fn size<const LEAST: u64, const MOST: u64>(text: &str) -> Result<u64, String> {
    let ByteSize(bytes) = text.parse().map_err(|_| "expected a size such as 256MiB")?;
    if (LEAST..=MOST).contains(&bytes) {
        Ok(bytes)
    } else {
        Err(format!("must be from {} to {}", ByteSize(LEAST).display().iec(), ByteSize(MOST).display().iec()))
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_hours(366 * 24);
    let duration = humantime::parse_duration(text).map_err(|_| "expected a time such as 30s or 500ms")?;
    if duration > YEAR { Err("must be at most a year".to_owned()) } else { Ok(duration) }
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "must be more than zero".to_owned())
}
