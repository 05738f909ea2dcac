//! Documents, queries and hits through the API.

use std::process::Command;

use prost::Message;
use tensorwire::proto::call_in_pieces_request::Call;
use tensorwire::proto::encode_query_response::input::Value;
use tensorwire::proto::*;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::support::calls::refused;
use crate::support::process::{Documents, Server, output};
use crate::support::tables::*;
use crate::support::{assert_mentions, floats};

const SCENARIO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/scenario");
const VECTOR: [f32; 8] = [3.0, 4.0, -1.0, 0.5, 0.0, -0.25, 2.0, 1.0];

async fn start(flags: &[&str]) -> (Server, Documents) {
    let server = Server::start(&[&["--mappings", APP], flags].concat());
    let client = server.documents().await;
    (server, client)
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn labelled(mut column: Column, labels: &[&str]) -> Column {
    column.label_text = labels.concat().into();
    column.label_lengths = labels.iter().map(|label| label.len() as u32).collect();
    column
}

async fn in_pieces<R: Message + Default>(
    client: &mut Documents,
    pieces: Vec<CallInPiecesRequest>,
) -> Result<R, Status> {
    let (mut replies, mut joined) =
        (client.call_in_pieces(tokio_stream::iter(pieces)).await?.into_inner(), Vec::new());
    while let Some(reply) = replies.message().await? {
        joined.extend(reply.chunk);
    }
    Ok(R::decode(&joined[..]).unwrap())
}

#[tokio::test]
async fn records_give_the_lines_of_the_command_and_a_bad_one_fails_alone() {
    let (server, mut client) = start(&[]).await;
    let (rows, mapping) = (format!("{SCENARIO}/rows.jsonl"), format!("{APP}/items.toml"));
    for (update, flags) in [(None, &[][..]), (Some(true), &["--update"])] {
        let mut feed = Command::new(env!("CARGO_BIN_EXE_tensorwire"));
        let fed =
            output(feed.args(["feed", &rows, "--mapping", &mapping, "--rejects", "/dev/null"]).args(flags));
        let request = records(std::fs::read(&rows).unwrap(), Vec::new());
        let request = EncodeDocumentsRequest { update, first_row: 10, ..request };
        let reply = client.encode_documents(request).await.unwrap().into_inner();
        assert_eq!(text(&reply.lines), text(&fed.stdout));
        assert_eq!(
            (&*reply.document_type, &*reply.namespace, reply.update),
            ("doc", "shop", update.is_some())
        );
        let [BadRow { row: 12, error: Some(error), id: Some(id), field: Some(field) }] = &reply.errors[..]
        else {
            panic!("{:?}", reply.errors)
        };
        assert_eq!((&*error.reason, &**id, &**field), ("COUNT_MISMATCH", "short#2", "embedding"));
        assert!(error.message.starts_with("row 12, id \"short#2\", field \"embedding\": found 3 values"));
    }
    assert_eq!(
        [r#"{outcome="ok"}"#, r#"{outcome="failed"}"#].map(|own| server.metric(&format!("rows_total{own}"))),
        [8.0, 2.0]
    );
    assert_eq!(server.metric(r#"cells_total{cell_type="bfloat16"}"#), 48.0);
    server.settle().await;
}

#[tokio::test]
async fn each_line_comes_with_its_id_and_its_body() {
    let (_server, mut client) = start(&[]).await;
    let lines = [
        r#"{"sku":"a\"é","part":1,"year":1}"#,
        "  \r",
        r#"{"fields":{"year":{"increment":1}},"create":true,"update":"id:n:doc::b"}"#,
        r#"{"remove":"id:n:doc::c"}"#,
        r#"{"documents":[],"sku":"d","part":2,"year":3}"#,
    ];
    let reply = client.encode_documents(records(lines.join("\n"), Vec::new())).await.unwrap().into_inner();
    let (mut rest, mut ids, mut found) = (&reply.lines[..], &reply.id_text[..], Vec::new());
    for ((len, start), id) in reply.line_lengths.iter().zip(&reply.body_starts).zip(&reply.id_lengths) {
        let (line, id) = (rest.split_off(..*len as usize).unwrap(), ids.split_off(..*id as usize).unwrap());
        found.push(format!("{} {{{}", text(id), text(&line[*start as usize..])));
    }
    let wanted = [
        "id:shop:doc::a\"é#1 {\"fields\":{\"year\":1}}\n",
        "id:n:doc::b {\"fields\":{\"year\":{\"increment\":1}},\"create\":true}\n",
        "id:n:doc::c {}\n",
        "id:shop:doc::d#2 {\"fields\":{\"year\":3}}\n",
    ];
    assert_eq!(found, wanted);
    assert_mentions(&reply.warnings[0], &["\"documents\" is left out"]);
}

#[tokio::test]
async fn arrays_beside_records_give_what_their_numbers_give() {
    let (_server, mut client) = start(&[]).await;
    let printed = r#"{"sku":1,"part":0,"vector":[3,4,-1,0.5,0,-0.25,2,1],"name":"a","stock":{"oslo":3,"":4}}
        {"sku":2,"part":0,"vector":null,"scores":[0.5],"terms":{"values":1.5},"tokens":{"a":[1,2],"b":[3,4]}}
        {"sku":3,"part":0,"scores":[],"terms":{"indices":[7,3],"values":[1,2]},"thumbnail":"AAH/"}
        {"sku":4,"part":0,"grid":[[1,2,3],[4,5,6]],"tokens":[[5,6]]}"#;
    let beside = r#"{"sku":1,"part":0,"vector":null,"name":"a"}
        {"sku":2,"part":0,"vector":null,"scores":null,"terms":null,"tokens":null}
        {"sku":3,"part":0,"scores":null,"terms":null}
        {"sku":4,"part":0,"grid":null,"tokens":null}"#;
    let at =
        |rows: &[u32], shape: &[u32], column| Column { rows: rows.into(), shape: shape.into(), ..column };
    let columns = vec![
        column("vector", &[8], &VECTOR),
        labelled(column("stock", &[2], &[3.0, 4.0]), &["oslo", ""]),
        at(&[1, 2], &[], column("scores", &[1, 0], &[0.5])),
        at(&[1], &[], labelled(column("terms", &[1], &[1.5]), &["values"])),
        at(&[2], &[], Column { label_numbers: vec![7, 3], ..column("terms", &[2], &[1.0, 2.0]) }),
        at(&[1], &[2], labelled(column("tokens", &[2], &[1.0, 2.0, 3.0, 4.0]), &["a", "b"])),
        at(&[3], &[2], column("tokens", &[1], &[5.0, 6.0])),
        at(&[3], &[3], column("grid", &[2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])),
        at(
            &[2],
            &[],
            Column { element_type: 0, data: vec![0, 1, 255].into(), ..column("thumbnail", &[3], &[]) },
        ),
    ];
    let printed = printed.replace(r#"{"values":1.5}"#, r#"[["values",1.5]]"#);
    let wanted = client.encode_documents(records(printed, Vec::new())).await.unwrap().into_inner();
    let found = client.encode_documents(records(beside, columns)).await.unwrap().into_inner();
    assert_eq!((text(&found.lines), &found.errors[..]), (text(&wanted.lines), &[][..]));
    assert_eq!(found.line_lengths.len(), 4);
}

#[tokio::test]
async fn an_operation_may_have_its_fields_beside_it() {
    let (_server, mut client) = start(&[]).await;
    let fields = Column {
        element_type: ElementType::Int8.into(),
        data: vec![7].into(),
        ..column("fields", &[1], &[])
    };
    let request = records(r#"{"put":"id:n:doc::a","fields":null}"#, vec![labelled(fields, &["year"])]);
    let reply = client.encode_documents(request).await.unwrap().into_inner();
    assert_eq!(text(&reply.lines), "{\"put\":\"id:n:doc::a\",\"fields\":{\"year\":7}}\n");
}

#[tokio::test]
async fn an_array_is_never_dropped_or_given_to_another_record() {
    let (_server, mut client) = start(&[]).await;
    let (vector, record) = (column("vector", &[8], &VECTOR), r#"{"sku":1,"part":0}"#);
    let unsound = [
        (Column { rows: vec![1], ..vector.clone() }, "has an array for record 1"),
        (Column { rows: vec![0, 0], lengths: vec![4, 4], ..vector.clone() }, "ascending"),
        (Column { lengths: vec![7], ..vector.clone() }, "more or less data"),
        (Column { shape: vec![u32::MAX; 3], ..vector.clone() }, "more or less data"),
        (Column { label_numbers: vec![1; 9], ..vector.clone() }, "equally many labels"),
        (Column { label_lengths: vec![1; 8], ..vector.clone() }, "label text"),
    ];
    for (column, says) in unsound {
        let outcome = client.encode_documents(records(record, vec![column])).await;
        assert_mentions(refused(outcome, Code::InvalidArgument, "INVALID_REQUEST"), &["\"vector\"", says]);
    }
    let no_text =
        Column { label_text: vec![0xFF].into(), label_lengths: vec![1], ..column("terms", &[1], &[1.0]) };
    let bad_rows = [
        (r#"{"sku":1,"part":0,"vector":[1]}"#, vec![vector.clone()], "two columns"),
        (record, vec![vector.clone(); 2], "two columns"),
        (r#"{"put":"id:n:doc::a","fields":{"year":1}}"#, vec![vector], "id is missing"),
        (record, vec![no_text], "not UTF-8"),
    ];
    for (record, columns, says) in bad_rows {
        let reply = client.encode_documents(records(record, columns)).await.unwrap().into_inner();
        assert_mentions(&reply.errors[0].error.as_ref().unwrap().message, &[says]);
        assert!(reply.lines.is_empty());
    }
}

#[tokio::test]
async fn one_vector_fills_two_inputs() {
    let (_server, mut client) = start(&[]).await;
    let query = |values: &'static str, columns| EncodeQueryRequest {
        mapping: "items".into(),
        values: values.into(),
        columns,
        ..Default::default()
    };
    let reply = client.encode_query(query(r#"{"alpha":0.25}"#, vec![column("vector", &[8], &VECTOR)])).await;
    let found: Vec<_> =
        reply.unwrap().into_inner().inputs.into_iter().map(|own| (own.name, own.value.unwrap())).collect();
    let wanted = [
        ("input.query(alpha)", Value::Json("0.25".into())),
        ("input.query(q_short)", Value::Hex("3F19999A3F4CCCCD".into())),
        ("input.query(q_bits)", Value::Hex("D3".into())),
    ];
    assert_eq!(found, wanted.map(|(name, value)| (name.to_owned(), value)));

    let unknown = client.encode_query(query(r#"{"vectro":[1]}"#, Vec::new())).await;
    assert_mentions(refused(unknown, Code::InvalidArgument, "COLUMN_MISMATCH"), &["did you mean \"vector\""]);
    let long =
        client.encode_query(query("", vec![column("q_tokens", &[3], &VECTOR[..3])])).await.unwrap_err();
    assert_eq!(long.get_details_error_info().unwrap().metadata["field"], "q_tokens");
    let twice = client.encode_query(query("", vec![column("vector", &[4, 4], &VECTOR)])).await;
    refused(twice, Code::InvalidArgument, "INVALID_REQUEST");
}

#[tokio::test]
async fn a_result_becomes_columns_with_its_gaps_marked() {
    let (_server, mut client) = start(&[]).await;
    let request = DecodeDocumentsRequest {
        arrow: true,
        ..body(std::fs::read(format!("{SCENARIO}/result.json")).unwrap())
    };
    let reply = client.decode_documents(request.clone()).await.unwrap().into_inner();
    assert_eq!((&*reply.ids[0], &reply.relevance[..]), ("id:shop:doc::a-1#0", &[0.75, 0.5][..]));
    let plain = client.decode_documents(body(request.body.clone())).await.unwrap().into_inner();
    assert_eq!(text(&plain.fields).lines().nth(1), Some(r#"{"title":"東京","sddocname":"doc"}"#));
    let field = |name| reply.tensors.iter().find(|own| own.name == name).unwrap();
    let rows = |name| field(name).rows.as_ref().unwrap();
    let grid = rows("grid").header.as_ref().unwrap().tensor.as_ref().unwrap();
    assert_eq!((&grid.shape[..], &grid.indexed_dimensions[..]), (&[2, 3][..], &["y".into(), "x".into()][..]));
    assert_eq!(rows("grid").data, floats([f32::NAN; 6].into_iter().chain([1.0, 2.0, 3.0, 4.0, 5.0, 6.0])));
    assert_eq!((&field("grid").missing[..], &field("tokens").missing[..]), (&[0][..], &[1][..]));
    assert_eq!((&rows("tokens").block_counts[..], text(&rows("tokens").label_text)), (&[2, 0][..], "01"));
    assert_eq!(rows("matchfeatures.bm25(title)").data, crate::support::doubles([1.5, 0.25]));

    let type_of_tokens = |stream: &[u8]| {
        let table = arrow_ipc::reader::StreamReader::try_new(stream, None).unwrap().next().unwrap().unwrap();
        (table.num_rows(), table["tokens"].data_type().to_string()[..3].to_owned())
    };
    assert_eq!(type_of_tokens(&reply.arrow), (2, "Lis".into()));
    let labelled = client.decode_documents(DecodeDocumentsRequest { labelled: true, ..request }).await;
    assert_eq!(type_of_tokens(&labelled.unwrap().into_inner().arrow), (2, "Map".into()));
}

#[tokio::test]
async fn a_body_says_what_it_lacks_and_where_it_is_bad() {
    let (_server, mut client) = start(&[]).await;
    let page =
        client.decode_documents(body(r#"{"documents":[],"continuation":"a"}"#)).await.unwrap().into_inner();
    assert_eq!((page.continues, page.degraded), (Some(true), false));
    let degraded = body(r#"{"root":{"coverage":{"degraded":{"timeout":true}}}}"#);
    let result = client.decode_documents(degraded).await.unwrap().into_inner();
    assert_eq!((result.continues, result.degraded), (None, true));
    let failed = client.decode_documents(body(r#"{"root":{"errors":[{"code":12}]}}"#)).await;
    refused(failed, Code::InvalidArgument, "VESPA_FAILURE");
    let lines =
        "{\"id\":\"id:n:doc::a\",\"fields\":{}}\n{\"id\":\"id:n:doc::b\",\"fields\":{\"year\":\"x\"}}";
    let bad = client.decode_documents(DecodeDocumentsRequest { first_row: 100, ..body(lines) }).await;
    assert_mentions(
        refused(bad, Code::InvalidArgument, "INVALID_VALUE"),
        &["row 101", "id:n:doc::b", "year"],
    );
}

#[tokio::test]
async fn a_request_names_a_mapping_and_may_pin_its_digest() {
    let (_server, mut client) = start(&[]).await;
    let listed = client.list_mappings(ListMappingsRequest {}).await.unwrap().into_inner().mappings;
    let [doc, items] = &listed[..] else { panic!("{listed:?}") };
    assert_eq!((&*doc.name, &*items.name, &*items.namespace), ("doc", "items", "shop"));
    let target = |name: &str, ty: &str| mapping::Target {
        name: name.into(),
        r#type: ty.into(),
        column: "vector".into(),
    };
    assert!(items.fields.contains(&target("bits", "tensor<int8>(x[1])")));
    assert!(items.fields.iter().any(|field| field.r#type == "tensor<float>(y[2],x[3])"));
    assert!(items.inputs.contains(&target("q_short", "tensor<float>(x[2])")));

    let named = |mapping: &str, digest: &str| DecodeDocumentsRequest {
        mapping: mapping.into(),
        digest: digest.into(),
        ..body("")
    };
    assert_eq!(
        client.decode_documents(named("items", &items.digest)).await.unwrap().into_inner().digest,
        items.digest
    );
    refused(
        client.decode_documents(named("items", &doc.digest)).await,
        Code::FailedPrecondition,
        "MAPPING_CHANGED",
    );
    for name in ["", "item", "items.toml", "../app/items", &format!("{APP}/items.toml")] {
        let says =
            refused(client.decode_documents(named(name, "")).await, Code::InvalidArgument, "UNKNOWN_MAPPING");
        assert_mentions(says, &["\"doc\"", "\"items\""]);
    }
    let bare = Server::start(&[]);
    let says = refused(
        bare.documents().await.decode_documents(body("")).await,
        Code::InvalidArgument,
        "UNKNOWN_MAPPING",
    );
    assert_mentions(says, &["--mappings"]);
}

#[tokio::test]
async fn what_fits_in_no_message_goes_in_pieces() {
    let (server, mut client) = start(&["--max-message-size", "64KiB"]).await;
    let text = "a".repeat(1 << 20);
    let request = records(format!(r#"{{"sku":1,"part":2,"text":"{text}"}}"#), Vec::new());
    let says =
        refused(client.encode_documents(request.clone()).await, Code::ResourceExhausted, "REQUEST_TOO_LARGE");
    assert_mentions(says, &["CallInPieces"]);
    let cut = pieces(Call::EncodeDocuments, &request, 10_000);
    let documents: EncodeDocumentsResponse = in_pieces(&mut client, cut.clone()).await.unwrap();
    let hits: DecodeDocumentsResponse =
        in_pieces(&mut client, pieces(Call::DecodeDocuments, &body(documents.lines), 999)).await.unwrap();
    assert!(hits.fields == format!("{{\"text\":\"{text}\"}}\n"));
    let query =
        EncodeQueryRequest { mapping: "items".into(), values: r#"{"alpha":1}"#.into(), ..Default::default() };
    let inputs: EncodeQueryResponse =
        in_pieces(&mut client, pieces(Call::EncodeQuery, &query, 1)).await.unwrap();
    assert_eq!(inputs, client.encode_query(query).await.unwrap().into_inner());

    let with_first = |first| [&[first], &cut[1..]].concat();
    let unsound = [
        cut[..cut.len() - 1].to_vec(),
        [&cut[..], &cut[1..2]].concat(),
        [&cut[..], &cut[..1]].concat(),
        with_first(CallInPiecesRequest { call: 9, ..cut[0].clone() }),
    ];
    for pieces in unsound {
        refused(in_pieces::<()>(&mut client, pieces).await, Code::InvalidArgument, "INVALID_REQUEST");
    }
    let vast = with_first(CallInPiecesRequest { total_bytes: u64::MAX, ..cut[0].clone() });
    refused(in_pieces::<()>(&mut client, vast).await, Code::ResourceExhausted, "MEMORY_LIMIT");
    server.settle().await;
}

#[tokio::test]
async fn a_short_request_that_stands_for_much_work_or_memory_is_refused() {
    let (server, mut client) = start(&["--memory-budget", "64MiB", "--max-message-size", "15MiB"]).await;
    let mut outcomes = Vec::new();
    for (name, text) in &costly_records()[1..] {
        outcomes.push((*name, client.encode_documents(records(text.clone(), Vec::new())).await.map(drop)));
    }
    for (name, text) in costly_bodies() {
        outcomes.push((name, client.decode_documents(body(text)).await.map(drop)));
    }
    for (name, outcome) in outcomes {
        assert_eq!(outcome.map_err(|status| status.code()), Err(Code::ResourceExhausted), "{name}");
    }
    server.settle().await;
}
