//! A bad item fails alone.

use tensorwire::proto::*;
use tonic::Code;

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::{assert_mentions, floats};

#[tokio::test]
async fn results_come_in_order_and_an_error_is_that_of_the_unary_call() {
    use encode_batch_response::result::Outcome;
    let server = Server::start(&[]);
    let mut client = server.client().await;
    // Items that differ in one field each, so that none can pass for its neighbour.
    let variants = (0..300).map(|index| {
        let ty =
            ["tensor<int8>(x[1])", "tensor<int8>(x[1])", "tensor<float>(y[])", "tensor(", ""][index / 3 % 5];
        EncodeRequest { format: (index / 2 % 6) as i32, ..values(ty, &[index as f64]) }
    });
    let requests: Vec<_> = variants.collect();
    let results = client
        .encode_batch(EncodeBatchRequest { requests: requests.clone() })
        .await
        .unwrap()
        .into_inner()
        .results;
    assert_eq!(results.len(), requests.len());
    for (request, result) in requests.into_iter().zip(results) {
        match (client.encode(request).await, result.outcome.unwrap()) {
            (Ok(alone), Outcome::Response(item)) => assert_eq!(alone.into_inner(), item),
            (alone, Outcome::Error(item)) => {
                assert_eq!(refused(alone, item.code.into(), &item.reason), item.message)
            }
            (Err(alone), item) => panic!("{alone} but {item:?}"),
        }
    }
    assert!(
        client.encode_batch(EncodeBatchRequest::default()).await.unwrap().into_inner().results.is_empty()
    );
}

#[tokio::test]
async fn an_oversized_item_fails_alone_and_an_oversized_whole_fails_the_call() {
    use decode_batch_response::result::Outcome;
    let server = Server::start(&["--max-message-size", "64KiB"]);
    let mut client = server.client().await;
    let zeros = |cells: u32| text(Format::Literal, &format!("tensor(x[{cells}])"), "{}");
    let results = client
        .decode_batch(DecodeBatchRequest { requests: vec![zeros(1), zeros(1 << 30), zeros(2)] })
        .await
        .unwrap()
        .into_inner()
        .results;
    let outcomes: Vec<_> = results.into_iter().map(|result| result.outcome.unwrap()).collect();
    assert!(
        matches!(&outcomes[..], [Outcome::Response(_), Outcome::Error(error), Outcome::Response(_)] if error.reason == "REPLY_TOO_LARGE")
    );
    let outcome = client.decode_batch(DecodeBatchRequest { requests: vec![zeros(1000); 9] }).await;
    assert_mentions(
        refused(outcome, Code::ResourceExhausted, "REPLY_TOO_LARGE"),
        &["item 8", "smaller batches"],
    );
}

#[tokio::test]
async fn tiny_items_cannot_ask_for_more_work_than_a_few_replies() {
    let server = Server::start(&["--max-message-size", "256KiB"]);
    let mut client = server.client().await;
    let broadcast = |ty: &str, value: f32, cells: u32| {
        let mut item = array(ty, ElementType::Float32, value.to_le_bytes().to_vec());
        let tensor = item.tensor.as_mut().unwrap();
        (tensor.shape, tensor.byte_strides) = (vec![cells], vec![0]);
        EncodeRequest { format: Format::Json.into(), ..item }
    };
    let too_large = broadcast("", 0.123_456_7, 40_000);
    let few = client.encode_batch(EncodeBatchRequest { requests: vec![too_large.clone(); 2] }).await;
    assert_eq!(few.unwrap().into_inner().results.len(), 2);
    let many = client.encode_batch(EncodeBatchRequest { requests: vec![too_large; 1000] }).await;
    assert_mentions(refused(many, Code::ResourceExhausted, "REPLY_TOO_LARGE"), &["failed items"]);

    // These succeed, and leave nothing to show for their work.
    let conversion = Some(Conversion { drop_zeros: true, ..Conversion::default() });
    let empty = EncodeRequest { conversion, ..broadcast("tensor(k{})", 0.0, 100_000) };
    assert!(client.encode(empty.clone()).await.unwrap().into_inner().text.ends_with("{}}"));
    let many = client.encode_batch(EncodeBatchRequest { requests: vec![empty; 1000] }).await;
    assert_mentions(refused(many, Code::ResourceExhausted, "REPLY_TOO_LARGE"), &["the work passes"]);
}

#[tokio::test]
async fn items_that_fail_within_their_first_step_count_as_work() {
    let server = Server::start(&["--max-message-size", "1MiB"]);
    let mut client = server.client().await;
    // Thousands of cells are printed before the one that does not fit.
    let mut item = array("tensor<int8>(x[2],y[4096])", ElementType::Float32, floats([1.0, 1000.0]));
    item.format = Format::Json.into();
    item.tensor.as_mut().unwrap().byte_strides = vec![4, 0];
    let batch = |items| EncodeBatchRequest { requests: vec![item.clone(); items] };
    assert_eq!(client.encode_batch(batch(100)).await.unwrap().into_inner().results.len(), 100);
    let message = refused(client.encode_batch(batch(1000)).await, Code::ResourceExhausted, "REPLY_TOO_LARGE");
    assert_mentions(message, &["failed items"]);
}
