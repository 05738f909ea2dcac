//! The gRPC service: messages to plans, and plans to replies, within a call's share of memory.

mod account;
mod advice;
mod batch;
mod budget;
mod bypass;
mod column;
mod documents;
mod enums;
mod job;
mod known_types;
mod plan;
pub mod proto;
mod rows;
mod status;
mod stream;
mod tables;
mod turn;
mod unary;
mod weight;
mod wire;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/server/tensorwire.v1.rs"));
}

use std::sync::Arc;

use futures_util::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming};

pub use self::account::{Account, FLAT_MESSAGE, NARROW_MESSAGE, Part};
pub use self::budget::{Budget, Rank};
pub use self::bypass::{Bypass, EMPTY_MESSAGE};
pub use self::documents::{Catalog, Documents};
use self::generated::codec_service_server::CodecService;
pub use self::generated::codec_service_server::{CodecServiceServer, SERVICE_NAME as CODEC_SERVICE};
pub use self::generated::document_service_server::{DocumentServiceServer, SERVICE_NAME as DOCUMENT_SERVICE};
use self::job::Context;
use self::proto::*;
pub use self::status::{Cause, Refusal};
pub use self::stream::Sender;
pub use self::turn::Turn;
use crate::codec::Spill;

/// Serves the calls. Each must run within [`Account::scope`] and [`Bypass::scope`], and its messages
/// must take that bypass. A stream must have an `Arc<dyn Sender>` among its extensions.
pub struct Codec {
    max_message: u64,
    spill: Option<Arc<dyn Spill>>,
}

impl Codec {
    /// The service, with tonic's own size limit lifted: the server enforces one before tonic
    /// reserves any memory.
    pub fn server(max_message: u64, spill: Option<Arc<dyn Spill>>) -> CodecServiceServer<Self> {
        CodecServiceServer::new(Self { max_message, spill }).max_decoding_message_size(usize::MAX)
    }

    fn context(&self) -> Context {
        Context::new(Account::current(), self.max_message)
    }

    fn stream_context(&self) -> Context {
        self.context().with_spill(self.spill.clone())
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl CodecService for Codec {
    type EncodeStreamStream = BoxStream<'static, Result<EncodeStreamResponse, Status>>;
    type DecodeStreamStream = BoxStream<'static, Result<DecodeStreamResponse, Status>>;
    type ConvertStreamStream = BoxStream<'static, Result<ConvertStreamResponse, Status>>;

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

    async fn encode_rows(&self, request: Request<EncodeRowsRequest>) -> Reply<EncodeRowsResponse> {
        unary::answer(self.context(), request.into_inner()).await
    }

    async fn decode_rows(&self, request: Request<DecodeRowsRequest>) -> Reply<DecodeRowsResponse> {
        unary::answer(self.context(), request.into_inner()).await
    }

    async fn convert_stream(
        &self,
        request: Request<Streaming<ConvertStreamRequest>>,
    ) -> Reply<Self::ConvertStreamStream> {
        stream::convert(self.stream_context(), request).await.map(Response::new)
    }

    async fn encode_stream(
        &self,
        request: Request<Streaming<EncodeStreamRequest>>,
    ) -> Reply<Self::EncodeStreamStream> {
        stream::encode(self.stream_context(), request).await.map(Response::new)
    }

    async fn decode_stream(
        &self,
        request: Request<Streaming<DecodeStreamRequest>>,
    ) -> Reply<Self::DecodeStreamStream> {
        stream::decode(self.stream_context(), request).await.map(Response::new)
    }

    async fn inspect(&self, request: Request<Streaming<InspectRequest>>) -> Reply<InspectResponse> {
        stream::inspect(self.stream_context(), request.into_inner()).await.map(Response::new)
    }
}
