//! From a model's output to a field: truncating, normalizing, packing and dropping zeros.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tensorwire::codec::ElementType::{Float32, Int8, UInt8};
use tensorwire::codec::Format::{self, Binary, Hex, Json, JsonHex, Literal};
use tensorwire::codec::{
    Array, CellType, Conversion, Limits, Normalize, Place, Reason, Result, Rounding, Target,
};

use crate::support::{assert_mentions, convert, floats, for_all, reading, run, run_with, text_of, writing};

fn plain() -> Conversion {
    Conversion::default()
}

/// The literal's cells.
fn encode(shape: &[u64], ty: &str, conversion: Conversion, values: &[f32]) -> Result<String> {
    let plan = writing(Array::new(Float32).with_shape(shape), ty, Literal).with_conversion(conversion);
    Ok(text_of(&plan, &[], floats(values.to_vec()))?.split_once("):").unwrap().1.to_owned())
}

#[test]
fn a_longer_axis_is_cut_only_when_asked() {
    let (values, cut) = ([1.0, 2.0, f32::NAN, 4.0, 5.5, 6.0], plain().with_truncate(true));
    assert_eq!(
        encode(&[2, 3], "tensor<float>(k{},x[2])", cut, &values).unwrap(),
        "{0:[1.0, 2.0], 1:[4.0, 5.5]}"
    );
    assert_eq!(encode(&[2, 3], "tensor<float>(y[2],x[1])", cut, &values).unwrap(), "[[1.0, 4.0]]");
    for (ty, conversion) in [("tensor<float>(x[2])", plain()), ("tensor<float>(x[7])", cut)] {
        assert_eq!(encode(&[6], ty, conversion, &values).unwrap_err().reason(), Reason::TypeMismatch);
    }
    assert_eq!(
        encode(&[2, 3], "tensor<int8>(k{},x[2])", cut, &values).unwrap_err().place(),
        Some(Place::Index(4))
    );
    for ty in ["", "tensor(k{})"] {
        assert_eq!(encode(&[6], ty, cut, &values).unwrap_err().place(), Some(Place::Field("truncate")));
    }
    // With no shape, the whole input shows the length.
    let plan = writing(Array::new(Int8), "tensor<int8>(x[2])", Hex).with_conversion(cut);
    assert_eq!(run_with(&plan, Limits::default(), &[], &[1, 2, 3], 0).unwrap().0.bytes, b"0102");
    assert_eq!(run_with(&plan, Limits::default(), &[], &[1], 0).unwrap_err().reason(), Reason::CountMismatch);
    let signs: Vec<_> = (0..20).map(|index| if index % 3 == 0 { 1.0 } else { -1.0 }).collect();
    assert_eq!(encode(&[20], "tensor<int8>(x[2])", cut.with_pack_bits(true), &signs).unwrap(), "[-110, 73]");
}

#[test]
fn vectors_are_normalized_after_the_cut_and_before_the_scale() {
    let (l2, values) = (plain().with_normalize(Normalize::L2), [3.0, -4.0, 12.0, 0.0, 0.0, 9.0]);
    let ty = "tensor<float>(k{},x[2])";
    assert_eq!(
        encode(&[2, 3], ty, l2.with_truncate(true), &values).unwrap(),
        "{0:[0.6, -0.8], 1:[0.0, 0.0]}"
    );
    let full = plain().with_normalize(Normalize::Max).with_scale(127.0).with_rounding(Rounding::NearestEven);
    assert_eq!(encode(&[3], "tensor<int8>(x[3])", full, &[0.05, -0.2, 0.11]).unwrap(), "[32, -127, 70]");
    assert_eq!(
        encode(&[1, 3], "tensor<int8>(k{})", full.with_drop_zeros(true), &[0.5, 0.001, 2.0]).unwrap(),
        "{0:32, 2:127}"
    );
    for bad in [f32::NAN, f32::INFINITY] {
        let error = encode(&[2, 2], ty, l2, &[1.0, 1.0, 1.0, bad]).unwrap_err();
        assert_eq!((error.reason(), error.place()), (Reason::ValueNotFinite, Some(Place::Index(3))));
    }
    assert_eq!(encode(&[], "", l2, &[1.0]).unwrap_err().place(), Some(Place::Field("normalize")));
}

