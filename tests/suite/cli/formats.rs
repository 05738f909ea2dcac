//! Every format to every other, and the flags that change values.

use super::sandbox::{Sandbox, floats, npy, safetensors};

const TYPE: &str = "tensor<float>(d0[2])";

#[test]
fn every_format_converts_to_every_other_as_a_file_and_as_a_pipe() {
    let data = floats(&[1.0, -2.0]);
    let header = br#"{"tensor":{"data_offsets":[0,8],"dtype":"F32","shape":[2]}}     "#;
    let forms: [(&str, Vec<u8>); 8] = [
        ("npy", npy("<f4", "(2,)", &data)),
        ("safetensors", [&64u64.to_le_bytes()[..], header, &data].concat()),
        ("tbf", b"\x06\x01\x01\x02d0\x02\x3F\x80\0\0\xC0\0\0\0".into()),
        ("json", format!("{{\"type\":\"{TYPE}\",\"values\":[1.0,-2.0]}}\n").into()),
        ("json-hex", format!("{{\"type\":\"{TYPE}\",\"values\":\"3F800000C0000000\"}}\n").into()),
        ("hex", "3F800000C0000000\n".into()),
        ("literal", format!("{TYPE}:[1.0, -2.0]\n").into()),
        ("text", "1 2\n1.0 -2.0\n".into()),
    ];
    let sandbox = Sandbox::new();
    for (from, input) in &forms[..7] {
        let source = format!("in.{}", from.replace("-hex", "").to_uppercase());
        sandbox.write(&source, input);
        let ty = if *from == "hex" { format!("--type {TYPE}") } else { String::new() };
        for (to, expected) in &forms {
            let piped = sandbox.pipe(&format!("convert - - --from {from} --to {to} {ty}"), input);
            assert_eq!(piped.bytes(), *expected, "{from} to {to}");
            if *to != "json-hex" {
                let target = format!("out.{}", to.replace("text", "txt"));
                sandbox.run(&format!("convert {source} {target} {ty}")).bytes();
                assert_eq!(sandbox.read(&target), *expected, "{source} to {target}");
            }
        }
    }
}

#[test]
fn input_of_many_chunks_comes_back_the_same() {
    // The elements fill a whole number of chunks, so the end is not seen in a short read.
    let values: Vec<f32> = (0..3 << 16).map(|index| index as f32 / 7.0).collect();
    let original = npy("<f4", "(384, 512)", &floats(&values));
    let sandbox = Sandbox::with("in.npy", &original);
    for format in ["tbf", "json", "safetensors"] {
        let there = sandbox.run(&format!("convert in.npy - --to {format}")).bytes();
        assert!(sandbox.pipe(&format!("convert - - --from {format} --to npy"), &there).bytes() == original);
    }
}

#[test]
fn text_from_windows_is_read() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("a.json", "{\r\n\"type\": \"tensor<int8>(x[2])\",\r\n\"values\": [1, -2]\r\n}"),
        ("a.literal", "tensor<int8>(x[2]):\r\n[1, -2]"),
        ("a.hex", "01\r\nfe"),
    ] {
        sandbox.write(name, format!("\u{FEFF}{text}\r\n"));
        assert_eq!(
            sandbox.run(&format!("convert {name} - --to hex --type tensor<int8>(x[])")).text(),
            "01FE\n"
        );
    }
}

#[test]
fn a_type_names_the_axes_and_they_are_transposed() {
    let original = npy("|i1", "(2, 3)", &[1, 2, 3, 4, 5, 6]);
    let sandbox = Sandbox::with("a.npy", &original);
    let ty = "--type tensor<int8>(vocab[],hidden[3])";
    sandbox.run(&format!("convert a.npy a.tbf {ty}")).bytes();
    assert_eq!(sandbox.run("convert a.tbf - --to text").text(), "3 2\n1 4\n2 5\n3 6\n");
    assert_eq!(sandbox.run(&format!("convert a.tbf - --to npy {ty}")).bytes(), original);
    let wrong = sandbox.run("convert a.npy b.tbf --type tensor<int8>(x[6])");
    wrong.fails(
        1,
        &["a.npy: the input is tensor<int8>(d0[2],d1[3]), but the type given is tensor<int8>(x[6])"],
    );
}

