//! Streams that hold more than their share of memory.

use std::process::Command;

use tensorwire::proto::*;
use tonic::Code;

use crate::support::assert_mentions;
use crate::support::calls::*;
use crate::support::process::{Server, eventually, serve, serve_with};

const SMALL: [&str; 4] = ["--memory-budget", "8MiB", "--max-message-size", "1MiB"];
/// 12 MB, and so more than all of that memory.
const TABLE: &str = "tensor(vocab[2001],hidden[768])";
const BYTES: usize = 2001 * 768 * 8;

fn table() -> EncodeRequest {
    let data: Vec<_> = (0..BYTES / 8).flat_map(|index| (index as f64).to_le_bytes()).collect();
    array(TABLE, ElementType::Float64, data)
}

fn start(flags: &[&str]) -> Server {
    Server::start(&[&SMALL, flags].concat())
}

async fn disk_is_free(server: &Server) {
    eventually("the files are closed", || server.metric("spill_budget_used_bytes") == 0.0).await;
    server.settle().await;
}

#[tokio::test]
async fn a_table_above_the_memory_budget_goes_there_and_back() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(&["--spill-dir", folder.path().to_str().unwrap()]);
    let mut client = server.client().await;
    let (ty, encoded) = encode_stream(&mut client, streamed(table(), 200_000)).await.unwrap();
    assert_eq!(ty, "tensor(hidden[768],vocab[2001])");
    let cells = encoded[encoded.len() - BYTES..].as_chunks().0.iter().map(|&cell| f64::from_be_bytes(cell));
    assert!(cells.eq((0..BYTES / 8).map(|index| (index % 2001 * 768 + index / 2001) as f64)));
    let back = DecodeRequest { r#type: TABLE.to_owned(), ..blob(encoded) };
    assert!(
        decode_stream(&mut client, back, 200_000).await.unwrap().tensor.unwrap().data
            == table().tensor.unwrap().data
    );

    let counted = text(Format::Json, "tensor(x[])", &format!("[{}2]", "1,".repeat(1_000_000)));
    let data = decode_stream(&mut client, counted, 200_000).await.unwrap().tensor.unwrap().data;
    assert!(data == [1f64.to_le_bytes().repeat(1_000_000), 2f64.to_le_bytes().into()].concat());

    disk_is_free(&server).await;
    assert_eq!(server.metric("spill_budget_bytes"), (8u64 << 30) as f64);
    assert_eq!(server.metric("spill_files_total"), 3.0);
    assert_eq!(server.metric("spill_written_bytes_total"), (2 * BYTES + data.len()) as f64);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_budget_is_shared_and_a_cancelled_call_frees_its_part() {
    let server = Server::start(&["--memory-budget", "32MiB", "--spill-budget", "100MiB"]);
    let mut client = server.client().await;
    let ty = "tensor<float>(y[4096],x[4096])";
    let mut holder = OpenStream::start(&mut client, ty).await.unwrap();
    holder.replies.message().await.unwrap();
    for _ in 0..16 {
        holder.sender.send(chunk(vec![0; 256 << 10])).await.unwrap();
    }
    eventually("some is written", || server.metric("spill_written_bytes_total") > 0.0).await;
    assert_eq!(server.metric("spill_budget_used_bytes"), f64::from(64 << 20));

    for (ty, reason) in [(ty, "OVERLOADED"), ("tensor<float>(y[8192],x[4096])", "SPILL_LIMIT")] {
        let mut stream = OpenStream::start(&mut client, ty).await.unwrap();
        assert_mentions(
            refused(stream.replies.message().await, Code::ResourceExhausted, reason),
            &["--spill-budget"],
        );
    }
    drop(holder);
    disk_is_free(&server).await;
    OpenStream::start(&mut client, ty).await.unwrap().replies.message().await.unwrap();
}

#[tokio::test]
async fn a_disk_that_fails_is_named_and_the_server_goes_on() {
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", "ulimit -f 2048; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_tensorwire")]);
    let absent = Server::spawn(serve(&SMALL).env("TENSORWIRE_SPILL_DIR", "/dev/null/absent"));
    for server in [&absent, &Server::spawn(&mut serve_with(limited, &SMALL))] {
        let mut client = server.client().await;
        let outcome = encode_or_fail(&mut client, table()).await;
        let message = refused(outcome, Code::ResourceExhausted, "SPILL_FAILED");
        assert!(message.contains("--spill-dir") && !message.contains("absent"), "{message}");
        disk_is_free(server).await;
        client.encode(zeros(3072)).await.unwrap();
    }
    assert!(absent.log().contains("--spill-dir cannot be written"));
    // Above the share of memory, and within the budget.
    let fits = array("tensor(y[600],x[600])", ElementType::Float64, vec![0; 2_880_000]);
    assert!(encode_or_fail(&mut absent.client().await, fits).await.unwrap() > 2_880_000);
}

async fn encode_or_fail(
    client: &mut crate::support::process::Client,
    request: EncodeRequest,
) -> Result<usize, tonic::Status> {
    drain(&mut client.encode_stream(tokio_stream::iter(streamed(request, 200_000))).await?.into_inner()).await
}
