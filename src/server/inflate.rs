//! Decompresses a request in steps, within the message limit and the budget.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;

use super::call::Call;
use super::inbound::PREFIX;
use crate::service::{Cause, Part, Refusal};

pub const ACCEPTED: HeaderValue = HeaderValue::from_static("identity,gzip,zstd");

/// Bytes of output between two yields.
const STEP: u64 = 64 << 10;
/// A decoder's tables and input buffer.
const DECODER: u64 = 160 << 10;

#[derive(Clone, Copy)]
pub enum Encoding {
    Gzip,
    Zstd,
}

impl Encoding {
    pub fn of(header: Option<HeaderValue>) -> Result<Option<Self>, Refusal> {
        match header.as_ref().map(HeaderValue::as_bytes) {
            None | Some(b"identity") => Ok(None),
            Some(b"gzip") => Ok(Some(Self::Gzip)),
            Some(b"zstd") => Ok(Some(Self::Zstd)),
            Some(_) => {
                Err(Cause::UnsupportedEncoding.because("grpc-encoding must be identity, gzip or zstd"))
            }
        }
    }

    fn decoder(self, message: Vec<u8>) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(Cursor::new(message))),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(Cursor::new(message))?),
        })
    }
}

/// Returns the message uncompressed, with its prefix.
pub async fn inflate(call: Arc<Call>, message: Vec<u8>, encoding: Encoding) -> Result<Bytes, Refusal> {
    let corrupt = |error: io::Error| {
        Cause::InvalidRequest.because(format!("the request cannot be decompressed: {error}"))
    };
    let (compressed, limit) = (message.len() as u64, call.max_request());
    let mut decoder = encoding.decoder(message).map_err(corrupt)?;
    let mut plain = vec![0; PREFIX];
    while (&mut decoder).take(STEP).read_to_end(&mut plain).map_err(corrupt)? as u64 == STEP {
        let len = (plain.len() - PREFIX) as u64;
        if len > limit {
            break;
        }
        // Beside the output there is zstd's window now, and tonic's copy afterwards.
        call.account.charge(&[(Part::Received, compressed + DECODER + 2 * (len + STEP))])?;
        call.account.note_progress();
        tokio::task::yield_now().await;
    }
    let len = (plain.len() - PREFIX) as u64;
    if len > limit {
        return Err(call.request_too_large(&format!("at least {len}")));
    }
    call.account.charge(&[(Part::Received, 2 * len)])?;
    plain[1..PREFIX].copy_from_slice(&(len as u32).to_be_bytes());
    Ok(plain.into())
}
