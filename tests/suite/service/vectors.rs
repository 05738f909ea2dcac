//! Vespa's bytes over the wire, and the same answer from every entry point.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tensorwire::proto::*;
use tonic::Code;

use crate::support::calls::*;
use crate::support::model::models;
use crate::support::process::Server;
use crate::support::vectors::cases;

#[tokio::test]
async fn encode_and_decode_match_java() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    for case in cases("encode", 300) {
        let mut request = array(case.text("type"), ElementType::Float64, case.bytes("values_f64_le_hex"));
        let tensor = request.tensor.as_mut().unwrap();
        (tensor.shape, tensor.labels) =
            (case.shape().iter().map(|&size| size as u32).collect(), case.labels());
        let expected = (case.text("type").to_owned(), case.bytes("binary_hex"));
        let unary = client.encode(request.clone()).await.map(|reply| reply.into_inner());
        let unary = unary.map(|reply| (reply.r#type, reply.encoded.to_vec()));
        for outcome in [unary, encode_stream(&mut client, streamed(request.clone(), 1001)).await] {
            // An empty label is only read.
            if case.labels().contains(&String::new()) {
                refused(outcome, Code::InvalidArgument, "INVALID_REQUEST");
            } else {
                assert_eq!(outcome.unwrap(), expected, "{}", case.name());
            }
        }

        let decode = DecodeRequest { element_type: ElementType::Float64.into(), ..blob(expected.1) };
        let decoded = client.decode(decode.clone()).await.unwrap().into_inner();
        assert_eq!(decode_stream(&mut client, decode, 1001).await.unwrap(), decoded);
        let (tensor, sent) = (decoded.tensor.unwrap(), request.tensor.unwrap());
        assert_eq!((tensor.shape, tensor.labels), (sent.shape, sent.labels));
        assert!(
            case.0["decoded_f64_le_hex"].is_null() || tensor.data == case.bytes("decoded_f64_le_hex"),
            "{}",
            case.name()
        );
    }
}

#[tokio::test]
async fn damaged_blobs_are_the_callers_fault() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    for case in cases("blobs", 48) {
        let request = blob(case.bytes("binary_hex"));
        for outcome in [
            client.decode(request.clone()).await.map(drop),
            decode_stream(&mut client, request, 3).await.map(drop),
        ] {
            let code = outcome.map_or_else(|status| status.code(), |()| Code::Ok);
            let allowed: &[_] = if case.text("expect") == "accept" {
                &[Code::Ok]
            } else {
                &[Code::InvalidArgument, Code::ResourceExhausted]
            };
            assert!(allowed.contains(&code), "{}: {code}", case.name());
        }
    }
}

#[tokio::test]
async fn unary_stream_batch_and_convert_agree_in_every_form() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let mut runner = TestRunner::deterministic();
    for (turn, format) in (0..250).zip(
        [Format::Binary, Format::Hex, Format::Json, Format::JsonHex, Format::Literal].into_iter().cycle(),
    ) {
        let model = models().new_tree(&mut runner).unwrap().current();
        let format = if format == Format::Hex && !model.mapped.is_empty() { Format::JsonHex } else { format };
        let element_type = ElementType::try_from(model.cell_type.element_type() as i32 + 1).unwrap();
        let mut request =
            EncodeRequest { format: format.into(), ..array(&model.ty(), element_type, model.data()) };
        request.tensor.as_mut().unwrap().labels = model.labels();

        let reply = client.encode(request.clone()).await.unwrap().into_inner();
        let bytes = [&reply.encoded[..], reply.text.as_bytes()].concat();
        assert_eq!(
            encode_stream(&mut client, streamed(request.clone(), 5 + turn)).await.unwrap(),
            (reply.r#type.clone(), bytes)
        );
        let batch =
            client.encode_batch(EncodeBatchRequest { requests: vec![request] }).await.unwrap().into_inner();
        assert_eq!(
            batch.results[0].outcome,
            Some(encode_batch_response::result::Outcome::Response(reply.clone()))
        );

        let request =
            DecodeRequest { encoded: reply.encoded.clone(), ..text(format, &model.ty(), &reply.text) };
        let decoded = client.decode(request.clone()).await.unwrap().into_inner();
        assert_eq!(decode_stream(&mut client, request.clone(), 20 + turn).await.unwrap(), decoded);
        let batch =
            client.decode_batch(DecodeBatchRequest { requests: vec![request] }).await.unwrap().into_inner();
        assert_eq!(
            batch.results[0].outcome,
            Some(decode_batch_response::result::Outcome::Response(decoded.clone()))
        );
        let tensor = decoded.tensor.unwrap();
        assert_eq!((tensor.data.to_vec(), &tensor.labels), (model.data(), &model.labels()));

        // What Decode returns is all that Encode needs.
        let again = client
            .encode(EncodeRequest { tensor: Some(tensor), ..EncodeRequest::default() })
            .await
            .unwrap()
            .into_inner();
        let convert = ConvertRequest {
            encoded: reply.encoded,
            text: reply.text,
            format: format.into(),
            r#type: model.ty(),
            ..Default::default()
        };
        assert_eq!(client.convert(convert).await.unwrap().into_inner().encoded, model.binary());
        assert_eq!(again.encoded, model.binary());
    }
    server.settle().await;
}
