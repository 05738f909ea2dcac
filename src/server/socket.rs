//! A TCP port or a socket file to listen on.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio_util::either::Either;

/// Connections that may wait to be accepted. With the usual 128, a fleet that starts at once is reset.
const BACKLOG: i32 = 4096;

pub type Socket = Either<TcpStream, UnixStream>;

/// A caller's. One on a socket file has none.
#[derive(Clone, Copy, Hash)]
pub struct Address(pub Option<SocketAddr>);

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(address) => address.fmt(f),
            None => f.write_str("unix"),
        }
    }
}

pub fn tune(socket: &Socket, peer: Address) -> io::Result<()> {
    let Either::Left(socket) = socket else { return Ok(()) };
    // A caller on this host has no link to pace for, and where the system's default is BBR its
    // timers only cost CPU. Every kernel has Reno, but a sandbox may refuse the change.
    if peer.0.is_some_and(|peer| peer.ip().to_canonical().is_loopback()) {
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(socket).set_tcp_congestion(b"reno").ok();
    }
    socket.set_nodelay(true)
}

pub enum Listener {
    Tcp(TcpListener, SocketAddr),
    Unix(UnixListener, PathBuf),
}

impl Listener {
    /// `address` is `HOST:PORT`, or `unix:PATH`.
    pub async fn bind(address: &str) -> io::Result<Self> {
        let Some(path) = address.strip_prefix("unix://").or(address.strip_prefix("unix:")) else {
            let listener = TcpListener::bind(address).await?;
            socket2::SockRef::from(&listener).listen(BACKLOG)?;
            return listener.local_addr().map(|local| Self::Tcp(listener, local));
        };
        // A server that was killed leaves its file, on which nobody listens.
        if std::fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket())
            && UnixStream::connect(path)
                .await
                .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
        {
            std::fs::remove_file(path)?;
        }
        let listener = Self::Unix(UnixListener::bind(path)?, path.into());
        // As on a loopback port, any user may call. The folder says who can reach the file.
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o666)).map(|()| listener)
    }

    /// The next connection. A failure is waited out, since it is mostly a lack of file descriptors.
    pub async fn next(&self) -> (Socket, Address) {
        loop {
            let accepted = match self {
                Self::Tcp(listener, _) => {
                    listener.accept().await.map(|(own, peer)| (Either::Left(own), Some(peer)))
                }
                Self::Unix(listener, _) => listener.accept().await.map(|(own, _)| (Either::Right(own), None)),
            };
            match accepted {
                Ok((socket, peer)) => return (socket, Address(peer)),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

/// As a client takes it.
impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(_, local) => local.fmt(f),
            Self::Unix(_, path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// The file goes while it is still listened on, so it cannot be that of the next server.
impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            std::fs::remove_file(path).ok();
        }
    }
}
