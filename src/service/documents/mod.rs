//! The calls that apply mappings.

mod decode;
mod encode;
mod pieces;

use std::sync::{Arc, PoisonError, RwLock};

use futures_util::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::generated::document_service_server::{DocumentService, DocumentServiceServer};
use super::job::Context;
use super::proto::{self, *};
use super::unary::{self, Job};
use super::{Account, Cause, Refusal, Reply};
use crate::documents::{Mapping, Mappings, Reason};

/// The mappings that are in use. A call keeps those that it began with.
#[derive(Default)]
pub struct Catalog(RwLock<Option<Arc<Mappings>>>);

impl Catalog {
    pub fn replace(&self, mappings: Mappings) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(mappings.into());
    }

    fn current(&self) -> Option<Arc<Mappings>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Gives a request the mapping that it names.
    fn find<R: Names>(&self, request: R) -> Result<Mapped<R>, Refusal> {
        let (name, digest) = request.mapping();
        let none = || Reason::UnknownMapping.says("there are no mappings; start the server with --mappings");
        let mapping = self.current().ok_or_else(none)?.get(name)?.clone();
        if !digest.is_empty() && digest != mapping.digest() {
            let problem = format!("the mapping has changed, and its digest is now {}", mapping.digest());
            return Err(Cause::MappingChanged.because(problem));
        }
        Ok(Mapped { mapping, request })
    }
}

/// A request with its mapping.
struct Mapped<R> {
    mapping: Arc<Mapping>,
    request: R,
}

trait Names {
    /// The name, and the digest that is asked for.
    fn mapping(&self) -> (&str, &str);
}

macro_rules! names {
    ($($request:ty),*) => {$(
        impl Names for $request {
            fn mapping(&self) -> (&str, &str) {
                (&self.mapping, &self.digest)
            }
        }
    )*};
}

names!(EncodeDocumentsRequest, EncodeQueryRequest, DecodeDocumentsRequest);

/// Serves the calls, on the same terms as [`Codec`](super::Codec).
pub struct Documents {
    max_message: u64,
    catalog: Arc<Catalog>,
}

impl Documents {
    pub fn server(max_message: u64, catalog: Arc<Catalog>) -> DocumentServiceServer<Self> {
        DocumentServiceServer::new(Self { max_message, catalog }).max_decoding_message_size(usize::MAX)
    }

    fn context(&self) -> Context {
        Context::new(Account::current(), self.max_message)
    }

    async fn answer<R: Names>(&self, request: Request<R>) -> Reply<<Mapped<R> as Job>::Reply>
    where
        Mapped<R>: Job,
    {
        unary::answer(self.context(), self.catalog.find(request.into_inner())?).await
    }
}

#[tonic::async_trait]
impl DocumentService for Documents {
    type CallInPiecesStream = BoxStream<'static, Result<CallInPiecesResponse, Status>>;

    async fn encode_documents(
        &self,
        request: Request<EncodeDocumentsRequest>,
    ) -> Reply<EncodeDocumentsResponse> {
        self.answer(request).await
    }

    async fn encode_query(&self, request: Request<EncodeQueryRequest>) -> Reply<EncodeQueryResponse> {
        self.answer(request).await
    }

    async fn decode_documents(
        &self,
        request: Request<DecodeDocumentsRequest>,
    ) -> Reply<DecodeDocumentsResponse> {
        self.answer(request).await
    }

    async fn list_mappings(&self, _: Request<ListMappingsRequest>) -> Reply<ListMappingsResponse> {
        unary::answer(self.context(), self.catalog.current().unwrap_or_default()).await
    }

    async fn call_in_pieces(
        &self,
        request: Request<Streaming<CallInPiecesRequest>>,
    ) -> Reply<Self::CallInPiecesStream> {
        pieces::answer(self.context(), &self.catalog, request).await.map(Response::new)
    }
}

impl Job for Arc<Mappings> {
    type Reply = ListMappingsResponse;
    const STREAMS: &str = "a larger --max-message-size";

    async fn run(self, _: &mut Context) -> Result<(ListMappingsResponse, u64), Refusal> {
        let target = |name: &str, ty, column: &str| mapping::Target {
            name: name.to_owned(),
            r#type: ty,
            column: column.to_owned(),
        };
        let describe = |(name, own): (&str, &Arc<Mapping>)| proto::Mapping {
            name: name.to_owned(),
            digest: own.digest().to_owned(),
            document_type: own.document_type().unwrap_or_default().to_owned(),
            namespace: own.namespace().unwrap_or_default().to_owned(),
            update: own.updates(),
            fields: own.fields().map(|(name, ty, column)| target(name, ty, column)).collect(),
            inputs: own
                .inputs()
                .map(|(name, ty, column)| target(name, ty.unwrap_or_default(), column))
                .collect(),
        };
        let reply = ListMappingsResponse { mappings: self.iter().map(describe).collect() };
        let held = 4 * prost::Message::encoded_len(&reply) as u64;
        Ok((reply, held))
    }
}
