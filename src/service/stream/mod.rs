//! EncodeStream, DecodeStream and Inspect: their first messages, and their replies.

mod pump;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use tonic::{Status, Streaming};

pub use self::pump::Window;
use self::pump::{Piece, Pump, Request};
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
        self.header.map_or(Ok(Piece { chunk: self.chunk, labels: Vec::new() }), |_| {
            Err(invalid("header", ONLY_FIRST))
        })
    }
}

impl Request for InspectRequest {
    fn into_piece(self) -> codec::Result<Piece> {
        if self.format != 0 || !self.r#type.is_empty() {
            return Err(invalid(if self.format != 0 { "format" } else { "type" }, ONLY_FIRST));
        }
        Ok(Piece { chunk: self.chunk, labels: Vec::new() })
    }
}

type Replies<T> = BoxStream<'static, Result<T, Status>>;

fn open<R>(mut request: tonic::Request<R>) -> (Arc<dyn Window>, R) {
    (
        request.extensions_mut().remove().expect("the server gives each stream its window"),
        request.into_inner(),
    )
}

pub async fn encode(
    context: Context,
    request: tonic::Request<Streaming<EncodeStreamRequest>>,
) -> Result<Replies<EncodeStreamResponse>, Status> {
    let (window, mut requests) = open(request);
    let first = requests.message().await?.unwrap_or_default();
    let mut header = first.header.ok_or_else(|| invalid("header", "is required in the first message"))?;
    let mut tensor = header.tensor.take().ok_or_else(|| invalid("tensor", "is required in the header"))?;
    let plan = plan::encode(&header, &mut tensor, true)?;
    tensor.labels.extend(first.labels);
    let pump =
        Pump::start(context, plan, requests, Piece { chunk: first.chunk, labels: tensor.labels }).await?;
    Ok(replies(pump, window, |description, piece| EncodeStreamResponse {
        r#type: description.map(|description| description.ty.canonical()).unwrap_or_default(),
        total_bytes: description.and_then(|description| description.total_bytes),
        chunk: piece.chunk,
    }))
}

pub async fn decode(
    context: Context,
    request: tonic::Request<Streaming<DecodeStreamRequest>>,
) -> Result<Replies<DecodeStreamResponse>, Status> {
    let (window, mut requests) = open(request);
    let first = requests.message().await?.unwrap_or_default();
    let header = first.header.unwrap_or_default();
    if !header.encoded.is_empty() || !header.text.is_empty() {
        return Err(invalid("header", "must have no `encoded` or `text`; the tensor goes in chunks").into());
    }
    if header.as_values {
        return Err(invalid("as_values", "is not for streams; ask for element_type FLOAT64").into());
    }
    let pump = Pump::start(
        context,
        plan::decode(&header)?,
        requests,
        Piece { chunk: first.chunk, labels: Vec::new() },
    )
    .await?;
    Ok(replies(pump, window, |description, Piece { chunk, labels }| DecodeStreamResponse {
        header: description.map(plan::describe),
        chunk,
        labels,
    }))
}

/// Works only when the next reply is asked for, so a client that does not read stops its stream.
fn replies<R: Request, T: Send + 'static>(
    pump: Pump<R>,
    window: Arc<dyn Window>,
    reply: fn(Option<&Description>, Piece) -> T,
) -> Replies<T> {
    let next = move |(mut pump, window, first): (Box<Pump<R>>, Arc<dyn Window>, bool)| async move {
        let Some(piece) = pump.next(&*window).await? else { return Ok(None) };
        let reply = reply(pump.transcoder().description().filter(|_| first), piece);
        Ok(Some((reply, (pump, window, false))))
    };
    try_unfold((Box::new(pump), window, true), next).boxed()
}

pub async fn inspect(
    context: Context,
    mut requests: Streaming<InspectRequest>,
) -> Result<InspectResponse, Status> {
    let first = requests.message().await?.unwrap_or_default();
    let plan = plan::read(first.format, &first.r#type, Target::Summary)?;
    let mut pump =
        Pump::start(context, plan, requests, Piece { chunk: first.chunk, labels: Vec::new() }).await?;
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
