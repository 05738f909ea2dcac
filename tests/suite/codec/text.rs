//! Hex, JSON and literals, beyond the vectors.

use tensorwire::codec::Format::{self, Binary, Hex, Json, JsonHex, Literal};
use tensorwire::codec::{CellType, Conversion, ElementType, Error, Place, Reason, Rounding, Target};

use crate::support::{assert_mentions, convert, doubles, floats, hex, reading, run};

fn text(from: Format, ty: &str, input: impl AsRef<[u8]>, to: Format) -> String {
    String::from_utf8(convert(from, ty, input, to).unwrap()).unwrap()
}

fn refusal(from: Format, ty: &str, input: impl AsRef<[u8]>) -> Error {
    convert(from, ty, input, Binary).unwrap_err()
}

#[test]
fn hex_is_the_same_however_it_is_wrapped() {
    let spellings = [
        (Json, r#""FF00118022FE""#),
        (Json, r#"{"values":"FF00118022FE"}"#),
        (Literal, "FF00118022FE"),
        (Hex, "ff00118022fe"),
        (Hex, "\u{FEFF} \"FF00118022FE\"\r\n"),
        (Hex, "FF001\r\n18022 FE\n"),
    ];
    for (format, input) in spellings {
        assert_eq!(
            convert(format, "tensor<int8>(x[6])", input, Binary).unwrap(),
            hex("060301017806FF00118022FE"),
            "{input}"
        );
    }
    let plan =
        reading(Hex, "tensor<float>(x[1])", Target::Encoded(Binary)).with_cell_type(CellType::BFloat16);
    assert_eq!(run(&plan, &[], b"3F9E0610").unwrap().bytes, hex("0602010178013F9E"));
}

#[test]
fn hex_of_another_width_names_both_lengths_and_the_cell_type_that_would_fit() {
    for (given, sent) in CellType::ALL
        .into_iter()
        .flat_map(|given| CellType::ALL.map(|sent| (given, sent)))
        .filter(|(a, b)| a != b)
    {
        let digits = "0".repeat(8 * sent.size());
        let lengths = [
            format!("{} hex digits", digits.len()),
            format!("takes {}", 8 * given.size()),
            format!("fit {}", sent.name()),
        ];
        let inputs = [
            (Hex, "", digits.clone()),
            (Json, "", format!("\"{digits}\"")),
            (Literal, "k{},", format!("{{a:{digits}}}")),
        ];
        for (format, mapped, input) in inputs {
            let error = refusal(format, &format!("tensor<{}>({mapped}x[4])", given.name()), input);
            assert_mentions(error, &lengths.each_ref().map(String::as_str));
        }
    }
}

#[test]
fn a_wrong_number_of_values_names_both_counts() {
    for (count, list) in [(0, "[]"), (2, "[1,2]"), (4, "[1,2,3,4]"), (6, "[1,2,3,4,5,6]")] {
        let inputs = [
            (Json, "tensor(x[3])", format!("{{\"values\":{list}}}")),
            (Json, "tensor(k{},x[3])", format!("{{\"blocks\":{{\"a\":{list}}}}}")),
            (Json, "tensor(w[2],x[3])", format!("[[1,2,3],{list}]")),
            (Literal, "tensor(x[3])", list.to_owned()),
        ];
        for (format, ty, input) in inputs {
            assert_mentions(refusal(format, ty, input), &[&format!("found {count} values"), "takes 3"]);
        }
    }
    for ragged in
        ["[[1,2],3,4]", "[1,2,[3,4]]", "[[[1,2]],[[3,4]]]", "[[1,2],[3,4],[5,6]]", "[[1,2]]", "[[]]"]
    {
        assert_eq!(refusal(Json, "tensor(x[2],y[2])", ragged).reason(), Reason::CountMismatch, "{ragged}");
    }
}

#[test]
fn numbers_are_written_shortest_and_non_finite_ones_stay_apart() {
    assert_eq!(
        text(Hex, "tensor<int8>(x[2])", "FF80", Json),
        r#"{"type":"tensor<int8>(x[2])","values":[-1,-128]}"#
    );
    let cells = "7FC000007F800000FF8000003DCCCCCD80000000";
    assert!(
        text(Hex, "tensor<float>(x[5])", cells, Json)
            .ends_with(r#"["NaN","Infinity","-Infinity",0.1,-0.0]}"#)
    );
    assert_eq!(
        text(Hex, "tensor<float>(x[5])", cells, Literal),
        "tensor<float>(x[5]):[NaN, Infinity, -Infinity, 0.1, -0.0]"
    );
    // As Python's json module writes them.
    assert_eq!(text(Json, "tensor<float>(x[5])", "[NaN, Infinity, -Infinity, 0.1, -0.0]", Hex), cells);
}

#[test]
fn digits_round_as_in_vespas_reader_of_each_form() {
    assert_eq!(text(Literal, "tensor<float>(x[1])", "[7.038531e-26]", Hex), "15AE43FD");
    assert_eq!(text(Json, "tensor<float>(x[1])", "[7.038531e-26]", Hex), "15AE43FE");
    assert_eq!(
        text(Json, "", text(Hex, "tensor<float>(x[2])", "15AE43FD95AE43FD", Json), Hex),
        "15AE43FD95AE43FD"
    );
    assert_eq!(refusal(Json, "tensor(x[1])", "[1e999]").reason(), Reason::ValueOutOfRange);
}

#[test]
fn a_number_in_text_is_a_cell_before_it_is_anything_else() {
    let decode = |ty: &str, input: &str, to, conversion| {
        run(&reading(Json, ty, Target::array(Some(to))).with_conversion(conversion), &[], input.as_bytes())
            .map(|out| out.bytes)
    };
    let plain = Conversion::default();
    assert_eq!(
        decode("tensor<float>(x[1])", "[0.1]", ElementType::Float64, plain).unwrap(),
        doubles([0.1f32.into()])
    );
    assert_eq!(
        decode("tensor<int8>(x[1])", "[0.5]", ElementType::Float32, plain).unwrap_err().reason(),
        Reason::ValueInexact
    );
    let scaled = |scale: f64| plain.with_scale(scale).with_rounding(Rounding::NearestEven);
    assert_eq!(decode("tensor<int8>(x[1])", "[0.5]", ElementType::Int8, scaled(127.0)).unwrap(), [64]);
    assert_eq!(
        decode("tensor<int8>(x[1])", "[64]", ElementType::Float32, scaled(0.25)).unwrap(),
        floats([16.0])
    );
}

#[test]
fn open_sizes_are_taken_from_the_text() {
    let matrix = "tensor<int8>(x[2],y[3]):[[1, 2, 3], [4, 5, 6]]";
    assert_eq!(text(Json, "tensor<int8>(x[],y[])", "[[1,2,3],[4,5,6]]", Literal), matrix);
    assert_eq!(text(Json, "tensor<int8>(x[],y[3])", "[1,2,3,4,5,6]", Literal), matrix);
    assert_eq!(text(Hex, "tensor<int8>(x[2],y[])", "010203040506", Literal), matrix);
    assert_eq!(text(Literal, "", "tensor<int8>(y[],x[]):[[1,4],[2,5],[3,6]]", Literal), matrix);
    assert_eq!(
        text(Json, "tensor<int8>(k{},x[])", r#"{"a":[1,2],"b":"0304"}"#, Literal),
        "tensor<int8>(k{},x[2]):{a:[1, 2], b:[3, 4]}"
    );
    assert_eq!(refusal(Json, "tensor(k{},x[])", r#"{"a":[1,2],"b":[3]}"#).reason(), Reason::CountMismatch);
    assert_eq!(
        refusal(Json, "tensor(x[])", r#"{"values":[1,2],"type":"tensor(x[3])"}"#).reason(),
        Reason::TypeMismatch
    );
    for (ty, input) in
        [("tensor(x[],y[])", "[1,2]"), ("tensor(k{},x[])", "{}"), ("tensor(x[])", r#"{"cells":[]}"#)]
    {
        assert_mentions(refusal(Json, ty, input), &["the size of x"]);
    }
}

#[test]
fn a_block_of_one_cell_is_written_flat_and_read_bare_too() {
    assert_eq!(text(Json, "tensor(x[1],y[1])", "[[2]]", Literal), "tensor(x[1],y[1]):[2.0]");
    let ty = "tensor<int8>(k{},x[1],y[1])";
    assert_eq!(
        text(Literal, ty, "{a:12.0, c:[[-3]], d:-4}", Literal),
        format!("{ty}:{{a:[12], c:[-3], d:[-4]}}")
    );
    assert_eq!(text(Literal, ty, "{a:[12], b:12}", Literal), format!("{ty}:{{a:[12], b:[18]}}"));
}

#[test]
fn json_keys_may_come_in_any_order() {
    let input = r#"{"blocks":[{"values":[1,2],"address":{"b":7,"a":"}\"address\":"}}],"type":"tensor<int8>(a{},b{},x[2])"}"#;
    let expected = r#"{"type":"tensor<int8>(a{},b{},x[2])","blocks":[{"address":{"a":"}\"address\":","b":"7"},"values":"0102"}]}"#;
    assert_eq!(text(Json, "", input, JsonHex), expected);
    let cells = r#"[{"value":5,"address":{"x":1,"k":"a"}},{"address":{"k":"b","x":"0"},"value":6},{"address":{"k":"a","x":0},"value":4}]"#;
    assert_eq!(
        text(Json, "tensor<int8>(k{},x[2])", cells, Literal),
        "tensor<int8>(k{},x[2]):{a:[4, 5], b:[6, 0]}"
    );
    assert_eq!(
        text(Json, "tensor<int8>(k{},x[1])", r#"{"type":"01","blocks":[2]}"#, Literal),
        "tensor<int8>(k{},x[1]):{type:[1], blocks:[2]}"
    );
    let mixed = r#"[{"address":{"k":"a"},"values":[1,2]},{"address":{"k":"b","x":0},"value":1}]"#;
    assert_eq!(refusal(Json, "tensor(k{},x[2])", mixed).reason(), Reason::Malformed);
}

#[test]
fn an_error_gives_the_place_and_the_cause() {
    let cases: [(_, &[u8], _, _); 6] = [
        (Json, b"[1, two]", 4, "\"two\""),
        (Json, b"[1 2]", 3, "',' or ']'"),
        (Json, b"[1,2] x", 6, "goes on"),
        (Literal, b"[1, 2", 5, "ends early"),
        (Hex, b"01g2", 2, "hex digit"),
        (Json, b"\xFF\xFE[\x001\x00", 0, "UTF-16"),
    ];
    for (format, input, offset, cause) in cases {
        let error = refusal(format, "tensor<int8>(x[2])", input);
        assert_eq!(error.place(), Some(Place::Byte(offset)), "{error}");
        assert_mentions(error, &[cause]);
    }
    assert_mentions(refusal(Json, "", "[1,2]"), &["type", "required"]);
    for format in [Json, Literal] {
        assert_eq!(refusal(format, "", "# a comment").place(), Some(Place::Byte(0)));
    }
}

#[test]
fn what_a_form_cannot_hold_is_refused() {
    assert_mentions(
        convert(Json, "tensor(k{})", r#"{"a'b\"c":1}"#, Literal).unwrap_err(),
        &["both kinds of quote", "JSON"],
    );
    assert_mentions(convert(Json, "tensor(k{})", "{}", Hex).unwrap_err(), &["JSON with hex"]);
    assert_eq!(
        convert(Binary, "", hex("060301034061240105"), Json).unwrap_err().reason(),
        Reason::InvalidType
    );
}
