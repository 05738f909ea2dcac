//! Load from tonic's client. Every reply is checked.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use tensorwire::proto::codec_service_client::CodecServiceClient;
use tensorwire::proto::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::transport::Channel;

use crate::transport::{CHUNK, channel, tune};

const AT_ONCE: usize = 50;
/// One float, and the same in the other byte order.
const CELL: [u8; 4] = [0x3F, 0x9E, 0x06, 0x10];
const SWAPPED: [u8; 4] = [0x10, 0x06, 0x9E, 0x3F];

pub async fn connect(address: &str) -> CodecServiceClient<Channel> {
    CodecServiceClient::new(channel(address).await)
}

fn floats(ty: String, cells: usize) -> EncodeRequest {
    let tensor = Tensor {
        element_type: ElementType::Float32.into(),
        data: CELL.repeat(cells).into(),
        ..Tensor::default()
    };
    EncodeRequest { tensor: Some(tensor), r#type: ty, ..EncodeRequest::default() }
}

fn vector(cells: usize) -> EncodeRequest {
    floats(format!("tensor<float>(x[{cells}])"), cells)
}

/// Seconds to get `bytes` back from an echo server, with at most `ahead` chunks on their way. With
/// no such limit the kernel's buffers grow until they fall out of the cache.
pub async fn tcp(address: &str, bytes: usize, ahead: usize) -> f64 {
    let mut socket = TcpStream::connect(address).await.unwrap();
    tune(&socket);
    let ((mut reader, mut writer), room) = (socket.split(), tokio::sync::Semaphore::new(ahead));
    let (chunk, mut buffer, start) = (CELL.repeat(CHUNK / 4), vec![0; CHUNK], Instant::now());
    let send = async {
        for _ in 0..bytes / CHUNK {
            room.acquire().await.unwrap().forget();
            writer.write_all(&chunk).await.unwrap();
        }
    };
    let receive = async {
        for _ in 0..bytes / CHUNK {
            reader.read_exact(&mut buffer).await.unwrap();
            assert!(buffer.ends_with(&CELL));
            room.add_permits(1);
        }
    };
    tokio::join!(send, receive);
    start.elapsed().as_secs_f64()
}

/// Seconds to stream a float tensor of `bytes` through `rpc`.
pub async fn stream(address: &str, rpc: &str, bytes: usize) -> f64 {
    let mut client = connect(address).await;
    let (rows, start) = (bytes / CHUNK, Instant::now());
    if rpc == "EncodeStream" {
        encode_stream(&mut client, format!("tensor<float>(x[{rows}],y[{}])", CHUNK / 4), rows).await;
    } else {
        let wide = |size: usize| (size as u32 | 1 << 31).to_be_bytes();
        let header = [&b"\x06\x01\x02\x01x"[..], &wide(rows), b"\x01y", &wide(CHUNK / 4)].concat();
        let chunks = std::iter::once(header.into())
            .chain(chunks(rows))
            .map(|chunk| DecodeStreamRequest { header: None, chunk });
        let mut replies = client.decode_stream(tokio_stream::iter(chunks)).await.unwrap().into_inner();
        let mut received = 0;
        while let Some(DecodeStreamResponse { chunk, .. }) = replies.message().await.unwrap() {
            assert!(chunk.is_empty() || chunk.ends_with(&SWAPPED));
            received += chunk.len();
        }
        assert_eq!(received, bytes);
    }
    start.elapsed().as_secs_f64()
}

fn chunks(count: usize) -> impl Iterator<Item = Bytes> {
    std::iter::repeat_n(Bytes::from(CELL.repeat(CHUNK / 4)), count)
}

async fn encode_stream(client: &mut CodecServiceClient<Channel>, ty: String, count: usize) {
    let first = EncodeStreamRequest { header: Some(floats(ty, 0)), ..Default::default() };
    let rest = chunks(count).map(|chunk| EncodeStreamRequest { chunk, ..Default::default() });
    let mut replies = client
        .encode_stream(tokio_stream::iter(std::iter::once(first).chain(rest)))
        .await
        .unwrap()
        .into_inner();
    let first = replies.message().await.unwrap().unwrap();
    let (mut received, mut last) = (first.chunk.len(), first.chunk);
    while let Some(reply) = replies.message().await.unwrap() {
        received += reply.chunk.len();
        last = Bytes::copy_from_slice(&reply.chunk[reply.chunk.len().saturating_sub(4)..]);
    }
    assert!(first.total_bytes == Some(received as u64) && SWAPPED.ends_with(&last));
}

/// Streams that make the server transpose 4096 x 4096 floats.
pub async fn transposes(address: &str, count: usize) {
    let mut client = connect(address).await;
    for _ in 0..count {
        encode_stream(&mut client, "tensor<float>(y[4096],x[4096])".to_owned(), (64 << 20) / CHUNK).await;
    }
}

pub async fn unary(address: &str, cells: usize, calls: usize) {
    let (client, request) = (connect(address).await, vector(cells));
    let caller = || async {
        let mut client = client.clone();
        for _ in 0..calls / AT_ONCE {
            let encoded = client.encode(request.clone()).await.unwrap().into_inner().encoded;
            // The echo has no header, and does not swap.
            assert!(
                encoded.len() >= 4 * cells
                    && encoded.ends_with(if encoded.len() > 4 * cells { &SWAPPED } else { &CELL })
            );
        }
    };
    join_all((0..AT_ONCE).map(|_| caller())).await;
}

/// Batches of 1,000 tensors of 384 floats.
pub async fn batches(address: &str, calls: usize) {
    let (mut client, request) =
        (connect(address).await, EncodeBatchRequest { requests: vec![vector(384); 1000] });
    for _ in 0..calls {
        let results = client.encode_batch(request.clone()).await.unwrap().into_inner().results;
        let good = |result: &&encode_batch_response::Result| matches!(&result.outcome, Some(encode_batch_response::result::Outcome::Response(reply)) if reply.encoded.ends_with(&SWAPPED));
        assert_eq!(results.iter().filter(good).count(), 1000);
    }
}

/// The 99th percentile, in seconds, of 500 small calls with a pause before each.
pub async fn p99(address: &str) -> f64 {
    let (mut client, request) = (connect(address).await, vector(768));
    let mut times = Vec::new();
    for _ in 0..500 {
        tokio::time::sleep(Duration::from_millis(1)).await;
        let start = Instant::now();
        assert!(client.encode(request.clone()).await.unwrap().into_inner().encoded.ends_with(&SWAPPED));
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() * 99 / 100].as_secs_f64()
}
