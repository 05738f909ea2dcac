//! Ends a call from outside. A timer within a reply stream would not do: nothing polls that stream
//! while its client does not read.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::exchange::{Exchange, Middleware};
use crate::server::call::{Call, Outcome};
use crate::service::{Cause, Refusal};

#[derive(Clone, Copy)]
pub struct Deadline;

impl Middleware for Deadline {
    type Input = (Arc<Call>, Option<Duration>);

    fn input(Exchange { call, head, .. }: &Exchange) -> Self::Input {
        let timeout = head.headers.get("grpc-timeout").and_then(|value| parse_timeout(value.to_str().ok()?));
        (call.clone(), timeout)
    }

    async fn around((call, timeout): Self::Input, rest: BoxFuture<'static, Outcome>) -> Outcome {
        let shutdown = &call.server.shutdown;
        // Watches and reflection last as long as their client likes, so they are not waited for.
        let stop = if call.method.is_open_ended() { &shutdown.draining } else { &shutdown.stopping };
        // Biased, so that a call that ends in its first poll never sets a timer.
        let refusal = tokio::select! {
            biased;
            outcome = rest => return outcome,
            refusal = expired(&call, timeout) => refusal,
            refusal = stalled(&call) => refusal,
            () = stop.cancelled() => Cause::Stopping.because("the server is stopping; retry on another"),
        };
        Err(refusal)
    }
}

async fn expired(call: &Call, timeout: Option<Duration>) -> Refusal {
    let Some(timeout) = timeout else { return std::future::pending().await };
    tokio::time::sleep(timeout.saturating_sub(call.started.elapsed())).await;
    Cause::Deadline.because(format!("the call's deadline of {timeout:?} ran out"))
}

async fn stalled(call: &Call) -> Refusal {
    let (timeout, rate) = (call.server.config.stall_timeout, call.server.config.min_rate);
    call.stall.reaches(timeout).await;
    Cause::Stalled.because(format!(
        "the client neither sent nor read for {timeout:?}, or fell that far behind {rate} bytes a second; \
         on a stream, receive while you send"
    ))
}

/// gRPC writes a timeout as up to eight digits and a unit.
fn parse_timeout(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let count = u64::from(digits.parse::<u32>().ok()?);
    Some(match unit {
        "H" => Duration::from_hours(count),
        "M" => Duration::from_mins(count),
        "S" => Duration::from_secs(count),
        "m" => Duration::from_millis(count),
        "u" => Duration::from_micros(count),
        "n" => Duration::from_nanos(count),
        _ => return None,
    })
}
