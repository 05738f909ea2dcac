//! prost's encoding, with each message charged to its call before it takes memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::account::{Account, Part};
use super::bypass::Bypass;
use super::job::{LONG, at_once};
use super::status::{Cause, Refusal};
use super::weight::{Weighed, weigh};

/// A reply's bulk of this size is sent from where it was made.
const UNCOPIED: usize = 32 << 10;
/// A field's key and length, at most.
const FIELD_HEAD: usize = 10;

pub trait HasBulk {
    /// Takes out a field of bytes or text that has at least `least` bytes, with its number.
    fn take_bulk(&mut self, least: usize) -> Option<(u32, Bytes)>;
}

include!(concat!(env!("OUT_DIR"), "/bulks.rs"));

/// Buffers start empty and grow to their message; no reply waits for the next.
fn buffers() -> BufferSettings {
    BufferSettings::new(0, 0)
}

pub struct MeteredCodec<Reply, Request>(Arc<Bypass>, PhantomData<fn(Reply) -> Request>);

impl<Reply, Request> Default for MeteredCodec<Reply, Request> {
    fn default() -> Self {
        Self(Bypass::current(), PhantomData)
    }
}

impl<Reply: Message + HasBulk + 'static, Request: Message + Weighed + Default + 'static> Codec
    for MeteredCodec<Reply, Request>
{
    type Encode = Reply;
    type Decode = Request;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self(self.0.clone(), PhantomData)
    }

    fn decoder(&mut self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<Reply: Message + HasBulk, Request> Encoder for MeteredCodec<Reply, Request> {
    type Item = Reply;
    type Error = Status;

    fn encode(&mut self, mut reply: Reply, buffer: &mut EncodeBuf) -> Result<(), Status> {
        let bulk = reply.take_bulk(UNCOPIED);
        let len = reply.encoded_len();
        buffer.reserve(len + if bulk.is_some() { FIELD_HEAD } else { 0 });
        let frame = &mut *buffer;
        // Freeing it is long work too.
        at_once(len as u64, move || reply.encode_raw(frame));
        // A message is its fields in any order.
        if let Some((number, bytes)) = &bulk {
            encode_key(*number, WireType::LengthDelimited, buffer);
            encode_varint(bytes.len() as u64, buffer);
        }
        self.0.leave_out(bulk.map(|(_, bytes)| bytes));
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

impl<Reply, Request: Message + Weighed + Default> Decoder for MeteredCodec<Reply, Request> {
    type Item = Request;
    type Error = Status;

    fn decode(&mut self, _: &mut DecodeBuf) -> Result<Option<Request>, Status> {
        Ok(Some(parse(self.0.take_request().expect("the server hands over each message"))?))
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

/// Charges the current call for what the message will take.
pub fn parse<Request: Message + Weighed + Default>(message: Bytes) -> Result<Request, Refusal> {
    let unreadable =
        |cause: &str| Cause::InvalidRequest.because(format!("the request cannot be parsed: {cause}"));
    let weight =
        |enough| weigh(&message, Request::FIELDS, enough).ok_or_else(|| unreadable("it is not protobuf"));
    let parse = |weight| {
        Account::current().charge(&[(Part::Parsed, weight)])?;
        Request::decode(message.clone()).map_err(|error| unreadable(&error.to_string()))
    };
    match weight(LONG)? {
        light @ ..=LONG => parse(light),
        _ => tokio::task::block_in_place(|| parse(weight(u64::MAX)?)),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, stream};
    use http_body_util::{BodyExt, Full};
    use tonic::Streaming;
    use tonic::codec::EncodeBody;

    use super::*;
    use crate::service::proto::{ConvertStreamRequest, EncodeResponse};
    use crate::service::{Budget, Rank};

    /// tonic does neither of these today: it reads ahead of its decoder, and frames replies together.
    #[test]
    fn messages_stay_with_their_call_and_in_order_whenever_and_wherever_tonic_works() {
        let calls = ["a", "b"].map(|name| {
            let bypass = Arc::new(Bypass::default());
            let make = async { MeteredCodec::<EncodeResponse, ConvertStreamRequest>::default() };
            let mut codec = bypass.clone().scope(make).now_or_never().unwrap();
            let texts = [UNCOPIED, 1, 2 * UNCOPIED].map(|len| name.repeat(len));
            let requests =
                texts.clone().map(|text| ConvertStreamRequest { header: None, chunk: text.into() });
            let read = requests.each_ref().map(|request| bypass.hand_over(request.encode_to_vec().into()));
            let body = Full::new(Bytes::from(read.concat()));
            let incoming = Streaming::new_request(codec.decoder(), body, None, None);
            let replies =
                texts.map(|text| EncodeResponse { text, r#type: name.into(), ..Default::default() });
            let source = stream::iter(replies.clone().map(Ok));
            let body = EncodeBody::new_client(codec.encoder(), source, None, None);
            let framed = body.collect().now_or_never().unwrap().unwrap().to_bytes();
            (bypass, requests, incoming, replies, framed)
        });
        let check = move || {
            for (bypass, requests, mut incoming, replies, mut framed) in calls {
                assert!(framed.len() < UNCOPIED);
                for (request, reply) in requests.into_iter().zip(replies) {
                    let account = Arc::new(Account::new(Arc::new(Budget::new(1 << 20, 0)), Rank::New));
                    let found = account.scope(incoming.message()).now_or_never().unwrap().unwrap();
                    assert!(found == Some(request));
                    let sent = bypass.next_reply(&mut framed).concat();
                    assert_eq!(sent[1..5], (sent.len() as u32 - 5).to_be_bytes());
                    assert!(EncodeResponse::decode(&sent[5..]).unwrap() == reply);
                }
            }
        };
        std::thread::spawn(check).join().unwrap();
    }
}
