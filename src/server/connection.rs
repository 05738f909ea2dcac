//! One HTTP/2 connection: its settings, a task for each call, and its graceful end.

use std::error::Error;
use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use h2::server::Connection;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{interval, sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tower::Service;

use super::call::{Call, Charged};
use super::config::{Config, MAX_WINDOW};
use super::cork::{Corked, uncorking};
use super::layers::{Exchange, Stack};
use super::ration::{Ration, Rationed};
use super::request::{Intake, Requests};
use super::socket::{Address, Socket};
use super::state::Server;

/// Reply bytes of one call that may wait for the socket.
const SEND_BUFFER: usize = 512 << 10;
const MAX_HEADERS: u32 = 16 << 10;
/// Streams that may be reset for protocol errors before the connection is closed.
const MAX_ERROR_RESETS: usize = 16 << 10;
/// How long a client that has been asked to leave, and has no calls open, may take to do so.
const FAREWELL: Duration = Duration::from_millis(500);
/// How long a client may be silent before a finished connection is closed on it.
const LINGER: Duration = Duration::from_secs(1);

/// Rations that a connection reads before it lets other tasks run.
const RATIONS_PER_TURN: usize = 4;

/// What a connection may hold beside its calls. The budget does not pay for this.
#[derive(Clone, Copy)]
pub struct Buffers {
    /// The largest frame that is taken.
    frame: u32,
    /// Bytes that are gathered for one write, and again within TLS.
    write: usize,
}

impl Buffers {
    /// These save system calls.
    pub const LARGE: Self = Self { frame: 256 << 10, write: 128 << 10 };
    pub const SMALL: Self = Self { frame: 16 << 10, write: 16 << 10 };
}

type Failure = Box<dyn Error + Send + Sync>;

pub struct Peer {
    pub server: Arc<Server>,
    pub stack: Stack,
    pub address: Address,
    pub buffers: Buffers,
}

pub async fn serve(peer: &Peer, socket: Socket, tls: Option<TlsAcceptor>) -> Result<(), Failure> {
    super::socket::tune(&socket, peer.address)?;
    // A client that does not read its socket at all cannot be sent a status. Only closing frees
    // what is queued for it.
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(peer.server.config.stall_timeout));
    let socket = Box::pin(socket);
    let Some(tls) = tls else { return serve_http2(peer, socket).await };
    let accept = tls.accept_with(socket, |session| session.set_buffer_limit(Some(peer.buffers.write)));
    let Some(socket) = handshake(&peer.server, accept).await? else { return Ok(()) };
    let socket =
        socket.inspect_err(|error| tracing::info!(peer = %peer.address, %error, "TLS handshake failed"))?;
    serve_http2(peer, socket).await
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

async fn serve_http2(peer: &Peer, socket: impl AsyncRead + AsyncWrite + Unpin) -> Result<(), Failure> {
    let socket = Corked::new(socket, peer.buffers.write);
    uncorking(&socket, accept_calls(peer, &socket)).await?;
    timeout(peer.server.config.stall_timeout, linger(&socket)).await.ok();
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
    peer: &Peer,
    socket: &Corked<impl AsyncRead + AsyncWrite + Unpin>,
) -> Result<(), Failure> {
    let (server, ration) = (&peer.server, Ration::default());
    let opening = settings(&server.config, peer.buffers).handshake(Rationed::new(socket, &ration));
    let Some(connection) = handshake(server, opening).await? else { return Ok(()) };
    let mut calls = Calls {
        peer,
        stack: peer.stack.clone(),
        connection: connection?,
        ration: &ration,
        intakes: FuturesUnordered::new(),
        was_idle: false,
    };
    let mut pings = calls.connection.ping_pong().expect("it is taken once");
    // Spread by a tenth either way, so that clients that came together do not all return together.
    let spread = 0.9 + (RandomState::new().hash_one(peer.address) % 200) as f64 / 1000.0;
    let age = sleep(server.config.max_connection_age.mul_f64(spread));
    // This is polled after each turn of reading, so it needs no waker.
    let window_is_worn = poll_fn(|_| match ration.hidden() > connection_window(&server.config) / 4 {
        true => Poll::Ready(()),
        false => Poll::Pending,
    });
    let mut time_to_go = pin!(async {
        tokio::select! {
            _ = server.shutdown.draining.run_until_cancelled(age) => {}
            () = window_is_worn => {}
        }
    });
    let mut silence = pin!(async {
        let mut was_asked = false;
        loop {
            sleep(server.config.stall_timeout).await;
            // A ping would wait behind a full socket, which has a timeout of its own.
            if ration.take_heard() || socket.is_backed_up() {
                was_asked = false;
            } else if std::mem::replace(&mut was_asked, true) {
                return;
            } else {
                // The last answer must be taken first. Any bytes will do for the next.
                poll_fn(|cx| pings.poll_pong(cx)).now_or_never();
                pings.send_ping(h2::Ping::opaque()).ok();
            }
        }
    });
    let (mut leaving, mut checks) = (false, interval(FAREWELL));
    loop {
        tokio::select! {
            biased;
            end = poll_fn(|cx| calls.poll_turn(cx)) => return Ok(end?),
            () = &mut silence => return Err("the peer is silent, and does not answer a ping".into()),
            () = &mut time_to_go, if !leaving => {
                calls.connection.graceful_shutdown();
                leaving = true;
                checks.reset();
            }
            // h2 waits for an answer to its GOAWAY, which a dead or idle client does not give.
            _ = checks.tick(), if leaving => {
                let idle = !calls.connection.has_streams();
                if std::mem::replace(&mut calls.was_idle, idle) && idle {
                    return Ok(());
                }
            }
        }
    }
}

struct Calls<'a, S> {
    peer: &'a Peer,
    stack: Stack,
    connection: Connection<S, Charged>,
    ration: &'a Ration,
    intakes: FuturesUnordered<Intake>,
    /// No call has been open or begun since this was set.
    was_idle: bool,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Calls<'_, S> {
    /// Reads a ration at a time, and hands out all of each before the next. Ready at the end.
    fn poll_turn(&mut self, cx: &mut Context) -> Poll<Result<(), h2::Error>> {
        let Peer { server, address, .. } = self.peer;
        for _ in 0..RATIONS_PER_TURN {
            self.ration.renew();
            while let Poll::Ready(call) = self.connection.poll_accept(cx) {
                let Some((request, respond)) = call.transpose()? else { return Poll::Ready(Ok(())) };
                let (head, stream) = request.into_parts();
                let call = Arc::new(Call::new(server.clone(), *address, head.uri.path(), respond));
                let (requests, mut intake) = Requests::new(call.clone(), stream);
                // Most small calls have arrived whole by now.
                if (&mut intake).now_or_never().is_none() {
                    self.intakes.push(intake);
                }
                // The stack is always ready: a call that does not fit is refused, not held back.
                tokio::spawn(self.stack.call(Exchange { call, head, requests }));
                self.was_idle = false;
            }
            while let Poll::Ready(Some(())) = self.intakes.poll_next_unpin(cx) {}
            server.resident.look();
            if !self.ration.is_spent() {
                return Poll::Pending;
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

/// Room for every stream's window, so that stalled calls cannot starve the others. The budget bounds
/// what is held, since a call that it does not cover is reset.
fn connection_window(config: &Config) -> u64 {
    (config.window_size * u64::from(config.max_streams)).min(MAX_WINDOW)
}

fn settings(config: &Config, buffers: Buffers) -> h2::server::Builder {
    let streams = config.max_streams as usize;
    let mut settings = h2::server::Builder::new();
    settings
        .initial_window_size(config.window_size as u32)
        .initial_connection_window_size(connection_window(config) as u32)
        .max_frame_size(buffers.frame)
        // Small frames do not wait in h2, and a client that sends many does no wrong.
        .data_frame_budget(usize::MAX / 2)
        .max_send_buffer_size(SEND_BUFFER)
        .max_header_list_size(MAX_HEADERS)
        .max_concurrent_streams(config.max_streams)
        // Refusing or cancelling many calls at once is ordinary, and must not end the connection.
        .max_concurrent_reset_streams(streams)
        .max_pending_accept_reset_streams(streams)
        .max_local_error_reset_streams(Some(MAX_ERROR_RESETS));
    settings
}
