//! A table of embeddings through EncodeStream, with or without a transpose.

use std::time::Instant;

use bytes::Bytes;
use tensorwire::proto::*;

use crate::client::connect;
use crate::transport::CHUNK;

const COLUMNS: usize = 1024;

/// Seconds for `bytes` of floats, each of which is the number of its column.
pub async fn encode(address: &str, bytes: usize, transposes: bool) -> f64 {
    let (mut client, rows) = (connect(address).await, bytes / 4 / COLUMNS);
    let ty = format!("tensor<float>({}[{rows}],hidden[{COLUMNS}])", if transposes { "vocab" } else { "doc" });
    let tensor = Tensor { element_type: ElementType::Float32.into(), ..Tensor::default() };
    let header = EncodeRequest { tensor: Some(tensor), r#type: ty, ..EncodeRequest::default() };
    let first = EncodeStreamRequest { header: Some(header), ..Default::default() };
    let chunk: Bytes = (0..CHUNK / 4).flat_map(|index| ((index % COLUMNS) as f32).to_le_bytes()).collect();
    let rest = std::iter::repeat_n(EncodeStreamRequest { chunk, ..Default::default() }, bytes / CHUNK);

    let start = Instant::now();
    let requests = tokio_stream::iter(std::iter::once(first).chain(rest));
    let mut replies = client.encode_stream(requests).await.unwrap().into_inner();
    let first = replies.message().await.unwrap().unwrap();
    let (head, mut received) = (first.total_bytes.unwrap() as usize - bytes, first.chunk.len());
    while let Some(EncodeStreamResponse { chunk, .. }) = replies.message().await.unwrap() {
        // The first whole cell of each reply.
        let index = received.saturating_sub(head).div_ceil(4);
        if let Some(cell) = chunk.get(head + 4 * index - received..).and_then(<[u8]>::first_chunk) {
            assert_eq!(
                f32::from_be_bytes(*cell) as usize,
                if transposes { index / rows } else { index % COLUMNS }
            );
        }
        received += chunk.len();
    }
    assert_eq!(received, head + bytes);
    start.elapsed().as_secs_f64()
}
