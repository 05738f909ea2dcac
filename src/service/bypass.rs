//! Takes one call's messages round tonic, which would copy each of them, and keep its buffers for
//! as long as a stream lasts.
//!
//! Each way is a queue with an entry for every message, so all that is asked of tonic is that it
//! keeps their order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::{Buf, Bytes, BytesMut};

/// A message of no bytes, as it travels: a flag and a length.
pub const EMPTY_MESSAGE: Bytes = Bytes::from_static(&[0; PREFIX]);
const PREFIX: usize = 5;

tokio::task_local! {
    /// tonic makes a call's message codec with `Default`, so this is how that finds its call.
    static CURRENT: Arc<Bypass>;
}

#[derive(Default)]
pub struct Bypass {
    requests: Mutex<VecDeque<Bytes>>,
    bulks: Mutex<VecDeque<Option<Bytes>>>,
}

impl Bypass {
    /// Runs the start of a call, in which tonic makes its codec.
    pub fn scope<F: Future>(self: Arc<Self>, call: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, call)
    }

    pub(super) fn current() -> Arc<Self> {
        CURRENT.get()
    }

    /// Keeps a whole request for the decoder, and returns what tonic must get in its place.
    pub fn hand_over(&self, message: Bytes) -> Bytes {
        lock(&self.requests).push_back(message);
        EMPTY_MESSAGE
    }

    pub(super) fn take_request(&self) -> Option<Bytes> {
        lock(&self.requests).pop_front()
    }

    /// Keeps the last bytes of a reply, if the encoder has left any out.
    pub(super) fn leave_out(&self, bulk: Option<Bytes>) {
        lock(&self.bulks).push_back(bulk);
    }

    /// Takes the first message from what tonic has `framed`, with the bytes that must follow it.
    pub fn next_reply(&self, framed: &mut Bytes) -> [Bytes; 2] {
        let len = (&framed[1..]).get_u32() as usize;
        let message =
            if PREFIX + len == framed.len() { std::mem::take(framed) } else { framed.split_to(PREFIX + len) };
        let Some(bulk) = lock(&self.bulks).pop_front().flatten() else { return [message, Bytes::new()] };
        let mut message = BytesMut::from(message);
        message[1..PREFIX].copy_from_slice(&((len + bulk.len()) as u32).to_be_bytes());
        [message.freeze(), bulk]
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
