//! The stack that every call goes through. Each layer's future lasts until the call's last byte.

mod admit;
mod conclude;
mod deadline;
mod deliver;
mod observe;

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tonic::Status;
use tonic_health::pb::health_server::{Health, HealthServer};
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceBuilder};

use self::admit::Admit;
use self::conclude::Conclude;
use self::deadline::Deadline;
use self::deliver::Deliver;
use self::observe::Observe;
use super::Server;
use super::call::{Exchange, Outcome};

pub type Stack = BoxCloneSyncService<Exchange, (), Status>;

pub fn stack(server: &Arc<Server>, health: HealthServer<impl Health>) -> Stack {
    let stack = ServiceBuilder::new()
        // Metrics, logs and traces, with the status that the client gets.
        .layer(Around(Observe))
        // Sends the status of a call that failed anywhere below.
        .layer(Around(Conclude))
        // Drops all below at the deadline, on a stall, or when the drain runs out.
        .layer(Around(Deadline))
        // Charges the call to the memory budget, or refuses it.
        .layer(Around(Admit))
        // Runs tonic's routes, and moves their bytes as fast as the client takes them.
        .service(Deliver::new(server.config.max_message_size, health));
    BoxCloneSyncService::new(stack)
}

/// What a layer does around the rest of a call, which has not started when it is given.
trait Middleware {
    /// What it must read from the request before that moves on.
    type Seen: Send + 'static;

    fn see(exchange: &Exchange) -> Self::Seen;
    fn around(
        seen: Self::Seen,
        rest: BoxFuture<'static, Outcome>,
    ) -> impl Future<Output = Outcome> + Send + 'static;
}

/// A [`Middleware`] as a tower layer.
struct Around<M>(M);

impl<M: Copy, S> Layer<S> for Around<M> {
    type Service = Wrapped<M, S>;

    fn layer(&self, inner: S) -> Self::Service {
        Wrapped { _middleware: self.0, inner }
    }
}

#[derive(Clone)]
struct Wrapped<M, S> {
    _middleware: M,
    inner: S,
}

impl<M: Middleware, S> Service<Exchange> for Wrapped<M, S>
where
    S: Service<Exchange, Response = (), Error = Status, Future = BoxFuture<'static, Outcome>>,
{
    type Response = ();
    type Error = Status;
    type Future = S::Future;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Outcome> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, exchange: Exchange) -> Self::Future {
        let seen = M::see(&exchange);
        Box::pin(M::around(seen, self.inner.call(exchange)))
    }
}
