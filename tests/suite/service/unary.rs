//! The fields of Encode, Decode and Convert, and their errors.

use tensorwire::proto::*;
use tonic::Code;

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::{assert_mentions, floats, hex};

#[tokio::test]
async fn each_element_type_has_its_default_cell_type_and_makes_the_round_trip() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let cases = [
        ("FLOAT64", "000000000000F03F", "DOUBLE"),
        ("FLOAT32", "0000803F", "FLOAT"),
        ("FLOAT16", "003C", "FLOAT"),
        ("BFLOAT16", "803F", "BFLOAT16"),
        ("INT8", "01", "INT8"),
        ("INT16", "0100", "FLOAT"),
        ("INT32", "01000000", "DOUBLE"),
        ("INT64", "0100000000000000", "DOUBLE"),
        ("UINT8", "01", "FLOAT"),
        ("UINT16", "0100", "FLOAT"),
        ("UINT32", "01000000", "DOUBLE"),
        ("UINT64", "0100000000000000", "DOUBLE"),
        ("BOOL", "01", "INT8"),
    ];
    for (name, one, default) in cases {
        let element_type = ElementType::from_str_name(&format!("ELEMENT_TYPE_{name}")).unwrap();
        for cell in ["UNSPECIFIED", "DOUBLE", "FLOAT", "BFLOAT16", "INT8"] {
            let cell_type = |name| CellType::from_str_name(&format!("CELL_TYPE_{name}")).unwrap();
            let mut request =
                EncodeRequest { cell_type: cell_type(cell).into(), ..array("", element_type, hex(one)) };
            request.tensor.as_mut().unwrap().shape = vec![1];
            let encoded = client.encode(request).await.unwrap().into_inner().encoded;
            let back = client
                .decode(DecodeRequest { element_type: element_type.into(), ..blob(encoded.clone()) })
                .await
                .unwrap()
                .into_inner();
            assert_eq!(
                back.cell_type(),
                cell_type(if cell == "UNSPECIFIED" { default } else { cell }),
                "{name}"
            );
            assert_eq!(
                back.tensor.map(|tensor| (tensor.element_type(), tensor.data)),
                Some((element_type, hex(one).into()))
            );
            let numbers = client
                .decode(DecodeRequest { as_values: true, ..blob(encoded) })
                .await
                .unwrap()
                .into_inner()
                .tensor
                .unwrap();
            assert_eq!((numbers.values, numbers.data.len()), (vec![1.0], 0));
        }
    }
}

#[tokio::test]
async fn conversions_views_and_bits_reach_the_codec() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let mut hex_of = async |request| {
        client
            .encode(EncodeRequest { format: Format::Hex.into(), ..request })
            .await
            .map(|reply| reply.into_inner().text)
    };
    let quantize = |rounding: Rounding, saturate| EncodeRequest {
        conversion: Some(Conversion {
            rounding: rounding.into(),
            saturate,
            scale: Some(127.0),
            reject_non_finite: true,
            ..Conversion::default()
        }),
        ..values("tensor<int8>(x[2])", &[0.5, 2.0])
    };
    assert_eq!(hex_of(quantize(Rounding::NearestEven, true)).await.unwrap(), "407F");
    assert_eq!(hex_of(quantize(Rounding::TowardZero, true)).await.unwrap(), "3F7F");
    refused(hex_of(quantize(Rounding::Exact, true)).await, Code::InvalidArgument, "VALUE_INEXACT");
    let message = refused(
        hex_of(quantize(Rounding::NearestEven, false)).await,
        Code::InvalidArgument,
        "VALUE_OUT_OF_RANGE",
    );
    assert_mentions(message, &["index 1", "254"]);

    let mut reversed = array("tensor<int8>(x[2])", ElementType::Int8, vec![1, 2, 3, 4]);
    (reversed.tensor.as_mut().unwrap().byte_offset, reversed.tensor.as_mut().unwrap().byte_strides) =
        (3, vec![-2]);
    assert_eq!(hex_of(reversed.clone()).await.unwrap(), "0402");
    reversed.tensor.as_mut().unwrap().byte_offset = 1;
    refused(hex_of(reversed).await, Code::InvalidArgument, "INVALID_VIEW");

    let signs = [1.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0];
    assert_eq!(
        hex_of(EncodeRequest { pack_bits: true, ..values("tensor<int8>(x[1])", &signs) }).await.unwrap(),
        "81"
    );
    let bits = client
        .decode(DecodeRequest { unpack_bits: true, ..text(Format::Hex, "tensor<int8>(x[1])", "81") })
        .await
        .unwrap()
        .into_inner();
    assert_eq!(
        bits.tensor.map(|tensor| (tensor.shape, tensor.data.to_vec())),
        Some((vec![8], vec![1, 0, 0, 0, 0, 0, 0, 1]))
    );

    let convert = ConvertRequest {
        text: "3F9E0610".into(),
        format: Format::Hex.into(),
        r#type: "tensor<float>(x[1])".into(),
        to_cell_type: CellType::Bfloat16.into(),
        ..Default::default()
    };
    assert_eq!(client.convert(convert).await.unwrap().into_inner().encoded, hex("0602010178013F9E"));
}

