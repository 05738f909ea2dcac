//! Gathers small writes. h2 writes and flushes each DATA frame by itself, which is a system call
//! for every small reply, and for every 16 KiB to clients that take no larger frames.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A socket whose `flush` does nothing. It is written to within [`uncorking`].
pub struct Corked<S>(Mutex<Inner<S>>);

struct Inner<S> {
    socket: S,
    held: Vec<u8>,
    capacity: usize,
}

impl<S> Corked<S> {
    /// Up to `capacity` bytes are held back. A write that does not fit goes out uncopied, behind them.
    pub fn new(socket: S, capacity: usize) -> Self {
        Self(Mutex::new(Inner { socket, held: Vec::new(), capacity }))
    }

    /// Whether bytes are still held from an earlier turn, for a socket that was full.
    pub fn is_backed_up(&self) -> bool {
        !self.inner().held.is_empty()
    }

    fn inner(&self) -> MutexGuard<'_, Inner<S>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    fn poll_uncork(&self, cx: &mut Context) -> Poll<io::Result<()>> {
        let mut inner = self.inner();
        while !inner.held.is_empty() {
            ready!(inner.poll_write_behind(cx, &[]))?;
        }
        // An idle connection keeps no buffer.
        inner.held = Vec::new();
        Pin::new(&mut inner.socket).poll_flush(cx)
    }
}

impl<S: AsyncWrite + Unpin> Inner<S> {
    /// Writes once, what is held and then `slices`, and returns how much of `slices` went.
    fn poll_write_behind(&mut self, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        let all = [&[IoSlice::new(&self.held)], slices].concat();
        let written = ready!(Pin::new(&mut self.socket).poll_write_vectored(cx, &all))?;
        if written == 0 {
            return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
        }
        let of_held = written.min(self.held.len());
        self.held.drain(..of_held);
        Poll::Ready(Ok(written - of_held))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for &Corked<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner().socket).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for &Corked<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let mut inner = self.inner();
        let len: usize = slices.iter().map(|slice| slice.len()).sum();
        while inner.held.len() + len > inner.capacity {
            if let written @ 1.. = ready!(inner.poll_write_behind(cx, slices))? {
                return Poll::Ready(Ok(written));
            }
        }
        slices.iter().for_each(|slice| inner.held.extend_from_slice(slice));
        Poll::Ready(Ok(len))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_uncork(cx))?;
        Pin::new(&mut self.inner().socket).poll_shutdown(cx)
    }
}

/// Runs `work`, which writes to `socket`, and sends what it has written each time that it waits.
pub async fn uncorking<S: AsyncWrite + Unpin, T, E: From<io::Error>>(
    socket: &Corked<S>,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|cx| {
        let outcome = work.as_mut().poll(cx);
        match socket.poll_uncork(cx) {
            Poll::Ready(Err(error)) if outcome.is_pending() => Poll::Ready(Err(error.into())),
            _ => outcome,
        }
    })
    .await
}
