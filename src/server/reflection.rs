//! Reflection. tonic's own knows the descriptors, but ends the stream at a name that it lacks. So
//! each question is put to it as a call of its own, and a failure becomes an `error_response`.

use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use tonic::body::Body;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic::{Request, Response, Status, Streaming};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::server_reflection_server::{ServerReflection, ServerReflectionServer};
use tonic_reflection::pb::v1::{ErrorResponse, ServerReflectionRequest, ServerReflectionResponse};
use tonic_reflection::pb::v1alpha;
use tower::Service;

use super::method::DESCRIPTORS;
use crate::service::{Account, Part};

/// The largest answer, which is a file's descriptor, as it is made and as it is sent.
const ANSWER: u64 = 64 << 10;

pub fn add_to(routes: Routes) -> Routes {
    let mut builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
    // The last is there so that tools can show an error's details.
    for set in DESCRIPTORS.into_iter().chain([tonic_types::pb::FILE_DESCRIPTOR_SET]) {
        builder = builder.register_encoded_file_descriptor_set(set);
    }
    let index = Routes::new(builder.build_v1().expect("the descriptors are generated"));
    let service = ServerReflectionServer::new(Reflection(index.prepare()));
    routes.add_service(service.clone()).add_service(Alpha(service))
}

struct Reflection(Routes);

async fn answer(index: Routes, question: ServerReflectionRequest) -> ServerReflectionResponse {
    let ask = async {
        let mut client = ServerReflectionClient::new(index);
        let mut answers = client.server_reflection_info(stream::iter([question.clone()])).await?.into_inner();
        answers.message().await?.ok_or_else(|| Status::internal("there is no answer"))
    };
    ask.await.unwrap_or_else(|status| ServerReflectionResponse {
        valid_host: question.host.clone(),
        original_request: Some(question),
        message_response: Some(MessageResponse::ErrorResponse(ErrorResponse {
            error_code: status.code().into(),
            error_message: status.message().to_owned(),
        })),
    })
}

#[tonic::async_trait]
impl ServerReflection for Reflection {
    type ServerReflectionInfoStream = BoxStream<'static, Result<ServerReflectionResponse, Status>>;

    async fn server_reflection_info(
        &self,
        request: Request<Streaming<ServerReflectionRequest>>,
    ) -> Result<Response<Self::ServerReflectionInfoStream>, Status> {
        Account::current().charge(&[(Part::Sending, ANSWER)])?;
        let index = self.0.clone();
        let answers = request.into_inner().and_then(move |question| {
            let index = index.clone();
            async move { Ok(answer(index, question).await) }
        });
        Ok(Response::new(answers.boxed()))
    }
}

/// The same service under its older name, whose messages are the same on the wire.
#[derive(Clone)]
struct Alpha<S>(S);

impl<S> NamedService for Alpha<S> {
    const NAME: &str = v1alpha::server_reflection_server::SERVICE_NAME;
}

impl<S: Service<http::Request<Body>>> Service<http::Request<Body>> for Alpha<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, cx: &mut Context) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> S::Future {
        *request.uri_mut() =
            http::Uri::from_static("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo");
        self.0.call(request)
    }
}
