//! A call's request body. tonic reserves memory as soon as it sees a message's length, so each
//! length is checked and charged here first.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_util::future::BoxFuture;
use h2::RecvStream;
use http_body::Frame;
use tonic::Status;

use super::call::{Call, cancelled};
use super::inflate::{self, Encoding};
use crate::service::{Cause, Part, Refusal};

/// A gRPC message starts with a byte that says whether it is compressed, and four of length.
pub const PREFIX: usize = 5;
/// Health and reflection requests hold a name or two.
const MAX_PLAIN_MESSAGE: u64 = 16 << 10;
/// A stream that has sent more than this is charged for its window.
const SMALL_STREAM: u64 = 64 << 10;

pub struct Inbound {
    call: Arc<Call>,
    stream: RecvStream,
    encoding: Option<Encoding>,
    /// What is left of the last frame.
    frame: Bytes,
    state: State,
    declared: u64,
}

enum State {
    Prefix(Vec<u8>),
    /// This many bytes of a plain message are still to pass.
    Passing(usize),
    /// A compressed message, and the length that it will have.
    Collecting(Vec<u8>, usize, Encoding),
    Inflating(BoxFuture<'static, Result<Bytes, Refusal>>),
}

impl Call {
    pub fn max_request(&self) -> u64 {
        if self.method.is_codec() { self.server.config.max_message_size } else { MAX_PLAIN_MESSAGE }
    }

    pub fn request_too_large(&self, size: &str) -> Refusal {
        let (limit, way_out) = (self.max_request(), self.method.way_out());
        Cause::RequestTooLarge.because(format!(
            "the request is too large: it takes {size} bytes, and the limit is {limit}; {way_out}"
        ))
    }
}

impl Inbound {
    pub fn new(call: Arc<Call>, stream: RecvStream, encoding: Option<Encoding>) -> Self {
        Self { call, stream, encoding, frame: Bytes::new(), state: State::Prefix(Vec::new()), declared: 0 }
    }

    fn poll_bytes(&mut self, cx: &mut Context) -> Poll<Result<Option<Bytes>, Status>> {
        loop {
            if let State::Inflating(inflating) = &mut self.state {
                let message = ready!(inflating.as_mut().poll(cx));
                self.state = State::Prefix(Vec::new());
                return Poll::Ready(Ok(Some(message?)));
            }
            if self.frame.is_empty() {
                let Some(frame) = ready!(self.stream.poll_data(cx)) else { return Poll::Ready(self.end()) };
                self.frame = frame.map_err(cancelled)?;
                self.stream.flow_control().release_capacity(self.frame.len()).map_err(cancelled)?;
                self.call.metrics().received.inc_by(self.frame.len() as u64);
                if !self.frame.is_empty() {
                    self.call.account.note_progress();
                }
            }
            if let Some(bytes) = self.take_from_frame()? {
                return Poll::Ready(Ok(Some(bytes)));
            }
        }
    }

    fn take_from_frame(&mut self) -> Result<Option<Bytes>, Refusal> {
        match &mut self.state {
            // The usual case: the prefix is not cut, and stays with its message.
            State::Prefix(partial) if partial.is_empty() && matches!(self.frame[..], [0, _, _, _, _, ..]) => {
                let len = (&self.frame[1..PREFIX]).get_u32() as usize;
                self.admit(len)?;
                self.state = State::Passing(PREFIX + len);
                Ok(None)
            }
            State::Prefix(partial) => {
                partial.extend(self.frame.split_to(self.frame.len().min(PREFIX - partial.len())));
                let Ok(prefix @ [compressed, len @ ..]) = <[u8; PREFIX]>::try_from(&partial[..]) else {
                    return Ok(None);
                };
                let len = u32::from_be_bytes(len) as usize;
                self.admit(len)?;
                self.state = match (compressed, self.encoding) {
                    (0 | 1, _) if len == 0 => State::Prefix(Vec::new()),
                    (0, _) => State::Passing(len),
                    (1, Some(encoding)) => {
                        self.state = State::Collecting(Vec::with_capacity(len), len, encoding);
                        return Ok(None);
                    }
                    _ => {
                        return Err(Cause::InvalidRequest
                            .because("a message is marked as compressed, but grpc-encoding is not set"));
                    }
                };
                Ok(Some([&[0], &prefix[1..]].concat().into()))
            }
            State::Passing(left) => {
                let bytes = self.frame.split_to(self.frame.len().min(*left));
                *left -= bytes.len();
                if *left == 0 {
                    self.state = State::Prefix(Vec::new());
                }
                Ok(Some(bytes))
            }
            State::Collecting(message, len, encoding) => {
                message.extend_from_slice(&self.frame.split_to(self.frame.len().min(*len - message.len())));
                if message.len() == *len {
                    self.state = State::Inflating(Box::pin(inflate::inflate(
                        self.call.clone(),
                        std::mem::take(message),
                        *encoding,
                    )));
                }
                Ok(None)
            }
            State::Inflating(_) => Ok(None),
        }
    }

    fn admit(&mut self, len: usize) -> Result<(), Refusal> {
        let (call, len) = (&self.call, len as u64);
        if len > call.max_request() {
            return Err(call.request_too_large(&len.to_string()));
        }
        if !call.method.streams_requests() {
            // A reply is usually as large as its request. Paying for it now spares the work of
            // receiving a call that would then be refused.
            return call.account.charge(&[(Part::Received, len), (Part::Result, len)]);
        }
        self.declared += len;
        if self.declared > SMALL_STREAM {
            call.charge_window()?;
        }
        // A stream's buffer is reused, and may double when it grows.
        call.account.charge(&[(Part::Received, 2 * len)])
    }

    fn end(&self) -> Result<Option<Bytes>, Status> {
        match &self.state {
            State::Prefix(partial) if partial.is_empty() => Ok(None),
            _ => Err(Cause::InvalidRequest.because("the request ends inside a gRPC message").into()),
        }
    }
}

impl http_body::Body for Inbound {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        self.poll_bytes(cx).map(|outcome| outcome.map(|bytes| bytes.map(Frame::data)).transpose())
    }
}
