//! Cuts a call's bytes into messages, and charges for them as they arrive.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::server::method::Method;
use crate::service::{Account, Cause, NARROW_MESSAGE, Part, Refusal};

/// A gRPC message starts with a byte that says whether it is compressed, and four of length.
const PREFIX: usize = 5;
/// Short messages are packed into blocks of up to this size.
const BLOCK: usize = NARROW_MESSAGE as usize;
/// A stream that has sent more than this must be admitted, or is refused.
const UNADMITTED: u64 = 512 << 10;
/// A message gets room for what it will bring in this time, at its pace so far.
const HORIZON: Duration = Duration::from_secs(1);
/// Added to a message's age, so that its first bytes do not seem infinitely fast.
const HEAD_START: Duration = Duration::from_millis(30);
/// A message that has taken this long is slow.
const SLOW: Duration = Duration::from_secs(2);

pub struct Inbox {
    account: Arc<Account>,
    method: &'static Method,
    limit: u64,
    /// Whole messages with their prefixes, and their bytes together.
    blocks: VecDeque<Vec<u8>>,
    queued: usize,
    prefix: ([u8; PREFIX], usize),
    arriving: Option<Arriving>,
    received: u64,
    /// The size of the largest whole message, with its prefix; 0 before the first.
    largest: usize,
}

/// A message of which the length is known. The length is only a claim, so it is not what is paid for.
struct Arriving {
    bytes: Vec<u8>,
    /// With the prefix.
    size: usize,
    /// `None` for one that gets all its room at once.
    since: Option<Instant>,
}

impl Arriving {
    fn age(&self) -> Duration {
        self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// The room that it deserves when `len` bytes have come.
    fn room(&self, len: usize) -> usize {
        if self.since.is_none() {
            return self.size;
        }
        let ahead = len as f64 * HORIZON.div_duration_f64(self.age() + HEAD_START);
        // A quarter at least, so that a slow message is not copied over and over.
        self.size.min(len + (ahead as usize).max(len / 4))
    }
}

impl Inbox {
    pub fn new(account: Arc<Account>, method: &'static Method, limit: u64) -> Self {
        let (blocks, queued, prefix, arriving, received, largest) = Default::default();
        Self { account, method, limit, blocks, queued, prefix, arriving, received, largest }
    }

    pub fn push(&mut self, mut bytes: &[u8]) -> Result<(), Refusal> {
        self.received += bytes.len() as u64;
        while !bytes.is_empty() {
            let mut message = match self.arriving.take() {
                Some(message) => message,
                None => match self.read_prefix(&mut bytes)? {
                    Some(message) => message,
                    None => break,
                },
            };
            let prefix = if message.bytes.is_empty() { &self.prefix.0[..] } else { &[] };
            let had = message.bytes.len() + prefix.len();
            let (more, rest) = bytes.split_at(bytes.len().min(message.size - had));
            if had + more.len() > message.bytes.capacity() {
                let room = message.room(had + more.len());
                self.account.charge(&self.cost(&message, room))?;
                message.bytes.reserve_exact(room - message.bytes.len());
            }
            message.bytes.extend_from_slice(prefix);
            message.bytes.extend_from_slice(more);
            bytes = rest;
            if message.bytes.len() == message.size {
                self.store(message.bytes);
            } else {
                self.arriving = Some(message);
            }
        }
        if self.method.streams_requests {
            if self.received > UNADMITTED && self.method.is_own() {
                self.account.admit_stream()?;
            }
            self.account.charge(&[(Part::Backlog, self.queued as u64)])?;
        }
        Ok(())
    }

    fn read_prefix(&mut self, bytes: &mut &[u8]) -> Result<Option<Arriving>, Refusal> {
        let (prefix, filled) = &mut self.prefix;
        let (more, rest) = bytes.split_at(bytes.len().min(PREFIX - *filled));
        prefix[*filled..][..more.len()].copy_from_slice(more);
        (*filled, *bytes) = ((*filled + more.len()) % PREFIX, rest);
        if *filled > 0 {
            return Ok(None);
        }
        let [compressed, len @ ..] = *prefix;
        let len = u32::from_be_bytes(len);
        if self.largest > 0 && !self.method.streams_requests {
            return Err(self.not_one("more"));
        } else if u64::from(len) > self.limit {
            return Err(self.method.request_too_large(&len.to_string(), self.limit));
        }
        let size = PREFIX + len as usize;
        let is_short = size <= BLOCK;
        if self.method.streams_requests && (!is_short || compressed != 0) {
            self.account.expect_wide();
        }
        let message = Arriving { bytes: Vec::new(), size, since: (!is_short).then(Instant::now) };
        if !is_short {
            // This spares the work of receiving what would then be refused.
            self.account.check(&self.cost(&message, size))?;
        }
        Ok(Some(message))
    }

    /// What the call holds if `message` has `room`.
    fn cost(&self, message: &Arriving, room: usize) -> [(Part, u64); 2] {
        let is_slow = message.age() > SLOW;
        if is_slow {
            self.account.promote();
        }
        let beside = match self.method.streams_requests {
            true => (Part::InHand, self.largest as u64),
            // A reply is usually as large as its request, and will be wanted soon.
            false => (Part::Result, if is_slow { 0 } else { room as u64 }),
        };
        [(Part::Received, room as u64), beside]
    }

    fn store(&mut self, message: Vec<u8>) {
        self.largest = self.largest.max(message.len());
        self.queued += message.len();
        match self.blocks.back_mut() {
            Some(block) if block.len() + message.len() <= BLOCK => {
                block.reserve_exact(message.len());
                block.extend_from_slice(&message);
            }
            _ => self.blocks.push_back(message),
        }
    }

    /// Takes back the room of a message that has slowed down.
    pub fn review(&mut self) {
        let Some(mut message) = self.arriving.take() else { return };
        let room = message.room(message.bytes.len());
        // The allocator frees nothing for a smaller step.
        if room < message.bytes.capacity() / 2 {
            message.bytes.shrink_to(room);
        }
        self.account.trim(&self.cost(&message, message.bytes.capacity()));
        self.arriving = Some(message);
    }

    /// Checks the end of the requests.
    pub fn finish(&self) -> Result<(), Refusal> {
        if self.is_inside_message() {
            Err(Cause::InvalidRequest.because("the request ends inside a gRPC message"))
        } else if self.largest == 0 && !self.method.streams_requests {
            Err(self.not_one("none"))
        } else {
            Ok(())
        }
    }

    fn not_one(&self, found: &str) -> Refusal {
        Cause::Protocol.because(format!("{} takes one request message, and got {found}", self.method.name))
    }

    /// One or more whole messages, each with its prefix.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.blocks.pop_front().inspect(|block| self.queued -= block.len())
    }

    pub fn has_messages(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn is_inside_message(&self) -> bool {
        self.arriving.is_some() || self.prefix.1 > 0
    }

    /// The bytes that have been pushed and not popped.
    pub fn held(&self) -> usize {
        self.queued + self.prefix.1 + self.arriving.as_ref().map_or(0, |message| message.bytes.len())
    }

    pub fn clear(&mut self) {
        (self.blocks, self.queued, self.arriving) = Default::default();
    }
}

#[cfg(test)]
mod tests;
