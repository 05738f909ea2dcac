//! A call's requests as the body that tonic reads: whole messages, decompressed.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::stream::unfold;
use h2::RecvStream;
use http::HeaderValue;
use http_body::Frame;
use http_body_util::StreamBody;
use tonic::body::Body;

use super::inflate::{Encoding, inflate};
use super::intake::{Intake, Shared, Taken};
use crate::server::call::Call;
use crate::service::{Cause, Refusal};

pub struct Requests {
    shared: Arc<Shared>,
    /// Messages that have left the inbox.
    block: Bytes,
}

impl Requests {
    /// The intake must be polled each time that h2 has read from the socket.
    pub fn new(call: Arc<Call>, stream: RecvStream) -> (Self, Intake) {
        let shared = Arc::new(Shared::new(call, stream));
        (Self { shared: shared.clone(), block: Bytes::new() }, Intake::new(shared))
    }

    /// A failure goes to the call and not to tonic, which would take a cancel for a clean end.
    pub fn into_body(self, encoding: Option<HeaderValue>) -> Result<Body, Refusal> {
        let encoding = Encoding::of(encoding)?;
        let next = move |mut requests: Self| async move {
            let message = match requests.next(encoding).await {
                Ok(message) => message?,
                Err(refusal) => {
                    requests.shared.call.fail(refusal);
                    return std::future::pending().await;
                }
            };
            let frame = if requests.shared.call.method.is_own() {
                requests.shared.call.bypass.hand_over(message)
            } else {
                [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat().into()
            };
            Some((Ok::<_, Infallible>(Frame::data(frame)), requests))
        };
        Ok(Body::new(StreamBody::new(futures_util::StreamExt::fuse(unfold(self, next)))))
    }

    async fn next(&mut self, encoding: Option<Encoding>) -> Result<Option<Bytes>, Refusal> {
        let call = &self.shared.call;
        if call.method.streams_requests {
            // A run of short messages must not keep the thread.
            tokio::task::coop::consume_budget().await;
        }
        while self.block.is_empty() {
            match poll_fn(|cx| self.shared.poll_take(cx)).await {
                Taken::Messages(block) => self.block = block.into(),
                Taken::NeedsRoom => call.account.widen().await?,
                Taken::End => return Ok(None),
            }
            // A slow source does no harm while there is memory to spare.
            if call.method.streams_requests && !call.server.budget.is_half_full() {
                call.stall.reset();
            }
        }
        let (compressed, len) = (self.block.get_u8(), self.block.get_u32() as usize);
        let message =
            if len == self.block.len() { std::mem::take(&mut self.block) } else { self.block.split_to(len) };
        match (compressed, encoding) {
            (0, _) => Ok(Some(message)),
            (1, Some(_)) if len == 0 => Ok(Some(message)),
            (1, Some(encoding)) => Box::pin(inflate(call, message, encoding)).await.map(Some),
            (1, None) => {
                Err(Cause::Protocol
                    .because("a message is marked as compressed, but grpc-encoding is not set"))
            }
            _ => Err(Cause::Protocol.because("a message's compressed flag is neither 0 nor 1")),
        }
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        self.shared.close();
    }
}
