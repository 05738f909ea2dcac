//! The calls that stream: their first messages, and their replies.

mod pump;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, unfold};
use tonic::{Status, Streaming};

use self::pump::{Piece, Pump, Request};
pub use self::pump::{REPLY_FRAME, Sender};
use super::job::{self, Context};
use super::plan::{self, invalid};
use super::proto::*;
use crate::codec::{self, Description, Target};

const ONLY_FIRST: &str = "is allowed in the first message only";

impl Request for EncodeStreamRequest {
    fn into_piece(self) -> codec::Result<Piece> {
        self.header.map_or(Ok(Piece { chunk: self.chunk, labels: self.labels }), |_| {
            Err(invalid("header", ONLY_FIRST))
        })
    }
}

impl Request for DecodeStreamRequest {
    fn into_piece(self) -> codec::Result<Piece> {
        self.header.map_or(Ok(self.chunk.into()), |_| Err(invalid("header", ONLY_FIRST)))
    }
}

impl Request for ConvertStreamRequest {
    fn into_piece(self) -> codec::Result<Piece> {
        self.header.map_or(Ok(self.chunk.into()), |_| Err(invalid("header", ONLY_FIRST)))
    }
}

impl Request for InspectRequest {
    fn into_piece(self) -> codec::Result<Piece> {
        if self.format != 0 || !self.r#type.is_empty() {
            return Err(invalid(if self.format != 0 { "format" } else { "type" }, ONLY_FIRST));
        }
        Ok(self.chunk.into())
    }
}

type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub fn open<R>(mut request: tonic::Request<R>) -> (Arc<dyn Sender>, R) {
    (
        request.extensions_mut().remove().expect("the server gives each stream its sender"),
        request.into_inner(),
    )
}

pub async fn encode(
    context: Context,
    request: tonic::Request<Streaming<EncodeStreamRequest>>,
) -> Result<Replies<EncodeStreamResponse>, Status> {
    let (sender, mut requests) = open(request);
    let first = requests.message().await?.unwrap_or_default();
    let mut header = first.header.ok_or_else(|| invalid("header", "is required in the first message"))?;
    let mut tensor = header.tensor.take().ok_or_else(|| invalid("tensor", "is required in the header"))?;
    let plan = plan::encode(&header, &mut tensor, true)?;
    tensor.labels.extend(first.labels);
    let pump =
        Pump::start(context, plan, requests, Piece { chunk: first.chunk, labels: tensor.labels }).await?;
    Ok(replies(pump, sender, encoded_reply))
}

pub async fn decode(
    context: Context,
    request: tonic::Request<Streaming<DecodeStreamRequest>>,
) -> Result<Replies<DecodeStreamResponse>, Status> {
    let (sender, mut requests) = open(request);
    let first = requests.message().await?.unwrap_or_default();
    let header = first.header.unwrap_or_default();
    check_bare(&header.encoded, &header.text)?;
    if header.as_values {
        return Err(invalid("as_values", "is not for streams; ask for element_type FLOAT64").into());
    }
    let pump = Pump::start(context, plan::decode(&header)?, requests, first.chunk.into()).await?;
    Ok(replies(pump, sender, |description, Piece { chunk, labels }| DecodeStreamResponse {
        header: description.map(plan::describe),
        chunk,
        labels,
    }))
}

pub async fn convert(
    context: Context,
    request: tonic::Request<Streaming<ConvertStreamRequest>>,
) -> Result<Replies<ConvertStreamResponse>, Status> {
    let (sender, mut requests) = open(request);
    let first = requests.message().await?.unwrap_or_default();
    let header = first.header.ok_or_else(|| invalid("header", "is required in the first message"))?;
    check_bare(&header.encoded, &header.text)?;
    let pump = Pump::start(context, plan::convert(&header)?, requests, first.chunk.into()).await?;
    Ok(replies(pump, sender, |description, piece| {
        let EncodeStreamResponse { r#type, total_bytes, chunk } = encoded_reply(description, piece);
        ConvertStreamResponse { r#type, total_bytes, chunk }
    }))
}

fn encoded_reply(description: Option<&Description>, piece: Piece) -> EncodeStreamResponse {
    EncodeStreamResponse {
        r#type: description.map(|description| description.ty.canonical()).unwrap_or_default(),
        total_bytes: description.and_then(|description| description.total_bytes),
        chunk: piece.chunk,
    }
}

fn check_bare(encoded: &[u8], text: &str) -> codec::Result<()> {
    if encoded.is_empty() && text.is_empty() {
        return Ok(());
    }
    Err(invalid("header", "must have no `encoded` or `text`; the tensor goes in chunks"))
}

/// Works only when the next reply is asked for, so a client that does not read stops its stream.
fn replies<R: Request, T: Send + 'static>(
    pump: Pump<R>,
    sender: Arc<dyn Sender>,
    reply: fn(Option<&Description>, Piece) -> T,
) -> Replies<T> {
    let next = move |(mut pump, sender, first): (Box<Pump<R>>, Arc<dyn Sender>, bool)| async move {
        let piece = match pump.next(&*sender).await {
            Ok(piece) => piece?,
            Err(refusal) => {
                sender.fail(refusal);
                return std::future::pending().await;
            }
        };
        let reply = reply(pump.transcoder().description().filter(|_| first), piece);
        Some((Ok(reply), (pump, sender, false)))
    };
    unfold((Box::new(pump), sender, true), next).boxed()
}

pub async fn inspect(
    context: Context,
    mut requests: Streaming<InspectRequest>,
) -> Result<InspectResponse, Status> {
    let first = requests.message().await?.unwrap_or_default();
    let plan = plan::read(first.format, &first.r#type, Target::Summary)?;
    let mut pump = Pump::start(context, plan, requests, first.chunk.into()).await?;
    pump.run_to_end().await?;
    let summary = pump.transcoder().summary().unwrap_or_default();
    Ok(InspectResponse {
        r#type: job::description(pump.transcoder()).ty.canonical(),
        cell_count: summary.cell_count,
        block_count: summary.block_count,
        nan_count: summary.nan_count,
        infinite_count: summary.infinite_count,
        zero_count: summary.zero_count,
        min: summary.min,
        max: summary.max,
        sum: summary.sum,
        trace: summary.trace,
    })
}
