//! Opens a call's account. Its messages, work and replies are charged to that as they come.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::exchange::{Exchange, Middleware};
use crate::server::call::Outcome;
use crate::service::{Account, Part};

/// A call's task, futures and h2 state.
const CALL: u64 = 12 << 10;

#[derive(Clone, Copy)]
pub struct Admit;

impl Middleware for Admit {
    type Input = (Arc<Account>, u64);

    fn input(Exchange { call, head, .. }: &Exchange) -> Self::Input {
        let headers = head.headers.values().map(|value| value.len() as u64).sum();
        (call.account.clone(), headers)
    }

    async fn around((account, headers): Self::Input, rest: BoxFuture<'static, Outcome>) -> Outcome {
        account.charge(&[(Part::Base, CALL + headers)])?;
        account.scope(rest).await
    }
}
