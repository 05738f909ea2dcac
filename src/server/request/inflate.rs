//! Decompresses a request, within the message limit and the budget.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::time::Instant;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use http::HeaderValue;
use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode};

use crate::server::call::Call;
use crate::service::{Cause, FLAT_MESSAGE, Part, Refusal, Turn};

pub const ACCEPTED_ENCODINGS: HeaderValue = HeaderValue::from_static("identity,gzip,zstd");

/// gzip's bytes in and out per step. Input counts too, since it may be all empty members.
const STEP: (usize, usize) = (4 << 10, 64 << 10);

/// Guesses at a message's size. One is the largest message that a stream is sure to have room for.
fn guesses() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(FLAT_MESSAGE as usize / 16), |guess| guess.checked_mul(4))
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Gzip,
    Zstd,
}

impl Encoding {
    pub fn of(header: Option<HeaderValue>) -> Result<Option<Self>, Refusal> {
        match header.as_ref().map(HeaderValue::as_bytes) {
            None | Some(b"identity") => Ok(None),
            Some(b"gzip") => Ok(Some(Self::Gzip)),
            Some(b"zstd") => Ok(Some(Self::Zstd)),
            Some(_) => {
                Err(Cause::UnsupportedEncoding.because("grpc-encoding must be identity, gzip or zstd"))
            }
        }
    }
}

pub async fn inflate(call: &Call, message: Bytes, encoding: Encoding) -> Result<Bytes, Refusal> {
    let mut plain = Plain { call, bytes: Vec::new() };
    match encoding {
        Encoding::Gzip => gunzip(&message, &mut plain).await?,
        Encoding::Zstd => unzstd(&message, &mut plain)?,
    }
    plain.check_len(plain.bytes.len())?;
    drop(message);
    // The allocator frees nothing for a smaller step.
    if plain.bytes.len() < plain.bytes.capacity() / 2 {
        plain.bytes.shrink_to_fit();
    }
    if !call.method.streams_requests {
        call.account.trim(&[(Part::Received, 0), (Part::Inflated, plain.bytes.capacity() as u64)]);
    }
    Ok(plain.bytes.into())
}

/// The output, which grows only once it is paid for.
struct Plain<'a> {
    call: &'a Call,
    bytes: Vec<u8>,
}

impl Plain<'_> {
    fn check_len(&self, len: usize) -> Result<(), Refusal> {
        let limit = self.call.max_request();
        if len as u64 > limit {
            return Err(self.call.method.request_too_large(&format!("at least {len}"), limit));
        }
        Ok(())
    }

    /// Makes room for more than there is room for now, and for `likely` bytes if that is more.
    fn grow(&mut self, likely: usize) -> Result<(), Refusal> {
        let had = self.bytes.capacity();
        self.check_len(had)?;
        let guess = guesses().find(|&guess| guess > had);
        let room = if likely > had { likely } else { guess.unwrap_or(usize::MAX) };
        // One byte past the limit shows that a message is too large.
        let room = room.min(self.call.max_request() as usize + 1);
        self.call.account.charge(&[(Part::Inflated, room as u64)])?;
        self.call.server.resident.look();
        if self.bytes.is_empty() {
            self.bytes = Vec::new();
        }
        self.bytes.reserve_exact(room - self.bytes.len());
        Ok(())
    }
}

fn corrupt(error: impl Display) -> Refusal {
    Cause::InvalidRequest.because(format!("the request cannot be decompressed: {error}"))
}

async fn gunzip(message: &[u8], plain: &mut Plain<'_>) -> Result<(), Refusal> {
    // A member ends with its size, and nearly every message is one member.
    let stated = message.last_chunk().map_or(0, |&size| u32::from_le_bytes(size) as usize);
    plain.grow(stated.max(1) + 1)?;
    let mut decoder = MultiGzDecoder::new(Stepped { rest: message, allowed: STEP.0 });
    let (mut len, mut turn) = (0, Turn::default());
    loop {
        let since = Instant::now();
        if len == plain.bytes.capacity() {
            plain.grow(0)?;
        }
        let end = plain.bytes.capacity().min(len + STEP.1);
        plain.bytes.resize(end, 0);
        match decoder.read(&mut plain.bytes[len..]) {
            Ok(0) => break,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => decoder.get_mut().allowed = STEP.0,
            Err(error) => return Err(corrupt(error)),
        }
        turn.pace(since).await;
    }
    plain.bytes.truncate(len);
    Ok(())
}

/// Input that would block when its step is used up. The decoder takes up again where it stopped.
struct Stepped<'a> {
    rest: &'a [u8],
    allowed: usize,
}

impl BufRead for Stepped<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.allowed == 0 && !self.rest.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(&self.rest[..self.rest.len().min(self.allowed)])
    }

    fn consume(&mut self, count: usize) {
        (self.rest, self.allowed) = (&self.rest[count..], self.allowed - count);
    }
}

impl Read for Stepped<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&count| self.consume(count))
    }
}

/// In one pass, which is tried again if the room was too little. In steps, zstd would keep a window
/// of a size that the sender chooses, with an allocator of its own.
fn unzstd(message: &[u8], plain: &mut Plain) -> Result<(), Refusal> {
    const TOO_SMALL: usize = (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();
    let failed = |code| corrupt(zstd_safe::get_error_name(code));
    let mut pass = |likely: Option<usize>| {
        let bound =
            || zstd_safe::decompress_bound(message).map(|bound| bound.try_into().unwrap_or(usize::MAX));
        plain.grow(likely.map_or_else(bound, Ok).map_err(failed)?)?;
        match zstd_safe::decompress(&mut plain.bytes, message) {
            Err(TOO_SMALL) => Ok(false),
            outcome => outcome.map(|_| true).map_err(failed),
        }
    };
    // The bound counts whole blocks of 128 KiB, so for a short message guesses are closer.
    for guess in guesses().take_while(|&guess| guess as u64 <= FLAT_MESSAGE) {
        if guess >= message.len() && pass(Some(guess))? {
            return Ok(());
        }
    }
    tokio::task::block_in_place(|| {
        while !pass(None)? {}
        Ok(())
    })
}
