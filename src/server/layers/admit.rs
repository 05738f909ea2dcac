//! Opens a call's account. Its messages, work and replies are charged to that as they come.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Middleware;
use crate::server::call::{Exchange, Outcome};
use crate::service::{Account, Part};

/// A call's task, futures and h2 state.
const CALL: u64 = 12 << 10;

#[derive(Clone, Copy)]
pub struct Admit;

impl Middleware for Admit {
    type Seen = (Arc<Account>, u64);

    fn see(Exchange { call, request }: &Exchange) -> Self::Seen {
        let headers = request.headers().values().map(|value| value.len() as u64).sum();
        (call.account.clone(), headers)
    }

    async fn around((account, headers): Self::Seen, rest: BoxFuture<'static, Outcome>) -> Outcome {
        account.charge(&[(Part::Base, CALL + headers)])?;
        account.scope(rest).await
    }
}
