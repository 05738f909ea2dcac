//! gRPC's health service. tonic's own ends a `Watch` of an unknown service, which must stay open.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

use crate::service::{CODEC_SERVICE, Cause, DOCUMENT_SERVICE};

pub fn service(unready: CancellationToken) -> HealthServer<impl Health> {
    HealthServer::new(Readiness { unready })
}

struct Readiness {
    unready: CancellationToken,
}

impl Readiness {
    fn status(&self, request: &Request<HealthCheckRequest>) -> ServingStatus {
        match request.get_ref().service.as_str() {
            "" | CODEC_SERVICE | DOCUMENT_SERVICE if self.unready.is_cancelled() => ServingStatus::NotServing,
            "" | CODEC_SERVICE | DOCUMENT_SERVICE => ServingStatus::Serving,
            _ => ServingStatus::ServiceUnknown,
        }
    }
}

fn reply(status: ServingStatus) -> HealthCheckResponse {
    HealthCheckResponse { status: status.into() }
}

#[tonic::async_trait]
impl Health for Readiness {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        match self.status(&request) {
            ServingStatus::ServiceUnknown => Err(Cause::UnknownService
                .because(format!("the services are \"\", {CODEC_SERVICE} and {DOCUMENT_SERVICE}"))
                .into()),
            status => Ok(Response::new(reply(status))),
        }
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let (first, unready) = (self.status(&request), self.unready.clone());
        let change = stream::once(unready.cancelled_owned()).map(|()| ServingStatus::NotServing);
        let statuses = stream::iter([first]).chain(change.take(usize::from(first == ServingStatus::Serving)));
        Ok(Response::new(statuses.map(reply).map(Ok).chain(stream::pending()).boxed()))
    }
}
