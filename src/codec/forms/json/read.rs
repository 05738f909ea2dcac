//! Finds out what type a tensor in JSON has.

use super::body::Body;
use super::token::{self, Lookahead};
use crate::codec::error::Fault;
use crate::codec::forms::text::{self, KnownType, TextOptions};
use crate::codec::forms::{Cursor, Halt, Header, Reader, Sink, Step};
use crate::codec::types::TensorType;

pub(in crate::codec) struct JsonReader {
    /// In Vespa's order.
    expected: Option<TensorType>,
    options: TextOptions,
    known: KnownType,
    lookahead: Lookahead,
    body: Option<Body>,
}

impl JsonReader {
    pub fn new(expected: Option<TensorType>, options: TextOptions) -> Self {
        let expected = expected.map(TensorType::sorted);
        Self { expected, options, known: KnownType::default(), lookahead: Lookahead::default(), body: None }
    }

    /// The text's own type. One that does not come first is searched for only if it is needed,
    /// since all text before it must be held meanwhile.
    fn own_type(&mut self, cursor: &mut Cursor) -> Step<Option<TensorType>> {
        let start = cursor.offset();
        match cursor.peek("a tensor in JSON")? {
            b'{' | b'[' => refuse_document(cursor)?,
            b'"' => return Ok(None),
            b'0'..=b'9' | b'-' | b'N' | b'I' => return self.scalar(cursor).map(Some),
            _ => {
                return Err(
                    cursor.unexpected("a tensor in JSON, which is an object, a list, a string or a number")
                );
            }
        }
        cursor.seek(start);
        if cursor.rest()[0] == b'[' {
            return Ok(None);
        }
        if self.expected.is_none() {
            let Some(value) = self.lookahead.find(cursor, "type")? else { return Ok(None) };
            cursor.seek(value);
        } else {
            cursor.skip(1);
            if cursor.peek("a key")? != b'"'
                || token::key(cursor)? != "type"
                || !token::at_type_string(cursor)?
            {
                return Ok(None);
            }
        }
        token::tensor_type(cursor, &mut self.known).map(Some)
    }

    fn scalar(&mut self, cursor: &Cursor) -> Step<TensorType> {
        match &self.expected {
            Some(expected) if expected.is_scalar() => Ok(expected.clone()),
            Some(_) => {
                Err(cursor.unexpected("an object, a list or a string, since only a scalar is a bare number"))
            }
            None => Ok(self.known.parse("tensor()", TensorType::sorted)?),
        }
    }
}

/// Tells what Vespa's APIs put around tensors by its first member. No tensor starts so.
fn refuse_document(cursor: &mut Cursor) -> Step {
    let is_document = |cursor: &mut Cursor| -> Step<bool> {
        cursor.eat(b'[', "a value")?;
        if !cursor.eat(b'{', "a value")? || cursor.peek("a key")? != b'"' {
            return Ok(false);
        }
        let starts: &[&[u8]] = match &*token::key(cursor)? {
            "put" | "id" | "update" | "remove" => &[b"\"id:", b"\"index:"],
            "pathId" => &[b"\"/"],
            "fields" | "root" => &[b"{"],
            "create" => &[b"true", b"false"],
            _ => return Ok(false),
        };
        cursor.peek("a value")?;
        starts.iter().try_fold(false, |found, start| Ok(found || cursor.starts_with(start)?))
    };
    let start = cursor.offset();
    match is_document(cursor) {
        Ok(true) => {
            cursor.seek(start);
            let cause = "this is a whole Vespa document or result, not a tensor; give the value of one of its \"fields\"";
            Err(cursor.fail(Fault::NotATensor(cause)))
        }
        Err(Halt::More(what)) if !cursor.is_last() => Err(Halt::More(what)),
        // Any fault is for the body to report.
        _ => Ok(()),
    }
}

impl Reader for JsonReader {
    fn reset(&mut self, _: Option<u64>) {
        self.lookahead = Lookahead::default();
    }

    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        text::start(cursor)?;
        let start = cursor.offset();
        let ty = match (self.own_type(cursor)?, &self.expected) {
            (Some(mut own), Some(expected)) => own.agree_with(expected).map(|()| own)?,
            (Some(own), None) => own,
            (None, Some(expected)) => expected.clone(),
            (None, None) => return Err(text::missing_type()),
        };
        cursor.seek(start);
        let header = text::header(&ty);
        match &mut self.body {
            Some(body) => body.restart(ty),
            None => self.body = Some(Body::new(ty, self.options)),
        }
        Ok(header)
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        self.body.as_mut().expect("the header comes first").advance(cursor, sink)
    }
}
