//! Input past a limit is refused, and input below it takes no more memory than it needs.

use std::sync::Arc;

use tensorwire::codec::Format::{Binary, Hex, Json, JsonHex, Literal};
use tensorwire::codec::limits::Allowance;
use tensorwire::codec::{
    Array, ElementType, Limits, Output, Plan, Progress, Reason, Result, Source, Target, TensorType,
    Transcoder,
};

use crate::support::{assert_mentions, convert, hex, planned, reading, run_with, writing};

/// Runs with `limit` bytes of memory, and checks that all of it comes back.
fn within(limit: u64, max_output: u64, plan: &Plan, input: &[u8], cut: usize) -> Result<Vec<u8>> {
    let allowance = Arc::new(Allowance::new(limit));
    let limits = Limits::default().with_max_output(max_output).with_meter(allowance.clone());
    let outcome = run_with(plan, limits, &[], input, cut).map(|(out, _)| out.bytes);
    assert_eq!(allowance.left(), limit);
    outcome
}

#[test]
fn a_huge_claim_is_refused_with_nothing_allocated() {
    let huge = "tensor(x[1000000000])";
    let broadcast = Array::new(ElementType::Int8).with_view(0, [0]);
    for target in [Target::Encoded(Binary), Target::Encoded(Json), Target::Encoded(Hex), Target::array(None)]
    {
        let cases: [(_, &[u8]); 4] = [
            (reading(Json, huge, target), br#"{"cells":[]}"#),
            (reading(Literal, huge, target), b"{}"),
            (
                reading(
                    Literal,
                    "tensor(k{},x[1000000000])",
                    if target == Target::Encoded(Hex) { Target::array(None) } else { target },
                ),
                b"{{k:a,x:0}:1}",
            ),
            (planned(Source::Array(broadcast.clone()), huge, target), &[1]),
        ];
        for (plan, input) in cases {
            assert_eq!(
                within(4096, 16 << 20, &plan, input, 0).unwrap_err().reason(),
                Reason::OutputTooLarge,
                "{plan:?}"
            );
        }
    }
    let claim = within(0, u64::MAX, &reading(Binary, "", Target::array(None)), &hex("02010178c0000000"), 0);
    assert_eq!(claim.unwrap_err().reason(), Reason::Truncated);
}

#[test]
fn a_transpose_that_can_never_fit_is_refused_at_the_header_with_the_way_out() {
    let plan = writing(Array::new(ElementType::Float32), "tensor<float>(vocab[100000],hidden[1000])", Binary);
    let error = within(1 << 20, u64::MAX, &plan, &[0], 1).unwrap_err();
    assert_eq!(error.reason(), Reason::MemoryLimit);
    assert_mentions(error, &["400000000", "(hidden, vocab)"]);
}

#[test]
fn text_of_a_known_type_and_numbered_blocks_take_flat_memory() {
    let blob = [hex("060301017880030D40"), vec![7; 200_000]].concat();
    for format in [Hex, Json, JsonHex, Literal] {
        let text =
            within(1024, u64::MAX, &reading(Binary, "", Target::Encoded(format)), &blob, 4099).unwrap();
        let plan = reading(
            format,
            if format == Hex { "tensor<int8>(x[200000])" } else { "" },
            Target::Encoded(Binary),
        );
        assert!(within(1024, u64::MAX, &plan, &[vec![b' '; 50_000], text].concat(), 4099).unwrap() == blob);
    }
    let array = Array::new(ElementType::Int8).with_shape([100_000, 2]);
    let numbered =
        within(0, u64::MAX, &writing(array, "tensor<int8>(k{},x[2])", Binary), &[1; 200_000], 4099);
    within(1024, u64::MAX, &reading(Binary, "", Target::array(None)), &numbered.unwrap(), 4099).unwrap();
}

#[test]
fn all_that_must_be_held_is_metered() {
    let pairs: Vec<_> = (0..20_000).map(|index| format!("\"k{index}\":1")).collect();
    let ones = vec!["1"; 100_000].join(",");
    let cases = [
        ("tensor(k{})", format!("{{{}}}", pairs.join(",")), "duplicates"),
        ("tensor(x[])", format!("[{ones}]"), "counted"),
        ("", format!("{{\"values\":[{ones}],\"type\":\"tensor(x[100000])\"}}"), "first in the text"),
        (
            "tensor(x[100000])",
            format!("{{\"cells\":{{{}}}}}", pairs.join(",").replace('k', "")),
            "by address",
        ),
    ];
    for (ty, input, cause) in cases {
        let plan = reading(Json, ty, Target::Encoded(Json));
        assert_mentions(
            within(100_000, u64::MAX, &plan, input.as_bytes(), 4099).unwrap_err(),
            &["memory", cause],
        );
        within(4 << 20, u64::MAX, &plan, input.as_bytes(), 4099).unwrap();
    }
}

#[test]
fn each_fixed_limit_takes_its_value_and_refuses_one_more() {
    let dimensions = |count| {
        format!("tensor({})", (0..count).map(|index| format!("d{index}[1]")).collect::<Vec<_>>().join(","))
    };
    let name = |len| format!("tensor({}[1])", "n".repeat(len));
    for (fits, over) in [
        (dimensions(128), dimensions(129)),
        (name(1024), name(1025)),
        ("tensor(x[2147483647])".into(), "tensor(x[2147483648])".into()),
    ] {
        fits.parse::<TensorType>().unwrap();
        assert_eq!(over.parse::<TensorType>().unwrap_err().reason(), Reason::LimitExceeded);
    }
    for (format, before, unit, after) in [
        (Json, "{\"", "a", "\":1}"),
        (Json, "{\"", "\\u0001", "\":1}"),
        (Literal, "{'", "a", "':1}"),
        (Literal, "{", "a", ":1}"),
    ] {
        let plan = reading(format, "tensor(k{})", Target::Encoded(Binary));
        let read = |len| {
            within(4 << 20, u64::MAX, &plan, format!("{before}{}{after}", unit.repeat(len)).as_bytes(), 999)
        };
        assert!(read(65536).unwrap().len() > 65536);
        for len in [65537, 1 << 20] {
            assert_eq!(read(len).unwrap_err().reason(), Reason::LimitExceeded);
        }
    }
    assert_eq!(
        convert(Json, "tensor(x[1])", format!("[0.{}]", "1".repeat(5000)), Binary).unwrap_err().reason(),
        Reason::LimitExceeded
    );
}

#[test]
fn deep_nesting_is_refused_without_recursion() {
    for (format, ty, unit) in [
        (Json, "tensor(x[1])", "["),
        (Json, "", "{\"a\":"),
        (Json, "tensor(k{})", "{\"cells\":"),
        (Literal, "tensor(a{},b{})", "{a:"),
    ] {
        assert!(
            within(
                4 << 20,
                u64::MAX,
                &reading(format, ty, Target::array(None)),
                unit.repeat(200_000).as_bytes(),
                0
            )
            .is_err()
        );
    }
}

#[test]
fn a_step_bounds_the_output_of_one_call_and_a_failure_is_final() {
    let plan = reading(Json, "tensor<int8>(x[100000])", Target::array(Some(ElementType::Float64)));
    let mut transcoder = Transcoder::try_new(plan, Limits::default().with_step(4096)).unwrap();
    let (mut input, mut out) = (&br#"{"cells":[]}"#[..], Output::default());
    while transcoder.finish(&mut input, &mut out).unwrap() == Progress::Paused {
        assert!(std::mem::take(&mut out.bytes).len() <= 4096);
    }
    assert_eq!(transcoder.push(&mut &b"x"[..], &mut out).unwrap_err().reason(), Reason::TrailingData);
    assert!(transcoder.finish(&mut &[][..], &mut out).is_err());
}

#[test]
fn cells_by_address_take_memory_for_what_is_listed_and_not_for_what_is_declared() {
    let start = r#"{"type":"tensor<double>(x[250000000])","cells":["#;
    for target in [Target::Summary, Target::array(None), Target::Encoded(Json)] {
        for (format, input) in
            [(Json, start), (Literal, "tensor(k{},x[250000000]):{{k:a,x:7}:1, {k:b,x:249999999}:1")]
        {
            let error =
                within(4096, u64::MAX, &reading(format, "", target), input.as_bytes(), 0).unwrap_err();
            assert_eq!(error.reason(), Reason::Truncated);
        }
    }
    let vast = b"tensor(x[200000000],y[200000000]):{{x:199999999,y:199999999}:3, {x:5,y:5}:-1, {x:5,y:6}:8}";
    let limits = Limits::default().with_meter(Arc::new(Allowance::new(4096)));
    let summary =
        run_with(&reading(Literal, "", Target::Summary), limits, &[], vast, 0).unwrap().1.summary().unwrap();
    let cells = 200_000_000 * 200_000_000;
    assert_eq!((summary.cell_count, summary.zero_count), (cells, cells - 3));
    assert_eq!([summary.min, summary.max, summary.sum, summary.trace], [-1.0, 8.0, 10.0, 2.0].map(Some));
}
