//! The bottom of the stack: runs one of tonic's routes, and sends its reply.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;
use tonic::service::Routes;
use tower::{Service, ServiceExt};

use super::exchange::Exchange;
use crate::server::call::{Call, Outcome};
use crate::server::state::Server;
use crate::server::{health, method, reflection};
use crate::service::{
    Cause, Codec, CodecServiceServer, DocumentServiceServer, Documents, Part, Refusal, Sender,
};

/// A reply of this size may take long to send, so the charge for its spare copy is given back first.
const LONG_REPLY: usize = 16 << 10;

#[derive(Clone)]
pub struct Deliver(Arc<Services>);

struct Services {
    /// Apart from the others, which spares their calls the router.
    codec: CodecServiceServer<Codec>,
    documents: DocumentServiceServer<Documents>,
    others: Routes,
}

impl Deliver {
    pub fn new(server: &Server) -> Self {
        let others =
            reflection::add_to(Routes::new(health::service(server.shutdown.unready.clone()))).prepare();
        let spill = (server.config.spill_budget > 0).then(|| Arc::new(server.disk.clone()) as _);
        let max_message = server.config.max_message_size;
        let documents = Documents::server(max_message, server.catalog.clone());
        Self(Arc::new(Services { codec: Codec::server(max_message, spill), documents, others }))
    }

    async fn deliver(self, call: &Arc<Call>, mut request: http::Request<Body>) -> Outcome {
        if call.method.streams_replies {
            request.extensions_mut().insert::<Arc<dyn Sender>>(call.clone());
        }
        let Ok(response) = match call.method.service {
            method::Service::Codec => call.bypass.clone().scope(self.0.codec.clone().oneshot(request)).await,
            method::Service::Documents => {
                call.bypass.clone().scope(self.0.documents.clone().oneshot(request)).await
            }
            _ => Box::pin(self.0.others.clone().oneshot(request)).await,
        };

        let (mut head, mut body) = response.into_parts();
        if let Some(status) = head.extensions.remove::<Status>() {
            return Err(status.into());
        }
        call.send_headers(http::Response::from_parts(head, ()))?;
        while let Some(frame) = body.frame().await {
            match frame?.into_data() {
                Ok(mut framed) => {
                    while !framed.is_empty() {
                        let mut message = call.bypass.next_reply(&mut framed);
                        match (call.method.streams_replies, message.each_ref().map(Bytes::len)) {
                            (false, [framed, (1..)]) => call.account.trim(&[(Part::Sending, framed as u64)]),
                            (false, [(LONG_REPLY..), 0]) => call.account.trim(&[(Part::Result, 0)]),
                            _ => {}
                        }
                        poll_fn(|cx| call.poll_send(cx, &mut message)).await?;
                    }
                }
                Err(frame) => {
                    let trailers = frame.into_trailers().unwrap_or_default();
                    check_status(&trailers)?;
                    return call.send_trailers(StatusCode::OK, trailers);
                }
            }
        }
        Err(Cause::Internal.because("the reply ended without a status"))
    }
}

/// Finds a failure of tonic's own. Those of the services go to [`Call::fail`].
fn check_status(headers: &HeaderMap) -> Outcome {
    match headers.get(Status::GRPC_STATUS) {
        Some(code) if code != "0" => {
            Status::from_header_map(headers).map_or(Ok(()), |status| Err(status.into()))
        }
        _ => Ok(()),
    }
}

impl Service<Exchange> for Deliver {
    type Response = ();
    type Error = Refusal;
    type Future = BoxFuture<'static, Outcome>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Outcome> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, Exchange { call, mut head, requests }: Exchange) -> Self::Future {
        let this = self.clone();
        Box::pin(async move {
            let body = requests.into_body(head.headers.remove("grpc-encoding"))?;
            let mut delivery = pin!(this.deliver(&call, http::Request::from_parts(head, body)));
            poll_fn(|cx| {
                if let Poll::Ready(refusal) = call.poll_failure(cx) {
                    return Poll::Ready(Err(refusal));
                }
                call.server.resident.look();
                // Whatever waits for the client starts the clock again.
                call.stall.stop();
                delivery.as_mut().poll(cx)
            })
            .await
        })
    }
}
