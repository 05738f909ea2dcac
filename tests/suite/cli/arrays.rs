//! `.npy` and `.safetensors` files as people save them, and as they get damaged.

use super::sandbox::{Sandbox, floats, fortran_npy, npy, npy_with, safetensors};

fn literal(file: &[u8], flags: &str) -> String {
    Sandbox::new()
        .pipe(&format!("convert - - --from npy --to literal {flags}"), file)
        .text()
        .trim()
        .to_owned()
}

/// A file is checked against its length, and a pipe only as it is read.
#[track_caller]
fn refused(format: &str, file: &[u8], phrases: &[&str]) {
    let sandbox = Sandbox::with("bad", file);
    for (source, name) in [("bad", "error: bad: "), ("-", "error: standard input: ")] {
        let outcome = sandbox.pipe(&format!("convert {source} out.tbf --from {format}"), file);
        outcome.fails(1, &[&[name], phrases].concat());
    }
    assert_eq!(sandbox.list(""), ["bad"]);
}

#[test]
fn all_versions_and_spellings_of_the_header_are_read() {
    for version in 1..=3 {
        for header in [
            "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }",
            "{'descr': '<f4', 'fortran_order': False, 'shape': (1L, 2L), }",
            r#"{"shape":(1,2,),"fortran_order":True,"descr":"<f4"}"#,
        ] {
            let file = npy_with(version, header, &floats(&[1.0, -2.0]));
            assert_eq!(literal(&file, ""), "tensor<float>(d0[1],d1[2]):[[1.0, -2.0]]");
        }
    }
}

#[test]
fn byte_orders_and_narrow_types_are_read() {
    assert_eq!(literal(&npy(">f4", "(1,)", &1.5f32.to_be_bytes()), ""), "tensor<float>(d0[1]):[1.5]");
    assert_eq!(literal(&npy(">i4", "(1,)", &(-7i32).to_be_bytes()), ""), "tensor(d0[1]):[-7.0]");
    assert_eq!(literal(&npy("<f2", "(1,)", &[0, 0x3E]), ""), "tensor<float>(d0[1]):[1.5]");
    assert_eq!(literal(&npy("|b1", "(2,)", &[1, 0]), ""), "tensor<int8>(d0[2]):[1, 0]");
    assert_eq!(literal(&npy("|u1", "(1,)", &[200]), ""), "tensor<float>(d0[1]):[200.0]");
    assert_eq!(literal(&npy("<f2", "()", &[0, 0x3E]), ""), "tensor():{1.5}");
}

#[test]
fn fortran_order_gives_what_row_major_order_gives() {
    // Large enough to be streamed, and with a last axis that needs padding when it is packed.
    let (blocks, rows, columns) = (3, 401, 301);
    let value = |block: usize, row: usize, column: usize| ((block * 89 + row * 31 + column * 7) % 251) as u8;
    let cells = 0..blocks * rows * columns;
    let by_row: Vec<_> =
        cells.clone().map(|i| value(i / columns / rows, i / columns % rows, i % columns)).collect();
    let by_column: Vec<_> = cells.map(|i| value(i % blocks, i / blocks % rows, i / blocks / rows)).collect();
    let sandbox = Sandbox::with("c.npy", npy("|i1", "(3, 401, 301)", &by_row));
    sandbox.write("f.npy", fortran_npy("|i1", "(3, 401, 301)", &by_column));
    for flags in [
        "--to tbf",
        "--to npy",
        "--to tbf --type tensor<int8>(z[],y[],x[])",
        "--to tbf --type tensor<int8>(y[3],z[],x[])",
        "--to tbf --type tensor<int8>(k{},y[],x[])",
        "--to tbf --pack-bits",
        "--to npy --pack-bits",
        "--to tbf --pack-bits --type tensor<int8>(z[],y[],x[38])",
    ] {
        let [c, f] = ["c", "f"].map(|name| sandbox.run(&format!("convert {name}.npy - {flags}")).bytes());
        assert!(c == f, "{flags}");
    }
}

