//! Pulls requests through a transcoder, and cuts its output into replies.

use std::mem::take;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use futures_util::future::{BoxFuture, poll_immediate};
use tonic::Streaming;

use crate::codec::{self, Output, Plan, Progress, Transcoder};
use crate::service::account::{NARROW_MESSAGE, Part};
use crate::service::budget::Width;
use crate::service::job::{Context, SCRATCH};
use crate::service::status::Refusal;
use crate::service::weight;

/// Steps of output that are gathered into one reply, if the input for them is at hand.
const STEPS_PER_REPLY: u64 = 4;
/// The most that the API allows in a reply's chunk and labels.
const MAX_REPLY: u64 = 1 << 20;
/// What a label takes in a message beside its text, at most.
const LABEL_FRAME: usize = 4;

/// What a reply takes beside its chunk and labels: its prefix, and the chunk's key and length.
pub const REPLY_FRAME: usize = 9;
/// The same for the first reply, with a header of usual size.
const FIRST_FRAME: usize = 512;
/// A whole number of any element.
const ELEMENTS: usize = 8;
/// A stream that ends within this time and this much output needs nothing set aside.
const BRIEF: (Duration, u64) = (Duration::from_millis(100), 64 << 10);

/// The sending half of a stream.
pub trait Sender: Send + Sync {
    /// Waits until a message of `least` bytes can go, and returns the room for it, which may be
    /// less or more than `wanted`. Replies are cut to fit, because a status that follows half a
    /// message is reported by some clients as a broken stream, and its cause is lost.
    fn room(&self, least: usize, wanted: usize) -> BoxFuture<'_, Result<usize, Refusal>>;

    /// Ends the call. An error among the replies would reach the layers only as text.
    fn fail(&self, refusal: Refusal);
}

/// The content of one message, in either direction.
#[derive(Default)]
pub struct Piece {
    pub chunk: Bytes,
    pub labels: Vec<String>,
}

impl From<Bytes> for Piece {
    fn from(chunk: Bytes) -> Self {
        Self { chunk, labels: Vec::new() }
    }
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
    /// The requests have ended.
    Finishing,
    Done,
}

impl<R: Request> Pump<R> {
    pub async fn start(
        mut context: Context,
        plan: Plan,
        requests: Streaming<R>,
        first: Piece,
    ) -> Result<Self, Refusal> {
        let mut transcoder = context.unbounded_transcoder(plan)?;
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
    pub async fn run_to_end(&mut self) -> Result<(), Refusal> {
        while self.state != State::Done {
            self.advance().await?;
        }
        Ok(())
    }

    /// The next reply. The first comes as soon as the transcoder has a description.
    pub async fn next(&mut self, sender: &dyn Sender) -> Result<Option<Piece>, Refusal> {
        let frame = if self.announced { REPLY_FRAME } else { FIRST_FRAME };
        if self.unsent.is_empty() && self.out.labels.is_empty() && !self.fill().await? {
            return Ok(None);
        }
        // Half of the message limit leaves room for the header.
        let most = MAX_REPLY.min(self.context.max_message / 2) as usize;
        let labels = &self.out.labels;
        let wanted = most.min(self.unsent.len() + labels.text_len() + labels.len() * LABEL_FRAME);
        let least =
            if labels.is_empty() { ELEMENTS } else { labels.get(self.labels_sent).len() + LABEL_FRAME };
        let mut room = most.min(sender.room(frame + least.min(wanted), frame + wanted).await? - frame);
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
        piece.chunk = if self.unsent.len() <= room {
            take(&mut self.unsent)
        } else {
            self.unsent.split_to(room / ELEMENTS * ELEMENTS)
        };
        Ok(Some(piece))
    }

    /// Works until there is something to send, and says whether there is.
    async fn fill(&mut self) -> Result<bool, Refusal> {
        let enough = match self.context.account.width() {
            Width::Narrow => NARROW_MESSAGE / 2,
            Width::Wide => STEPS_PER_REPLY * self.context.step(),
        };
        while self.made() < enough {
            let has_news = self.made() > 0 || (!self.announced && self.transcoder.description().is_some());
            match self.state {
                State::Done if has_news => break,
                State::Done => return Ok(false),
                State::NeedsInput if has_news => match poll_immediate(self.requests.message()).await {
                    Some(request) => self.accept(request?).await?,
                    None => break,
                },
                _ => self.advance().await?,
            }
        }
        if self.made() > NARROW_MESSAGE {
            self.context.account.expect_wide();
        }
        if !self.announced && self.state != State::Done {
            self.admit().await?;
        }
        self.context.account.widen().await?;
        self.charge_output()?;
        self.largest = self.largest.max(self.out.bytes.len());
        let bytes = take(&mut self.out.bytes);
        // A reply keeps its buffer while it waits for the socket, and only its length is charged.
        let is_snug = bytes.len() >= bytes.capacity() / 4 * 3;
        self.unsent = if is_snug { bytes.into() } else { Bytes::copy_from_slice(&bytes) };
        self.announced = true;
        Ok(true)
    }

    /// Has the stream's memory set aside before its first reply, after which a client could not
    /// start over. Where there is none, a brief stream is served as the small call that it is.
    async fn admit(&mut self) -> Result<(), Refusal> {
        let Err(refusal) = self.context.account.admit_stream() else { return Ok(()) };
        let (time, size) = BRIEF;
        let finish = async {
            while self.state != State::Done && self.made() < size {
                self.charge_output()?;
                self.advance().await?;
            }
            Ok::<_, Refusal>(())
        };
        Box::pin(tokio::time::timeout(time, finish)).await.unwrap_or(Ok(()))?;
        if self.state == State::Done { Ok(()) } else { Err(refusal) }
    }

    /// What the output will take as a message in memory.
    fn made(&self) -> u64 {
        let labels = &self.out.labels;
        (self.out.bytes.len() + labels.text_len()) as u64 + labels.len() as u64 * weight::STRING
    }

    /// One reply is being made, one framed, and up to two wait for the socket.
    fn charge_output(&self) -> Result<(), Refusal> {
        let Output { bytes, labels } = &self.out;
        let len = (bytes.len() + labels.text_len()) as u64;
        let held = (bytes.capacity() + labels.allocated()) as u64 + SCRATCH.min(4 * len);
        self.context.account.charge(&[(Part::Result, held), (Part::Sending, 3 * len)])
    }

    async fn advance(&mut self) -> Result<(), Refusal> {
        if self.state != State::NeedsInput {
            return self.work().await;
        }
        let request = self.requests.message().await?;
        self.accept(request).await
    }

    async fn work(&mut self) -> Result<(), Refusal> {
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
            // An empty slice of the message would keep all of it.
            (Progress::Done, _) => (self.input, self.state) = (Bytes::new(), State::NeedsInput),
        }
        self.context.pace(since).await;
        Ok(())
    }

    async fn accept(&mut self, request: Option<R>) -> Result<(), Refusal> {
        let Some(request) = request else {
            self.state = State::Finishing;
            return Ok(());
        };
        let Piece { chunk, labels } = request.into_piece()?;
        self.context.push_labels(&mut self.transcoder, labels).await?;
        (self.input, self.state) = (chunk, State::Working);
        Ok(())
    }
}
