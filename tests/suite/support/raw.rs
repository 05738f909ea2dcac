//! A client that speaks HTTP/2 itself, and so chooses its frames and its pace.

use std::future::poll_fn;
use std::time::Duration;

use bytes::Bytes;
use h2::SendStream;
use h2::client::{Builder, ResponseFuture, SendRequest};
use tokio::net::TcpStream;
use tonic::{Code, Status};

use super::process::Server;

#[derive(Clone)]
pub struct Raw(SendRequest<Bytes>);

impl Raw {
    /// With a window of 1 MiB for each call, and calls that are not read do not hold up the others.
    pub async fn connect(server: &Server) -> Self {
        let socket = TcpStream::connect(&server.grpc).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let mut settings = Builder::new();
        settings.initial_window_size(1 << 20).initial_connection_window_size(1 << 30).max_frame_size(1 << 20);
        settings.max_concurrent_reset_streams(4096).max_local_error_reset_streams(None);
        let (sender, connection) = settings.handshake(socket).await.unwrap();
        tokio::spawn(connection);
        Self(sender)
    }

    pub async fn open(&self, head: http::Request<()>) -> (ResponseFuture, SendStream<Bytes>) {
        self.0.clone().ready().await.unwrap().send_request(head, false).unwrap()
    }

    /// Sends each of `frames` as it is, and returns the reply's bytes.
    pub async fn call(&self, head: http::Request<()>, frames: Vec<Bytes>) -> Result<Vec<u8>, Status> {
        let (response, mut body) = self.open(head).await;
        let mut reply = Vec::new();
        let sending = send(&mut body, frames, Duration::ZERO);
        let ((), outcome) = tokio::join!(sending, receive(response, None, |data| reply.extend(data)));
        outcome.map(|()| reply)
    }
}

/// Sends `frames` with a pause after each, and then the end. Stops if the server has ended the call.
pub async fn send(body: &mut SendStream<Bytes>, frames: impl IntoIterator<Item = Bytes>, pause: Duration) {
    for mut frame in frames {
        while !frame.is_empty() {
            body.reserve_capacity(frame.len());
            while body.capacity() == 0 {
                let Some(Ok(_)) = poll_fn(|cx| body.poll_capacity(cx)).await else { return };
            }
            if body.send_data(frame.split_to(body.capacity().min(frame.len())), false).is_err() {
                return;
            }
        }
        tokio::task::coop::consume_budget().await;
        if !pause.is_zero() && tokio::time::timeout(pause, poll_fn(|cx| body.poll_reset(cx))).await.is_ok() {
            return;
        }
    }
    body.send_data(Bytes::new(), true).ok();
}

/// Reads the reply, at `rate` bytes a second if that is given, and returns the status.
pub async fn receive(
    response: ResponseFuture,
    rate: Option<usize>,
    mut take: impl FnMut(Bytes),
) -> Result<(), Status> {
    let broken = |error: h2::Error| Status::unknown(error.to_string());
    let (head, mut body) = response.await.map_err(broken)?.into_parts();
    let status = match Status::from_header_map(&head.headers) {
        Some(status) => status,
        None => {
            while let Some(data) = body.data().await {
                let data = data.map_err(broken)?;
                let len = data.len();
                take(data);
                if let Some(rate) = rate {
                    tokio::time::sleep(Duration::from_secs_f64(len as f64 / rate as f64)).await;
                }
                body.flow_control().release_capacity(len).map_err(broken)?;
            }
            Status::from_header_map(&body.trailers().await.map_err(broken)?.unwrap()).unwrap()
        }
    };
    if status.code() == Code::Ok { Ok(()) } else { Err(status) }
}

/// A message with its gRPC prefix, compressed with gzip or zstd.
pub fn compressed(encoding: &str, message: &[u8]) -> Bytes {
    let packed = if encoding == "zstd" {
        zstd::encode_all(message, 1).unwrap()
    } else {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, message).unwrap();
        encoder.finish().unwrap()
    };
    [&[1], &(packed.len() as u32).to_be_bytes()[..], &packed].concat().into()
}

pub fn with_encoding(mut head: http::Request<()>, encoding: &str) -> http::Request<()> {
    head.headers_mut().insert("grpc-encoding", encoding.parse().unwrap());
    head
}