#[test]
fn fortran_order_keeps_default_names_and_places() {
    let shape = "(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2)";
    assert_eq!(
        literal(&fortran_npy("|i1", shape, &[1, 3, 2, 4]), ""),
        literal(&npy("|i1", shape, &[1, 2, 3, 4]), "")
    );
    let sandbox =
        Sandbox::with("f.npy", fortran_npy("<f4", "(2, 3)", &floats(&[0.0, 0.0, f32::NAN, 0.0, 0.0, 0.0])));
    for flag in ["--reject-non-finite", "--pack-bits"] {
        sandbox.run(&format!("convert f.npy f.tbf {flag}")).fails(1, &["at [0, 1]: NaN"]);
    }
}

#[test]
fn array_to_array_keeps_the_element_type_and_every_value() {
    let sandbox = Sandbox::new();
    // As doubles, the first of these would be a signalling NaN.
    let wide = [0x7FF0_0000_0000_0001, (1 << 53) + 1, -1i64];
    let (little, big) = (wide.map(i64::to_le_bytes).concat(), wide.map(i64::to_be_bytes).concat());
    for (descr, shape, data) in [
        ("<i8", "(3,)", &little[..]),
        ("<u8", "(3,)", &little),
        ("<i8", "()", &little[8..16]),
        ("|u1", "(2,)", &[0, 255]),
        ("|b1", "(2,)", &[0, 1]),
        ("<f2", "(2,)", &[0x01, 0x00, 0xFF, 0x7B]),
        ("<u4", "(1,)", &[0xFF; 4]),
    ] {
        let original = npy(descr, shape, data);
        let there = sandbox.pipe("convert - - --from npy --to safetensors", &original).bytes();
        assert_eq!(
            sandbox.pipe("convert - - --from safetensors --to npy", &there).bytes(),
            original,
            "{descr}"
        );
    }
    sandbox.write("big.npy", npy(">i8", "(3,)", &big));
    assert_eq!(sandbox.run("convert big.npy - --to npy").bytes(), npy("<i8", "(3,)", &little));
    assert_eq!(
        sandbox.run("convert big.npy - --to text").text(),
        "1 3\n9218868437227405313 9007199254740993 -1\n"
    );
    sandbox.run("convert big.npy big.tbf").fails(1, &["cannot hold 9218868437227405313 exactly"]);
}

#[test]
fn integers_are_not_rounded_on_their_way_to_another_element_type() {
    let sandbox = Sandbox::with("a.npy", npy("<i4", "(1,)", &2049i32.to_le_bytes()));
    sandbox.run("convert a.npy b.npy --element-type float16").fails(1, &["cannot hold 2049 exactly"]);
    sandbox.run("convert a.npy b.npy --element-type uint8").fails(1, &["2049 is out of range for uint8"]);
    let rounded = sandbox.run("convert a.npy - --to text --element-type float16 --rounding nearest-even");
    assert_eq!(rounded.text(), "1 1\n2048.0\n");
    sandbox.write("bool.npy", npy("|b1", "(1,)", &[1]));
    assert_eq!(
        sandbox.run("convert bool.npy - --to text --element-type float16 --scale 0.5").text(),
        "1 1\n0.5\n"
    );
}

