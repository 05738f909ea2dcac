//! Tells the client why its call failed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode};

use super::exchange::{Exchange, Middleware};
use crate::server::call::{Call, Outcome};
use crate::server::request::ACCEPTED_ENCODINGS;
use crate::service::Cause;

#[derive(Clone, Copy)]
pub struct SendStatus;

impl Middleware for SendStatus {
    type Input = Arc<Call>;

    fn input(exchange: &Exchange) -> Self::Input {
        exchange.call.clone()
    }

    async fn around(call: Arc<Call>, rest: BoxFuture<'static, Outcome>) -> Outcome {
        // A bug must cost one call, and must show in the metrics.
        let outcome = AssertUnwindSafe(rest).catch_unwind().await;
        let Err(refusal) =
            outcome.unwrap_or_else(|_| Err(Cause::Internal.because("the server failed; this is a bug")))
        else {
            return Ok(());
        };
        let (mut status, mut trailers) = (StatusCode::OK, refusal.trailers());
        if refusal.is(Cause::UnsupportedEncoding) {
            trailers.insert("grpc-accept-encoding", ACCEPTED_ENCODINGS);
        } else if refusal.is(Cause::NotPost) {
            status = StatusCode::METHOD_NOT_ALLOWED;
            trailers.insert(http::header::ALLOW, HeaderValue::from_static("POST"));
        } else if refusal.is(Cause::NotGrpc) {
            status = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        }
        // A client that has gone cannot be told, and the status stands all the same.
        call.send_trailers(status, trailers).ok();
        Err(refusal)
    }
}
