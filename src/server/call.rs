//! One call as the layers see it, and the sending half of its HTTP/2 stream.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::{Buf, Bytes};
use futures_util::future::BoxFuture;
use futures_util::task::AtomicWaker;
use h2::SendStream;
use h2::server::SendResponse;
use http::{HeaderMap, Response};

use super::method::{Method, Service};
use super::socket::Address;
use super::stall::StallClock;
use super::state::Server;
use crate::service::{Account, Bypass, Cause, EMPTY_MESSAGE, Rank, Refusal, Sender};
use crate::telemetry::metrics::MethodMetrics;

/// How a call has ended.
pub type Outcome = Result<(), Refusal>;

pub struct Call {
    pub server: Arc<Server>,
    pub method: &'static Method,
    pub peer: Address,
    pub started: Instant,
    pub account: Arc<Account>,
    pub bypass: Arc<Bypass>,
    pub stall: StallClock,
    reply: Mutex<Reply>,
    /// Why the call must end, if that was found beneath tonic or outside the call's task.
    failure: Mutex<Option<Refusal>>,
    task: AtomicWaker,
}

enum Reply {
    Unstarted(SendResponse<Charged>),
    Started { stream: SendStream<Charged>, has_sent: bool },
}

/// Reply bytes in h2's hands. They keep the call's memory charged until h2 lets go of them.
pub struct Charged {
    bytes: Bytes,
    _account: Arc<Account>,
}

impl Buf for Charged {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }
}

pub fn cancelled<T>(_: T) -> Refusal {
    Cause::Cancelled.because("the client cancelled the call or closed its connection")
}

impl Call {
    pub fn new(server: Arc<Server>, peer: Address, path: &str, respond: SendResponse<Charged>) -> Self {
        let method = Method::of(path);
        let is_probe = method.service == Service::Health && !method.is_open_ended();
        Self {
            method,
            peer,
            started: Instant::now(),
            account: Arc::new(Account::new(
                server.budget.clone(),
                if is_probe { Rank::Probe } else { Rank::New },
            )),
            bypass: Arc::default(),
            stall: StallClock::new(server.config.min_rate),
            reply: Mutex::new(Reply::Unstarted(respond)),
            failure: Mutex::new(None),
            task: AtomicWaker::new(),
            server,
        }
    }

    pub fn metrics(&self) -> &MethodMetrics {
        self.server.metrics.method(self.method.index)
    }

    pub fn max_request(&self) -> u64 {
        self.method.max_request(self.server.config.max_message_size)
    }

    /// Whether the client may take its time between two requests.
    pub fn may_idle(&self) -> bool {
        self.method.service == Service::Reflection
    }

    /// Ends the call, from any task. The first reason stands.
    pub fn fail(&self, refusal: Refusal) {
        lock(&self.failure).get_or_insert(refusal);
        self.task.wake();
    }

    /// Ready once the client has gone, or [`fail`](Self::fail) has been called.
    pub fn poll_failure(&self, cx: &mut Context) -> Poll<Refusal> {
        self.task.register(cx.waker());
        if let Some(refusal) = lock(&self.failure).take() {
            return Poll::Ready(refusal);
        }
        match &mut *lock(&self.reply) {
            Reply::Unstarted(respond) => respond.poll_reset(cx),
            Reply::Started { stream, .. } => stream.poll_reset(cx),
        }
        .map(cancelled)
    }

    pub fn send_headers(&self, headers: Response<()>) -> Outcome {
        let mut reply = lock(&self.reply);
        if let Reply::Unstarted(respond) = &mut *reply {
            let stream = respond.send_response(headers, false).map_err(cancelled)?;
            *reply = Reply::Started { stream, has_sent: false };
        }
        Ok(())
    }

    /// Hands h2 only what the client has room for. So nothing waits in h2 for a client that has
    /// stopped reading, and the status can still go out.
    pub fn poll_send(&self, cx: &mut Context, message: &mut [Bytes; 2]) -> Poll<Outcome> {
        let Reply::Started { stream, has_sent } = &mut *lock(&self.reply) else {
            unreachable!("headers are sent before data")
        };
        while let wanted @ 1.. = message[0].len() + message[1].len() {
            // Asking for less would give up room that the whole message has been promised.
            stream.reserve_capacity(wanted);
            while stream.capacity() == 0 {
                ready!(self.poll_more_room(cx, stream))?;
            }
            let data = &mut message[usize::from(message[0].is_empty())];
            let bytes = data.split_to(stream.capacity().min(data.len()));
            self.send(stream, bytes)?;
            *has_sent = true;
        }
        Poll::Ready(Ok(()))
    }

    /// Ends the call with these trailers. If it has had no headers, they go with `status` as those.
    pub fn send_trailers(&self, status: http::StatusCode, trailers: HeaderMap) -> Outcome {
        match &mut *lock(&self.reply) {
            Reply::Started { stream, .. } => {
                stream.reserve_capacity(0);
                stream.send_trailers(trailers)
            }
            Reply::Unstarted(respond) => {
                let mut response = Response::new(());
                (*response.status_mut(), *response.headers_mut()) = (status, trailers);
                response.headers_mut().insert(http::header::CONTENT_TYPE, tonic::metadata::GRPC_CONTENT_TYPE);
                respond.send_response(response, true).map(drop)
            }
        }
        .map_err(cancelled)
    }

    fn send(&self, stream: &mut SendStream<Charged>, bytes: Bytes) -> Outcome {
        self.metrics().sent.inc_by(bytes.len() as u64);
        self.stall.note_moved(bytes.len());
        stream.send_data(Charged { bytes, _account: self.account.clone() }, false).map_err(cancelled)
    }

    fn poll_more_room(&self, cx: &mut Context, stream: &mut SendStream<Charged>) -> Poll<Outcome> {
        let room = stream.poll_capacity(cx);
        if room.is_pending() {
            self.stall.start();
        }
        room.map(|room| room.and_then(Result::ok).map(drop).ok_or(()).map_err(cancelled))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sender for Call {
    fn room(&self, least: usize, wanted: usize) -> BoxFuture<'_, Result<usize, Refusal>> {
        /// A client may keep back room until it has much to grant, so no more than this is waited for.
        const SURE: usize = 1024;
        let (mut seen, mut has_asked) = (None, false);
        Box::pin(std::future::poll_fn(move |cx| {
            let Reply::Started { stream, has_sent } = &mut *lock(&self.reply) else {
                unreachable!("headers are sent before data")
            };
            loop {
                stream.reserve_capacity(wanted);
                let room = stream.capacity();
                if room >= least.min(SURE) {
                    return Poll::Ready(Ok(room.max(least)));
                }
                // A little more room may be the last of a client that has stopped reading. Or the
                // client is short of memory, and grants room for a length and then for the rest.
                // Only that one answers an empty message with more.
                if seen.replace(room).is_some_and(|seen| room > seen) && room >= EMPTY_MESSAGE.len() {
                    if has_asked || !*has_sent {
                        return Poll::Ready(Ok(SURE.max(least)));
                    }
                    self.send(stream, EMPTY_MESSAGE)?;
                    (seen, has_asked) = (Some(room - EMPTY_MESSAGE.len()), true);
                    continue;
                }
                ready!(self.poll_more_room(cx, stream))?;
            }
        }))
    }

    fn fail(&self, refusal: Refusal) {
        Call::fail(self, refusal);
    }
}
