//! Each remedy is followed, and gives what the caller meant.

use std::sync::Arc;

use tensorwire::codec::ElementType::{self, *};
use tensorwire::codec::Format::{Binary, Hex, Json, JsonHex, Literal};
use tensorwire::codec::Remedy::{self, *};
use tensorwire::codec::limits::Allowance;
use tensorwire::codec::{
    Array, CellType, Conversion, Limits, Output, Place, Plan, Progress, Result, Rounding, Target, Transcoder,
};

use crate::support::{floats, hex, reading, run, run_with, text_of, writing};

fn vector(elements: ElementType, len: u64, cells: &str) -> Plan {
    writing(Array::new(elements).with_shape([len]), &format!("tensor<{cells}>(x[])"), Hex)
}

#[track_caller]
fn remedies<T: std::fmt::Debug>(outcome: Result<T>) -> Vec<Remedy> {
    outcome.unwrap_err().remedies().to_vec()
}

fn bits() -> Conversion {
    Conversion::default().with_reinterpret(true)
}

#[test]
fn bits_are_reinterpreted_both_ways() {
    let tenth = 0x3DCCu16.to_le_bytes();
    let cases: [(Plan, &[u8], &[u8]); 9] = [
        (vector(UInt8, 2, "int8"), &[0xB5, 1], b"B501"),
        (vector(Int64, 1, "int8"), &181i64.to_le_bytes(), b"B5"),
        (vector(UInt16, 1, "bfloat16"), &tenth, b"3DCC"),
        (vector(Int16, 1, "bfloat16"), &0xBDCCu16.to_le_bytes(), b"BDCC"),
        (reading(Json, "tensor<int8>(x[3])", Target::Encoded(Hex)), b"[128,255,1]", b"80FF01"),
        (reading(Literal, "", Target::array(None)), b"tensor<int8>(x[2]):{{x:1}:200}", &[0, 200]),
        (
            reading(Json, "tensor<int8>(x[1])", Target::Array { element_type: None, unpack_bits: true }),
            b"[129]",
            &[1, 0, 0, 0, 0, 0, 0, 1],
        ),
        (reading(Hex, "tensor<int8>(x[1])", Target::array(Some(UInt8))), b"B5", &[0xB5]),
        (reading(Hex, "tensor<bfloat16>(x[1])", Target::array(Some(UInt16))), b"3DCC", &tenth),
    ];
    for (plan, input, meant) in cases {
        assert_eq!(remedies(run(&plan, &[], input))[0], Reinterpret, "{plan:?}");
        assert_eq!(run(&plan.with_conversion(bits()), &[], input).unwrap().bytes, meant);
    }
    let untyped = writing(Array::new(UInt16).with_shape([1]), "", Literal).with_conversion(bits());
    assert_eq!(text_of(&untyped, &[], 0x3F80u16.to_le_bytes()).unwrap(), "tensor<bfloat16>(d0[1]):[1.0]");
}

#[test]
fn no_other_pair_is_reinterpreted() {
    for (elements, cells) in
        ElementType::ALL.into_iter().flat_map(|elements| CellType::ALL.map(|cells| (elements, cells)))
    {
        let allowed = match cells {
            CellType::Int8 => !matches!(elements, Float32 | Float16 | BFloat16 | Bool),
            CellType::BFloat16 => matches!(elements, Int16 | UInt16),
            _ => false,
        };
        let decoding =
            reading(Hex, &format!("tensor<{}>(x[1])", cells.name()), Target::array(Some(elements)));
        let plans = [
            (vector(elements, 1, cells.name()), vec![0; elements.size()]),
            (decoding, vec![b'0'; 2 * cells.size()]),
        ];
        for (plan, input) in plans {
            let place =
                run(&plan.with_conversion(bits()), &[], &input).map(drop).map_err(|error| error.place());
            assert_eq!(
                place,
                if allowed { Ok(()) } else { Err(Some(Place::Field("reinterpret"))) },
                "{elements:?} {cells:?}"
            );
        }
    }
    for other in [bits().with_scale(1.0), bits().with_saturate(true), bits().with_pack_bits(true)] {
        let error = run(&vector(UInt8, 1, "int8").with_conversion(other), &[], &[1]).unwrap_err();
        assert_eq!(error.place(), Some(Place::Field("reinterpret")));
    }
}

