//! Tells the client why its call failed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use tonic::{Code, Status};

use super::Middleware;
use crate::server::call::{Call, Exchange, Outcome};
use crate::server::inflate;

#[derive(Clone, Copy)]
pub struct Conclude;

impl Middleware for Conclude {
    type Seen = Arc<Call>;

    fn see(exchange: &Exchange) -> Self::Seen {
        exchange.call.clone()
    }

    async fn around(call: Arc<Call>, rest: BoxFuture<'static, Outcome>) -> Outcome {
        // A bug must cost one call, and must show in the metrics.
        let outcome = AssertUnwindSafe(rest).catch_unwind().await;
        let Err(status) =
            outcome.unwrap_or_else(|_| Err(Status::internal("the server failed; this is a bug")))
        else {
            return Ok(());
        };
        let mut trailers = HeaderMap::new();
        status.add_header(&mut trailers)?;
        if status.code() == Code::Unimplemented {
            trailers.insert("grpc-accept-encoding", inflate::ACCEPTED);
        }
        // A client that has gone cannot be told, and the status stands all the same.
        call.send_trailers(trailers).ok();
        Err(status)
    }
}
