//! Refuses what is not a gRPC call of a known method.

use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;

use super::exchange::{Exchange, Middleware};
use crate::server::call::Outcome;
use crate::server::method::Service;
use crate::service::Cause;

#[derive(Clone, Copy)]
pub struct Screen;

impl Middleware for Screen {
    type Input = Outcome;

    fn input(Exchange { call, head, .. }: &Exchange) -> Outcome {
        if head.method != http::Method::POST {
            Err(Cause::NotPost.because("this port serves gRPC; probes and metrics are on the admin port"))
        } else if !head.headers.get(CONTENT_TYPE).is_some_and(|value| is_grpc(value.as_bytes())) {
            Err(Cause::NotGrpc.because("content-type must be application/grpc"))
        } else if call.method.service == Service::Unknown {
            Err(Cause::UnknownMethod.because("the server has no such method"))
        } else {
            Ok(())
        }
    }

    async fn around(verdict: Outcome, rest: BoxFuture<'static, Outcome>) -> Outcome {
        verdict?;
        rest.await
    }
}

fn is_grpc(content_type: &[u8]) -> bool {
    const GRPC: &[u8] = b"application/grpc";
    content_type.split_at_checked(GRPC.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(GRPC) && matches!(rest, [] | [b'+' | b';', ..])
    })
}
