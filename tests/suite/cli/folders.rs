//! A whole safetensors file into a folder.

use std::fs;
use std::os::unix::fs::symlink;

use super::sandbox::{Sandbox, floats, npy, safetensors};

#[test]
fn each_tensor_gets_a_file() {
    let file = safetensors(&[("layer.0.weight", "I8", &[1, 2], &[1, 2]), ("bias", "I8", &[1], &[3])]);
    let sandbox = Sandbox::with("m.safetensors", &file);
    fs::create_dir(sandbox.path("old.d")).unwrap();
    for folder in ["bare", "new/v1.5/", "old.d"] {
        sandbox.run(&format!("convert m.safetensors {folder}")).bytes();
        assert_eq!(sandbox.list(folder), ["bias.tbf", "layer.0.weight.tbf"]);
        assert_eq!(sandbox.read(&format!("{folder}/bias.tbf")), b"\x06\x03\x01\x02d0\x01\x03");
    }
    sandbox.pipe("convert - piped --from safetensors --to npy", &file).bytes();
    assert_eq!(sandbox.read("piped/layer.0.weight.npy"), npy("|i1", "(1, 2)", &[1, 2]));
    sandbox.run("convert m.safetensors one/ --tensor bias").bytes();
    assert_eq!(sandbox.list("one"), ["bias.tbf"]);
}

#[test]
fn no_name_leaves_the_folder_or_takes_the_file_of_another() {
    let sandbox = Sandbox::new();
    let absolute = sandbox.path("absolute").display().to_string();
    let [long_a, long_b] = ["a", "b"].map(|end| "x".repeat(300) + end);
    let names = [
        "../up",
        "..",
        ".",
        "",
        "a/b",
        "a%2Fb",
        "a\\b",
        "nul\0",
        "W",
        "w",
        "w-10",
        "-rf",
        "é",
        "e\u{301}",
        "\x1b[2J",
        &absolute,
        &long_a,
        &long_b,
        "dense/bias:0",
        "0.weight",
        "a_b",
    ];
    let values: Vec<u8> = (0..names.len() as u8).collect();
    let tensors: Vec<_> =
        names.iter().zip(values.chunks(1)).map(|(name, value)| (*name, "I8", &[1u64][..], value)).collect();
    sandbox.write("m.safetensors", safetensors(&tensors));
    let outcome = sandbox.run("convert m.safetensors in/out/");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("note: tensor \"w\" is in in/out/w-10-10.tbf\n"), "{}", outcome.stderr);
    assert!(!outcome.stderr.contains(['\x1b', '\0']));

    assert_eq!(sandbox.list(""), ["in", "m.safetensors"]);
    assert_eq!(sandbox.list("in"), ["out"]);
    let files = sandbox.list("in/out");
    let mut found: Vec<_> =
        files.iter().map(|file| sandbox.read(&format!("in/out/{file}")).pop().unwrap()).collect();
    found.sort();
    assert_eq!(found, values);
    let folded: std::collections::HashSet<_> = files.iter().map(|file| file.to_lowercase()).collect();
    assert_eq!(folded.len(), names.len());
    for file in &files {
        // As Vespa's grammar has a path.
        assert!(file.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_'), "{file}");
        assert!(file.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)), "{file}");
    }
    assert!(
        outcome.stderr.contains("\"dense/bias:0\" is in in/out/dense_bias_0.tbf\n")
            && !outcome.stderr.contains("\"a_b\"")
    );
}

#[test]
fn a_link_in_the_folder_is_replaced_and_the_input_is_not() {
    let file = safetensors(&[("m", "I8", &[1], &[1]), ("n", "I8", &[1], &[2])]);
    let sandbox = Sandbox::with("m.safetensors", &file);
    sandbox.write("precious", "kept");
    fs::create_dir(sandbox.path("out")).unwrap();
    symlink("../precious", sandbox.path("out/m.hex")).unwrap();
    sandbox.run("convert m.safetensors out --to hex").bytes();
    assert_eq!((sandbox.read("precious"), sandbox.read("out/m.hex")), ("kept".into(), "01\n".into()));

    sandbox.run("convert m.safetensors . --to safetensors").fails(1, &["\"m\" would replace the input"]);
    assert_eq!(sandbox.read("m.safetensors"), file);
}

#[test]
fn one_tensor_does_not_replace_a_file_that_has_others() {
    let file = safetensors(&[("m", "I8", &[1], &[1]), ("n", "I8", &[1], &[2])]);
    let sandbox = Sandbox::with("m.safetensors", &file);
    sandbox
        .run("convert m.safetensors ./m.safetensors --tensor n")
        .fails(2, &["other tensors would be lost"]);
    assert_eq!(sandbox.read("m.safetensors"), file);

    for input in ["m", "m", "n"] {
        sandbox.run(&format!("convert {input}.safetensors n.safetensors --tensor n")).bytes();
    }
    assert_eq!(sandbox.run("convert n.safetensors - --to hex").bytes(), b"02\n");
}

#[test]
fn tensors_that_cannot_be_stored_are_named_and_the_others_are_written() {
    let file = safetensors(&[
        ("empty", "F32", &[0, 4], &[]),
        ("tiny", "F8_E5M2", &[2], &[0, 0]),
        ("huge", "F32", &[100_000], &floats(&[300.0; 100_000])),
        ("steps", "I64", &[], &1000i64.to_le_bytes()),
        ("good", "F32", &[1], &floats(&[5.0])),
    ]);
    let sandbox = Sandbox::with("m.safetensors", &file);
    for (source, folder) in [("m.safetensors", "a"), ("-", "b")] {
        let outcome = sandbox
            .pipe(&format!("convert {source} {folder} --from safetensors --to hex --cell-type int8"), &file);
        outcome
            .fails(1, &["\"empty\": ", "\"tiny\": ", "\"huge\": at [0]", "\"steps\" is a scalar", "3 of 5"]);
        assert_eq!(sandbox.list(folder), ["good.hex", "steps.hex"]);
        assert_eq!(sandbox.read(&format!("{folder}/good.hex")), b"05\n");
    }
}
