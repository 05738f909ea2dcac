//! The methods that the server knows, read from the descriptors, and how each is treated.

use std::sync::LazyLock;

use prost::Message;
use prost_types::FileDescriptorSet;

use crate::service::{CODEC_SERVICE, Cause, DOCUMENT_SERVICE, Refusal, proto};

/// The descriptors of all services.
pub const DESCRIPTORS: [&[u8]; 4] = [
    proto::DESCRIPTORS,
    tonic_health::pb::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
];

/// Health and reflection requests hold a name or two.
const MAX_PLAIN_MESSAGE: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Codec,
    Documents,
    Health,
    Reflection,
    Unknown,
}

pub struct Method {
    /// Its place in [`all`](Self::all).
    pub index: usize,
    pub service: Service,
    /// `package.Service/Method`.
    pub full_name: String,
    pub name: String,
    pub streams_requests: bool,
    pub streams_replies: bool,
}

static METHODS: LazyLock<Vec<Method>> = LazyLock::new(|| {
    let decode = |set| FileDescriptorSet::decode(set).expect("the descriptors are generated").file;
    let mut methods = Vec::new();
    for file in DESCRIPTORS.into_iter().flat_map(decode) {
        for service in &file.service {
            let service_name = format!("{}.{}", file.package(), service.name());
            for method in &service.method {
                methods.push(Method {
                    index: methods.len(),
                    service: match service_name.as_str() {
                        CODEC_SERVICE => Service::Codec,
                        DOCUMENT_SERVICE => Service::Documents,
                        tonic_health::pb::health_server::SERVICE_NAME => Service::Health,
                        _ => Service::Reflection,
                    },
                    full_name: format!("{service_name}/{}", method.name()),
                    name: method.name().to_owned(),
                    streams_requests: method.client_streaming(),
                    streams_replies: method.server_streaming(),
                });
            }
        }
    }
    // Any other path is the client's text, so it goes in no log or metric.
    methods.push(Method {
        index: methods.len(),
        service: Service::Unknown,
        full_name: String::new(),
        name: "unknown".to_owned(),
        streams_requests: true,
        streams_replies: false,
    });
    methods
});

impl Method {
    pub fn all() -> &'static [Self] {
        &METHODS
    }

    pub fn of(path: &str) -> &'static Self {
        let (unknown, known) = METHODS.split_last().expect("the last is for unknown paths");
        let name = path.strip_prefix('/');
        known.iter().find(|method| Some(method.full_name.as_str()) == name).unwrap_or(unknown)
    }

    /// Whether it carries tensors. The others are not traced, and take only small messages.
    pub fn is_own(&self) -> bool {
        matches!(self.service, Service::Codec | Service::Documents)
    }

    /// Whether it lasts for as long as its client likes: a health watch, or reflection.
    pub fn is_open_ended(&self) -> bool {
        self.streams_replies && !self.is_own()
    }

    /// The largest request, given `--max-message-size`.
    pub fn max_request(&self, max_message: u64) -> u64 {
        if self.is_own() { max_message } else { MAX_PLAIN_MESSAGE }
    }

    pub fn request_too_large(&self, size: &str, limit: u64) -> Refusal {
        let way_out = if self.streams_requests || !self.is_own() {
            "send smaller chunks".to_owned()
        } else if self.service == Service::Documents {
            "send less, or use CallInPieces".to_owned()
        } else if self.name.ends_with("Rows") {
            "send fewer rows".to_owned()
        } else if let Some(single) = self.name.strip_suffix("Batch") {
            format!("send smaller batches, or use {single}Stream")
        } else {
            format!("use {}Stream", self.name)
        };
        Cause::RequestTooLarge.because(format!(
            "the request is too large: it takes {size} bytes, and the limit is {limit}; {way_out}"
        ))
    }
}
