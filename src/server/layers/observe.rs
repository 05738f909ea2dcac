//! Counts, logs and traces a call when it has really ended.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tonic::Code;

use super::exchange::{Exchange, Middleware};
use crate::server::call::{Call, Outcome};
use crate::server::method::Service;
use crate::service::Refusal;
use crate::telemetry::traces::Span;

/// By their numbers, as gRPC spells them.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

#[derive(Clone, Copy)]
pub struct Observe;

impl Middleware for Observe {
    type Input = (Arc<Call>, Option<Box<Span>>);

    fn input(Exchange { call, head, .. }: &Exchange) -> Self::Input {
        let is_unknown = call.method.service == Service::Unknown && head.method == http::Method::POST;
        let traces = call.server.traces.as_ref().filter(|_| call.method.is_own() || is_unknown);
        let name = (!is_unknown).then_some(call.method.full_name.as_str());
        let span = traces.map(|traces| Box::new(traces.start(name, &head.headers, call.peer.0)));
        (call.clone(), span)
    }

    async fn around((call, span): Self::Input, rest: BoxFuture<'static, Outcome>) -> Outcome {
        call.metrics().in_flight.inc();
        let outcome = rest.await;
        call.metrics().in_flight.dec();

        let code = outcome.as_ref().map_or_else(Refusal::code, |()| Code::Ok);
        let reason = outcome.as_ref().err().map(Refusal::reason);
        let (metrics, duration) = (&call.server.metrics, call.started.elapsed());
        metrics.call_ended(call.metrics(), CODES[code as usize], duration);
        metrics.work_done(&call.account.cells(), &call.account.rows());
        if let Some(reason) = reason.filter(|_| code != Code::Cancelled) {
            metrics.refused(reason);
        }

        macro_rules! log {
            ($level:ident, $message:literal) => {
                tracing::$level!(
                    method = call.method.name,
                    code = CODES[code as usize],
                    reason,
                    seconds = duration.as_secs_f64(),
                    peer = %call.peer,
                    trace_id = span.as_ref().map(|span| tracing::field::display(span.trace_id())),
                    $message
                )
            };
        }
        // Tools end reflection and health watches by cancelling them, which is no failure.
        if code == Code::Ok || (code == Code::Cancelled && !call.method.is_own()) {
            log!(debug, "call ended");
        } else {
            log!(info, "call failed");
        }
        if let Some(span) = span {
            span.end(CODES[code as usize], reason, outcome.as_ref().is_err_and(Refusal::is_span_error));
        }
        outcome
    }
}
