//! Matrices to a feed, and back.

use super::*;
use crate::cli::sandbox::{floats, fortran_npy, npy, safetensors};

const TYPE: &str = "--document-type doc --type v=tensor<int8>(x[2])";

fn puts(keys: &[&str], values: &[&str]) -> String {
    let put = |(key, hex)| {
        format!(
            r#"{{"put":"id:doc:doc::{key}","fields":{{"v":{{"type":"tensor<int8>(x[2])","values":"{hex}"}}}}}}"#
        ) + "\n"
    };
    keys.iter().zip(values).map(put).collect()
}

#[test]
fn each_row_is_a_document_in_every_format() {
    let (rows, numbers) = ([1, 2, 3, 4, 5, 6], floats(&[1., 2., 3., 4., 5., 6.]));
    let files = [
        ("a.npy", npy("<f4", "(3, 2)", &numbers)),
        ("no-extension", npy(">i2", "(3, 2)", &rows.map(i16::to_be_bytes).concat())),
        ("a.npy", fortran_npy("|i1", "(3, 2)", &[1, 3, 5, 2, 4, 6])),
        ("a.npy.zst", zstd::encode_all(&fortran_npy("|i1", "(3, 2)", &[1, 3, 5, 2, 4, 6])[..], 1).unwrap()),
        ("a.fvecs", numbers.chunks(8).flat_map(|row| [&2i32.to_le_bytes(), row].concat()).collect()),
        ("a.safetensors", safetensors(&[("m", "F32", &[3, 2], &numbers)])),
    ];
    for (name, content) in files {
        let fed = Sandbox::with(name, content).run(&format!("feed {name} {TYPE}")).feed();
        assert_eq!(fed, puts(&["0", "1", "2"], &["0102", "0304", "0506"]), "{name}");
    }
    let sandbox = Sandbox::with(
        "a.safetensors",
        safetensors(&[("a", "I8", &[1, 2], &[1, 2]), ("b", "I8", &[1, 2], &[3, 4])]),
    );
    sandbox.run(&format!("feed a.safetensors {TYPE}")).fails(2, &["holds 2 arrays", "--tensor"]);
    assert_eq!(sandbox.run(&format!("feed a.safetensors {TYPE} --tensor b")).feed(), puts(&["0"], &["0304"]));
}

#[test]
fn ids_run_on_through_all_matrices() {
    let sandbox = Sandbox::with("a.npy", npy("|i1", "(2, 2)", &[1, 2, 3, 4]));
    let (line, values) = (format!("feed a.npy a.npy {TYPE}"), ["0102", "0304", "0102", "0304"]);
    assert_eq!(sandbox.run(&line).feed(), puts(&["0", "1", "2", "3"], &values));
    sandbox.write("ids", "\u{FEFF}007\r\n\r\n a b \r\né\r\nid:doc:doc::x\r\n\r\n");
    assert_eq!(sandbox.run(&format!("{line} --ids ids")).feed(), puts(&["007", " a b ", "é", "x"], &values));

    for (ids, count) in [("a\nb\nc", 3), ("a\nb\nc\nd\ne\n", 5)] {
        let cause = format!("there are {count} ids for 4 rows");
        sandbox.pipe(&format!("{line} --ids -"), ids.as_bytes()).fails(1, &[&cause]);
        sandbox.write("ids", ids);
        let outcome = sandbox.run(&format!("{line} --ids ids"));
        outcome.fails(1, &[&cause]);
        assert_eq!(outcome.stdout, b"");
    }
}

#[test]
fn a_matrix_is_one_column() {
    let sandbox = with_fields("v tensor<int8>(k{},x[2]); bits tensor<int8>(k{},x[1]); t string");
    sandbox.write("a.npy", fortran_npy("|i1", "(1, 2, 2)", &[1, 0, 2, 4]));
    sandbox.run("feed a.npy --schema doc.sd").fails(2, &["could be v or bits", "--field"]);
    let v = r#""v":{"type":"tensor<int8>(k{},x[2])","blocks":{"0":"0102","1":"0004"}}"#;
    let bits = r#""bits":{"type":"tensor<int8>(k{},x[1])","blocks":{"0":"C0","1":"40"}}"#;
    assert_eq!(sandbox.run("feed a.npy --schema doc.sd --field v").fields(), v);
    assert_eq!(
        sandbox.run("feed a.npy --schema doc.sd --field bits=v,pack-bits").fields(),
        format!("{v},{bits}")
    );
}

#[test]
fn a_bad_matrix_is_refused() {
    let run = |file: &[u8]| Sandbox::new().pipe(&format!("feed - {TYPE}"), file);
    run(&npy("|i1", "(1, 3)", &[1, 2, 3])).fails(1, &[r#"standard input: field "v": found 3 values"#]);
    run(&npy("|i1", "(2,)", &[1, 2])).fails(1, &["reshape(1, -1)"]);
    run(&npy("|u1", "(2, 2)", &[1, 2, 3, 200]))
        .fails(1, &[r#"row 1, id "1", field "v": at cell 1"#, "reinterpret"]);
    run(&npy("|i1", "(2, 2)", &[1, 2, 3])).fails(1, &["cut short"]);
    run(&npy("|i1", "(1, 2)", &[1, 2, 3])).fails(1, &["goes on after"]);
}

#[test]
fn a_field_is_extracted_with_its_ids() {
    let visit = r#"{"id":"id:n:doc::a","fields":{"v":{"type":"tensor<bfloat16>(x[2])","values":"3F80C000"},"b":{"1":[3],"0":[2]}}}
        {"id":"id:n:doc::b","fields":{"v":{},"b":{}}}
        {"id":"id:n:doc::c","fields":{"v":{"values":[3,4]},"b":{"0":[4]},"t":"x"}}"#;
    let sandbox = Sandbox::with("visit", visit);
    sandbox
        .run("extract visit --field v -o v.npy")
        .fails(0, &["nothing in field", "wrote 2 rows", "left out 1"]);
    assert_eq!(sandbox.read("v.npy"), npy("<f4", "(2, 2)", &floats(&[1., -2., 3., 4.])));
    assert_eq!(sandbox.read("v.ids.txt"), b"id:n:doc::a\nid:n:doc::c\n");
    let fed = sandbox.run(&format!("feed v.npy --ids v.ids.txt {TYPE}")).feed();
    assert_eq!(fed, puts(&["a", "c"], &["01FE", "0304"]).replace("id:doc:", "id:n:"));

    let blocks = "extract visit --field b --type b=tensor<int8>(k{},x[1]) -o b.npy --ids ids";
    sandbox.run(blocks).fails(0, &["wrote 3 rows"]);
    assert_eq!(sandbox.read("b.npy"), npy("|i1", "(3, 1)", &[2, 3, 4]));
    assert_eq!(sandbox.read("ids"), b"id:n:doc::a\nid:n:doc::a\nid:n:doc::c\n");

    sandbox.write("visit", visit.replace(r#""1":"#, r#""01":"#));
    sandbox.run(blocks).fails(1, &["line 1", r#"no place for the label "01""#]);
    sandbox.run("extract visit --field b -o b.npy").fails(2, &["--schema or --type"]);
    sandbox.run("extract visit --field w -o b.npy").fails(1, &[r#"there is no field "w""#]);
    sandbox.run("extract visit -o b.npy").fails(2, &["--field"]);
    sandbox.run("extract visit --field v -o b.npy.gz --to npy").fails(2, &["a plain file"]);
    assert_eq!(sandbox.read("b.npy"), npy("|i1", "(3, 1)", &[2, 3, 4]));
}
