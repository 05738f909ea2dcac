//! Gives h2 a connection's bytes a ration at a time.
//!
//! h2 queues all that it can read, and a frame of ten bytes takes hundreds there, for as long as
//! the connection lasts. Between two rations its queues are emptied into the calls' inboxes, where
//! bytes are packed and charged.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const FRAMES: usize = 64;
const BYTES: usize = 256 << 10;
/// What a client sends before its first frame.
const PREFACE: usize = 24;
/// A frame's length, type, flags and stream.
const HEAD: usize = 9;
const DATA: u8 = 0;
const RST_STREAM: u8 = 3;
/// No frame has this type, so h2 passes over it.
const UNKNOWN: u8 = 0xff;
/// Resets that are remembered. Data follows its reset within one burst of the client's writes.
const RESETS: usize = 1024;

/// What has been read of the present ration.
#[derive(Default)]
pub struct Ration {
    frames: AtomicUsize,
    bytes: AtomicUsize,
    heard: AtomicBool,
    hidden: AtomicU64,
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

    /// Bytes of data that h2 has not seen, in all rations. The client never gets their room back.
    pub fn hidden(&self) -> u64 {
        self.hidden.load(Relaxed)
    }
}

pub struct Rationed<'a, S> {
    socket: S,
    ration: &'a Ration,
    /// Bytes before the next frame.
    skip: usize,
    /// Read from the socket, but past the ration, or only part of a frame's head.
    kept: BytesMut,
    /// The streams that the client reset last.
    resets: VecDeque<u32>,
}

impl<'a, S> Rationed<'a, S> {
    pub fn new(socket: S, ration: &'a Ration) -> Self {
        Self { socket, ration, skip: PREFACE, kept: BytesMut::new(), resets: VecDeque::new() }
    }

    /// Counts the frames that begin in `bytes`, and returns how many bytes the ration allows, up to `room`.
    fn allow(&mut self, bytes: &mut [u8], room: usize) -> usize {
        let (mut frames, mut at, end) = (self.ration.frames.load(Relaxed), 0, room.min(bytes.len()));
        loop {
            let skipped = self.skip.min(end - at);
            (self.skip, at) = (self.skip - skipped, at + skipped);
            let Some(head) = bytes[at..].first_chunk_mut().filter(|_| at < end && frames < FRAMES) else {
                break;
            };
            (self.skip, frames) = (HEAD + self.screen(head), frames + 1);
        }
        self.ration.frames.store(frames, Relaxed);
        self.ration.bytes.store(self.ration.bytes.load(Relaxed) + at, Relaxed);
        self.ration.heard.store(true, Relaxed);
        at
    }

    /// Returns a frame's length, and hides the frame if it is data of a stream that the client has reset.
    /// Netty sends such data, and h2 ends the whole connection for it if the reset has crossed one of ours.
    fn screen(&mut self, head: &mut [u8; HEAD]) -> usize {
        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize;
        let stream = u32::from_be_bytes([head[5], head[6], head[7], head[8]]);
        match head[3] {
            RST_STREAM => {
                self.resets.truncate(RESETS - 1);
                self.resets.push_front(stream);
            }
            DATA if self.resets.contains(&stream) => {
                head[3] = UNKNOWN;
                self.ration.hidden.fetch_add(length as u64, Relaxed);
            }
            _ => {}
        }
        length
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Rationed<'_, S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.ration.is_spent() {
            return Poll::Pending;
        }
        let start = buffer.filled().len();
        loop {
            let mut kept = std::mem::take(&mut self.kept);
            let len = if kept.is_empty() { 0 } else { self.allow(&mut kept, buffer.remaining()) };
            buffer.put_slice(&kept[..len]);
            kept.advance(len);
            self.kept = if kept.is_empty() { BytesMut::new() } else { kept };
            if buffer.filled().len() > start {
                return Poll::Ready(Ok(()));
            }
            ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
            let read = &mut buffer.filled_mut()[start..];
            if read.is_empty() {
                return Poll::Ready(Ok(()));
            }
            let len = if self.kept.is_empty() { self.allow(read, usize::MAX) } else { 0 };
            self.kept.extend_from_slice(&read[len..]);
            buffer.set_filled(start + len);
        }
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
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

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

    #[tokio::test]
    async fn only_data_after_its_streams_reset_is_hidden_however_the_bytes_arrive() {
        let frame = |kind, stream| [0, 0, 4, kind, 0, 0, 0, 0, stream, 0, 0, 0, 8];
        let frames =
            |late| [frame(DATA, 1), frame(RST_STREAM, 1), frame(DATA, 3), frame(late, 1), frame(8, 1)];
        let [input, expected] =
            [DATA, UNKNOWN].map(|late| [&[b'P'; PREFACE], frames(late).as_flattened()].concat());
        for size in 1..input.len() {
            let ((mut client, socket), ration) = (tokio::io::duplex(size), Ration::default());
            let (mut reader, mut output) = (Rationed::new(socket, &ration), Vec::new());
            let sending = async {
                client.write_all(&input).await?;
                client.shutdown().await
            };
            tokio::try_join!(sending, reader.read_to_end(&mut output)).unwrap();
            assert_eq!((&output, ration.hidden()), (&expected, 4));
        }
    }
}