#[test]
fn blocks_of_zeros_are_dropped_and_the_others_keep_their_labels() {
    let drop = plain().with_drop_zeros(true);
    assert_eq!(
        encode(&[5], "tensor<float>(k{})", drop, &[0.0, 1.5, -0.0, f32::NAN, 0.0]).unwrap(),
        "{1:1.5, 3:NaN}"
    );
    assert_eq!(encode(&[2, 2], "tensor(k{},x[2])", drop, &[0.0; 4]).unwrap(), "{}");
    assert_eq!(encode(&[2], "tensor<int8>(k{})", drop, &[-128.0, 0.0]).unwrap(), "{0:-128}");
    assert_eq!(
        encode(&[2], "tensor(x[2])", drop, &[0.0; 2]).unwrap_err().place(),
        Some(Place::Field("drop_zeros"))
    );
    // Some turn to zero only on their way, and a fault keeps its index among all.
    let rounded = drop.with_rounding(Rounding::TowardZero);
    assert_eq!(
        encode(&[5], "tensor<int8>(k{})", rounded, &[0.5, 0.0, 2.0, -0.5, 3.0]).unwrap(),
        "{2:2, 4:3}"
    );
    let fault = encode(&[4], "tensor<int8>(k{})", drop, &[0.0, 1.0, 0.0, 0.5]).unwrap_err();
    assert_eq!(fault.place(), Some(Place::Index(3)));
    let inputs = [
        ("tensor<int8>(k{},x[])", r#"{"a":[0,0],"b":[0,1],"c":"0000"}"#),
        (
            "tensor<int8>(k{},x[2])",
            r#"[{"address":{"k":"a","x":0},"value":0},{"address":{"k":"b","x":1},"value":1}]"#,
        ),
    ];
    for ((ty, input), to) in inputs.into_iter().flat_map(|input| [(input, Binary), (input, Json)]) {
        let kept = run(&reading(Json, ty, Target::Encoded(to)).with_conversion(drop), &[], input.as_bytes())
            .unwrap();
        assert_eq!(convert(to, "", kept.bytes, Literal).unwrap(), b"tensor<int8>(k{},x[2]):{b:[0, 1]}");
    }
    let broadcast = writing(Array::new(Int8).with_shape([1 << 30]).with_view(0, [0]), "tensor(k{})", Json);
    assert_eq!(run(&broadcast.with_conversion(drop), &[], &[0]).unwrap_err().reason(), Reason::LimitExceeded);
}

/// The same steps, one vector at a time. Small whole numbers make every sum exact.
fn by_hand(vector: &[f32], kept: usize, normalize: Option<Normalize>, pack: bool) -> Vec<f32> {
    let vector = vector[..kept].iter().map(|&value| f64::from(value));
    let divisor = match normalize {
        Some(Normalize::L2) => vector.clone().map(|value| value * value).sum::<f64>().sqrt(),
        Some(_) => vector.clone().map(f64::abs).fold(0.0, f64::max),
        None => 1.0,
    };
    let values: Vec<_> =
        vector.map(|value| if divisor > 0.0 { value / divisor } else { value } as f32).collect();
    let byte = |group: &[f32]| {
        group.iter().zip((0..8).rev()).map(|(&value, bit)| u8::from(value > 0.0) << bit).sum::<u8>()
    };
    if pack { values.chunks(8).map(|group| f32::from(byte(group) as i8)).collect() } else { values }
}

#[test]
fn arrays_and_every_encoded_form_give_what_the_steps_give_by_hand() {
    let value = prop_oneof![3 => Just(0f32), 1 => (-9..9i8).prop_map(f32::from)];
    let options =
        (select(&[None, Some(Normalize::L2), Some(Normalize::Max)][..]), any::<bool>(), any::<bool>());
    let formats = (select(&[Binary, Json, JsonHex, Literal][..]), select(&[Binary, Json, Literal][..]));
    let sizes = (0..5usize, 1..3usize, 1..30usize, 1..30usize, select(&["a", "z"][..]));
    for_all(
        400,
        (sizes, options, formats, vec(value, 240)),
        |(sizes, options, (from, to), values): (_, _, (Format, Format), _)| {
            let ((blocks, rows, len, kept, name), (normalize, pack, drop)) = (sizes, options);
            let kept = if pack && kept < len { kept.next_multiple_of(8).min(len) } else { kept.min(len) };
            let values = &values[..blocks * rows * len];
            let conversion = plain()
                .with_truncate(true)
                .with_normalize(normalize)
                .with_pack_bits(pack)
                .with_drop_zeros(drop);
            let (cells, width) = if pack { ("int8", kept.div_ceil(8)) } else { ("float", kept) };
            let ty = |cells, width| format!("tensor<{cells}>(k{{}},{name}[{rows}],x[{width}])");

            let (mut labels, mut expected) = (Vec::new(), Vec::new());
            for (number, block) in values.chunks(rows * len).enumerate() {
                let block: Vec<_> =
                    block.chunks(len).flat_map(|vector| by_hand(vector, kept, normalize, pack)).collect();
                if !drop || block.iter().any(|&cell| cell != 0.0) {
                    labels.push(number.to_string());
                    expected.extend(block);
                }
            }
            let array =
                |blocks, len| Array::new(Float32).with_shape([blocks, rows, len].map(|size| size as u64));
            let expected =
                run(&writing(array(labels.len(), width), &ty(cells, width), to), &labels, &floats(expected))
                    .unwrap();

            let data = floats(values.to_vec());
            let plan = writing(array(blocks, len), &ty(cells, width), to).with_conversion(conversion);
            assert_eq!(run(&plan, &[], &data).unwrap(), expected);
            let stored =
                run(&writing(array(blocks, len), &ty("float", len), from), &[], &data).unwrap().bytes;
            let plan = reading(from, &ty("float", kept), Target::Encoded(to)).with_conversion(conversion);
            assert_eq!(run(&plan, &[], &stored).unwrap(), expected);
        },
    );
}

#[test]
fn an_encoded_tensor_is_shaped_on_its_way_to_any_target() {
    let cut = plain().with_truncate(true);
    let hex = reading(Hex, "tensor<float>(x[1])", Target::Encoded(Hex)).with_cell_type(CellType::BFloat16);
    assert_eq!(text_of(&hex.with_conversion(cut), &[], "3F80000040000000").unwrap(), "3F80");
    let unit = reading(Json, "tensor<float>(x[2])", Target::array(None))
        .with_conversion(cut.with_normalize(Normalize::L2));
    assert_eq!(run(&unit, &[], b"[3,4,5]").unwrap().bytes, floats([0.6, 0.8]));
    assert_mentions(run(&unit, &[], b"[3]").unwrap_err(), &["(x[1])", "(x[2])"]);
    for target in [Target::array(None), Target::array(Some(UInt8)), Target::Encoded(Binary)] {
        let bits = reading(Json, "tensor<int8>(x[2])", target).with_conversion(cut.with_reinterpret(true));
        assert!(run(&bits, &[], b"[200,1,255]").unwrap().bytes.ends_with(&[200, 1]));
    }
    let pack = reading(Literal, "", Target::Encoded(Literal)).with_conversion(plain().with_pack_bits(true));
    assert_eq!(
        text_of(&pack, &[], "tensor(x[9]):{{x:8}:0.5, {x:1}:2}").unwrap(),
        "tensor<int8>(x[2]):[64, -128]"
    );
    assert_eq!(
        text_of(&pack, &[], "tensor(k{}):{a:1}").unwrap_err().place(),
        Some(Place::Field("pack_bits"))
    );
}
