//! One call as the layers see it, and the sending half of its HTTP/2 stream.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_util::future::BoxFuture;
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Response};
use tonic::Status;

use super::{Method, Server};
use crate::service::{Account, Cause, Part, Refusal, Window};
use crate::telemetry::metrics::MethodMetrics;

/// What goes down the stack of layers.
pub struct Exchange {
    pub call: Arc<Call>,
    pub request: http::Request<RecvStream>,
}

/// What comes back up, once the call is over.
pub type Outcome = Result<(), Status>;

pub struct Call {
    pub server: Arc<Server>,
    pub method: Method,
    pub peer: SocketAddr,
    pub account: Arc<Account>,
    reply: Mutex<Reply>,
}

enum Reply {
    Unstarted(SendResponse<Charged>),
    Started(SendStream<Charged>),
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

pub fn cancelled<T>(_: T) -> Status {
    Cause::Cancelled.because("the client cancelled the call or closed its connection").into()
}

impl Exchange {
    pub fn new(
        server: Arc<Server>,
        peer: SocketAddr,
        request: http::Request<RecvStream>,
        respond: SendResponse<Charged>,
    ) -> Self {
        let method = Method::of(request.uri().path());
        let account = Arc::new(Account::new(server.budget.clone(), method == Method::HealthCheck));
        let reply = Mutex::new(Reply::Unstarted(respond));
        Self { call: Arc::new(Call { server, method, peer, account, reply }), request }
    }
}

impl Call {
    pub fn metrics(&self) -> &MethodMetrics {
        self.server.metrics.method(self.method as usize)
    }

    /// Charges for what the client may send while the server does not read. A stream that stays
    /// small and never waits is spared this.
    pub fn charge_window(&self) -> Result<(), Refusal> {
        if !self.method.streams_requests() {
            return Ok(());
        }
        self.account.charge(&[(Part::Window, self.server.config.window_size)])
    }

    /// Ready once the client has gone.
    pub fn poll_cancelled(&self, cx: &mut Context) -> Poll<Status> {
        match &mut *self.reply() {
            Reply::Unstarted(respond) => respond.poll_reset(cx),
            Reply::Started(stream) => stream.poll_reset(cx),
        }
        .map(cancelled)
    }

    pub fn send_headers(&self, headers: Response<()>) -> Outcome {
        let mut reply = self.reply();
        if let Reply::Unstarted(respond) = &mut *reply {
            *reply = Reply::Started(respond.send_response(headers, false).map_err(cancelled)?);
        }
        Ok(())
    }

    /// Hands h2 only what the client has room for. So nothing waits in h2 for a client that has
    /// stopped reading, and the status can still go out.
    pub fn poll_send(&self, cx: &mut Context, data: &mut Bytes) -> Poll<Outcome> {
        let Reply::Started(stream) = &mut *self.reply() else { unreachable!("headers are sent before data") };
        while !data.is_empty() {
            stream.reserve_capacity(data.len());
            while stream.capacity() == 0 {
                ready!(self.poll_more_room(cx, stream))?;
            }
            let bytes = data.split_to(stream.capacity().min(data.len()));
            self.metrics().sent.inc_by(bytes.len() as u64);
            stream.send_data(Charged { bytes, _account: self.account.clone() }, false).map_err(cancelled)?;
            self.account.note_progress();
        }
        Poll::Ready(Ok(()))
    }

    /// Ends the call with these trailers, which are its headers too if it has had none.
    pub fn send_trailers(&self, trailers: HeaderMap) -> Outcome {
        match &mut *self.reply() {
            Reply::Started(stream) => {
                stream.reserve_capacity(0);
                stream.send_trailers(trailers)
            }
            Reply::Unstarted(respond) => {
                let mut response = Response::new(());
                *response.headers_mut() = trailers;
                response.headers_mut().insert(http::header::CONTENT_TYPE, tonic::metadata::GRPC_CONTENT_TYPE);
                respond.send_response(response, true).map(drop)
            }
        }
        .map_err(cancelled)
    }

    fn poll_more_room(&self, cx: &mut Context, stream: &mut SendStream<Charged>) -> Poll<Outcome> {
        self.charge_window()?;
        stream.poll_capacity(cx).map(|room| room.and_then(Result::ok).map(drop).ok_or(()).map_err(cancelled))
    }

    fn reply(&self) -> MutexGuard<'_, Reply> {
        self.reply.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Window for Call {
    fn room(&self, wanted: usize) -> BoxFuture<'_, Result<usize, Status>> {
        /// Less room than this is not worth a message.
        const LEAST: usize = 1024;
        let mut at_first = None;
        Box::pin(std::future::poll_fn(move |cx| {
            let Reply::Started(stream) = &mut *self.reply() else {
                unreachable!("headers are sent before data")
            };
            stream.reserve_capacity(wanted);
            loop {
                let room = stream.capacity();
                if room >= wanted.min(LEAST) {
                    return Poll::Ready(Ok(room));
                } else if room > *at_first.get_or_insert(room) {
                    // A client that is short of memory grants room for a length, and then for the rest.
                    return Poll::Ready(Ok(LEAST));
                }
                ready!(self.poll_more_room(cx, stream))?;
            }
        }))
    }
}
