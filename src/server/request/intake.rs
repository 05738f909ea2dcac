//! The inbox between a connection's task and a call's, and the client's room to send.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use h2::RecvStream;
use tokio::time::{Sleep, sleep};

use super::inbox::Inbox;
use crate::server::call::{Call, cancelled};
use crate::service::Refusal;

/// How often a message that is on its way is asked whether it still deserves its room.
const REVIEW: Duration = Duration::from_millis(250);

pub(super) struct Shared {
    pub call: Arc<Call>,
    state: Mutex<State>,
}

struct State {
    inbox: Inbox,
    flow: Flow,
    /// Bytes that have arrived, and that the client has not been given new room for.
    withheld: usize,
    /// The call's task, if it waits for a message.
    reader: Option<Waker>,
    intake: Option<Waker>,
}

enum Flow {
    Open(RecvStream),
    Ended,
    /// The call has failed or is over, and nothing more will come.
    Closed,
}

pub(super) enum Taken {
    Messages(Vec<u8>),
    /// The stream must widen before it gets more.
    NeedsRoom,
    End,
}

impl Shared {
    pub fn new(call: Arc<Call>, stream: RecvStream) -> Self {
        let inbox = Inbox::new(call.account.clone(), call.method, call.max_request());
        let state = State { inbox, flow: Flow::Open(stream), withheld: 0, reader: None, intake: None };
        Self { call, state: Mutex::new(state) }
    }

    pub fn poll_take(&self, cx: &mut Context) -> Poll<Taken> {
        let (call, mut state) = (&self.call, self.state());
        if call.method.streams_requests && call.account.must_widen() {
            return Poll::Ready(Taken::NeedsRoom);
        }
        if let Some(block) = state.inbox.pop() {
            let held = state.inbox.held();
            state.withhold_only(held);
            return Poll::Ready(Taken::Messages(block));
        }
        if matches!(state.flow, Flow::Ended) {
            return Poll::Ready(Taken::End);
        }
        state.withhold_only(0);
        state.reader = Some(cx.waker().clone());
        if !call.may_idle() || state.inbox.is_inside_message() {
            call.stall.start();
        }
        Poll::Pending
    }

    pub fn close(&self) {
        let mut state = self.state();
        state.close();
        state.intake.take().into_iter().for_each(Waker::wake);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Gives the client room for all but `bytes` of what it has sent.
    fn withhold_only(&mut self, bytes: usize) {
        if let (Flow::Open(stream), room @ 1..) = (&mut self.flow, self.withheld.saturating_sub(bytes)) {
            // This fails only for a stream that is gone, and the next read says so.
            stream.flow_control().release_capacity(room).ok();
            self.withheld = bytes;
        }
    }

    fn close(&mut self) {
        self.flow = Flow::Closed;
        self.inbox.clear();
    }

    /// Empties h2's queue for this call. Ready when no more will come.
    fn poll_frames(&mut self, cx: &mut Context, call: &Call) -> Poll<Result<(), Refusal>> {
        while let Flow::Open(stream) = &mut self.flow {
            if let Some(frame) = ready!(stream.poll_data(cx)) {
                let frame = frame.map_err(cancelled)?;
                call.metrics().received.inc_by(frame.len() as u64);
                call.stall.note_moved(frame.len());
                self.withheld += frame.len();
                self.inbox.push(&frame)?;
            } else {
                self.inbox.finish()?;
                self.flow = Flow::Ended;
            }
        }
        Poll::Ready(Ok(()))
    }
}

/// The connection's side of an inbox. It is ready when it has no more to do.
pub struct Intake {
    shared: Arc<Shared>,
    review: Option<Pin<Box<Sleep>>>,
}

impl Intake {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, review: None }
    }
}

impl Future for Intake {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        let Self { shared, review } = self.get_mut();
        let (call, mut state) = (&shared.call, shared.state());
        let progress = state.poll_frames(cx, call).map(|outcome| {
            if let Err(refusal) = outcome {
                state.close();
                call.fail(refusal);
            }
        });
        if state.reader.is_some() {
            if progress.is_ready() || state.inbox.has_messages() || call.account.must_widen() {
                state.reader.take().into_iter().for_each(Waker::wake);
            } else {
                state.withhold_only(0);
                if call.may_idle() && state.inbox.is_inside_message() {
                    call.stall.start();
                }
            }
        }
        if progress.is_pending() {
            state.intake = Some(cx.waker().clone());
            while state.inbox.is_inside_message()
                && review.get_or_insert_with(|| Box::pin(sleep(REVIEW))).as_mut().poll(cx).is_ready()
            {
                state.inbox.review();
                *review = None;
            }
        }
        progress
    }
}
