//! Rows through the API.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tensorwire::proto::*;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::{assert_mentions, floats};

fn header(ty: &str, format: Format) -> EncodeRequest {
    EncodeRequest { format: format.into(), ..array(ty, ElementType::Float32, Vec::new()) }
}

fn dense(ty: &str, format: Format, row_count: u32, data: Vec<u8>) -> EncodeRowsRequest {
    EncodeRowsRequest { header: Some(header(ty, format)), row_count, data: data.into(), ..Default::default() }
}

fn as_item(status: &Status) -> ItemError {
    let mut info = status.get_details_error_info().unwrap();
    ItemError {
        code: status.code().into(),
        reason: info.reason,
        message: status.message().to_owned(),
        remedies: info
            .metadata
            .remove("remedies")
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::to_owned)
            .collect(),
        problem: info.metadata.remove("problem").unwrap_or_default(),
    }
}

#[tokio::test]
async fn ragged_rows_equal_single_calls_both_ways() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let value = prop_oneof![20 => (-9..9i8).prop_map(f32::from), 1 => Just(0.5), 1 => Just(1e3)];
    let strategy = vec(vec(("[a-zé]{1,2}", value.clone(), value), 0..4), 30);
    let mut runner = TestRunner::deterministic();
    for (cells, format) in ["double", "float", "bfloat16", "int8"].into_iter().flat_map(|cells| {
        [Format::Binary, Format::Json, Format::JsonHex, Format::Literal].map(|format| (cells, format))
    }) {
        let (ty, rows) =
            (format!("tensor<{cells}>(k{{}},x[2])"), strategy.new_tree(&mut runner).unwrap().current());
        let data = |blocks: &[(String, f32, f32)]| floats(blocks.iter().flat_map(|&(_, a, b)| [a, b]));
        let (text, label_lengths): (String, _) =
            rows.iter().flatten().map(|(label, ..)| (label.as_str(), label.len() as u32)).unzip();
        let request = EncodeRowsRequest {
            block_counts: rows.iter().map(|row| row.len() as u32).collect(),
            label_text: text.into(),
            label_lengths,
            ..dense(&ty, format, 30, data(&rows.concat()))
        };
        let reply = client.encode_rows(request).await.unwrap().into_inner();
        assert_eq!((reply.lengths.len(), &reply.r#type), (30, &ty.replace("<double>", "")));
        let decoding = text_header(format, &ty);
        let request = DecodeRowsRequest {
            header: Some(decoding.clone()),
            data: reply.data.clone(),
            lengths: reply.lengths.clone(),
        };
        let mut decoded = client.decode_rows(request).await.unwrap().into_inner();
        assert_eq!(decoded.header.take().unwrap().tensor.unwrap().shape, [2]);

        let (mut encoded, mut expected) = (reply.data, DecodeRowsResponse::default());
        let (mut errors, mut cells, mut labels) = (Vec::new(), Vec::new(), String::new());
        for ((row, blocks), len) in (0..).zip(&rows).zip(reply.lengths) {
            let mut single = header(&ty, format);
            let tensor = single.tensor.as_mut().unwrap();
            (tensor.shape, tensor.data) = (vec![blocks.len() as u32, 2], data(blocks).into());
            tensor.labels = blocks.iter().map(|(label, ..)| label.clone()).collect();
            let own = match client.encode(single).await {
                Ok(own) => own.into_inner(),
                Err(status) => {
                    errors.push(RowError { row, error: Some(as_item(&status)) });
                    EncodeResponse::default()
                }
            };
            assert_eq!(encoded.split_to(len as usize), [&own.encoded[..], own.text.as_bytes()].concat());
            let own = client
                .decode(DecodeRequest { encoded: own.encoded, text: own.text, ..decoding.clone() })
                .await;
            expected
                .errors
                .extend(own.as_ref().err().map(|status| RowError { row, error: Some(as_item(status)) }));
            let tensor = own.ok().and_then(|own| own.into_inner().tensor).unwrap_or_default();
            expected.block_counts.push(tensor.labels.len() as u32);
            expected.label_lengths.extend(tensor.labels.iter().map(|label| label.len() as u32));
            cells.extend(tensor.data);
            labels.extend(tensor.labels);
        }
        assert_eq!(reply.errors, errors);
        assert_eq!(decoded, DecodeRowsResponse { data: cells.into(), label_text: labels.into(), ..expected });
    }
}

fn text_header(format: Format, ty: &str) -> DecodeRequest {
    text(format, ty, "")
}

#[tokio::test]
async fn dense_rows_numbered_labels_and_no_rows() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let ty = "tensor<bfloat16>(x[2])";
    let reply = client
        .encode_rows(dense(ty, Format::Hex, 2, floats([1.0, -2.0, 0.5, 0.0])))
        .await
        .unwrap()
        .into_inner();
    assert_eq!((&reply.data[..], &reply.lengths[..]), (&b"3F80C0003F000000"[..], &[8, 8][..]));
    let header =
        Some(DecodeRequest { element_type: ElementType::Float32.into(), ..text_header(Format::Hex, ty) });
    let reply = client
        .decode_rows(DecodeRowsRequest { header, data: reply.data, lengths: reply.lengths })
        .await
        .unwrap()
        .into_inner();
    assert_eq!((reply.data, reply.block_counts), (floats([1.0, -2.0, 0.5, 0.0]).into(), vec![]));
    assert_eq!(reply.header.unwrap().tensor.unwrap().shape, [2]);
    client.encode_rows(dense("tensor<int8>(x[1])", Format::Hex, 3, floats([0.5, 1.0, 2.0]))).await.unwrap();
    server.settle().await;
    assert_eq!(server.metric(r#"cells_total{cell_type="bfloat16"}"#), 8.0);
    assert_eq!(server.metric(r#"rows_total{outcome="ok"}"#), 6.0);
    assert_eq!(server.metric(r#"rows_total{outcome="failed"}"#), 1.0);

    let sparse = EncodeRowsRequest {
        block_counts: vec![2, 0],
        label_numbers: vec![30521, 7],
        ..dense("tensor(k{})", Format::Literal, 2, floats([1.0, 2.0]))
    };
    assert_eq!(
        client.encode_rows(sparse).await.unwrap().into_inner().data,
        "tensor(k{}):{30521:1.0, 7:2.0}tensor(k{}):{}"
    );
    for ty in [ty, "tensor(k{})"] {
        assert_eq!(
            client.encode_rows(dense(ty, Format::Json, 0, Vec::new())).await.unwrap().into_inner(),
            Default::default()
        );
    }
    assert_eq!(
        client.decode_rows(DecodeRowsRequest::default()).await.unwrap().into_inner(),
        Default::default()
    );
}

#[tokio::test]
async fn a_bad_header_or_bad_lengths_fail_the_call() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let sparse = || EncodeRowsRequest {
        block_counts: vec![1, 1],
        ..dense("tensor(k{})", Format::Json, 2, vec![0; 8])
    };
    let cases = [
        (dense("tensor(x[2])", Format::Hex, 2, vec![0; 12]), "COUNT_MISMATCH"),
        (dense("tensor(x[2])", Format::Hex, u32::MAX, Vec::new()), "COUNT_MISMATCH"),
        (dense("tensor(", Format::Hex, 1, vec![0; 4]), "INVALID_TYPE"),
        (EncodeRowsRequest { header: None, ..sparse() }, "INVALID_REQUEST"),
        (EncodeRowsRequest { row_count: 3, ..sparse() }, "INVALID_REQUEST"),
        (
            EncodeRowsRequest { label_lengths: vec![1, 2], label_text: "ab".into(), ..sparse() },
            "COUNT_MISMATCH",
        ),
        (
            EncodeRowsRequest { label_numbers: vec![1, 2], label_text: "ab".into(), ..sparse() },
            "INVALID_REQUEST",
        ),
    ];
    for (request, reason) in cases {
        refused(client.encode_rows(request).await, Code::InvalidArgument, reason);
    }
    let request = DecodeRowsRequest { header: None, data: vec![0; 3].into(), lengths: vec![1, u32::MAX] };
    assert_mentions(
        refused(client.decode_rows(request).await, Code::InvalidArgument, "COUNT_MISMATCH"),
        &["3 bytes", "4294967296"],
    );
}

#[tokio::test]
async fn replies_errors_and_work_are_bounded() {
    let server = Server::start(&["--max-message-size", "256KiB"]);
    let mut client = server.client().await;
    let too_large =
        |outcome: Result<(), Status>| refused(outcome, Code::ResourceExhausted, "REPLY_TOO_LARGE");
    for (cells, value) in [("float", 0.123_456), ("int8", 0.5)] {
        let request =
            dense(&format!("tensor<{cells}>(x[1])"), Format::Json, 50_000, floats(vec![value; 50_000]));
        assert_mentions(too_large(client.encode_rows(request).await.map(drop)), &["fewer rows"]);
    }
    let rows = |ty, row: &str, count, conversion| DecodeRowsRequest {
        header: Some(DecodeRequest { conversion, ..text_header(Format::Literal, ty) }),
        data: row.repeat(count).into(),
        lengths: vec![row.len() as u32; count],
    };
    // Each row is a block of zeros that is made and then dropped.
    let drop_zeros = Some(Conversion { drop_zeros: true, ..Conversion::default() });
    too_large(
        client
            .decode_rows(rows("tensor<int8>(k{},x[200000])", "{{k:a,x:0}:0}", 15_000, drop_zeros))
            .await
            .map(drop),
    );
    let reply = client.decode_rows(rows("tensor(x[1000000])", "{}", 2, None)).await.unwrap().into_inner();
    assert_eq!(reply.errors.len(), 2);
    assert_mentions(&reply.errors[1].error.as_ref().unwrap().message, &["too large", "DecodeStream"]);
}

#[tokio::test]
async fn rows_are_charged_to_the_budget() {
    let server = Server::start(&["--memory-budget", "8MiB", "--max-message-size", "6MiB"]);
    let mut client = server.client().await;
    let rows = |count: usize| DecodeRowsRequest {
        header: Some(text_header(Format::Literal, "tensor(x[1000])")),
        data: "{}".repeat(count).into(),
        lengths: vec![2; count],
    };
    assert_eq!(client.decode_rows(rows(100)).await.unwrap().into_inner().data.len(), 800_000);
    refused(client.decode_rows(rows(700)).await, Code::ResourceExhausted, "MEMORY_LIMIT");
    server.settle().await;
}

#[tokio::test]
async fn rows_that_cost_more_to_write_than_to_read_stop_where_the_reply_is_full() {
    const LIMIT: usize = 1 << 20;
    let server = Server::start(&["--max-message-size", "1MiB"]);
    let mut client = server.client().await;
    let name = |index| format!("d{index:03}{}", "_".repeat(996));
    let names: Vec<_> = (0..127).map(|index| name(index) + "[1]").collect();
    let empty = |ty: &str| EncodeRowsRequest {
        block_counts: vec![0; 900_000],
        ..dense(ty, Format::Json, 900_000, Vec::new())
    };
    for request in [
        empty("tensor<float>(k{})"),
        dense(&format!("tensor<float>({})", names.join(",")), Format::Json, 900, vec![0; 3600]),
        empty(&format!("tensor<float>({}{{}})", name(0))),
    ] {
        let least_row = request.header.as_ref().unwrap().r#type.len() + r#"{"type":"","cells":{}}"#.len();
        let message = refused(client.encode_rows(request).await, Code::ResourceExhausted, "REPLY_TOO_LARGE");
        let row = message.split_once("at row ").unwrap().1.split(';').next().unwrap();
        let written = (row.parse::<usize>().unwrap() - 1) * least_row;
        assert!(written < LIMIT + (128 << 10), "{message}");
    }
}
