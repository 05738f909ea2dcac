//! `tensorwire health`: asks the admin port, which needs no certificate whatever TLS is set up.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::server::{AdminAddress, unset_if_empty};

#[derive(clap::Args)]
#[command(mut_args(unset_if_empty))]
pub struct Args {
    #[command(flatten)]
    admin: AdminAddress,
    /// How long to wait for an answer
    #[arg(long, env = "TENSORWIRE_HEALTH_TIMEOUT", value_name = "TIME", default_value = "2s", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

pub fn run(args: &Args) -> Result<(), String> {
    let address = &args.admin.admin_listen;
    match probe(address, args.timeout) {
        Ok(true) => writeln!(io::stdout(), "ready").map_err(|error| error.to_string()),
        Ok(false) => Err(format!("the server at {address} is not ready")),
        Err(error) => Err(format!("no answer from the admin port at {address}: {error}")),
    }
}

fn probe(address: &str, timeout: Duration) -> io::Result<bool> {
    let attempts =
        address.to_socket_addrs()?.map(|address| TcpStream::connect_timeout(&local(address), timeout));
    let mut socket =
        attempts.reduce(Result::or).unwrap_or_else(|| Err(io::ErrorKind::AddrNotAvailable.into()))?;
    socket.set_read_timeout(Some(timeout))?;
    socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    let mut answer = Vec::new();
    socket.take(4096).read_to_end(&mut answer)?;
    Ok(answer.starts_with(b"HTTP/1.0 200 "))
}

/// A server that listens on every address is asked on loopback.
fn local(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}
