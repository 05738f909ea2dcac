//! Arrow streams through the API.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type, Int32Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::IpcWriteOptions;
use tensorwire::proto::*;
use tonic::Code;

use crate::support::assert_mentions;
use crate::support::calls::refused;
use crate::support::process::Server;
use crate::support::tables::*;

fn lists(rows: &[Option<&[f32]>]) -> ArrayRef {
    let items = |row: &[f32]| row.iter().copied().map(Some).collect::<Vec<_>>();
    Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(rows.iter().map(|row| row.map(items))))
}

/// With a column of most layouts.
fn three_rows() -> RecordBatch {
    let columns: [(_, ArrayRef); 5] = [
        ("sku", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b", "a"]))),
        ("part", Arc::new(RunArray::<Int32Type>::from_iter(["x", "x", "y"]))),
        ("name", Arc::new(StringViewArray::from(vec![Some("longer than a view holds"), None, Some("c")]))),
        ("vector", lists(&[Some(&[1.0; 8]), Some(&[1.0]), None])),
        ("html", Arc::new(NullArray::new(3))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[tokio::test]
async fn a_table_gives_what_its_records_give_however_it_is_cut() {
    let server = Server::start(&["--mappings", APP]);
    let (mut client, rows) = (server.documents().await, three_rows());
    let text = r#"{"sku":"a","part":"x","name":"longer than a view holds","vector":[1,1,1,1,1,1,1,1]}
        {"sku":"b","part":"x","vector":[1]}
        {"sku":"a","part":"y","name":"c"}"#;
    let request = EncodeDocumentsRequest { update: Some(true), ..records(text, Vec::new()) };
    let wanted = client.encode_documents(request).await.unwrap().into_inner();
    assert_eq!((wanted.line_lengths.len(), wanted.errors[0].row), (2, 1));
    for tables in [vec![rows.clone()], vec![rows.slice(0, 1), rows.slice(1, 2)]] {
        let found = client.encode_documents(table(stream_with(&tables, IpcWriteOptions::default()))).await;
        assert_eq!(found.unwrap().into_inner(), wanted);
    }
    let put =
        EncodeDocumentsRequest { update: None, ..table(stream_with(&[rows], IpcWriteOptions::default())) };
    let says = refused(client.encode_documents(put).await, Code::InvalidArgument, "COLUMN_MISMATCH");
    assert_mentions(says, &["\"created_at\"", "optional = "]);
}

#[tokio::test]
async fn a_stream_that_stands_for_gigabytes_or_cannot_be_weighed_is_refused() {
    let server = Server::start(&["--mappings", APP]);
    let mut client = server.documents().await;
    for (name, bomb) in bombs() {
        let outcome = client.encode_documents(table(bomb)).await;
        assert_eq!(
            outcome.as_ref().map(drop).map_err(tonic::Status::code),
            Err(Code::ResourceExhausted),
            "{name}"
        );
        refused(outcome, Code::ResourceExhausted, "REPLY_TOO_LARGE");
    }
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD)).unwrap();
    let compressed = client.encode_documents(table(stream_with(&[three_rows()], options))).await;
    assert_mentions(refused(compressed, Code::InvalidArgument, "MALFORMED"), &["compressed"]);
    server.settle().await;
}

#[tokio::test]
async fn every_truncation_fails_and_no_changed_byte_panics() {
    let server = Server::start(&["--mappings", APP]);
    let (mut client, mut random) = (server.documents().await, fastrand::Rng::with_seed(1));
    let whole = stream_with(&[three_rows()], IpcWriteOptions::default());
    for len in (1..whole.len()).step_by(4) {
        refused(client.encode_documents(table(whole.slice(..len))).await, Code::InvalidArgument, "MALFORMED");
    }
    for at in 0..whole.len() {
        let mut changed = whole.to_vec();
        changed[at] = random.choice([0, 1, 0x7F, 0xFF, changed[at].wrapping_add(1)]).unwrap();
        if let Err(status) = client.encode_documents(table(changed.into())).await {
            assert!(
                matches!(status.code(), Code::InvalidArgument | Code::ResourceExhausted),
                "{at}: {status}"
            );
        }
    }
    assert!(!server.log().contains("panicked"), "{}", server.log());
}

#[tokio::test]
async fn a_column_is_encoded_in_runs_of_one_shape() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let rows = |ty: &str, format: Format, column| EncodeRowsRequest {
        header: Some(EncodeRequest { r#type: ty.into(), format: format.into(), ..Default::default() }),
        arrow: stream([("any", column)]),
        ..Default::default()
    };
    let column = lists(&[Some(&[1.0, 2.0]), Some(&[3.0, 0.5]), None, Some(&[1.0]), Some(&[5.0, 6.0])]);
    let reply =
        client.encode_rows(rows("tensor<int8>(x[2])", Format::Hex, column)).await.unwrap().into_inner();
    assert_eq!((&reply.data[..], &reply.lengths[..]), (&b"01020506"[..], &[4, 0, 0, 0, 4][..]));
    let errors: Vec<_> =
        reply.errors.iter().map(|own| (own.row, &*own.error.as_ref().unwrap().reason)).collect();
    assert_eq!(errors, [(1, "VALUE_INEXACT"), (2, "INVALID_VALUE"), (3, "TYPE_MISMATCH")]);
    let runs: Vec<_> = reply.runs.iter().map(|run| (run.first_row, run.row_count, run.shape[0])).collect();
    assert_eq!((&runs[..], &*reply.r#type), (&[(0, 2, 2), (3, 1, 1), (4, 1, 2)][..], "tensor<int8>(x[2])"));

    let column = lists(&[Some(&[]), Some(&[0.5])]);
    let reply =
        client.encode_rows(rows("tensor<float>(k{})", Format::Literal, column)).await.unwrap().into_inner();
    assert_eq!(reply.data, "tensor<float>(k{}):{}tensor<float>(k{}):{0:0.5}");
    let both = EncodeRowsRequest { row_count: 1, ..rows("", Format::Hex, lists(&[None])) };
    refused(client.encode_rows(both).await, Code::InvalidArgument, "INVALID_REQUEST");
    server.settle().await;
}
