//! Pulls requests through a transcoder, and cuts its output into replies.

use std::mem::take;
use std::time::Instant;

use bytes::{Buf, Bytes};
use futures_util::future::BoxFuture;
use tonic::{Status, Streaming};

use crate::codec::{self, Output, Plan, Progress, Transcoder};
use crate::service::job::{Context, SCRATCH};
use crate::service::{Part, weight};

/// Steps of output that are gathered into one reply, if the input for them is at hand.
const STEPS_PER_REPLY: u64 = 4;
/// The most that the API allows in a reply's chunk and labels.
const MAX_REPLY: u64 = 1 << 20;
/// What a label takes in a message beside its text, at most.
const LABEL_FRAME: usize = 4;

/// What a reply takes beside its chunk and labels, with a header of usual size.
const REPLY_FRAME: usize = 512;

/// How much the client will take just now. Replies are cut to fit, because a status that follows
/// half a message is reported by some clients as a broken stream, and its cause is lost.
pub trait Window: Send + Sync {
    /// Waits until there is room, and returns how much, which may be less or more than `wanted`.
    fn room(&self, wanted: usize) -> BoxFuture<'_, Result<usize, Status>>;
}

/// The content of one message, in either direction.
#[derive(Default)]
pub struct Piece {
    pub chunk: Bytes,
    pub labels: Vec<String>,
}

/// A message of a stream, other than the first.
pub trait Request: Send + 'static {
    fn into_piece(self) -> codec::Result<Piece>;
}

pub struct Pump<R> {
    context: Context,
    transcoder: Transcoder,
    requests: Streaming<R>,
    input: Bytes,
    state: State,
    announced: bool,
    out: Output,
    /// Output that has left `out` but is not yet sent.
    unsent: Bytes,
    labels_sent: usize,
    /// The most that a reply has taken, which the next is likely to take too.
    largest: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Working,
    NeedsInput,
    /// The requests have ended. That may be a cancel, so it proves nothing by itself.
    Finishing,
    Done,
}

impl<R: Request> Pump<R> {
    pub async fn start(
        mut context: Context,
        plan: Plan,
        requests: Streaming<R>,
        first: Piece,
    ) -> Result<Self, Status> {
        let mut transcoder = context.transcoder(plan, u64::MAX)?;
        context.push_labels(&mut transcoder, first.labels).await?;
        let (out, unsent, labels_sent, largest) = Default::default();
        Ok(Self {
            context,
            transcoder,
            requests,
            input: first.chunk,
            state: State::Working,
            announced: false,
            out,
            unsent,
            labels_sent,
            largest,
        })
    }

    pub fn transcoder(&self) -> &Transcoder {
        &self.transcoder
    }

    /// Runs a transcoder that writes nothing.
    pub async fn run_to_end(&mut self) -> Result<(), Status> {
        while self.fill().await? {}
        Ok(())
    }

    /// The next reply. The first comes as soon as the transcoder has a description.
    pub async fn next(&mut self, window: &dyn Window) -> Result<Option<Piece>, Status> {
        if self.unsent.is_empty() && self.out.labels.is_empty() && !self.fill().await? {
            return Ok(None);
        }
        // Half of the message limit leaves room for the header.
        let most = MAX_REPLY.min(self.context.max_message / 2) as usize;
        let wanted =
            most.min(self.unsent.len() + self.out.labels.text_len() + self.out.labels.len() * LABEL_FRAME);
        let mut room = most.min(window.room(wanted + REPLY_FRAME).await? - REPLY_FRAME);
        let mut piece = Piece::default();
        while self.labels_sent < self.out.labels.len() {
            let label = self.out.labels.get(self.labels_sent);
            if label.len() + LABEL_FRAME > room && !piece.labels.is_empty() {
                return Ok(Some(piece));
            }
            room = room.saturating_sub(label.len() + LABEL_FRAME);
            piece.labels.push(label.to_owned());
            self.labels_sent += 1;
        }
        self.out.labels.clear();
        self.labels_sent = 0;
        // Eight bytes are a whole number of any element.
        piece.chunk = if self.unsent.len() <= room {
            take(&mut self.unsent)
        } else {
            self.unsent.split_to(room / 8 * 8)
        };
        Ok(Some(piece))
    }

    /// Works until there is something to send, and says whether there is.
    async fn fill(&mut self) -> Result<bool, Status> {
        let enough = STEPS_PER_REPLY * self.context.step();
        loop {
            let labels = &self.out.labels;
            let made =
                (self.out.bytes.len() + labels.text_len()) as u64 + labels.len() as u64 * weight::STRING;
            let has_news = made > 0 || (!self.announced && self.transcoder.description().is_some());
            match self.state {
                State::Working | State::Finishing if made < enough => self.work().await?,
                State::NeedsInput if !has_news => self.receive().await?,
                State::Done if !has_news => return Ok(false),
                _ => {
                    // One reply is being made, one framed, and up to two wait for the socket.
                    let held = made.max(self.out.bytes.capacity() as u64) + labels.allocated() as u64;
                    let scratch = SCRATCH.min(4 * made);
                    self.context
                        .account
                        .charge(&[(Part::Result, held + scratch), (Part::Sending, 3 * made)])?;
                    self.largest = self.largest.max(self.out.bytes.len());
                    self.unsent = take(&mut self.out.bytes).into();
                    self.announced = true;
                    return Ok(true);
                }
            }
        }
    }

    async fn work(&mut self) -> Result<(), Status> {
        let since = Instant::now();
        if self.out.bytes.capacity() == 0 {
            self.out.bytes.reserve_exact(self.largest);
        }
        let mut rest = &self.input[..];
        let progress = match self.state {
            State::Finishing => self.transcoder.finish(&mut rest, &mut self.out)?,
            _ => self.transcoder.push(&mut rest, &mut self.out)?,
        };
        self.input.advance(self.input.len() - rest.len());
        match (progress, self.state) {
            (Progress::Paused, _) => {}
            (Progress::Done, State::Finishing) => {
                self.context.count_cells(&self.transcoder);
                self.state = State::Done;
            }
            (Progress::Done, _) => self.state = State::NeedsInput,
        }
        self.context.pace(since).await;
        Ok(())
    }

    async fn receive(&mut self) -> Result<(), Status> {
        // With the last message let go, tonic can use its buffer again.
        self.input = Bytes::new();
        let Some(request) = self.requests.message().await? else {
            self.state = State::Finishing;
            return Ok(());
        };
        let Piece { chunk, labels } = request.into_piece()?;
        self.context.push_labels(&mut self.transcoder, labels).await?;
        (self.input, self.state) = (chunk, State::Working);
        Ok(())
    }
}
