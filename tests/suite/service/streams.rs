//! Streams of any size, and streams that go wrong.

use tensorwire::proto::*;
use tonic::Code;

use crate::support::calls::*;
use crate::support::process::{Server, eventually};
use crate::support::{assert_mentions, floats, hex};

#[tokio::test]
async fn a_tensor_far_larger_than_the_budget_streams_both_ways() {
    let server = Server::start(&["--memory-budget", "12MiB", "--max-message-size", "1MiB"]);
    let mut client = server.client().await;
    let data: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(1 << 17);
    let request = array(&format!("tensor<int8>(x[{}])", data.len()), ElementType::Int8, data.clone());
    let (_, encoded) = encode_stream(&mut client, streamed(request, 300_001)).await.unwrap();
    assert!(encoded[9..] == data);
    assert!(decode_stream(&mut client, blob(encoded), 1_000_000).await.unwrap().tensor.unwrap().data == data);
    server.settle().await;
}

#[tokio::test]
async fn a_million_labels_stream_with_default_limits() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let labels: Vec<_> = (0..1_000_000).map(|index| format!("k{index}")).collect();
    let mut first = array("tensor<int8>(k{})", ElementType::Int8, Vec::new());
    first.tensor.as_mut().unwrap().shape = vec![labels.len() as u32];
    let rest = labels
        .chunks(50_000)
        .map(|labels| EncodeStreamRequest { labels: labels.to_vec(), ..chunk(vec![7; labels.len()]) });
    let (_, encoded) =
        encode_stream(&mut client, [header(first)].into_iter().chain(rest).collect()).await.unwrap();
    let tensor = decode_stream(&mut client, blob(encoded), 1 << 20).await.unwrap().tensor.unwrap();
    assert!(tensor.labels == labels && tensor.data == vec![7; labels.len()]);
}

#[tokio::test]
async fn an_address_larger_than_a_reply_is_spread_over_several() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let mut request = array("", ElementType::Float64, vec![0; 16]);
    let tensor = request.tensor.as_mut().unwrap();
    tensor.mapped_dimensions = (10..50).map(|index| format!("m{index}")).collect();
    tensor.labels = (0..80).map(|index| index.to_string().repeat(32768)).collect();
    let labels = tensor.labels.clone();
    let (_, encoded) = encode_stream(&mut client, streamed(request, 16)).await.unwrap();
    assert!(
        decode_stream(&mut client, blob(encoded), 1 << 20).await.unwrap().tensor.unwrap().labels == labels
    );
}

#[tokio::test]
async fn a_short_long_or_disordered_stream_never_ends_with_ok() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let start = |ty| header(array(ty, ElementType::Float32, Vec::new()));
    let (pair, mixed) = ("tensor(x[2])", "tensor(k{},x[1])");
    let late_label = EncodeStreamRequest { labels: vec!["a".into()], ..chunk(vec![0; 4]) };
    let cases = [
        (vec![], "INVALID_REQUEST"),
        (vec![chunk(vec![0; 8])], "INVALID_REQUEST"),
        (vec![start(pair), start(pair)], "INVALID_REQUEST"),
        (vec![header(zeros(8))], "INVALID_REQUEST"),
        (vec![start(mixed), chunk(vec![0; 4]), late_label], "INVALID_REQUEST"),
        (vec![start(pair)], "COUNT_MISMATCH"),
        (vec![start(pair), chunk(vec![0; 7])], "COUNT_MISMATCH"),
        (vec![start(pair), chunk(vec![0; 8]), chunk(vec![0])], "COUNT_MISMATCH"),
        (vec![start(mixed), chunk(vec![0; 5])], "COUNT_MISMATCH"),
        (vec![start("tensor<int8>(x[2])"), chunk(floats([1.0, 300.0]))], "VALUE_OUT_OF_RANGE"),
    ];
    for (messages, reason) in cases {
        refused(encode_stream(&mut client, messages).await, Code::InvalidArgument, reason);
    }
    for (digits, reason) in
        [("", "TRUNCATED"), ("06030101780205", "TRUNCATED"), ("0603010178010505", "TRAILING_DATA")]
    {
        refused(decode_stream(&mut client, blob(hex(digits)), 2).await, Code::InvalidArgument, reason);
    }
    refused(
        decode_stream(&mut client, DecodeRequest { as_values: true, ..blob("") }, 1).await,
        Code::InvalidArgument,
        "INVALID_REQUEST",
    );
    server.settle().await;
}

#[tokio::test]
async fn a_cancelled_stream_counts_as_cancelled_even_if_its_input_looks_whole() {
    let server = Server::start(&[]);
    let connection = tokio::net::TcpStream::connect(&server.grpc).await.unwrap();
    let (mut sender, connection) = h2::client::handshake(connection).await.unwrap();
    tokio::spawn(connection);
    let message = EncodeStreamRequest {
        chunk: floats([1.0]).into(),
        ..header(array("tensor(k{})", ElementType::Float32, Vec::new()))
    };
    let (response, mut body) = sender.send_request(raw_request("EncodeStream"), false).unwrap();
    body.send_data(framed(&prost::Message::encode_to_vec(&message)), false).unwrap();
    let _open = response.await.unwrap();
    body.send_reset(h2::Reason::CANCEL);
    eventually("the cancel is seen", || {
        server.metric(r#"calls_total{method="EncodeStream",code="CANCELLED"}"#) == 1.0
    })
    .await;
    assert_eq!(server.metric(r#"calls_total{method="EncodeStream",code="OK"}"#), 0.0);
    server.settle().await;
}

#[tokio::test]
async fn a_transpose_that_can_never_fit_is_refused_before_any_data() {
    let server = Server::start(&["--spill-budget", "0"]);
    let mut stream =
        OpenStream::start(&mut server.client().await, "tensor<float>(vocab[1000000],hidden[1000])")
            .await
            .unwrap();
    assert_mentions(
        refused(drain(&mut stream.replies).await, Code::ResourceExhausted, "MEMORY_LIMIT"),
        &["(hidden, vocab)"],
    );
}

#[tokio::test]
async fn inspect_describes_a_tensor_however_it_is_cut() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let json = "[[1e16,0,0,0],[0,1,0,0],[0,0,1,null],[0,0,\"inf\",-1e16]]";
    let r#type = "tensor(x[4],y[4])".to_owned();
    let first =
        InspectRequest { format: Format::Json.into(), r#type: r#type.clone(), ..InspectRequest::default() };
    let messages = |text: &'static str, size| {
        let chunks = cut(text.into(), size)
            .into_iter()
            .map(|chunk| InspectRequest { chunk, ..InspectRequest::default() });
        tokio_stream::iter([first.clone()].into_iter().chain(chunks))
    };
    let (min, max, sum, trace) = (Some(-1e16), Some(1e16), Some(2.0), Some(2.0));
    let expected = InspectResponse {
        r#type,
        cell_count: 16,
        block_count: 1,
        nan_count: 1,
        infinite_count: 1,
        zero_count: 10,
        min,
        max,
        sum,
        trace,
    };
    for size in [1, 7, 100] {
        assert_eq!(client.inspect(messages(json, size)).await.unwrap().into_inner(), expected);
    }
    refused(client.inspect(messages(&json[..20], 7)).await, Code::InvalidArgument, "TRUNCATED");
    refused(
        client.inspect(tokio_stream::iter([first.clone(), first.clone()])).await,
        Code::InvalidArgument,
        "INVALID_REQUEST",
    );
}
