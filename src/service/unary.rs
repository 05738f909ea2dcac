//! Encode, Decode and Convert: one message in and one out.

use std::mem::take;
use std::time::Instant;

use bytes::Bytes;
use prost::Message;
use tonic::{Response, Status};

use super::job::{self, Context, LABEL_RUN};
use super::proto::*;
use super::{Cause, Part, Refusal, plan, weight};
use crate::codec::{self, Converter, ElementType, Format, Layout, Plan, Target};

/// A request for one tensor, alone or in a batch.
pub trait Job: Send {
    type Reply: Message;
    /// What to use when the reply does not fit in a message.
    const STREAMS: &str;

    /// Returns the reply, and about how much memory it holds.
    fn run(self, context: &mut Context) -> impl Future<Output = Result<(Self::Reply, u64), Refusal>> + Send;
}

/// A reply with its sizes in memory and on the wire.
pub struct Done<Reply> {
    pub reply: Reply,
    pub held: u64,
    pub len: u64,
}

/// Does a job whose reply must fit in one message.
pub async fn complete<J: Job>(context: &mut Context, job: J) -> Result<Done<J::Reply>, Refusal> {
    let (reply, held) = job.run(context).await.map_err(|refusal| refusal.with_way_out(J::STREAMS))?;
    let (len, limit) = (reply.encoded_len() as u64, context.max_reply);
    if len > limit {
        let message = format!("the reply is too large: it takes {len} bytes, and the limit is {limit}");
        return Err(Cause::ReplyTooLarge.because(message).with_way_out(J::STREAMS));
    }
    Ok(Done { reply, held, len })
}

pub async fn answer<J: Job>(mut context: Context, job: J) -> Result<Response<J::Reply>, Status> {
    let Done { reply, held, len } = complete(&mut context, job).await?;
    charge_reply(&context, held, len)?;
    Ok(Response::new(reply))
}

/// The request is freed by now, and the reply is about to be copied into its frame.
pub fn charge_reply(context: &Context, held: u64, len: u64) -> Result<(), Refusal> {
    context.account.charge(&[
        (Part::Received, 0),
        (Part::Parsed, 0),
        (Part::Result, held),
        (Part::Sending, len),
    ])
}

impl Job for EncodeRequest {
    type Reply = EncodeResponse;
    const STREAMS: &str = "EncodeStream";

    async fn run(mut self, context: &mut Context) -> Result<(EncodeResponse, u64), Refusal> {
        let mut tensor = self.tensor.take().ok_or_else(|| plan::invalid("tensor", "is required"))?;
        let plan = plan::encode(&self, &mut tensor, false)?;
        let labels = take(&mut tensor.labels);
        let input =
            if tensor.values.is_empty() { &tensor.data[..] } else { bytemuck::cast_slice(&tensor.values) };
        write(context, plan, labels, input).await
    }
}

impl Job for ConvertRequest {
    type Reply = ConvertResponse;
    const STREAMS: &str = "ConvertStream";

    async fn run(self, context: &mut Context) -> Result<(ConvertResponse, u64), Refusal> {
        let plan = plan::convert(&self)?;
        let input = plan::payload(&plan, &self.encoded, &self.text)?;
        let (EncodeResponse { encoded, text, r#type }, held) =
            write(context, plan, Vec::new(), input).await?;
        Ok((ConvertResponse { encoded, text, r#type }, held))
    }
}

/// Writes one of Vespa's forms.
async fn write(
    context: &mut Context,
    plan: Plan,
    labels: Vec<String>,
    input: &[u8],
) -> Result<(EncodeResponse, u64), Refusal> {
    let binary = plan.target == Target::Encoded(Format::Binary);
    let mut transcoder = context.transcoder(plan, context.max_message)?;
    context.push_labels(&mut transcoder, labels).await?;
    let bytes = context.run(&mut transcoder, input, context.max_message).await?.bytes;
    let r#type = job::description(&transcoder).ty.canonical();
    let held = (bytes.capacity() + r#type.capacity()) as u64;
    let (encoded, text) = if binary {
        (bytes.into(), String::new())
    } else {
        (Bytes::new(), String::from_utf8(bytes).expect("the text forms are UTF-8"))
    };
    Ok((EncodeResponse { encoded, text, r#type }, held))
}

impl Job for DecodeRequest {
    type Reply = DecodeResponse;
    const STREAMS: &str = "DecodeStream";

    async fn run(self, context: &mut Context) -> Result<(DecodeResponse, u64), Refusal> {
        let plan = plan::decode(&self)?;
        let input = plan::payload(&plan, &self.encoded, &self.text)?;
        let limit = match plan.target {
            // Each element will become a double.
            Target::Array { element_type, .. } if self.as_values => {
                context.max_message / 8 * element_type.map_or(2, ElementType::size) as u64
            }
            _ => context.max_message,
        };
        let mut transcoder = context.transcoder(plan, limit)?;
        let out = context.run(&mut transcoder, input, limit).await?;
        let description = job::description(&transcoder);
        let mut reply = plan::describe(description);
        let tensor = reply.tensor.get_or_insert_default();

        let doubles = if self.as_values { out.bytes.len() / description.element_type.size() } else { 0 };
        let strings = (out.labels.len() + description.ty.dimensions().len()) as u64 * weight::STRING;
        let held = (out.bytes.capacity() + 8 * doubles + out.labels.text_len() + 2 * reply.r#type.len())
            as u64
            + strings;
        if doubles > 0 || !out.labels.is_empty() {
            context.charge_result(held + out.labels.allocated() as u64).await?;
        }
        tensor.labels.reserve_exact(out.labels.len());
        let mut labels = out.labels.iter();
        while labels.len() > 0 {
            let since = Instant::now();
            tensor.labels.extend(labels.by_ref().take(LABEL_RUN).map(str::to_owned));
            context.pace(since).await;
        }
        if self.as_values {
            tensor.values = widen(context, &out.bytes, description.element_type.layout()).await?;
        } else {
            tensor.data = out.bytes.into();
        }
        Ok((reply, held))
    }
}

async fn widen(context: &mut Context, elements: &[u8], from: Layout) -> codec::Result<Vec<f64>> {
    let rounding = codec::Rounding::NearestEven;
    let mut converter =
        Converter::new(from, Layout::F64, codec::Conversion { rounding, ..Default::default() });
    let (mut values, mut doubles) = (Vec::with_capacity(elements.len() / from.size()), Vec::new());
    for run in elements.chunks(4096 * from.size()) {
        let since = Instant::now();
        doubles.clear();
        converter.convert(run, values.len() as u64, &mut doubles)?;
        values.extend(doubles.as_chunks().0.iter().map(|&double| f64::from_ne_bytes(double)));
        context.pace(since).await;
    }
    Ok(values)
}
