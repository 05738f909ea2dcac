//! Shapes, names, labels, transposes, views and packed bits.

use proptest::collection::vec;
use proptest::prelude::*;
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Limits, Place, Plan, Reason, Result, Source, Target,
};

use crate::support::{
    assert_mentions, floats, for_all, hex, planned, reading, run, run_with, strings, text_of, writing,
};

fn plan(array: Array, ty: &str, target: Target) -> Plan {
    planned(Source::Array(array), ty, target)
}

fn int8(shape: &[u64]) -> Array {
    Array::new(ElementType::Int8).with_shape(shape)
}

/// The literal of an array that is given whole.
fn literal(array: Array, ty: &str, labels: &[&str], data: &[u8]) -> Result<String> {
    let (out, _) = run_with(
        &plan(array, ty, Target::Encoded(Format::Literal)),
        Limits::default(),
        &strings(labels),
        data,
        0,
    )?;
    Ok(String::from_utf8(out.bytes).unwrap())
}

#[test]
fn names_come_from_the_array_then_the_type_then_the_defaults() {
    let data = [1, 2, 3, 4, 5, 6];
    let named = int8(&[3, 2]).with_indexed_dimensions(strings(&["vocab", "hidden"]));
    let transposed = "tensor<int8>(hidden[2],vocab[3]):[[1, 3, 5], [2, 4, 6]]";
    assert_eq!(literal(named.clone(), "", &[], &data).unwrap(), transposed);
    assert_eq!(literal(named, "tensor<int8>(hidden[2],vocab[])", &[], &data).unwrap(), transposed);
    assert_eq!(literal(int8(&[]), "tensor<int8>(vocab[],hidden[2])", &[], &data).unwrap(), transposed);
    assert_eq!(
        literal(int8(&[3, 2]), "", &[], &data).unwrap(),
        "tensor<int8>(d0[3],d1[2]):[[1, 2], [3, 4], [5, 6]]"
    );
    assert!(literal(int8(&[1; 10]), "", &[], &[1]).unwrap().starts_with("tensor<int8>(d0[1],d1[1],"));
    assert!(literal(int8(&[1; 11]), "", &[], &[1]).unwrap().starts_with("tensor<int8>(d00[1],d01[1],"));
    assert_eq!(literal(int8(&[]), "tensor<float>()", &[], &[3]).unwrap(), "tensor():{3.0}");
}

#[test]
fn a_mismatch_shows_both_types() {
    let expected = "tensor<float>(x[4])";
    let cases = [
        (int8(&[3]), "(x[3])"),
        (int8(&[3, 1]), "(d0[3],d1[1])"),
        (int8(&[4]).with_indexed_dimensions(strings(&["y"])), "(y[4])"),
    ];
    for (array, found) in cases {
        assert_mentions(literal(array, expected, &[], &[0; 3]).unwrap_err(), &[expected, found]);
    }
    let other_cells = plan(int8(&[4]), expected, Target::Encoded(Format::Hex)).with_cell_type(CellType::Int8);
    assert_mentions(run(&other_cells, &[], &[0; 4]).unwrap_err(), &[expected, "tensor<int8>(x[4])"]);
    assert_mentions(
        literal(int8(&[2]), "tensor(k{},x[2])", &[], &[0; 2]).unwrap_err(),
        &["axis 0", "blocks"],
    );
    let blob = hex("06030101780105");
    assert_mentions(
        run(&reading(Format::Binary, expected, Target::array(None)), &[], &blob).unwrap_err(),
        &[expected, "tensor<int8>(x[1])"],
    );
}

#[test]
fn blocks_are_labelled_or_numbered() {
    let ty = "tensor<int8>(k{},x[2])";
    assert_eq!(literal(int8(&[]), ty, &[], &[1, 2, 3, 4]).unwrap(), format!("{ty}:{{0:[1, 2], 1:[3, 4]}}"));
    assert_eq!(
        literal(int8(&[]), "tensor<int8>(k{},x[])", &["b", "a"], &[1, 2, 3, 4]).unwrap(),
        format!("{ty}:{{b:[1, 2], a:[3, 4]}}")
    );
    assert_eq!(literal(int8(&[0, 2]), ty, &[], &[]).unwrap(), format!("{ty}:{{}}"));
    for labels in [&["a"][..], &["a", "b", "c"]] {
        let outcome =
            run(&plan(int8(&[2, 2]), ty, Target::Encoded(Format::Binary)), &strings(labels), &[0; 4]);
        assert_mentions(outcome.unwrap_err(), &[&format!("{} labels", labels.len()), "takes 2"]);
    }
    assert_eq!(literal(int8(&[1]), "", &["a"], &[1]).unwrap_err().reason(), Reason::CountMismatch);
    assert_eq!(
        literal(int8(&[1]), "tensor(a{},b{})", &[], &[1]).unwrap_err().reason(),
        Reason::CountMismatch
    );
    for labels in [["a", "b", "a"], ["0", "1", "0"], ["0", "2", "2"], ["0", "a", "0"], ["1", "0", "1"]] {
        let error = literal(int8(&[3]), "tensor(k{})", &labels, &[0; 3]).unwrap_err();
        assert_eq!((error.reason(), error.place()), (Reason::DuplicateAddress, Some(Place::Block(2))));
    }
    assert!(literal(int8(&[3]), "tensor(k{})", &["0", "00", "+0"], &[0; 3]).is_ok());
}

