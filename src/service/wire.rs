//! prost's encoding, with each message charged to its call before it takes memory.

use std::cell::Cell;
use std::marker::PhantomData;

use bytes::{Bytes, BytesMut};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::account::{Account, Part};
use super::status::{Cause, Refusal};
use super::weight::{Weighed, weigh};

/// prost cannot pause, so a message that needs more work than this gives up its runtime thread.
const LONG: u64 = 2 << 20;

/// A reply's bulk of this size is sent from where it was made.
const UNCOPIED: usize = 32 << 10;
/// A field's key and length, at most.
const FIELD_HEAD: usize = 10;

/// A message of no bytes, as it travels.
pub const EMPTY_MESSAGE: Bytes = Bytes::from_static(&[0; 5]);

thread_local! {
    static HANDED_OVER: Cell<Option<Bytes>> = const { Cell::new(None) };
    static LEFT_OUT: Cell<Option<Bytes>> = const { Cell::new(None) };
}

/// Takes a whole request to the decoder, and returns what a body must give tonic in its place.
/// tonic would copy the message, and keep that buffer for as long as the stream lasts. It decodes
/// as soon as its body has given it a message, in the same poll.
pub fn hand_over(message: Bytes) -> Bytes {
    HANDED_OVER.set(Some(message));
    EMPTY_MESSAGE
}

pub trait HasBulk {
    /// The field that has most of its bytes, with its number.
    fn bulk(&mut self) -> Option<(u32, &mut Bytes)>;
}

include!(concat!(env!("OUT_DIR"), "/bulks.rs"));

/// Takes a message as tonic has just framed it, in this poll, and returns it with the bytes that
/// must follow it. tonic would copy them, so the encoder left them out.
pub fn with_bulk(frame: Bytes) -> [Bytes; 2] {
    let Some(bulk) = LEFT_OUT.take() else { return [frame, Bytes::new()] };
    let mut frame = BytesMut::from(frame);
    let len = (frame.len() - EMPTY_MESSAGE.len() + bulk.len()) as u32;
    frame[1..EMPTY_MESSAGE.len()].copy_from_slice(&len.to_be_bytes());
    [frame.freeze(), bulk]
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

impl<Reply: Message + HasBulk + 'static, Request: Message + Weighed + Default + 'static> Codec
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

impl<Reply: Message + HasBulk, Request> Encoder for MeteredCodec<Reply, Request> {
    type Item = Reply;
    type Error = Status;

    fn encode(&mut self, mut reply: Reply, buffer: &mut EncodeBuf) -> Result<(), Status> {
        let bulk = reply.bulk().filter(|(_, bytes)| bytes.len() >= UNCOPIED);
        let bulk = bulk.map(|(number, bytes)| (number, std::mem::take(bytes)));
        let len = reply.encoded_len();
        buffer.reserve(len + if bulk.is_some() { FIELD_HEAD } else { 0 });
        if len as u64 > LONG {
            let buffer = &mut *buffer;
            // Freeing it is long work too.
            tokio::task::block_in_place(move || reply.encode_raw(buffer));
        } else {
            reply.encode_raw(buffer);
        }
        // A message is its fields in any order.
        if let Some((number, bytes)) = bulk {
            encode_key(number, WireType::LengthDelimited, buffer);
            encode_varint(bytes.len() as u64, buffer);
            LEFT_OUT.set(Some(bytes));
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
