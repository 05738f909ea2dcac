//! How much memory a request will take once it is parsed.
//!
//! Its length does not bound that well enough: two bytes make an empty batch item of hundreds.

use prost::encoding::{WireType, decode_key, decode_varint};

/// What a length-delimited field becomes. One that is not listed counts as a string.
#[derive(Clone, Copy)]
pub enum Field {
    /// A slice of the received message.
    Shared,
    /// A list that takes up to this many bytes for each one sent.
    Packed(u64),
    /// A message that is part of its parent.
    Nested(Fields),
    /// One of a list of messages of this size.
    Item(usize, Fields),
}

pub type Fields = &'static [(u32, Field)];

pub trait Weighed {
    const FIELDS: Fields;
}

use Field::{Item, Nested, Packed, Shared};

// build.rs makes these from the descriptor, for each message that a request can hold.
include!(concat!(env!("OUT_DIR"), "/weights.rs"));

/// A string beside its text: its place in a list, and the rounding of its allocation.
pub const STRING: u64 = 2 * size_of::<String>() as u64 + 8;
/// A number that may be one of a list.
const NUMBER: u64 = 2 * 8;

/// Stops counting once it is past `enough`. `None` if the bytes are not a proto3 message.
pub fn weigh(mut message: &[u8], fields: Fields, enough: u64) -> Option<u64> {
    let mut weight = 0;
    while !message.is_empty() && weight <= enough {
        let (number, wire_type) = decode_key(&mut message).ok()?;
        let len = match wire_type {
            WireType::Varint => decode_varint(&mut message).ok().map(|_| 0)?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::LengthDelimited => decode_varint(&mut message).ok()?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let content = message.split_off(..usize::try_from(len).ok()?)?;
        weight += match fields.iter().find(|(listed, _)| *listed == number).map(|&(_, field)| field) {
            _ if wire_type != WireType::LengthDelimited => NUMBER,
            None => STRING + len,
            Some(Shared) => NUMBER,
            Some(Packed(factor)) => NUMBER + factor * len,
            Some(Nested(inner)) => NUMBER + weigh(content, inner, enough - weight)?,
            Some(Item(size, inner)) => size as u64 + weigh(content, inner, enough - weight)?,
        };
    }
    Some(weight)
}
