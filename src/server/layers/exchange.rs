//! What goes down the stack, and the shape that its layers share.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tower::{Layer, Service};

use crate::server::call::{Call, Outcome};
use crate::server::request::Requests;
use crate::service::Refusal;

pub struct Exchange {
    pub call: Arc<Call>,
    pub head: http::request::Parts,
    pub requests: Requests,
}

/// What a layer does around the rest of a call, which has not started when it is given.
pub trait Middleware {
    /// What it must read from the request before that moves on.
    type Input: Send + 'static;

    fn input(exchange: &Exchange) -> Self::Input;
    fn around(
        input: Self::Input,
        rest: BoxFuture<'static, Outcome>,
    ) -> impl Future<Output = Outcome> + Send + 'static;
}

/// A [`Middleware`] as a tower layer.
pub struct Around<M>(pub M);

impl<M: Copy, S> Layer<S> for Around<M> {
    type Service = Wrapped<M, S>;

    fn layer(&self, inner: S) -> Self::Service {
        Wrapped { _middleware: self.0, inner }
    }
}

#[derive(Clone)]
pub struct Wrapped<M, S> {
    _middleware: M,
    inner: S,
}

impl<M: Middleware, S> Service<Exchange> for Wrapped<M, S>
where
    S: Service<Exchange, Response = (), Error = Refusal, Future = BoxFuture<'static, Outcome>>,
{
    type Response = ();
    type Error = Refusal;
    type Future = S::Future;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Outcome> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, exchange: Exchange) -> Self::Future {
        let input = M::input(&exchange);
        Box::pin(M::around(input, self.inner.call(exchange)))
    }
}