#[test]
fn what_is_not_plain_numbers_gets_the_cause_and_the_way_out() {
    refused("npy", &npy("|O", "(1,)", b"\x80\x04"), &["pickled", "dtype='float32'"]);
    refused("npy", &npy("<c8", "(1,)", &[0; 8]), &["complex", "array.real"]);
    refused("npy", &npy("<U2", "(1,)", &[0; 8]), &["strings", "astype"]);
    refused("npy", &npy("<M8[ns]", "(1,)", &[0; 8]), &["dates", "astype('int64')"]);
    refused("npy", &npy("<V2", "(1,)", &[0; 2]), &["bfloat16", "astype('float32')"]);
    refused("npy", &npy("<f16", "(1,)", &[0; 16]), &["<f16", "astype('float64')"]);
    refused("npy", &npy("<f4", "(0, 3)", &[]), &["size 0", "empty array"]);
    let fields = "{'descr': [('a', '<f4'), ('b', '<i2', (2,))], 'fortran_order': False, 'shape': (1,), }";
    refused("npy", &npy_with(3, fields, &[0; 8]), &["structured", "array['name']"]);
    refused("npy", b"PK\x03\x04 and so on", &["zip archive", "--from npz"]);
    refused("npy", b"\x80\x04\x95 and so on", &["pickle", "numpy.save"]);
    refused("safetensors", b"version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]);
    refused("safetensors", &safetensors(&[("w", "F8_E4M3", &[1], &[0])]), &["\"w\"", "F8_E4M3", "scales"]);
    refused("safetensors", &safetensors(&[]), &["no tensors"]);
    refused("npy", &npy("<V1", "(1,)", &[0]), &["8 bits", "scales"]);
}

#[test]
fn missing_and_trailing_bytes_are_refused() {
    let data = floats(&[1.0, 2.0]);
    for (format, file) in
        [("npy", npy("<f4", "(2,)", &data)), ("safetensors", safetensors(&[("w", "F32", &[2], &data)]))]
    {
        refused(format, &[], &["empty"]);
        for len in [1, 7, 9, 40, file.len() - 8, file.len() - 1] {
            refused(format, &file[..len], &["cut short"]);
        }
        refused(format, &[&file[..], &[0]].concat(), &[&format!("goes on after the {} bytes", file.len())]);
    }
    let two = safetensors(&[("first", "F32", &[2], &data), ("second", "F32", &[2], &data)]);
    refused("safetensors --tensor first", &two[..two.len() - 1], &["cut short"]);
}

#[test]
fn damaged_headers_and_huge_sizes_are_refused() {
    refused("npy", b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF", &["4294967295 bytes", "limit"]);
    refused("npy", &npy_with(4, "{}", &[]), &["version is 4.0"]);
    refused("npy", &npy("<f4", "(1000000, 1000000)", &[0; 4]), &["cut short"]);
    refused("npy", &npy("<f4", "(4294967296, 4294967296)", &[]), &["more bytes than a file can have"]);
    for shape in ["(-1,)", "(1.5,)", "(1,,)", "((1,),)", "1", "(1,), 'shape': (1,)", "(1,), 'more': 1", "(1"]
    {
        refused("npy", &npy("<f4", shape, &[0; 4]), &["header is damaged"]);
    }
    refused("safetensors", &[0xFF; 16], &["not a safetensors file"]);
    refused("safetensors", &safetensors(&[("w", "F32", &[3], &[0; 4])]), &["header is damaged"]);
}

#[test]
fn a_tensor_is_chosen_by_name_and_a_wrong_name_gets_near_ones() {
    let names = ["bert.encoder.bias", "bert.encoder.weight", "bert.pooler.bias", "bert.pooler.weight", "cls"];
    let values = [1u8, 2, 3, 4, 5];
    let tensors: Vec<_> =
        names.iter().zip(values.chunks(1)).map(|(name, value)| (*name, "I8", &[1u64][..], value)).collect();
    let file = safetensors(&tensors);
    let sandbox = Sandbox::with("m.safetensors", &file);
    for source in ["m.safetensors", "- --from safetensors"] {
        assert_eq!(
            sandbox.pipe(&format!("convert {source} - --to hex --tensor bert.pooler.bias"), &file).text(),
            "03\n"
        );
    }
    sandbox.run("convert m.safetensors a.tbf").fails(2, &["5 tensors", "--tensor"]);
    for wrong in ["Pooler.weight", "bert.poler.wieght"] {
        let outcome = sandbox.run(&format!("convert m.safetensors a.tbf --tensor {wrong}"));
        outcome.fails(2, &["nearest names are \"bert.pooler.weight\""]);
    }
}
