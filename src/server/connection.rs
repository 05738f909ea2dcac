//! One HTTP/2 connection: its settings, a task for each call, and its graceful end.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{interval, sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tower::{Service, ServiceExt};

use super::call::{Charged, Exchange};
use super::config::MAX_WINDOW;
use super::cork::{Corked, uncorking};
use super::layers::Stack;
use super::{Config, Server};

/// Large frames save system calls, but each connection keeps a buffer of the largest it has had.
const MAX_FRAME: u32 = 256 << 10;
/// Reply bytes of one call that may wait for the socket.
const SEND_BUFFER: usize = 512 << 10;
const MAX_HEADERS: u32 = 16 << 10;
/// Streams that may be reset for protocol errors before the connection is closed.
const MAX_ERROR_RESETS: usize = 16 << 10;
/// How long a client that has been asked to leave, and has no calls open, may take to do so.
const FAREWELL: Duration = Duration::from_millis(500);
/// How long a client may be silent before a finished connection is closed on it.
const LINGER: Duration = Duration::from_secs(1);

type Failure = Box<dyn Error + Send + Sync>;

pub async fn serve(
    server: &Arc<Server>,
    socket: TcpStream,
    peer: SocketAddr,
    tls: Option<TlsAcceptor>,
    stack: Stack,
) -> Result<(), Failure> {
    socket.set_nodelay(true)?;
    // A client that does not read its socket at all cannot be sent a status. Only closing frees
    // what is queued for it.
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(server.config.stall_timeout));
    let socket = Box::pin(socket);
    let Some(tls) = tls else { return serve_http2(server, socket, peer, stack).await };
    let Some(socket) = handshake(server, tls.accept(socket)).await? else { return Ok(()) };
    let socket = socket.inspect_err(|error| tracing::info!(%peer, %error, "TLS handshake failed"))?;
    serve_http2(server, socket, peer, stack).await
}

/// `None` if the server stops first.
async fn handshake<T>(server: &Server, step: impl Future<Output = T>) -> Result<Option<T>, Failure> {
    let stopping = async {
        server.shutdown.draining.cancelled().await;
        sleep(FAREWELL).await;
    };
    tokio::select! {
        done = timeout(server.config.stall_timeout, step) => Ok(Some(done?)),
        () = stopping => Ok(None),
    }
}

async fn serve_http2(
    server: &Arc<Server>,
    socket: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    stack: Stack,
) -> Result<(), Failure> {
    let socket = Corked::new(socket);
    uncorking(&socket, accept_calls(server, &socket, peer, stack)).await?;
    timeout(server.config.stall_timeout, linger(&socket)).await.ok();
    Ok(())
}

/// Waits for the client to close first. A closed socket answers the client's next window update
/// with a TCP reset, and that discards the replies which the client has not yet read.
async fn linger(mut socket: impl AsyncRead + AsyncWrite + Unpin) {
    socket.shutdown().await.ok();
    let mut unwanted = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(LINGER, socket.read(&mut unwanted)).await {}
}

async fn accept_calls(
    server: &Arc<Server>,
    socket: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    mut stack: Stack,
) -> Result<(), Failure> {
    let Some(connection) =
        handshake(server, settings(&server.config).handshake::<_, Charged>(socket)).await?
    else {
        return Ok(());
    };
    let mut connection = connection?;
    // Spread by a tenth either way, so that clients that came together do not all return together.
    let spread = 0.9 + (RandomState::new().hash_one(peer) % 200) as f64 / 1000.0;
    let age = sleep(server.config.max_connection_age.mul_f64(spread));
    let mut time_to_go = pin!(server.shutdown.draining.run_until_cancelled(age));
    let (mut leaving, mut was_idle, mut checks) = (false, false, interval(FAREWELL));
    loop {
        tokio::select! {
            biased;
            call = connection.accept() => {
                let Some((request, respond)) = call.transpose()? else { return Ok(()) };
                was_idle = false;
                tokio::spawn(stack.ready().await?.call(Exchange::new(server.clone(), peer, request, respond)));
            }
            _ = &mut time_to_go, if !leaving => {
                connection.graceful_shutdown();
                leaving = true;
                checks.reset();
            }
            // h2 waits for an answer to its GOAWAY, which a dead or idle client does not give.
            _ = checks.tick(), if leaving => {
                let idle = !connection.has_streams();
                if std::mem::replace(&mut was_idle, idle) && idle {
                    return Ok(());
                }
            }
        }
    }
}

fn settings(config: &Config) -> h2::server::Builder {
    let streams = config.max_streams as usize;
    let mut settings = h2::server::Builder::new();
    settings
        .initial_window_size(config.window_size as u32)
        // Room for every stream's window, so that stalled calls cannot starve the others. The
        // budget bounds what is held, since a call that it does not cover is reset.
        .initial_connection_window_size((config.window_size * streams as u64).min(MAX_WINDOW) as u32)
        .max_frame_size(MAX_FRAME)
        .max_send_buffer_size(SEND_BUFFER)
        .max_header_list_size(MAX_HEADERS)
        .max_concurrent_streams(config.max_streams)
        // Refusing or cancelling many calls at once is ordinary, and must not end the connection.
        .max_concurrent_reset_streams(streams)
        .max_pending_accept_reset_streams(streams)
        .max_local_error_reset_streams(Some(MAX_ERROR_RESETS));
    settings
}
