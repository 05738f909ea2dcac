//! Gives h2 a connection's bytes a ration at a time.
//!
//! h2 queues all that it can read, and a frame of ten bytes takes hundreds there, for as long as
//! the connection lasts. Between two rations its queues are emptied into the calls' inboxes, where
//! bytes are packed and charged.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const FRAMES: usize = 64;
const BYTES: usize = 256 << 10;
/// What a client sends before its first frame.
const PREFACE: usize = 24;
/// A frame's head is three bytes of length, and then this many.
const REST_OF_HEAD: usize = 6;

/// What has been read of the present ration.
#[derive(Default)]
pub struct Ration {
    frames: AtomicUsize,
    bytes: AtomicUsize,
    heard: AtomicBool,
}

impl Ration {
    pub fn renew(&self) {
        self.frames.store(0, Relaxed);
        self.bytes.store(0, Relaxed);
    }

    /// If so, reads are pending, and nothing will wake the reader.
    pub fn is_spent(&self) -> bool {
        self.frames.load(Relaxed) >= FRAMES || self.bytes.load(Relaxed) >= BYTES
    }

    /// Whether anything has been read since this was last asked.
    pub fn take_heard(&self) -> bool {
        self.heard.swap(false, Relaxed)
    }
}

pub struct Rationed<'a, S> {
    socket: S,
    ration: &'a Ration,
    /// Bytes before the next frame.
    skip: usize,
    /// The next frame's length so far, and how many of its bytes that is.
    length: (usize, u8),
    /// Read from the socket, but past the ration.
    kept: Bytes,
}

impl<'a, S> Rationed<'a, S> {
    pub fn new(socket: S, ration: &'a Ration) -> Self {
        Self { socket, ration, skip: PREFACE, length: (0, 0), kept: Bytes::new() }
    }

    /// Counts the frames that begin in `bytes`, and returns how many bytes the ration allows.
    fn allow(&mut self, bytes: &[u8]) -> usize {
        let (mut frames, mut at) = (self.ration.frames.load(Relaxed), 0);
        loop {
            let skipped = self.skip.min(bytes.len() - at);
            (self.skip, at) = (self.skip - skipped, at + skipped);
            if at == bytes.len() || frames >= FRAMES {
                break;
            }
            self.length = (self.length.0 << 8 | usize::from(bytes[at]), self.length.1 + 1);
            at += 1;
            if let (length, 3) = self.length {
                (self.skip, self.length, frames) = (REST_OF_HEAD + length, (0, 0), frames + 1);
            }
        }
        self.ration.frames.store(frames, Relaxed);
        self.ration.bytes.store(self.ration.bytes.load(Relaxed) + at, Relaxed);
        self.ration.heard.store(true, Relaxed);
        at
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Rationed<'_, S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.ration.is_spent() {
            return Poll::Pending;
        }
        if self.kept.is_empty() {
            let start = buffer.filled().len();
            ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
            let end = start + self.allow(&buffer.filled()[start..]);
            self.kept = Bytes::copy_from_slice(&buffer.filled()[end..]);
            buffer.set_filled(end);
        } else {
            let mut kept = std::mem::take(&mut self.kept);
            let len = self.allow(&kept[..kept.len().min(buffer.remaining())]);
            buffer.put_slice(&kept.split_to(len));
            self.kept = kept;
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Rationed<'_, S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[test]
    fn a_ration_ends_after_its_frames_however_the_reads_are_cut() {
        let frame = [0, 0, 2, 0, 0, 0, 0, 0, 1, 7, 7];
        let input = [vec![b'P'; PREFACE], frame.repeat(5 * FRAMES + 1)].concat();
        for size in [1, 2, 10, 11, 500, 1 << 16] {
            let ration = Ration::default();
            let mut reader = Rationed::new(&input[..], &ration);
            let (mut output, mut buffer, mut rations) = (Vec::<u8>::new(), vec![0; size], 1);
            while output.len() < input.len() {
                match reader.read(&mut buffer).now_or_never() {
                    Some(len) => output.extend(&buffer[..len.unwrap()]),
                    None => {
                        assert_eq!((output.len() - PREFACE).div_ceil(frame.len()), rations * FRAMES);
                        rations += 1;
                        ration.renew();
                    }
                }
            }
            assert!(output == input && rations == 6);
        }
    }
}
