//! Requests, and streams as a well-behaved client runs them.

use bytes::Bytes;
use tensorwire::proto::*;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};
use tonic_types::StatusExt;

use super::process::Client;

pub fn values(ty: &str, values: &[f64]) -> EncodeRequest {
    EncodeRequest {
        tensor: Some(Tensor { values: values.to_vec(), ..Tensor::default() }),
        r#type: ty.to_owned(),
        ..EncodeRequest::default()
    }
}

pub fn array(ty: &str, element_type: ElementType, data: impl Into<Bytes>) -> EncodeRequest {
    let tensor = Tensor { element_type: element_type.into(), data: data.into(), ..Tensor::default() };
    EncodeRequest { tensor: Some(tensor), r#type: ty.to_owned(), ..EncodeRequest::default() }
}

/// A float vector of this many bytes.
pub fn zeros(bytes: usize) -> EncodeRequest {
    array(&format!("tensor<float>(x[{}])", bytes / 4), ElementType::Float32, vec![0; bytes])
}

pub fn blob(encoded: impl Into<Bytes>) -> DecodeRequest {
    DecodeRequest { encoded: encoded.into(), ..DecodeRequest::default() }
}

pub fn text(format: Format, ty: &str, text: &str) -> DecodeRequest {
    DecodeRequest {
        text: text.to_owned(),
        format: format.into(),
        r#type: ty.to_owned(),
        ..DecodeRequest::default()
    }
}

pub fn header(request: EncodeRequest) -> EncodeStreamRequest {
    EncodeStreamRequest { header: Some(request), ..EncodeStreamRequest::default() }
}

pub fn chunk(chunk: impl Into<Bytes>) -> EncodeStreamRequest {
    EncodeStreamRequest { chunk: chunk.into(), ..EncodeStreamRequest::default() }
}

pub fn cut(bytes: Bytes, size: usize) -> Vec<Bytes> {
    bytes.chunks(size).map(|chunk| bytes.slice_ref(chunk)).collect()
}

/// A unary request as the messages of a stream.
pub fn streamed(mut request: EncodeRequest, size: usize) -> Vec<EncodeStreamRequest> {
    let data = std::mem::take(&mut request.tensor.as_mut().unwrap().data);
    [header(request)].into_iter().chain(cut(data, size).into_iter().map(chunk)).collect()
}

pub async fn encode_stream(
    client: &mut Client,
    messages: Vec<EncodeStreamRequest>,
) -> Result<(String, Vec<u8>), Status> {
    let mut replies = client.encode_stream(tokio_stream::iter(messages)).await?.into_inner();
    let first = replies.message().await?.unwrap();
    let mut bytes = first.chunk.to_vec();
    while let Some(reply) = replies.message().await? {
        assert!(reply.chunk.len() <= 1 << 20 && reply.r#type.is_empty() && reply.total_bytes.is_none());
        bytes.extend_from_slice(&reply.chunk);
    }
    assert!(first.total_bytes.is_none_or(|total| total == bytes.len() as u64));
    Ok((first.r#type, bytes))
}

/// Streams a unary request, and puts the replies together as the unary reply would be.
pub async fn decode_stream(
    client: &mut Client,
    mut request: DecodeRequest,
    size: usize,
) -> Result<DecodeResponse, Status> {
    let input =
        [&std::mem::take(&mut request.encoded)[..], std::mem::take(&mut request.text).as_bytes()].concat();
    let chunks = cut(input.into(), size).into_iter().map(|chunk| DecodeStreamRequest { header: None, chunk });
    let messages: Vec<_> = [DecodeStreamRequest { header: Some(request), chunk: Bytes::new() }]
        .into_iter()
        .chain(chunks)
        .collect();
    let mut replies = client.decode_stream(tokio_stream::iter(messages)).await?.into_inner();
    let mut next = replies.message().await?;
    let mut whole = next.as_mut().unwrap().header.take().unwrap();
    let (tensor, mut data) = (whole.tensor.as_mut().unwrap(), Vec::new());
    let size = tensorwire::codec::ElementType::ALL[tensor.element_type as usize - 1].size();
    let block_bytes = tensor.shape.iter().skip(1).fold(size, |bytes, &len| bytes * len as usize);
    while let Some(reply) = next {
        assert!(reply.header.is_none() && reply.chunk.len().is_multiple_of(size));
        assert!(reply.chunk.len() + reply.labels.iter().map(String::len).sum::<usize>() <= 1 << 20);
        data.extend_from_slice(&reply.chunk);
        tensor.labels.extend(reply.labels);
        assert!(
            tensor.labels.len() >= data.len().div_ceil(block_bytes) * tensor.mapped_dimensions.len(),
            "labels come first"
        );
        next = replies.message().await?;
    }
    tensor.data = data.into();
    Ok(whole)
}

/// A stream that stays open for as long as its sender is held.
pub struct OpenStream {
    pub sender: mpsc::Sender<EncodeStreamRequest>,
    pub replies: Streaming<EncodeStreamResponse>,
}

impl OpenStream {
    pub async fn start(client: &mut Client, ty: &str) -> Result<Self, Status> {
        let (sender, receiver) = mpsc::channel(1);
        sender.send(header(array(ty, ElementType::Float32, Vec::new()))).await.unwrap();
        let replies = client.encode_stream(ReceiverStream::new(receiver)).await?.into_inner();
        Ok(Self { sender, replies })
    }
}

/// Reads to the end, and returns the number of bytes.
pub async fn drain(replies: &mut Streaming<EncodeStreamResponse>) -> Result<usize, Status> {
    let mut bytes = 0;
    while let Some(reply) = replies.message().await? {
        bytes += reply.chunk.len();
    }
    Ok(bytes)
}

/// Checks a failure's code and reason, and returns its message.
#[track_caller]
pub fn refused<T>(outcome: Result<T, Status>, code: Code, reason: &str) -> String {
    let status = outcome.err().expect("the call fails");
    let info = status.get_details_error_info().unwrap_or_else(|| panic!("no ErrorInfo in {status}"));
    assert_eq!(
        (status.code(), info.reason.as_str(), info.domain.as_str()),
        (code, reason, "tensorwire"),
        "{status}"
    );
    assert_eq!(status.get_details_retry_info().is_some(), reason == "OVERLOADED");
    let pushback = status.metadata().get("grpc-retry-pushback-ms").map(|millis| millis.to_str().unwrap());
    assert_eq!(pushback, (reason == "OVERLOADED").then_some("100"));
    status.message().to_owned()
}

/// The head of a call, for a client that speaks HTTP/2 itself.
pub fn raw_request(method: &str) -> http::Request<()> {
    let is_codecs = !["Documents", "Query", "Pieces"].iter().any(|end| method.ends_with(end));
    let uri = format!(
        "http://localhost/tensorwire.v1.{}Service/{method}",
        if is_codecs { "Codec" } else { "Document" }
    );
    http::Request::post(uri)
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .body(())
        .unwrap()
}

/// A message with its gRPC prefix.
pub fn framed(message: &[u8]) -> Bytes {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat().into()
}