#[test]
fn a_bad_value_has_its_index_as_sent_even_when_transposed() {
    let mut values = vec![1.0; 300 * 200];
    (values[250], values[400]) = (300.0, 0.5);
    let array = Array::new(ElementType::Float32).with_shape([300, 200]);
    let plan = plan(array, "tensor<int8>(y[300],x[200])", Target::Encoded(Format::Binary));
    for cut in [0, 1000] {
        let error = run_with(&plan, Limits::default(), &[], &floats(values.clone()), cut).err().unwrap();
        assert_eq!((error.reason(), error.place()), (Reason::ValueOutOfRange, Some(Place::Index(250))));
    }
}

/// The elements of a view, one at a time.
fn gather(data: &[u8], size: usize, at: i64, axes: &[(u64, i64)], out: &mut Vec<u8>) {
    match axes {
        [] => out.extend(&data[at as usize..][..size]),
        [(len, stride), inner @ ..] => {
            (0..*len as i64).for_each(|index| gather(data, size, at + index * stride, inner, out))
        }
    }
}

fn noise(len: usize) -> Vec<u8> {
    (0..len as u64).map(|index| (index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as u8).collect()
}

#[test]
fn large_transposes_equal_the_naive_one() {
    let shapes: [&[u64]; 11] = [
        &[1024, 300],
        &[20, 33],
        &[256, 4, 70],
        &[130, 67],
        &[64, 128],
        &[2, 9000],
        &[9000, 2],
        &[70000, 9],
        &[140000, 2],
        &[9, 20, 70],
        &[5, 6, 7, 8],
    ];
    for (shape, cell_type) in
        shapes.into_iter().flat_map(|shape| CellType::ALL.map(|cell_type| (shape, cell_type)))
    {
        // The names run backward, so the axes are reversed.
        let dimensions: Vec<_> =
            shape.iter().zip(["z", "y", "x", "w"]).map(|(size, name)| format!("{name}[{size}]")).collect();
        let ty = format!("tensor<{}>({})", cell_type.name(), dimensions.join(","));
        let size = cell_type.size();
        let data = noise(shape.iter().product::<u64>() as usize * size);
        let axes: Vec<_> = (0..shape.len())
            .rev()
            .map(|axis| (shape[axis], (shape[axis + 1..].iter().product::<u64>() as usize * size) as i64))
            .collect();
        let mut expected = Vec::new();
        gather(&data, size, 0, &axes, &mut expected);
        expected.chunks_mut(size).for_each(<[u8]>::reverse);
        for cut in [0, 100_000] {
            let encode = plan(
                Array::new(cell_type.element_type()).with_shape(shape),
                &ty,
                Target::Encoded(Format::Binary),
            );
            let blob = run_with(&encode, Limits::default(), &[], &data, cut).unwrap().0.bytes;
            assert!(blob.ends_with(&expected), "{ty}");
            assert!(
                run_with(
                    &reading(Format::Binary, &ty, Target::array(None)),
                    Limits::default(),
                    &[],
                    &blob,
                    cut
                )
                .unwrap()
                .0
                .bytes
                    == data,
                "{ty}"
            );
        }
    }
}

#[test]
fn a_view_reads_what_its_strides_say_or_is_refused() {
    let stride = prop_oneof![Just(0i64), Just(2), Just(-2), Just(24), -90..90i64];
    for_all(
        1500,
        (vec((1..13u64, stride), 0..4), 0..1200u64, any::<bool>()),
        |(axes, byte_offset, sorted)| {
            let data = noise(1200);
            let (shape, byte_strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
            let indexed_dimensions =
                strings(&(if sorted { ["a", "b", "c"] } else { ["c", "a", "b"] })[..axes.len()]);
            let array =
                Array::new(ElementType::Int16).with_shape(shape).with_indexed_dimensions(indexed_dimensions);
            let view = array.clone().with_view(byte_offset, byte_strides);
            let ours = literal(view, "", &[], &data);
            let reach = |sign: i64| {
                axes.iter()
                    .map(|&(len, stride)| (len as i64 - 1) * stride)
                    .filter(|reach| reach.signum() == sign)
                    .sum::<i64>()
            };
            if byte_offset as i64 + reach(-1) < 0 || byte_offset as i64 + reach(1) + 2 > 1200 {
                assert_eq!(ours.unwrap_err().reason(), Reason::InvalidView);
            } else {
                let mut plain = Vec::new();
                gather(&data, 2, byte_offset as i64, &axes, &mut plain);
                assert_eq!(ours.unwrap(), literal(array, "", &[], &plain).unwrap());
            }
        },
    );
}

#[test]
fn extreme_strides_and_offsets_are_refused() {
    for (byte_offset, stride) in
        [(0, i64::MAX), (0, i64::MIN), (u64::MAX, -1), (u64::MAX, i64::MIN), (1 << 63, i64::MIN)]
    {
        let array = int8(&[3, 2]).with_view(byte_offset, [stride; 2]);
        assert_eq!(literal(array, "", &[], &[0; 6]).unwrap_err().reason(), Reason::InvalidView);
    }
}

#[test]
fn bits_are_packed_along_the_last_axis_and_unpacked_again() {
    let value = prop_oneof![Just(0.0), Just(-0.0), Just(f32::INFINITY), Just(1e-45), -1f32..1.0];
    for_all(200, (1..5usize, 1..90usize, vec(value, 400)), |(rows, columns, values)| {
        let values = &values[..rows * columns];
        let byte = |group: &[f32]| {
            group.iter().zip((0..8).rev()).map(|(&value, bit)| u8::from(value > 0.0) << bit).sum::<u8>()
        };
        let expected: Vec<u8> = values.chunks(columns).flat_map(|row| row.chunks(8).map(byte)).collect();
        // The packed axis sorts first, so the bytes are transposed after they are packed.
        let ty = format!("tensor<int8>(row[{rows}],bits[{}])", columns.div_ceil(8));
        let array = Array::new(ElementType::Float32).with_shape([rows as u64, columns as u64]);
        let blob = run(
            &writing(array, &ty, Format::Binary).with_conversion(packing()),
            &[],
            &floats(values.to_vec()),
        )
        .unwrap()
        .bytes;
        assert_eq!(
            run(&reading(Format::Binary, &ty, Target::array(None)), &[], &blob).unwrap().bytes,
            expected
        );

        let unpack = Target::Array { element_type: Some(ElementType::Float32), unpack_bits: true };
        let bits = expected.iter().flat_map(|byte| (0..8).rev().map(move |bit| f32::from(byte >> bit & 1)));
        assert_eq!(run(&reading(Format::Binary, &ty, unpack), &[], &blob).unwrap().bytes, floats(bits));
    });
}

fn packing() -> Conversion {
    Conversion::default().with_pack_bits(true)
}

#[test]
fn packing_needs_signs_int8_and_an_axis() {
    let pack = |shape: &[u64], ty, values: &[f32]| {
        let plan = writing(Array::new(ElementType::Float32).with_shape(shape), ty, Format::Literal);
        text_of(&plan.with_conversion(packing()), &[], floats(values.to_vec()))
    };
    let error = pack(&[3], "", &[1.0, 2.0, f32::NAN]).unwrap_err();
    assert_eq!((error.reason(), error.place()), (Reason::ValueNotFinite, Some(Place::Index(2))));
    assert_eq!(pack(&[], "tensor<int8>(x[1])", &[1.0; 8]).unwrap(), "tensor<int8>(x[1]):[-1]");
    assert_eq!(pack(&[8], "tensor<int8>(x[8])", &[1.0; 8]).unwrap_err().reason(), Reason::TypeMismatch);
    for (shape, ty) in [(&[1][..], "tensor<float>(x[1])"), (&[], ""), (&[1], "tensor<int8>(k{})")] {
        assert_eq!(pack(shape, ty, &[1.0]).unwrap_err().place(), Some(Place::Field("pack_bits")));
    }
    let unpack = reading(Format::Literal, "", Target::Array { element_type: None, unpack_bits: true });
    assert_eq!(
        run(&unpack, &[], b"tensor(x[1]):[1]").unwrap_err().place(),
        Some(Place::Field("unpack_bits"))
    );
}

#[test]
fn leading_axes_of_one_that_the_type_lacks_are_dropped() {
    let of = |shape, ty, labels| text_of(&writing(int8(shape), ty, Format::Literal), labels, [1, 2]);
    assert_eq!(of(&[1, 1, 2], "tensor<int8>(x[2])", &[]).unwrap(), "tensor<int8>(x[2]):[1, 2]");
    assert_eq!(of(&[1, 1, 2], "tensor<int8>(a[],x[])", &[]).unwrap(), "tensor<int8>(a[1],x[2]):[[1, 2]]");
    assert_eq!(of(&[1, 2], "tensor<int8>(k{})", &["a", "b"]).unwrap(), "tensor<int8>(k{}):{a:1, b:2}");
    assert_eq!(of(&[1, 1, 2], "tensor<int8>(k{},x[2])", &[]).unwrap(), "tensor<int8>(k{},x[2]):{0:[1, 2]}");
    assert_eq!(of(&[1, 2], "", &[]).unwrap(), "tensor<int8>(d0[1],d1[2]):[[1, 2]]");
    for (shape, ty) in [
        (&[2, 1][..], "tensor<int8>(x[2])"),
        (&[2, 1], "tensor<int8>(x[1])"),
        (&[2, 1, 1], "tensor<int8>(k{},x[1])"),
    ] {
        assert_eq!(of(shape, ty, &[]).unwrap_err().reason(), Reason::TypeMismatch);
    }
    let backward = int8(&[1, 2]).with_view(1, [50, -1]);
    assert_eq!(literal(backward, "tensor<int8>(x[2])", &[], &[1, 2]).unwrap(), "tensor<int8>(x[2]):[2, 1]");
}

#[test]
fn several_mapped_dimensions_are_numbered_from_the_leading_axes() {
    let of = |shape, ty, labels| {
        text_of(&writing(int8(shape), ty, Format::Literal), labels, [1, 2, 3, 4, 5, 6]).unwrap()
    };
    assert!(
        of(&[2, 3, 1], "tensor<int8>(a{},b{},x[1])", &[])
            .ends_with(":{0:{0:[1]}, 0:{1:[2]}, 0:{2:[3]}, 1:{0:[4]}, 1:{1:[5]}, 1:{2:[6]}}")
    );
    assert!(
        of(&[1, 1, 2, 3], "tensor<int8>(b{},a{},x[3])", &[]).ends_with(":{0:{0:[1, 2, 3]}, 1:{0:[4, 5, 6]}}")
    );
    assert!(
        of(&[1, 2, 3], "tensor<int8>(a{},b{},x[3])", &["p", "q", "r", "s"])
            .ends_with(":{p:{q:[1, 2, 3]}, r:{s:[4, 5, 6]}}")
    );
    assert!(
        of(&[1, 3, 2], "tensor<int8>(a{},b{},c{})", &[])
            .ends_with("{a:0,b:1,c:1}:4, {a:0,b:2,c:0}:5, {a:0,b:2,c:1}:6}")
    );
}

#[test]
fn an_empty_label_is_not_encoded_but_a_stored_one_is_kept() {
    for format in [Format::Binary, Format::Json, Format::JsonHex, Format::Literal] {
        let error =
            run(&writing(int8(&[2]), "tensor(k{})", format), &strings(&["a", ""]), &[1, 2]).unwrap_err();
        assert_eq!((error.reason(), error.place()), (Reason::InvalidRequest, Some(Place::Field("labels"))));
        assert_mentions(error, &["label 1 is empty"]);
    }
    let stored = r#"{"type":"tensor<int8>(k{},x[1])","blocks":{"":[7]}}"#;
    let blob = run(&reading(Format::Json, "", Target::Encoded(Format::Binary)), &[], stored.as_bytes())
        .unwrap()
        .bytes;
    assert_eq!(
        text_of(&reading(Format::Binary, "", Target::Encoded(Format::Json)), &[], &blob).unwrap(),
        stored
    );
    assert!(
        run(&reading(Format::Binary, "", Target::array(None)), &[], &blob).unwrap().labels.iter().eq([""])
    );
    let packed = reading(Format::Binary, "", Target::Encoded(Format::Json)).with_conversion(packing());
    assert_eq!(text_of(&packed, &[], &blob).unwrap(), stored.replace('7', "-128"));
}

#[test]
fn array_to_array_is_one_conversion() {
    let between = |from, to, data: &[u8]| {
        let plan = planned(Source::Array(Array::new(from).with_shape([1])), "", Target::array(to));
        run(&plan, &[], data).map(|out| out.bytes)
    };
    for number in [(1u64 << 53) + 1, i64::MAX as u64] {
        let data = number.to_le_bytes();
        assert_eq!(between(ElementType::Int64, Some(ElementType::UInt64), &data).unwrap(), data);
        assert_eq!(between(ElementType::UInt64, Some(ElementType::Int64), &data).unwrap(), data);
        assert_eq!(between(ElementType::Int64, None, &data).unwrap(), data);
    }
    let error = between(ElementType::UInt64, Some(ElementType::Int64), &[255; 8]).unwrap_err();
    assert_mentions(error, &["18446744073709551615 is out of range for int64"]);
}