#[test]
fn labels_are_kept_or_refused() {
    let json = "{\"type\":\"tensor<int8>(k{},x[2])\",\"blocks\":{\"é \\u001b\":[1,2]}}\n";
    let sandbox = Sandbox::with("a.json", json);
    sandbox.run("convert a.json a.tbf").bytes();
    assert_eq!(sandbox.run("convert a.tbf - --to json").text(), json);
    for target in ["b.npy", "b.safetensors", "b.txt"] {
        sandbox.run(&format!("convert a.tbf {target}")).fails(1, &["a.tbf", "has labels", ".json or .tbf"]);
    }
    sandbox.run("convert a.tbf b.hex").fails(1, &["use --to json-hex"]);
    assert_eq!(sandbox.list(""), ["a.json", "a.tbf"]);
}

#[test]
fn bfloat16_becomes_float32_in_npy_and_stays_in_safetensors() {
    let data = [0x80, 0x3F, 0x81, 0xC0];
    let sandbox = Sandbox::with("a.safetensors", safetensors(&[("w", "BF16", &[2], &data)]));
    sandbox.run("convert a.safetensors a.tbf").bytes();
    // The type comes last, and after more than one chunk.
    let padding = " ".repeat(600_000);
    sandbox
        .write("a.json", format!("{{\"values\":[1,-4.03125],{padding}\"type\":\"tensor<bfloat16>(x[2])\"}}"));
    for source in ["a.safetensors", "a.tbf", "a.json"] {
        let plain = sandbox.run(&format!("convert {source} - --to npy")).bytes();
        assert_eq!(plain, npy("<f4", "(2,)", &floats(&[1.0, -4.03125])), "{source}");
        let scaled = sandbox.run(&format!("convert {source} - --to npy --scale 1001")).bytes();
        assert_eq!(scaled, npy("<f4", "(2,)", &floats(&[1001.0, -4.03125 * 1001.0])), "{source}");
    }
    let back = sandbox.run("convert a.tbf - --to safetensors --tensor bias").bytes();
    let (header, tensors) = ::safetensors::SafeTensors::read_metadata(&back).unwrap();
    assert_eq!(tensors.info("bias").unwrap().dtype, ::safetensors::Dtype::BF16);
    assert_eq!(back[8 + header..], data);
}

#[test]
fn the_value_flags_change_values() {
    let sandbox = Sandbox::with("a.npy", npy("<f4", "(3,)", &floats(&[0.7, -0.1, 2.0])));
    for (flags, hex) in [
        ("--cell-type bfloat16", "3F33BDCC4000"),
        ("--cell-type bfloat16 --rounding nearest-even", "3F33BDCD4000"),
        ("--cell-type int8 --scale 127 --rounding nearest-even --saturate", "59F37F"),
        ("--cell-type int8 --scale -127 --rounding toward-zero --saturate", "A80C80"),
        ("--pack-bits", "A0"),
    ] {
        assert_eq!(sandbox.run(&format!("convert a.npy - --to hex {flags}")).text().trim(), hex, "{flags}");
    }
    sandbox.run("convert a.npy bits.tbf --pack-bits").bytes();
    sandbox.write("bits.npy", npy("|u1", "(1,)", &[0xA0]));
    for source in ["bits.tbf", "bits.npy"] {
        let bits = sandbox.run(&format!("convert {source} - --to npy --unpack-bits --element-type bool"));
        assert_eq!(bits.bytes(), npy("|b1", "(8,)", &[1, 0, 1, 0, 0, 0, 0, 0]));
    }
}

