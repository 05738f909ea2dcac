//! Lets other calls on the same thread run between the steps of long work.

use std::time::{Duration, Instant};

/// How long a call works before it lets others run.
const TURN: Duration = Duration::from_micros(150);

#[derive(Default)]
pub struct Turn {
    worked: Duration,
}

impl Turn {
    /// Counts the time `since` a step began, and yields if the turn is over.
    pub async fn pace(&mut self, since: Instant) {
        self.worked += since.elapsed();
        if self.worked > TURN {
            self.worked = Duration::ZERO;
            tokio::task::yield_now().await;
        }
    }
}
