//! The messages and the client of the gRPC API, generated from `proto/`.
// The comments are plain text, with types such as tensor<float>.
#![allow(rustdoc::invalid_html_tags)]
#![allow(missing_docs, clippy::large_enum_variant)]

include!(concat!(env!("OUT_DIR"), "/tensorwire.v1.rs"));

/// The API's encoded `FileDescriptorSet`, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