#[test]
fn a_refused_value_is_given_with_its_file_its_place_and_the_flag() {
    let sandbox = Sandbox::with("a.npy", npy("<f4", "(2, 2)", &floats(&[1.0, 300.0, 0.7, f32::NAN])));
    for (flags, phrases) in [
        ("--cell-type int8", ["a.npy: at [0, 1]: 300", "use --saturate"]),
        ("--cell-type int8 --saturate", ["at [1, 0]", "use --scale (127 for unit vectors) and --rounding"]),
        (
            "--cell-type bfloat16 --rounding exact",
            ["at [1, 0]", "use --rounding nearest-even or toward-zero"],
        ),
        ("--reject-non-finite", ["at [1, 1]: NaN", "only finite values were asked for"]),
        ("--pack-bits", ["at [1, 1]: NaN", "no sign to pack"]),
    ] {
        sandbox.run(&format!("convert a.npy a.tbf {flags}")).fails(1, &phrases);
    }
    sandbox.write("bytes.npy", npy("|u1", "(1,)", &[200]));
    sandbox
        .run("convert bytes.npy a.tbf --cell-type int8")
        .fails(1, &["use --reinterpret; or use --saturate"]);
    sandbox.write("twice.json", r#"{"type":"tensor(k{})","cells":{"set scale":1,"set scale":2}}"#);
    sandbox.run("convert twice.json a.tbf").fails(1, &["twice.json", "\"set scale\" occurs twice"]);
}

#[test]
fn a_matrix_has_its_size_and_then_a_row_on_each_line() {
    let sandbox = Sandbox::new();
    let text = |literal: &str, flags: &str| {
        sandbox.pipe(&format!("convert - - --from literal --to text {flags}"), literal.as_bytes())
    };
    let matrix = "tensor<float>(x[2],y[2]):[[0.1, -2], [1e-9, NaN]]";
    assert_eq!(text(matrix, "").text(), "2 2\n0.1 -2.0\n1e-9 NaN\n");
    assert_eq!(text(matrix, "--precision 8").text(), "2 2\n0.10000000 -2.00000000\n0.00000000 NaN\n");
    assert_eq!(text("tensor<int8>(x[2]):[1, -128]", "--precision 8").text(), "1 2\n1 -128\n");
    assert_eq!(text("tensor(x[1]):[0.30000000000000004]", "").text(), "1 1\n0.30000000000000004\n");
    assert_eq!(text("tensor():{2.5}", "").text(), "1 1\n2.5\n");
    text("tensor(x[1],y[1],z[2]):[1, 2]", "").fails(1, &["[1, 1, 2]", "two axes"]);
}

#[test]
fn text_that_is_no_tensor_is_bad_input_and_not_a_missing_flag() {
    let sandbox = Sandbox::with("a.json", "// weights\n{\"type\":\"tensor(x[1])\",\"values\":[1]}");
    sandbox.run("convert a.json a.tbf").fails(1, &["a.json: at byte 0"]);
}

#[test]
fn numbered_blocks_become_rows_in_the_order_of_their_numbers() {
    let run = |ty: &str, json: &str| {
        Sandbox::new()
            .pipe(&format!("convert - - --from json --to text --type tensor<int8>({ty})"), json.as_bytes())
    };
    assert_eq!(run("k{},x[2]", r#"{"2":[5,6],"0":[1,2],"1":[3,4]}"#).text(), "3 2\n1 2\n3 4\n5 6\n");
    assert_eq!(run("k{}", r#"{"1":2,"0":1}"#).text(), "1 2\n1 2\n");
    for label in ["2", "01", "+1"] {
        run("k{}", &format!(r#"{{"0":1,"{label}":2}}"#))
            .fails(1, &[&format!(r#""{label}" does not number"#)]);
    }
    run("a{},b{}", r#"[{"address":{"a":0,"b":0},"value":1}]"#).fails(1, &["has labels"]);

    // Each block spans several pieces of output.
    let block = |number: u8| format!(r#""{number}":"{}""#, format!("{number:02X}").repeat(300_000));
    let json = format!("{{{}}}", [1, 0, 2, 4, 3].map(block).join(","));
    let line = "convert - - --from json --to raw --type tensor<int8>(k{},x[300000])";
    let expected: Vec<u8> = (0..5).flat_map(|number| vec![number; 300_000]).collect();
    assert!(Sandbox::new().pipe(line, json.as_bytes()).bytes() == expected);
}