#[tokio::test]
async fn fields_that_do_not_go_together_are_named() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let good = values("tensor(x[1])", &[1.0]);
    let with = |tensor| EncodeRequest { tensor, ..good.clone() };
    let encodes = [
        (with(None), "tensor"),
        (with(Some(Tensor { data: floats([1.0]).into(), ..Tensor::default() })), "element_type"),
        (with(Some(Tensor { data: floats([1.0]).into(), values: vec![1.0], ..Tensor::default() })), "values"),
        (EncodeRequest { cell_type: 99, ..good.clone() }, "cell_type"),
        (EncodeRequest { format: -1, ..good.clone() }, "format"),
        (
            EncodeRequest {
                conversion: Some(Conversion { scale: Some(f64::NAN), ..Conversion::default() }),
                ..good.clone()
            },
            "scale",
        ),
    ];
    for (request, field) in encodes {
        assert!(
            refused(client.encode(request).await, Code::InvalidArgument, "INVALID_REQUEST")
                .starts_with(field)
        );
    }
    let decodes = [
        (text(Format::Unspecified, "", "[1]"), "format"),
        (DecodeRequest { format: Format::Json.into(), ..blob("[1]") }, "encoded"),
        (text(Format::Hex, "", "00"), "type"),
    ];
    for (request, field) in decodes {
        assert!(
            refused(client.decode(request).await, Code::InvalidArgument, "INVALID_REQUEST")
                .starts_with(field)
        );
    }
}

#[tokio::test]
async fn what_does_not_fit_in_a_message_names_the_stream() {
    let server = Server::start(&["--max-message-size", "64KiB"]);
    let mut client = server.client().await;
    assert_mentions(
        refused(client.encode(zeros(1 << 16)).await, Code::ResourceExhausted, "REQUEST_TOO_LARGE"),
        &["65536", "EncodeStream"],
    );
    assert_mentions(
        refused(client.decode(blob(vec![0; 1 << 20])).await, Code::ResourceExhausted, "REQUEST_TOO_LARGE"),
        &["DecodeStream"],
    );
    for format in [Format::Hex, Format::Json] {
        let request = EncodeRequest {
            format: format.into(),
            ..array("tensor<float>(x[10000])", ElementType::Float32, floats([0.123456; 10000]))
        };
        assert_mentions(
            refused(client.encode(request.clone()).await, Code::ResourceExhausted, "REPLY_TOO_LARGE"),
            &["65536", "EncodeStream"],
        );
        assert!(encode_stream(&mut client, streamed(request, 30000)).await.unwrap().1.len() >= 80000);
    }
    let huge = text(Format::Json, "tensor(x[1000000000])", r#"{"cells":[]}"#);
    assert_mentions(
        refused(client.decode(huge).await, Code::ResourceExhausted, "REPLY_TOO_LARGE"),
        &["DecodeStream"],
    );
    let mut broadcast = array("tensor(x[1000000000])", ElementType::Int8, vec![1]);
    broadcast.tensor.as_mut().unwrap().byte_strides = vec![0];
    refused(client.encode(broadcast).await, Code::ResourceExhausted, "REPLY_TOO_LARGE");
    client.encode(zeros(65000)).await.unwrap();
    server.settle().await;
}

#[tokio::test]
async fn long_and_odd_text_in_an_error_still_reaches_the_client() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let mut request = values("tensor(k{})", &[1.0, 2.0]);
    request.tensor.as_mut().unwrap().labels = vec!["\r\n%東".repeat(9000); 2];
    assert_mentions(
        refused(client.encode(request).await, Code::InvalidArgument, "DUPLICATE_ADDRESS"),
        &["\\r\\n%東", "twice"],
    );
    refused(client.encode(values(&"😀".repeat(9000), &[1.0])).await, Code::InvalidArgument, "INVALID_TYPE");
}
