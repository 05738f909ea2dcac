//! The bottom of the stack: runs one of tonic's routes, and sends its reply.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::HeaderMap;
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;
use tonic::service::Routes;
use tonic_health::pb::health_server::{Health, HealthServer};
use tower::{Service, ServiceExt};

use crate::server::call::{Call, Exchange, Outcome};
use crate::server::inbound::Inbound;
use crate::server::inflate::Encoding;
use crate::service::{Codec, CodecServiceServer, Window, proto};

#[derive(Clone)]
pub struct Deliver(Arc<Services>);

struct Services {
    /// Apart from the others, which spares its calls the router.
    codec: CodecServiceServer<Codec>,
    others: Routes,
}

impl Deliver {
    pub fn new(max_message: u64, health: HealthServer<impl Health>) -> Self {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // So that tools can show an error's details.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let others = Routes::new(health)
            .add_service(reflection().build_v1().expect("the descriptors are generated"))
            .add_service(reflection().build_v1alpha().expect("the descriptors are generated"))
            .prepare();
        Self(Arc::new(Services { codec: Codec::server(max_message), others }))
    }

    async fn deliver(self, call: &Arc<Call>, request: http::Request<h2::RecvStream>) -> Outcome {
        let (mut head, stream) = request.into_parts();
        let encoding = Encoding::of(head.headers.remove("grpc-encoding"))?;
        if call.method.streams_requests() {
            head.extensions.insert::<Arc<dyn Window>>(call.clone());
        }
        let request =
            http::Request::from_parts(head, Body::new(Inbound::new(call.clone(), stream, encoding)));
        let Ok(response) = if call.method.is_codec() {
            self.0.codec.clone().oneshot(request).await
        } else {
            Box::pin(self.0.others.clone().oneshot(request)).await
        };

        let (head, mut body) = response.into_parts();
        check_status(&head.headers)?;
        call.send_headers(http::Response::from_parts(head, ()))?;
        while let Some(frame) = body.frame().await {
            match frame?.into_data() {
                Ok(mut data) => poll_fn(|cx| call.poll_send(cx, &mut data)).await?,
                Err(frame) => {
                    let trailers = frame.into_trailers().unwrap_or_default();
                    check_status(&trailers)?;
                    return call.send_trailers(trailers);
                }
            }
        }
        Err(Status::internal("the reply ended without a status"))
    }
}

/// Takes a failure back out of the headers that tonic has put it in.
fn check_status(headers: &HeaderMap) -> Outcome {
    match headers.get(Status::GRPC_STATUS) {
        Some(code) if code != "0" => Status::from_header_map(headers).map_or(Ok(()), Err),
        _ => Ok(()),
    }
}

impl Service<Exchange> for Deliver {
    type Response = ();
    type Error = Status;
    type Future = BoxFuture<'static, Outcome>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Outcome> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, Exchange { call, request }: Exchange) -> Self::Future {
        let this = self.clone();
        Box::pin(async move {
            let mut delivery = pin!(this.deliver(&call, request));
            // The cancel is looked at first: to tonic it seems a clean end of the requests, and
            // the call would be counted as input that is cut short.
            poll_fn(|cx| match call.poll_cancelled(cx) {
                Poll::Ready(status) => Poll::Ready(Err(status)),
                Poll::Pending => delivery.as_mut().poll(cx),
            })
            .await
        })
    }
}
