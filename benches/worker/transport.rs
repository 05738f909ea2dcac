//! The sockets and windows of the benchmarks' clients and echo servers, which are alike for every peer.

use std::convert::Infallible;
use std::os::fd::AsFd;

use futures_util::TryStreamExt;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;
use tonic::body::Body;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::transport::{Channel, Endpoint};
use tower::Service;

pub const CHUNK: usize = 256 << 10;
const WINDOW: u32 = 4 << 20;

/// The fastest settings for loopback: no delay, and no pacing.
pub fn tune(socket: &impl AsFd) {
    let socket = socket2::SockRef::from(socket);
    socket.set_tcp_nodelay(true).unwrap();
    #[cfg(target_os = "linux")]
    if socket.peer_addr().unwrap().as_socket().unwrap().ip().is_loopback() {
        socket.set_tcp_congestion(b"reno").unwrap();
    }
}

pub async fn channel(address: &str) -> Channel {
    let (address, endpoint) =
        (address.to_owned(), Endpoint::from_static("http://localhost").max_frame_size(1 << 20));
    let endpoint = endpoint.initial_stream_window_size(16 << 20).initial_connection_window_size(64 << 20);
    let open = async |address: String| {
        let socket = match address.strip_prefix("unix:") {
            Some(path) => Either::Left(UnixStream::connect(path).await?),
            None => Either::Right(TcpStream::connect(address).await.inspect(tune)?),
        };
        std::io::Result::Ok(TokioIo::new(socket))
    };
    endpoint.connect_with_connector(tower::service_fn(move |_| open(address.clone()))).await.unwrap()
}

/// Prints its address.
pub fn serve<S>(service: S)
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap();
    let serve = runtime.spawn(async move {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        println!("{}", incoming.local_addr().unwrap());
        let server =
            Server::builder().initial_stream_window_size(WINDOW).initial_connection_window_size(WINDOW);
        server.max_frame_size(1 << 20).serve_with_incoming(service, incoming.inspect_ok(tune)).await
    });
    runtime.block_on(serve).unwrap().unwrap();
}
