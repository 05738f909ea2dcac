//! `tensorwire inspect`.

use serde_json::{Value, json};

use super::sandbox::{Sandbox, floats, fortran_npy, npy, safetensors};

fn as_json(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_slice(&sandbox.run(&format!("inspect {arguments} --json")).bytes()).unwrap()
}

#[test]
fn a_tensor_is_described_for_people_and_in_json() {
    let sandbox = Sandbox::with("a.literal", "tensor<float>(x[2],y[2]):[[0, -0.1], [NaN, Infinity]]");
    sandbox.run("convert a.literal a.tbf").bytes();
    let expected = "\
type      tensor<float>(x[2],y[2])
cells     4
blocks    1
NaN       1
infinite  1
zero      1
min       -0.1
max       0.0
sum       -0.10000000149011612
trace     inf
preview   [[0.0,-0.1],[\"NaN\",\"Infinity\"]]
";
    assert_eq!(sandbox.run("inspect a.tbf").text(), expected);
    let expected = json!({
        "type": "tensor<float>(x[2],y[2])", "cell_count": 4, "block_count": 1, "nan_count": 1,
        "infinite_count": 1, "zero_count": 1, "min": f64::from(-0.1f32), "max": 0.0,
        "sum": f64::from(-0.1f32), "trace": "Infinity",
    });
    assert_eq!(as_json(&sandbox, "a.tbf"), expected);
}

#[test]
fn an_array_is_described_with_its_layout() {
    let data = [(1 << 60) + 1, 2, 3, 4, 5, 6i64].map(i64::to_be_bytes).concat();
    let sandbox = Sandbox::with("a.npy", fortran_npy(">i8", "(2, 3)", &data));
    let text = sandbox.run("inspect a.npy").text();
    assert!(
        text.starts_with(
            "array     int64 [2, 3], big-endian, Fortran order\ntype      tensor(d0[2],d1[3])\n"
        ),
        "{text}"
    );
    assert!(text.ends_with("preview   1152921504606846977,2,3,4,5,6\n"), "{text}");
    let report = as_json(&sandbox, "a.npy");
    assert_eq!(
        [&report["element_type"], &report["shape"], &report["min"]],
        [&json!("int64"), &json!([2, 3]), &json!(2.0)]
    );
}

#[test]
fn the_preview_is_short_and_all_cells_are_checked() {
    let sandbox = Sandbox::with("a.npy", npy("<f4", "(200000,)", &floats(&vec![1234.5; 200_000])));
    sandbox.run("convert a.npy a.tbf").bytes();
    for file in ["a.npy", "a.tbf"] {
        let text = sandbox.run(&format!("inspect {file}")).text();
        assert!(
            text.contains("sum       246900000.0\n") && text.ends_with(",1234.5,...\n") && text.len() < 400,
            "{text}"
        );
    }
    let whole = sandbox.read("a.tbf");
    let outcome = sandbox.pipe("inspect - --from tbf", &whole[..whole.len() - 1]);
    outcome.fails(1, &["standard input", "ends early"]);
    assert_eq!(outcome.stdout, b"");
}

#[test]
fn a_safetensors_file_is_listed() {
    let file = safetensors(&[("weight", "F32", &[1, 2], &floats(&[1.0, 2.0])), ("b", "F8_E4M3", &[1], &[0])]);
    let sandbox = Sandbox::with("m.safetensors", &file);
    let expected =
        "weight  F32      [1, 2]\nb       F8_E4M3  [1]\nmetadata \"format\": \"pt\"\n2 tensors, 9 B\n";
    assert_eq!(sandbox.run("inspect m.safetensors").text(), expected);
    let first = json!({"name": "weight", "dtype": "F32", "shape": [1, 2], "bytes": 8});
    assert_eq!(as_json(&sandbox, "m.safetensors")["tensors"][0], first);
    assert_eq!(as_json(&sandbox, "m.safetensors --tensor weight")["sum"], 3.0);
    sandbox.pipe("inspect - --from safetensors", &file[..file.len() - 1]).fails(1, &["cut short"]);
}

#[test]
fn control_characters_in_names_and_labels_are_escaped() {
    let sandbox = Sandbox::with("m.safetensors", safetensors(&[("a\x1b[2J\nb\u{202E}", "I8", &[1], &[0])]));
    assert!(sandbox.run("inspect m.safetensors").text().starts_with("a\\u001b[2J\\u000ab\\u202e  I8"));
    sandbox.write("a.literal", "tensor<int8>(k{}):{'é\x1b\u{9b}':1}");
    assert!(sandbox.run("inspect a.literal").text().ends_with("preview   {\"é\\u001b\\u009b\":1}\n"));
    sandbox.run("inspect \x1b.tbf").fails(1, &["cannot read \\u001b.tbf"]);
}
