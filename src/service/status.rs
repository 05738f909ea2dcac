//! The one mapping from faults to gRPC statuses.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::advice;
use super::proto::ItemError;
use crate::codec::{Error, Reason, Remedy};
use crate::documents::{self, Place, in_mapping};

const DOMAIN: &str = "tensorwire";
/// About as long as a large call takes.
const RETRY_DELAY: Duration = Duration::from_millis(100);
/// A message travels up to three times in the trailers, escaped, and clients take 8 KiB of those.
const MAX_PROBLEM: usize = 900;
/// Of an id or a field in those trailers.
const MAX_NAME: usize = 200;

/// Why a call fails, beside the faults of the codec.
#[derive(Clone, Copy)]
pub enum Cause {
    InvalidRequest,
    UnsupportedEncoding,
    RequestTooLarge,
    ReplyTooLarge,
    MemoryLimit,
    MappingChanged,
    Deadline,
    Stalled,
    Stopping,
    Cancelled,
    Protocol,
    NotPost,
    NotGrpc,
    UnknownMethod,
    UnknownService,
    Internal,
}

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        let (code, reason) = self.parts();
        Refusal::new(code, reason, message.into())
    }

    fn parts(self) -> (Code, &'static str) {
        match self {
            Self::Protocol => (Code::Internal, "PROTOCOL_ERROR"),
            Self::NotPost => (Code::Internal, "NOT_POST"),
            Self::NotGrpc => (Code::Internal, "NOT_GRPC"),
            Self::UnknownMethod => (Code::Unimplemented, "UNKNOWN_METHOD"),
            Self::UnknownService => (Code::NotFound, "UNKNOWN_SERVICE"),
            Self::Internal => (Code::Internal, "INTERNAL"),
            Self::InvalidRequest => (Code::InvalidArgument, Reason::InvalidRequest.name()),
            Self::UnsupportedEncoding => (Code::Unimplemented, "UNSUPPORTED_ENCODING"),
            Self::RequestTooLarge => (Code::ResourceExhausted, "REQUEST_TOO_LARGE"),
            Self::ReplyTooLarge => (Code::ResourceExhausted, Reason::OutputTooLarge.api_name()),
            Self::MemoryLimit => (Code::ResourceExhausted, Reason::MemoryLimit.name()),
            Self::MappingChanged => (Code::FailedPrecondition, "MAPPING_CHANGED"),
            Self::Deadline => (Code::DeadlineExceeded, "DEADLINE"),
            Self::Stalled => (Code::DeadlineExceeded, "STALLED"),
            Self::Stopping => (Code::Unavailable, "STOPPING"),
            Self::Cancelled => (Code::Cancelled, "CANCELLED"),
        }
    }
}

/// How a call or a batch item fails. The message may quote cell values, so it is never logged.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    code: Code,
    reason: &'static str,
    message: String,
    remedies: Vec<&'static str>,
    /// The row, the id and the field, as far as they are known.
    place: Vec<(&'static str, String)>,
    /// The message without its advice, for a client that words the remedies itself.
    problem: String,
}

impl Refusal {
    fn new(code: Code, reason: &'static str, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MAX_PROBLEM));
        Self { code, reason, problem: String::new(), message, remedies: Vec::new(), place: Vec::new() }
    }

    fn of_codec(reason: Reason, problem: String) -> Self {
        use Reason::*;
        let code = match reason {
            LimitExceeded | OutputTooLarge | MemoryLimit | MemoryBusy => Code::ResourceExhausted,
            SpillLimit | SpillBusy | SpillFailed => Code::ResourceExhausted,
            _ => Code::InvalidArgument,
        };
        let busy = "the memory budget is in use by other calls; retry shortly";
        Self::new(code, reason.api_name(), if reason == MemoryBusy { busy.to_owned() } else { problem })
    }

    /// Whether it is for this [`Cause`], or this [`Reason`] of the codec.
    pub fn is(&self, why: impl Named) -> bool {
        self.reason == why.api_name()
    }

    pub fn code(&self) -> Code {
        self.code
    }

