//! The gRPC service: messages to plans, and plans to replies, within a call's share of memory.

mod account;
mod batch;
mod budget;
mod job;
mod plan;
pub mod proto;
mod status;
mod stream;
mod unary;
mod weight;
mod wire;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/server/tensorwire.v1.rs"));
}

use futures_util::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming};

pub use self::account::{Account, Part};
pub use self::budget::Budget;
use self::generated::codec_service_server::CodecService;
pub use self::generated::codec_service_server::{CodecServiceServer, SERVICE_NAME};
use self::job::Context;
use self::proto::*;
pub use self::status::{Cause, Refusal, reason_of};
pub use self::stream::Window;

/// Serves the calls. Each must run within [`Account::scope`], and a stream must have an
/// `Arc<dyn Window>` among its extensions.
pub struct Codec {
    max_message: u64,
}

impl Codec {
    /// The service, with tonic's own size limit lifted: the server enforces one before tonic
    /// reserves any memory.
    pub fn server(max_message: u64) -> CodecServiceServer<Self> {
        CodecServiceServer::new(Self { max_message }).max_decoding_message_size(usize::MAX)
    }

    fn context(&self) -> Context {
        Context::new(Account::current(), self.max_message)
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl CodecService for Codec {
    type EncodeStreamStream = BoxStream<'static, Result<EncodeStreamResponse, Status>>;
    type DecodeStreamStream = BoxStream<'static, Result<DecodeStreamResponse, Status>>;

    async fn encode(&self, request: Request<EncodeRequest>) -> Reply<EncodeResponse> {
        unary::answer(self.context(), request.into_inner()).await
    }

    async fn decode(&self, request: Request<DecodeRequest>) -> Reply<DecodeResponse> {
        unary::answer(self.context(), request.into_inner()).await
    }

    async fn convert(&self, request: Request<ConvertRequest>) -> Reply<ConvertResponse> {
        unary::answer(self.context(), request.into_inner()).await
    }

    async fn encode_batch(&self, request: Request<EncodeBatchRequest>) -> Reply<EncodeBatchResponse> {
        use encode_batch_response::{Result, result::Outcome};
        let wrap = |item: batch::Item<_>| Result {
            outcome: Some(item.map_or_else(Outcome::Error, Outcome::Response)),
        };
        let results = batch::answer(self.context(), request.into_inner().requests, wrap).await?;
        Ok(Response::new(EncodeBatchResponse { results }))
    }

    async fn decode_batch(&self, request: Request<DecodeBatchRequest>) -> Reply<DecodeBatchResponse> {
        use decode_batch_response::{Result, result::Outcome};
        let wrap = |item: batch::Item<_>| Result {
            outcome: Some(item.map_or_else(Outcome::Error, Outcome::Response)),
        };
        let results = batch::answer(self.context(), request.into_inner().requests, wrap).await?;
        Ok(Response::new(DecodeBatchResponse { results }))
    }

    async fn encode_stream(
        &self,
        request: Request<Streaming<EncodeStreamRequest>>,
    ) -> Reply<Self::EncodeStreamStream> {
        stream::encode(self.context(), request).await.map(Response::new)
    }

    async fn decode_stream(
        &self,
        request: Request<Streaming<DecodeStreamRequest>>,
    ) -> Reply<Self::DecodeStreamStream> {
        stream::decode(self.context(), request).await.map(Response::new)
    }

    async fn inspect(&self, request: Request<Streaming<InspectRequest>>) -> Reply<InspectResponse> {
        stream::inspect(self.context(), request.into_inner()).await.map(Response::new)
    }
}
