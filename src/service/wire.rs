//! prost's encoding, with each message charged to its call before it takes memory.

use std::cell::Cell;
use std::marker::PhantomData;

use bytes::Bytes;
use prost::Message;
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::account::{Account, Part};
use super::status::{Cause, Refusal};
use super::weight::{Weighed, weigh};

/// prost cannot pause, so a message that needs more work than this gives up its runtime thread.
const LONG: u64 = 2 << 20;

/// A message of no bytes, as it travels.
pub const EMPTY_MESSAGE: Bytes = Bytes::from_static(&[0; 5]);

thread_local! {
    static HANDED_OVER: Cell<Option<Bytes>> = const { Cell::new(None) };
}

/// Takes a whole request to the decoder, and returns what a body must give tonic in its place.
/// tonic would copy the message, and keep that buffer for as long as the stream lasts. It decodes
/// as soon as its body has given it a message, in the same poll.
pub fn hand_over(message: Bytes) -> Bytes {
    HANDED_OVER.set(Some(message));
    EMPTY_MESSAGE
}

/// Buffers start empty and grow to their message; no reply waits for the next.
fn buffers() -> BufferSettings {
    BufferSettings::new(0, 0)
}

pub struct MeteredCodec<Reply, Request>(PhantomData<fn(Reply) -> Request>);

impl<Reply, Request> Default for MeteredCodec<Reply, Request> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Reply: Message + 'static, Request: Message + Weighed + Default + 'static> Codec
    for MeteredCodec<Reply, Request>
{
    type Encode = Reply;
    type Decode = Request;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self::default()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Reply: Message, Request> Encoder for MeteredCodec<Reply, Request> {
    type Item = Reply;
    type Error = Status;

    fn encode(&mut self, reply: Reply, buffer: &mut EncodeBuf) -> Result<(), Status> {
        let len = reply.encoded_len();
        buffer.reserve(len);
        let mut encode = move || reply.encode_raw(buffer);
        if len as u64 > LONG {
            tokio::task::block_in_place(encode);
        } else {
            encode();
        }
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
        let message = HANDED_OVER.take().expect("the server hands over each message");
        let unreadable =
            |cause: &str| Cause::InvalidRequest.because(format!("the request cannot be parsed: {cause}"));
        let weight =
            |enough| weigh(&message, Request::FIELDS, enough).ok_or_else(|| unreadable("it is not protobuf"));
        let parse = |weight| -> Result<Request, Refusal> {
            Account::current().charge(&[(Part::Parsed, weight)])?;
            Request::decode(message.clone()).map_err(|error| unreadable(&error.to_string()))
        };
        Ok(Some(match weight(LONG)? {
            light @ ..=LONG => parse(light)?,
            _ => tokio::task::block_in_place(|| parse(weight(u64::MAX)?))?,
        }))
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}
