//! One compiled plan, many tensors.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tensorwire::codec::Format::{self, Binary, Hex, Json, JsonHex, Literal};
use tensorwire::codec::{
    Array, Conversion, ElementType, Limits, Normalize, Output, Plan, Progress, Target, Transcoder,
};

use crate::support::model::models;
use crate::support::{floats, for_all, reading, run, writing};

#[test]
fn a_transcoder_that_has_been_used_equals_a_new_one() {
    let target = select(vec![
        Target::array(None),
        Target::Summary,
        Target::Encoded(Binary),
        Target::Encoded(Json),
        Target::Encoded(Literal),
    ]);
    let conversion = select(vec![
        Conversion::default(),
        Conversion::default().with_drop_zeros(true),
        Conversion::default().with_normalize(Normalize::Max),
    ]);
    let inputs = vec((models(), proptest::option::of(any::<Index>())), 1..5);
    for_all(
        300,
        (select(&[Binary, Json, JsonHex, Literal][..]), target, conversion, inputs),
        |(format, target, conversion, inputs)| {
            let plan = reading(format, "", target).with_conversion(conversion);
            let mut used = Transcoder::try_new(plan.clone(), Limits::default().with_step(50)).unwrap();
            // Each comes twice, the first time maybe cut short.
            for (model, cut) in inputs.iter().flat_map(|(model, cut)| [(model, *cut), (model, None)]) {
                let whole = run(&model.encoding(Target::Encoded(format)), &model.labels(), &model.data())
                    .unwrap()
                    .bytes;
                let input = &whole[..cut.map_or(whole.len(), |cut| cut.index(whole.len()))];
                let result = |transcoder: &mut Transcoder| {
                    let mut out = Output::default();
                    let done = transcoder.run(input, &mut out);
                    done.map(|()| {
                        (out, transcoder.description().cloned(), format!("{:?}", transcoder.summary()))
                    })
                };
                assert_eq!(
                    result(&mut used),
                    result(&mut Transcoder::try_new(plan.clone(), Limits::default().with_step(50)).unwrap())
                );
            }
        },
    );
}

/// Allocations in a run of `plan`, after one that has made its buffers.
fn allocations(plan: Plan, labels: &[&str], input: &[u8]) -> u64 {
    let (mut transcoder, mut out) =
        (Transcoder::try_new(plan, Limits::default()).unwrap(), Output::default());
    let mut run = || {
        transcoder.reset();
        out.bytes.clear();
        out.labels.clear();
        labels.iter().for_each(|label| transcoder.push_label(label).unwrap());
        assert_eq!(transcoder.finish(&mut { input }, &mut out).unwrap(), Progress::Done);
    };
    assert!(allocation_counter::measure(&mut run).count_total > 0);
    allocation_counter::measure(run).count_total
}

#[test]
fn a_compiled_plan_allocates_nothing_for_a_tensor() {
    let data = floats((0..48).map(|index| index as f32 - 7.0));
    let types: [(_, &[u64], &[&str]); 6] = [
        ("tensor<bfloat16>(x[48])", &[48], &[]),
        ("tensor<float>(y[6],x[8])", &[6, 8], &[]),
        ("tensor(k{})", &[48], &[]),
        ("tensor<int8>(k{},x[16])", &[3, 16], &["b", "a", "two words"]),
        ("tensor<float>(k{},x[24])", &[2, 24], &[]),
        ("tensor<float>(k{},a{},x[24])", &[2, 24], &["p", "q", "r", "s"]),
    ];
    for ((ty, shape, labels), format) in
        types.into_iter().flat_map(|ty| Format::ALL.map(|format| (ty, format)))
    {
        if format == Hex && ty.contains('{') {
            continue;
        }
        let encode = writing(Array::new(ElementType::Float32).with_shape(shape), ty, format);
        assert_eq!(allocations(encode.clone(), labels, &data), 0, "{ty} to {format:?}");
        let encoded = run(&encode, &crate::support::strings(labels), &data).unwrap().bytes;
        for target in
            [Target::array(Some(ElementType::Float64)), Target::Encoded(Json), Target::Encoded(Binary)]
        {
            assert_eq!(
                allocations(reading(format, ty, target), &[], &encoded),
                0,
                "{ty} from {format:?} to {target:?}"
            );
        }
    }
    let shaped = Conversion::default()
        .with_truncate(true)
        .with_normalize(Normalize::L2)
        .with_pack_bits(true)
        .with_drop_zeros(true);
    let plan =
        writing(Array::new(ElementType::Float32).with_shape([3, 16]), "tensor<int8>(k{},x[1])", Binary);
    assert_eq!(allocations(plan.with_conversion(shaped), &[], &data), 0);
    let unpack = Target::Array { element_type: None, unpack_bits: true };
    assert_eq!(allocations(reading(Hex, "tensor<int8>(x[1])", unpack), &[], b"B5"), 0);
}
