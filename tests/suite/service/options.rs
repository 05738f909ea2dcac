//! Advice in the API's words, the options that it names, and ConvertStream.

use bytes::Bytes;
use tensorwire::proto::*;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::support::calls::*;
use crate::support::process::{Client, Server};
use crate::support::{assert_mentions, hex};

fn with(conversion: Conversion, request: EncodeRequest) -> EncodeRequest {
    EncodeRequest { conversion: Some(conversion), ..request }
}

fn to(format: Format, request: EncodeRequest) -> EncodeRequest {
    EncodeRequest { format: format.into(), ..request }
}

#[tokio::test]
async fn advice_is_typed_and_following_it_gives_what_was_meant() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let plain = Conversion::default();
    let (bits, nearest) = (
        Conversion { reinterpret: true, ..plain },
        Conversion { rounding: Rounding::NearestEven.into(), ..plain },
    );
    let int8 = |value| values("tensor<int8>(x[1])", &[value]);
    let cases = [
        (
            array("tensor<int8>(x[1])", ElementType::Uint8, vec![0xB5]),
            "REINTERPRET,SATURATE,WIDEN",
            "set reinterpret",
            bits,
            "B5",
        ),
        (int8(181.0), "REINTERPRET,SATURATE,WIDEN", "set reinterpret", bits, "B5"),
        (
            array("tensor<bfloat16>(x[1])", ElementType::Uint16, vec![0xCC, 0x3D]),
            "REINTERPRET,ROUND,WIDEN",
            "set reinterpret",
            bits,
            "3DCC",
        ),
        (int8(300.0), "SATURATE,WIDEN", "set saturate", Conversion { saturate: true, ..plain }, "7F"),
        (int8(2.6), "ROUND,WIDEN", "ROUNDING_NEAREST_EVEN", nearest, "03"),
        (int8(0.5), "QUANTIZE,WIDEN", "set scale (127", Conversion { scale: Some(127.0), ..nearest }, "40"),
    ];
    for (request, remedies, words, followed, meant) in cases {
        let request = to(Format::Hex, request);
        let status = client.encode(request.clone()).await.unwrap_err();
        let metadata = status.get_details_error_info().unwrap().metadata;
        assert_eq!(metadata["remedies"], remedies);
        let advice = status.message().strip_prefix(&metadata["problem"]).unwrap();
        assert_mentions(advice.split("; ").nth(1).unwrap(), &[words]);
        assert_eq!(client.encode(with(followed, request)).await.unwrap().into_inner().text, meant);
    }
    let sparse = values("tensor<int8>(k{},x[1])", &[1.0]);
    assert_mentions(
        client.encode(to(Format::Hex, sparse)).await.unwrap_err().message(),
        &["use FORMAT_JSON_HEX"],
    );

    let request = DecodeRequest {
        conversion: Some(bits),
        as_values: true,
        ..text(Format::Hex, "tensor<bfloat16>(x[1])", "3DCC")
    };
    assert_eq!(client.decode(request).await.unwrap().into_inner().tensor.unwrap().values, [15820.0]);
}

#[tokio::test]
async fn a_models_output_is_shaped_for_its_field() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let conversion = Conversion {
        truncate: true,
        normalize: Normalize::L2.into(),
        drop_zeros: true,
        ..Conversion::default()
    };
    let mut request = with(
        conversion,
        to(Format::Literal, values("tensor<float>(k{},x[2])", &[0.0, 0.0, 1.0, 3.0, -4.0, 9.0])),
    );
    request.tensor.as_mut().unwrap().shape = vec![1, 2, 3];
    let text = client.encode(request).await.unwrap().into_inner().text;
    assert_eq!(text, "tensor<float>(k{},x[2]):{1:[0.6, -0.8]}");

    let literal = Format::Literal.into();
    let request =
        ConvertRequest { text, format: literal, to_format: literal, pack_bits: true, ..Default::default() };
    assert_eq!(client.convert(request).await.unwrap().into_inner().text, "tensor<int8>(k{},x[1]):{1:[-128]}");
}

async fn convert_stream(
    client: &mut Client,
    header: ConvertRequest,
    input: Bytes,
) -> Result<Vec<u8>, Status> {
    let first = ConvertStreamRequest { header: Some(header), chunk: Bytes::new() };
    let chunks = cut(input, 256 << 10).into_iter().map(|chunk| ConvertStreamRequest { header: None, chunk });
    let messages: Vec<_> = [first].into_iter().chain(chunks).collect();
    let mut replies = client.convert_stream(tokio_stream::iter(messages)).await?.into_inner();
    let first = replies.message().await?.unwrap();
    let mut bytes = first.chunk.to_vec();
    while let Some(reply) = replies.message().await? {
        assert!(reply.r#type.is_empty() && reply.total_bytes.is_none());
        bytes.extend(reply.chunk);
    }
    assert!(
        first.r#type.starts_with("tensor")
            && first.total_bytes.is_none_or(|total| total == bytes.len() as u64)
    );
    Ok(bytes)
}

#[tokio::test]
async fn a_stream_converts_any_size_in_flat_memory() {
    let server = Server::start(&["--memory-budget", "16MiB"]);
    let mut client = server.client().await;
    let between = |from: Format, to: Format| ConvertRequest {
        format: from.into(),
        to_format: to.into(),
        ..Default::default()
    };

    let blocks = |before: &str, after: &str, between| {
        (0..300_000).map(|block| format!("{before}{block}{after}")).collect::<Vec<_>>().join(between)
    };
    let ty = "tensor(k{},x[4])";
    let json =
        format!(r#"{{"type":"{ty}","blocks":{{{}}}}}"#, blocks("\"", "\":[1.25,-2.5,0.125,300.0]", ","));
    let literal =
        convert_stream(&mut client, between(Format::Json, Format::Literal), json.into()).await.unwrap();
    assert!(literal == format!("{ty}:{{{}}}", blocks("", ":[1.25, -2.5, 0.125, 300.0]", ", ")).as_bytes());

    // The dimension 1x, which only Vespa's Java reads.
    let blob = [hex("060301023178800F4240"), vec![0xAB; 1_000_000]].concat();
    let digits =
        convert_stream(&mut client, between(Format::Binary, Format::Hex), blob.into()).await.unwrap();
    assert!(digits == "AB".repeat(1_000_000).as_bytes());

    let cut_short =
        convert_stream(&mut client, between(Format::Literal, Format::Json), "tensor(x[2]):[1".into()).await;
    refused(cut_short, Code::InvalidArgument, "TRUNCATED");
    let filled = ConvertRequest { text: "1".to_owned(), ..between(Format::Json, Format::Json) };
    refused(
        convert_stream(&mut client, filled, Bytes::new()).await,
        Code::InvalidArgument,
        "INVALID_REQUEST",
    );
}
