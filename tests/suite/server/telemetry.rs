//! Metrics and logs.

use tensorwire::proto::*;

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::{assert_mentions, floats};

const SECRET: f64 = 987654.0;

#[tokio::test]
async fn metrics_have_the_final_status_of_a_stream() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    client.encode(values("tensor<bfloat16>(x[3])", &[1.0, 2.0, 3.0])).await.unwrap();
    encode_stream(&mut client, streamed(zeros(4000), 999)).await.unwrap();
    let late_fault = array("tensor<int8>(x[2])", ElementType::Float32, floats([1.0, 300.0]));
    encode_stream(&mut client, streamed(late_fault, 4)).await.unwrap_err();
    server.settle().await;
    let expected = [
        (r#"calls_total{method="Encode",code="OK"}"#, 1.0),
        (r#"calls_total{method="EncodeStream",code="OK"}"#, 1.0),
        (r#"calls_total{method="EncodeStream",code="INVALID_ARGUMENT"}"#, 1.0),
        (r#"call_duration_seconds_count{method="EncodeStream"}"#, 2.0),
        (r#"cells_total{cell_type="bfloat16"}"#, 3.0),
        (r#"cells_total{cell_type="float"}"#, 1000.0),
        (r#"received_bytes_total{method="Encode"}"#, 57.0),
        (r#"sent_bytes_total{method="Encode"}"#, 43.0),
        (r#"refusals_total{reason="VALUE_OUT_OF_RANGE"}"#, 1.0),
        ("memory_budget_bytes", 256.0 * 1024.0 * 1024.0),
    ];
    for (series, value) in expected {
        assert_eq!(server.metric(series), value, "{series}");
    }
    let _open = OpenStream::start(&mut client, "tensor(x[1])").await.unwrap();
    assert_eq!(server.metric(r#"calls_in_flight{method="EncodeStream"}"#), 1.0);
    assert_eq!(server.get("/other").0, 404);
}

#[tokio::test]
async fn logs_are_quiet_on_success_and_never_hold_values_or_labels() {
    for (format, level, lines) in [("json", "info", 1), ("text", "info", 1), ("json", "trace", 2)] {
        let server = Server::start(&["--log-format", format, "--log-level", level]);
        let mut client = server.client().await;
        let mut request = values("tensor(k{})", &[SECRET]);
        request.tensor.as_mut().unwrap().labels = vec!["private\nlabel".into()];
        client.encode(request.clone()).await.unwrap();
        assert_mentions(
            client
                .encode(EncodeRequest { r#type: "tensor<int8>(k{})".into(), ..request })
                .await
                .unwrap_err()
                .message(),
            &["987654"],
        );
        server.signal("TERM");
        let log = server.exit().await.1;
        assert_eq!(log.matches("Encode").count(), lines, "{log}");
        assert_mentions(&log, &["INVALID_ARGUMENT", "VALUE_OUT_OF_RANGE"]);
        assert!(!log.contains("987654.0") && !log.contains("987654 ") && !log.contains("private"), "{log}");
        assert!(
            log.lines()
                .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok() == (format == "json"))
        );
    }
}
