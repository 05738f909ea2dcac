//! Advice in the command's words, and the flags that shape values.

use super::sandbox::{Sandbox, floats, fortran_npy, npy};

#[test]
fn following_the_advice_gives_what_was_meant() {
    let one = |value: f32| npy("<f4", "(1,)", &floats(&[value]));
    let cases = [
        (npy("|u1", "(1,)", &[0xB5]), "npy --cell-type int8", "--reinterpret", "B5"),
        (npy("<u2", "(1,)", &[0xCC, 0x3D]), "npy --cell-type bfloat16", "--reinterpret", "3DCC"),
        (b"[128,255,1]".to_vec(), "json --type tensor<int8>(x[3])", "--reinterpret", "80FF01"),
        (one(300.0), "npy --cell-type int8", "--saturate", "7F"),
        (one(2.6), "npy --cell-type int8", "--rounding nearest-even", "03"),
        (one(0.5), "npy --cell-type int8", "--scale 127 --rounding nearest-even", "40"),
        (b"[1]".to_vec(), "json", "--type tensor<int8>(x[1])", "01"),
    ];
    let sandbox = Sandbox::new();
    for (input, flags, advised, meant) in cases {
        let line = format!("convert - - --to hex --from {flags}");
        let refusal = sandbox.pipe(&line, &input).stderr;
        let first_advice = refusal.split("; ").nth(1).unwrap();
        assert!(
            advised.split(' ').filter(|word| word.starts_with("--")).all(|flag| first_advice.contains(flag)),
            "{refusal}"
        );
        assert_eq!(sandbox.pipe(&format!("{line} {advised}"), &input).text().trim(), meant);
    }
    let back = "convert - - --from hex --to npy --reinterpret --type tensor<bfloat16>(x[1])";
    assert_eq!(sandbox.pipe(back, b"3DCC").bytes(), npy("<u2", "(1,)", &[0xCC, 0x3D]));
    sandbox
        .pipe("convert - - --from npy --to hex --reinterpret", &one(1.0))
        .fails(2, &["--reinterpret", "float32"]);
}

#[test]
fn wide_integers_go_from_array_to_array_exactly() {
    let data = ((1i64 << 53) + 1).to_le_bytes();
    for (from, to, element_type) in [("<i8", "<u8", "uint64"), ("<u8", "<i8", "int64")] {
        let line = format!("convert - - --from npy --to npy --element-type {element_type}");
        assert_eq!(Sandbox::new().pipe(&line, &npy(from, "(1,)", &data)).bytes(), npy(to, "(1,)", &data));
    }
}

#[test]
fn every_descriptor_that_numpy_reads_is_read_and_no_more_axes_are_written_than_it_loads() {
    let sandbox = Sandbox::new();
    let spellings = [
        ("<f", "<f4", 4),
        ("<d", "<f8", 8),
        ("float32", "<f4", 4),
        ("e", "<f2", 2),
        ("b", "|i1", 1),
        ("?", "|b1", 1),
        ("<H", "<u2", 2),
        ("int64", "<i8", 8),
    ];
    for (spelled, usual, size) in spellings {
        let data = vec![1; size];
        assert_eq!(
            sandbox.pipe("convert - - --from npy --to npy", &npy(spelled, "(1,)", &data)).bytes(),
            npy(usual, "(1,)", &data)
        );
    }
    let of_rank = |rank| {
        format!("tensor({}):[1]", (0..rank).map(|axis| format!("d{axis}[1]")).collect::<Vec<_>>().join(","))
    };
    let line = "convert - - --from literal --to npy";
    assert!(sandbox.pipe(line, of_rank(64).as_bytes()).bytes().ends_with(&1f64.to_le_bytes()));
    sandbox.pipe(line, of_rank(65).as_bytes()).fails(1, &["65 axes", "at most 64"]);
}

#[test]
fn arrays_and_tensors_are_truncated_normalized_packed_and_thinned() {
    let sandbox = Sandbox::with("c.npy", npy("<f4", "(1, 2, 3)", &floats(&[0.0, 0.0, 1.0, 3.0, -4.0, 9.0])));
    sandbox.write("f.npy", fortran_npy("<f4", "(1, 2, 3)", &floats(&[0.0, 3.0, 0.0, -4.0, 1.0, 9.0])));
    sandbox.run("convert c.npy t.tbf --type tensor<float>(k{},x[3])").bytes();
    for name in ["c.npy", "f.npy", "t.tbf"] {
        let flags = "--type tensor<float>(k{},x[2]) --truncate --normalize l2 --drop-zeros";
        let text = sandbox.run(&format!("convert {name} - --to literal {flags}")).text();
        assert_eq!(text, "tensor<float>(k{},x[2]):{1:[0.6, -0.8]}\n");
    }
    let text = sandbox.run("convert f.npy - --to literal --type tensor<int8>(y[2],z[3])").text();
    assert_eq!(text, "tensor<int8>(y[2],z[3]):[[0, 0, 1], [3, -4, 9]]\n");
    assert_eq!(
        sandbox.run("convert t.tbf - --to literal --pack-bits").text(),
        "tensor<int8>(k{},x[1]):{0:[32], 1:[-96]}\n"
    );
}
