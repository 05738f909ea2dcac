//! The server under test, and what is read from it.

use std::process::Command;
use std::time::Duration;

use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::calls::zeros;
use crate::support::process::{Client, Server, serve, serve_with};
use crate::support::tables::APP;

/// Resident memory under any load, in MiB.
pub const BOUND: u64 = 384;

pub fn start(flags: &[&str]) -> Server {
    let flags = &[flags, &["--mappings", APP]].concat();
    let other = std::env::var_os("TENSORWIRE_BIN").map(|binary| serve_with(Command::new(binary), flags));
    Server::spawn(&mut other.unwrap_or_else(|| serve(flags)))
}

/// A figure from `/proc/PID/status`, in MiB.
pub fn memory(server: &Server, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

/// User and system time so far.
pub fn cpu(server: &Server) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid())).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks: u64 = fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
    Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32
}

/// Runs `load` while small calls and health checks go on, on a connection of their own. Returns
/// with its outcome how many of those were made, and how many failed.
pub async fn beside_small_calls<T>(server: &Server, load: impl Future<Output = T>) -> (T, u64, u64) {
    let channel = server.endpoint().connect().await.unwrap();
    let (mut made, mut failed) = (0, 0);
    let small = async {
        loop {
            let call = Client::new(channel.clone()).encode(zeros(3072)).await;
            let check = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await;
            (made, failed) = (made + 2, failed + u64::from(call.is_err()) + u64::from(check.is_err()));
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let outcome = tokio::select! {
        outcome = load => outcome,
        () = small => unreachable!(),
    };
    (outcome, made, failed)
}
