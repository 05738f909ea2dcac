//! The admin port: metrics and probes over HTTP/1.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::task::JoinHandle;

use super::socket::Listener;
use super::state::Server;
use crate::spill::Usage;

/// Each connection serves one request within this time, so none can hold its place for long.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_REQUEST: usize = 16 << 10;

/// Past `cap` connections the oldest is closed, so that a probe never waits for a place.
pub async fn serve(server: Arc<Server>, listener: Listener, cap: usize) {
    let mut open = VecDeque::<JoinHandle<()>>::new();
    loop {
        let (socket, _) = listener.next().await;
        open.retain(|task| !task.is_finished());
        if open.len() >= cap
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
            oldest.await.ok();
        }
        let server = server.clone();
        open.push_back(tokio::spawn(async move {
            let service = service_fn(|request: http::Request<_>| {
                std::future::ready(Ok::<_, Infallible>(answer(&server, request.uri().path())))
            });
            let connection = http1::Builder::new()
                .keep_alive(false)
                .max_buf_size(MAX_REQUEST)
                .serve_connection(TokioIo::new(socket), service);
            tokio::time::timeout(PATIENCE, connection).await.ok();
        }));
    }
}

fn metrics(server: &Server) -> String {
    let Usage { used, files, written } = server.disk.usage();
    server.metrics.spilled(used, files, written);
    server.metrics.render(server.budget.used())
}

fn answer(server: &Server, path: &str) -> Response<Full<Bytes>> {
    const TEXT: &str = "text/plain; charset=utf-8";
    const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
    let (status, content_type, body) = match path {
        "/metrics" => (StatusCode::OK, METRICS, metrics(server).into()),
        "/healthz" => (StatusCode::OK, TEXT, "ok\n".into()),
        "/readyz" if server.shutdown.is_ready() => (StatusCode::OK, TEXT, "ready\n".into()),
        "/readyz" => (StatusCode::SERVICE_UNAVAILABLE, TEXT, "draining\n".into()),
        _ => (StatusCode::NOT_FOUND, TEXT, "try /metrics, /healthz or /readyz\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
