//! The clock by which a call stalls.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// Runs only while the call waits for its client, and is set back by the bytes that the client
/// moves: a second for each `min_rate` of them. So it shows how far the client has fallen behind
/// that rate, and being fast earlier saves up nothing.
pub struct StallClock {
    min_rate: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    behind: Duration,
    running_since: Option<Instant>,
}

impl State {
    fn catch_up(&mut self) {
        if let Some(since) = &mut self.running_since {
            let now = Instant::now();
            self.behind += now - std::mem::replace(since, now);
        }
    }
}

impl StallClock {
    pub fn new(min_rate: u64) -> Self {
        Self { min_rate, state: Mutex::default() }
    }

    /// The call waits for its client.
    pub fn start(&self) {
        self.state().running_since.get_or_insert_with(Instant::now);
    }

    pub fn stop(&self) {
        let mut state = self.state();
        state.catch_up();
        state.running_since = None;
    }

    pub fn note_moved(&self, bytes: usize) {
        self.set_back(Duration::from_nanos(bytes as u64 * 1_000_000_000 / self.min_rate));
    }

    pub fn reset(&self) {
        self.set_back(Duration::MAX);
    }

    fn set_back(&self, time: Duration) {
        let mut state = self.state();
        state.catch_up();
        state.behind = state.behind.saturating_sub(time);
    }

    /// Resolves when the client is `timeout` behind.
    pub async fn reaches(&self, timeout: Duration) {
        while let Some(left) = timeout.checked_sub(self.behind()).filter(|left| !left.is_zero()) {
            // The clock may stand still just short of the limit.
            sleep(left.max(timeout / 64)).await;
        }
    }

    fn behind(&self) -> Duration {
        let mut state = self.state();
        state.catch_up();
        state.behind
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);

    /// The second at which a client that moves this much in each second stalls, within an hour.
    async fn stalls_at(clock: &StallClock, bytes: impl Fn(u64) -> usize) -> Option<u64> {
        let start = Instant::now();
        let client = async {
            for second in 0..3600 {
                clock.note_moved(bytes(second));
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! {
            () = clock.reaches(TIMEOUT) => Some(start.elapsed().as_secs()),
            () = client => None,
        }
    }

    fn running() -> StallClock {
        let clock = StallClock::new(1000);
        clock.start();
        clock
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_stalls_when_it_is_the_timeout_behind_the_rate() {
        assert_eq!(stalls_at(&running(), |_| 0).await, Some(30));
        assert_eq!(stalls_at(&running(), |_| 1).await, Some(30));
        assert!(matches!(stalls_at(&running(), |_| 500).await, Some(59..=60)));
        assert_eq!(stalls_at(&running(), |_| 1000).await, None);
        assert_eq!(stalls_at(&running(), |second| if second % 20 == 0 { 20_000 } else { 0 }).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn speed_is_not_saved_up() {
        assert_eq!(stalls_at(&running(), |second| if second <= 10 { 1 << 30 } else { 1 }).await, Some(40));
    }

    #[tokio::test(start_paused = true)]
    async fn the_servers_own_time_does_not_count() {
        let clock = running();
        sleep(Duration::from_secs(20)).await;
        clock.stop();
        assert_eq!(stalls_at(&clock, |_| 0).await, None);
        clock.start();
        assert_eq!(stalls_at(&clock, |_| 0).await, Some(10));
    }
}