    pub fn reason(&self) -> &'static str {
        self.reason
    }

    /// Whether it has a status that OpenTelemetry's conventions count as a server's error. So does
    /// a failed disk, although its status is that of a busy server.
    pub fn is_span_error(&self) -> bool {
        use Code::*;
        matches!(self.code, Unknown | DeadlineExceeded | Unimplemented | Internal | Unavailable | DataLoss)
            || self.is(Reason::SpillFailed)
    }

    /// The refusal as it is sent. Nothing else serializes a status.
    pub fn trailers(&self) -> http::HeaderMap {
        let mut metadata: HashMap<_, _> =
            self.place.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect();
        if !self.remedies.is_empty() {
            metadata.insert("remedies".to_owned(), self.remedies.join(","));
        }
        if !self.problem.is_empty() {
            metadata.insert("problem".to_owned(), self.problem.clone());
        }
        let mut details = ErrorDetails::with_error_info(self.reason, DOMAIN, metadata);
        let mut trailers = http::HeaderMap::new();
        if self.is(Reason::MemoryBusy) {
            details.set_retry_info(Some(RETRY_DELAY));
            // gRPC's own retries read this, and not RetryInfo.
            trailers.insert("grpc-retry-pushback-ms", (RETRY_DELAY.as_millis() as u64).into());
        }
        let status = Status::with_error_details(self.code, &self.message, details);
        status.add_header(&mut trailers).expect("tonic escapes the message and the details");
        trailers
    }

    /// Names the stream to use, if the reply is too large for one message.
    pub(super) fn with_way_out(mut self, streams: &str) -> Self {
        if self.is(Reason::OutputTooLarge) {
            self.message.extend(["; use ", streams]);
        }
        self
    }
}

/// Has a name among the reasons that the API gives.
pub trait Named {
    fn api_name(self) -> &'static str;
}

impl Named for Cause {
    fn api_name(self) -> &'static str {
        self.parts().1
    }
}

impl Named for Reason {
    /// The codec knows nothing of replies or load.
    fn api_name(self) -> &'static str {
        match self {
            Self::OutputTooLarge => "REPLY_TOO_LARGE",
            Self::MemoryBusy | Self::SpillBusy => "OVERLOADED",
            _ => self.name(),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let mut refusal = Self::of_codec(error.reason(), error.without_advice().to_string());
        if !error.remedies().is_empty() {
            refusal.problem.clone_from(&refusal.message);
        }
        refusal.message += &Remedy::advice(error.remedies(), advice::words).to_string();
        Self { remedies: error.remedies().iter().map(|remedy| remedy.name()).collect(), ..refusal }
    }
}

/// Its advice names the keys of a mapping.
impl From<documents::Error> for Refusal {
    fn from(error: documents::Error) -> Self {
        let (advice, mut problem) =
            (error.cause(in_mapping).split_off(error.problem.len()), error.worded(in_mapping));
        problem.truncate(problem.len() - advice.len());
        let mut refusal = match error.reason {
            documents::Reason::Codec(reason) => Self::of_codec(reason, problem),
            documents::Reason::LimitExceeded => Self::of_codec(Reason::LimitExceeded, problem),
            other => Self::new(Code::InvalidArgument, other.name(), problem),
        };
        let brief = |text: &str, len| text[..text.floor_char_boundary(len)].to_owned();
        refusal.message += &brief(&advice, MAX_PROBLEM / 3);
        refusal.problem = brief(&error.problem, MAX_PROBLEM);
        let row = if let Some(Place::Row(row)) = error.place { Some(row.to_string()) } else { None };
        let names = [("row", &row), ("id", &error.id), ("field", &error.field)];
        let place = names.into_iter().filter_map(|(key, text)| Some((key, brief(text.as_ref()?, MAX_NAME))));
        Self {
            remedies: error.remedies.iter().map(documents::Remedy::name).collect(),
            place: place.collect(),
            ..refusal
        }
    }
}

/// tonic passes only statuses, so a refusal rides through it as the source of one.
impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let mut status = Self::new(refusal.code, "");
        status.set_source(Arc::new(refusal));
        status
    }
}

/// A status with no refusal in it is tonic's own.
impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let own = std::error::Error::source(&status).and_then(|source| source.downcast_ref::<Self>());
        own.cloned().unwrap_or_else(|| Cause::Protocol.because(status.message()))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        Refusal::from(error).into()
    }
}

impl From<Refusal> for ItemError {
    fn from(refusal: Refusal) -> Self {
        Self {
            code: refusal.code.into(),
            reason: refusal.reason.to_owned(),
            remedies: refusal.remedies.iter().map(|&name| name.to_owned()).collect(),
            problem: refusal.problem,
            message: refusal.message,
        }
    }
}

impl ItemError {
    /// About how much memory it holds.
    pub(super) fn held(&self) -> u64 {
        (self.message.capacity() + self.problem.len() + self.reason.len() + 64 * self.remedies.len()) as u64
    }
}
