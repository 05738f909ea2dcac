//! The one mapping from faults to gRPC statuses.

use std::collections::HashMap;
use std::time::Duration;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::proto::ItemError;
use crate::codec::{Error, Reason};

const DOMAIN: &str = "tensorwire";
/// About as long as a large call takes.
const RETRY_DELAY: Duration = Duration::from_millis(100);
/// A message travels twice in the trailers, escaped, and clients take 8 KiB of those.
const MAX_MESSAGE: usize = 1000;

/// Why a call fails, beside the faults of the codec.
#[derive(Clone, Copy)]
pub enum Cause {
    InvalidRequest,
    UnsupportedEncoding,
    RequestTooLarge,
    ReplyTooLarge,
    MemoryLimit,
    Deadline,
    Stalled,
    Stopping,
    Cancelled,
}

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        let (code, reason) = match self {
            Self::InvalidRequest => (Code::InvalidArgument, Reason::InvalidRequest.name()),
            Self::UnsupportedEncoding => (Code::Unimplemented, "UNSUPPORTED_ENCODING"),
            Self::RequestTooLarge => (Code::ResourceExhausted, "REQUEST_TOO_LARGE"),
            Self::ReplyTooLarge => (Code::ResourceExhausted, Reason::ReplyTooLarge.name()),
            Self::MemoryLimit => (Code::ResourceExhausted, Reason::MemoryLimit.name()),
            Self::Deadline => (Code::DeadlineExceeded, "DEADLINE"),
            Self::Stalled => (Code::DeadlineExceeded, "STALLED"),
            Self::Stopping => (Code::Unavailable, "STOPPING"),
            Self::Cancelled => (Code::Cancelled, "CANCELLED"),
        };
        Refusal::new(code, reason, message.into())
    }
}

/// How a call or a batch item fails. The message may quote cell values, so it is never logged.
#[derive(Debug)]
pub struct Refusal {
    code: Code,
    reason: &'static str,
    message: String,
}

impl Refusal {
    fn new(code: Code, reason: &'static str, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        Self { code, reason, message }
    }

    pub(super) fn is(&self, reason: Reason) -> bool {
        self.reason == reason.name()
    }

    /// Names the stream to use, if the reply is too large for one message.
    pub(super) fn with_way_out(mut self, streams: &str) -> Self {
        if self.is(Reason::ReplyTooLarge) {
            self.message.extend(["; use ", streams]);
        }
        self
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error.reason() {
            Reason::LimitExceeded | Reason::ReplyTooLarge | Reason::MemoryLimit | Reason::Overloaded => {
                Code::ResourceExhausted
            }
            _ => Code::InvalidArgument,
        };
        Self::new(code, error.reason().name(), error.to_string())
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let mut details = ErrorDetails::with_error_info(refusal.reason, DOMAIN, HashMap::new());
        if refusal.is(Reason::Overloaded) {
            details.set_retry_info(Some(RETRY_DELAY));
        }
        Self::with_error_details(refusal.code, refusal.message, details)
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        Refusal::from(error).into()
    }
}

impl From<Refusal> for ItemError {
    fn from(Refusal { code, reason, message }: Refusal) -> Self {
        Self { code: code.into(), reason: reason.to_owned(), message }
    }
}

/// The reason in a status, unless tonic itself made it.
pub fn reason_of(status: &Status) -> Option<String> {
    status.get_details_error_info().map(|info| info.reason)
}
