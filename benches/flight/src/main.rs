//! An echo through the arrow-flight crate, with the same chunks, windows and sockets as ours.
//!
//! With no arguments it serves. With an address and a number of mebibytes, it calls.

#[path = "../../worker/transport.rs"]
mod transport;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Float32Array, RecordBatch};
use arrow_flight::decode::FlightRecordBatchStream;
use arrow_flight::encode::FlightDataEncoderBuilder;
use arrow_flight::{FlightClient, FlightData};
use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::{Request, Response, Status, Streaming};

use self::transport::{CHUNK, channel};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [address, mebibytes] = &args[..] else { return serve() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    println!("{}", runtime.block_on(exchange(address, mebibytes.parse::<usize>().unwrap() << 20)));
}

/// Answers DoExchange by reading each batch and writing it again.
fn serve() {
    let echo = tower::service_fn(|request: Request<Streaming<FlightData>>| async {
        let batches = FlightRecordBatchStream::new_from_flight_data(request.into_inner().err_into());
        Ok::<_, Status>(Response::new(FlightDataEncoderBuilder::new().build(batches).err_into()))
    });
    transport::serve(tower::service_fn(move |request: http::Request<tonic::body::Body>| async move {
        let mut grpc = tonic::server::Grpc::new(tonic_prost::ProstCodec::default());
        Ok::<_, Infallible>(grpc.streaming(echo, request).await)
    }));
}

/// Seconds to get `bytes` of floats back.
async fn exchange(address: &str, bytes: usize) -> f64 {
    let cells: ArrayRef = Arc::new(Float32Array::from(vec![1.0; CHUNK / 4]));
    let batch = RecordBatch::try_from_iter([("cells", cells)]).unwrap();
    let (mut client, start) = (FlightClient::new(channel(address).await), Instant::now());
    let requests = FlightDataEncoderBuilder::new().build(stream::repeat(batch).take(bytes / CHUNK).map(Ok));
    let replies = client.do_exchange(requests).await.unwrap();
    let rows = replies.try_fold(0, async |rows, batch| Ok(rows + batch.num_rows())).await.unwrap();
    assert_eq!(4 * rows, bytes);
    start.elapsed().as_secs_f64()
}