#[test]
fn numbers_are_clamped_rounded_quantized_or_widened() {
    let nearest = Conversion::default().with_rounding(Rounding::NearestEven);
    let cases = [
        (300.0, Saturate, Conversion::default().with_saturate(true), "7F"),
        (200.0, Saturate, Conversion::default().with_saturate(true), "7F"),
        (20.6, Round, nearest, "15"),
        (-0.5, Quantize, nearest.with_scale(127.0), "C0"),
    ];
    for (value, remedy, followed, meant) in cases {
        let (plan, input) = (vector(Float32, 1, "int8"), floats([value]));
        assert_eq!(remedies(run(&plan, &[], &input)), [remedy, Widen]);
        assert_eq!(text_of(&plan.with_conversion(followed), &[], &input).unwrap(), meant);
        assert_eq!(hex(&text_of(&vector(Float32, 1, "float"), &[], &input).unwrap()), value.to_be_bytes());
    }
    // No cell type is wide enough for these, and a scale would come too late for the last.
    assert_eq!(remedies(run(&vector(Int64, 1, "float"), &[], &((1i64 << 53) + 1).to_le_bytes())), [Round]);
    assert_eq!(
        remedies(run(&reading(Json, "tensor(x[1])", Target::array(None)), &[], b"[1e999]")),
        [Saturate]
    );
    assert_eq!(
        remedies(run(&reading(Json, "tensor<int8>(x[1])", Target::array(Some(Float32))), &[], b"[0.5]")),
        [Widen]
    );
}

#[test]
fn another_form_or_a_type_helps() {
    let input = r#"{"a'\"":[1]}"#;
    let to = |ty, format| text_of(&reading(Json, ty, Target::Encoded(format)), &[], input);
    let ty = "tensor<int8>(k{},x[1])";
    assert_eq!(
        [to(ty, Hex), to(ty, Literal), to("", Json)].map(remedies),
        [[UseJsonHex], [UseJson], [GiveType]]
    );
    assert!(to(ty, JsonHex).unwrap().ends_with(r#"{"a'\"":"01"}}"#));
    assert!(to(ty, Json).unwrap().ends_with(r#"{"a'\"":[1]}}"#));
}

fn little_memory() -> Limits {
    Limits::default().with_meter(Arc::new(Allowance::new(16 << 10)))
}

#[test]
fn work_that_needs_too_much_memory_then_fits() {
    let list = |item: &dyn Fn(usize) -> String| (0..20_000).map(item).collect::<Vec<_>>().join(",");
    let (ones, numbered) = (list(&|_| "1".to_owned()), list(&|index| format!("\"{index}\":1")));
    let json = |ty, to, text: String| (reading(Json, ty, Target::Encoded(to)), text.into_bytes());
    let matrix = |ty| (writing(Array::new(Int8), ty, Hex), vec![1; 20_000]);
    let (ty, dense) = (r#""type":"tensor(x[20000])""#, "tensor(x[20000])");
    let cases = [
        (SortAxes, matrix("tensor<int8>(y[200],x[100])"), matrix("tensor<int8>(x[100],y[200])")),
        (GiveType, json("tensor(x[])", Hex, format!("[{ones}]")), json(dense, Hex, format!("[{ones}]"))),
        (
            PutTypeFirst,
            json("", Hex, format!(r#"{{"values":[{ones}],{ty}}}"#)),
            json("", Hex, format!(r#"{{{ty},"values":[{ones}]}}"#)),
        ),
        (
            ListInOrder,
            json(dense, Hex, format!(r#"{{"cells":{{{numbered}}}}}"#)),
            json(dense, Hex, format!("[{ones}]")),
        ),
        (
            UseJson,
            json("tensor(k{})", Binary, format!("{{{numbered}}}")),
            json("tensor(k{})", Json, format!("{{{numbered}}}")),
        ),
        (
            NumberBlocks,
            json("tensor(k{})", Json, format!("{{\"k\":1,{numbered}}}")),
            json("tensor(k{})", Json, format!("{{{numbered}}}")),
        ),
    ];
    for (remedy, refused, followed) in cases {
        let streamed = |(plan, input): &(Plan, Vec<u8>)| {
            run_with(plan, little_memory(), &[], input, 999).map(|(out, _)| out)
        };
        assert_eq!(remedies(streamed(&refused)), [remedy]);
        let meant = if matches!(remedy, UseJson | NumberBlocks) { &followed } else { &refused };
        assert_eq!(
            streamed(&followed).unwrap(),
            run_with(&meant.0, Limits::default(), &[], &meant.1, 0).unwrap().0
        );
    }
}

#[test]
fn labels_fit_when_they_come_with_their_blocks() {
    let plan = writing(Array::new(Int8).with_shape([20_000]), "tensor<int8>(k{})", Binary);
    let labels: Vec<_> = (0..20_000).map(|index| index.to_string()).collect();
    assert_eq!(remedies(run_with(&plan, little_memory(), &labels, &[1; 20_000], 999)), [InterleaveLabels]);

    let (mut transcoder, mut out) =
        (Transcoder::try_new(plan.clone(), little_memory()).unwrap(), Output::default());
    for label in &labels {
        transcoder.push_label(label).unwrap();
        assert_eq!(transcoder.push(&mut &[1][..], &mut out).unwrap(), Progress::Done);
    }
    assert_eq!(transcoder.finish(&mut &[][..], &mut out).unwrap(), Progress::Done);
    assert_eq!(out, run_with(&plan, Limits::default(), &labels, &[1; 20_000], 0).unwrap().0);
}
