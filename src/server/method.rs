//! The methods that the server knows, and how each is treated.

use crate::service::SERVICE_NAME;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Encode,
    Decode,
    EncodeStream,
    DecodeStream,
    EncodeBatch,
    DecodeBatch,
    Convert,
    Inspect,
    HealthCheck,
    HealthWatch,
    Reflection,
    /// Any other path. It is the client's text, so it goes in no log or metric.
    Unknown,
}

use Method::*;

const HEALTH: &str = "grpc.health.v1.Health";
const REFLECTION: &str = "grpc.reflection.v1.ServerReflection";

impl Method {
    /// In the order of their discriminants.
    pub const ALL: [Self; 12] = [
        Encode,
        Decode,
        EncodeStream,
        DecodeStream,
        EncodeBatch,
        DecodeBatch,
        Convert,
        Inspect,
        HealthCheck,
        HealthWatch,
        Reflection,
        Unknown,
    ];

    pub fn of(path: &str) -> Self {
        let Some((service, name)) = path.strip_prefix('/').and_then(|path| path.split_once('/')) else {
            return Unknown;
        };
        let service =
            if service == "grpc.reflection.v1alpha.ServerReflection" { REFLECTION } else { service };
        Self::ALL
            .into_iter()
            .find(|method| method.name() == name && method.service() == service)
            .unwrap_or(Unknown)
    }

    pub fn name(self) -> &'static str {
        match self {
            Encode => "Encode",
            Decode => "Decode",
            EncodeStream => "EncodeStream",
            DecodeStream => "DecodeStream",
            EncodeBatch => "EncodeBatch",
            DecodeBatch => "DecodeBatch",
            Convert => "Convert",
            Inspect => "Inspect",
            HealthCheck => "Check",
            HealthWatch => "Watch",
            Reflection => "ServerReflectionInfo",
            Unknown => "unknown",
        }
    }

    pub fn service(self) -> &'static str {
        match self {
            HealthCheck | HealthWatch => HEALTH,
            Reflection => REFLECTION,
            Unknown => "unknown",
            _ => SERVICE_NAME,
        }
    }

    /// Whether the server reads requests only as fast as it gets rid of replies.
    pub fn streams_requests(self) -> bool {
        matches!(self, EncodeStream | DecodeStream | Inspect | Reflection)
    }

    /// Whether it carries tensors. The others are not traced, and take only small messages.
    pub fn is_codec(self) -> bool {
        !matches!(self, HealthCheck | HealthWatch | Reflection | Unknown)
    }

    /// What to do with a request that is too large for one message.
    pub fn way_out(self) -> &'static str {
        match self {
            Encode => "use EncodeStream",
            Decode => "use DecodeStream",
            EncodeBatch => "send smaller batches, or use EncodeStream",
            DecodeBatch => "send smaller batches, or use DecodeStream",
            Convert => "use DecodeStream and EncodeStream",
            _ => "send smaller chunks",
        }
    }
}
