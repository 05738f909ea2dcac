//! CallInPieces: one request and its reply, each serialized and cut into chunks.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, unfold};
use prost::Message;
use tonic::{Request, Status, Streaming};

use super::{Catalog, Mapped, Names};
use crate::service::job::{Context, at_once};
use crate::service::plan::invalid;
use crate::service::proto::call_in_pieces_request::Call;
use crate::service::proto::*;
use crate::service::stream::{self, REPLY_FRAME, Sender};
use crate::service::unary::{self, Done, Job};
use crate::service::weight::Weighed;
use crate::service::{Part, Refusal, wire};

/// Of a reply.
const CHUNK: u64 = 256 << 10;

pub async fn answer(
    mut context: Context,
    catalog: &Catalog,
    request: Request<Streaming<CallInPiecesRequest>>,
) -> Result<BoxStream<'static, Result<CallInPiecesResponse, Status>>, Status> {
    let (sender, mut requests) = stream::open(request);
    let first = requests.message().await?.unwrap_or_default();
    let call = first.call();
    context.account.expect_wide();
    context.account.admit_stream()?;
    context.account.widen().await?;
    let request = join(&context, first, requests).await?;
    (context.finished, context.max_reply) = (request.len() as u64, i32::MAX as u64);
    context.account.promote();
    let reply = match call {
        Call::EncodeDocuments => run::<EncodeDocumentsRequest>(&mut context, catalog, request).await,
        Call::EncodeQuery => run::<EncodeQueryRequest>(&mut context, catalog, request).await,
        Call::DecodeDocuments => run::<DecodeDocumentsRequest>(&mut context, catalog, request).await,
        Call::Unspecified => Err(invalid("call", "must name a call that this server has").into()),
    }?;
    let most = CHUNK.min(context.max_message / 2) as usize;
    let next = move |(mut rest, sender): (Bytes, Arc<dyn Sender>)| async move {
        let wanted = Some(most.min(rest.len())).filter(|&wanted| wanted > 0)?;
        match sender.room(REPLY_FRAME + 1, REPLY_FRAME + wanted).await {
            Ok(room) => {
                let chunk = rest.split_to(wanted.min(room - REPLY_FRAME));
                Some((Ok(CallInPiecesResponse { chunk }), (rest, sender)))
            }
            Err(refusal) => {
                sender.fail(refusal);
                std::future::pending().await
            }
        }
    };
    Ok(unfold((reply, sender), next).boxed())
}

/// The declared size is only a claim, so memory is taken as the chunks come.
async fn join(
    context: &Context,
    mut piece: CallInPiecesRequest,
    mut requests: Streaming<CallInPiecesRequest>,
) -> Result<Bytes, Refusal> {
    let (total, mut joined) = (piece.total_bytes, Vec::new());
    context.account.check(&[(Part::Result, total.saturating_mul(2))])?;
    let disagrees = || invalid("total_bytes", "must be the length of all chunks together").into();
    loop {
        let len = (joined.len() + piece.chunk.len()) as u64;
        if len > total {
            return Err(disagrees());
        } else if len > joined.capacity() as u64 {
            let room = total.min(2 * len);
            context.charge_result(room + joined.len() as u64).await?;
            joined.reserve_exact(room as usize - joined.len());
        }
        joined.extend_from_slice(&piece.chunk);
        piece = match requests.message().await? {
            Some(next) if next.call != 0 || next.total_bytes != 0 => {
                return Err(
                    invalid("call", "is allowed in the first message only, as is `total_bytes`").into()
                );
            }
            Some(next) => next,
            None if len == total => return Ok(joined.into()),
            None => return Err(disagrees()),
        };
    }
}

async fn run<R: Names + Weighed + Message + Default>(
    context: &mut Context,
    catalog: &Catalog,
    request: Bytes,
) -> Result<Bytes, Refusal>
where
    Mapped<R>: Job,
{
    let job = catalog.find(wire::parse::<R>(request)?)?;
    let Done { reply, held, len } = unary::complete(context, job).await?;
    context.finished = 0;
    context.charge_result(held + len).await?;
    let reply = at_once(len, move || reply.encode_to_vec());
    context.account.trim(&[(Part::Parsed, 0), (Part::Result, len)]);
    Ok(reply.into())
}
