//! `.npz` archives, models in shards, and choosing among their tensors.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::compressed::gzip;
use super::sandbox::{Sandbox, npy, safetensors};

pub fn npz(method: CompressionMethod, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive
            .start_file(*name, SimpleFileOptions::default().compression_method(method).large_file(true))
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn bytes(values: &[u8]) -> Vec<u8> {
    npy("|i1", &format!("({},)", values.len()), values)
}

#[test]
fn an_archive_is_read_as_one_array_by_name_or_into_a_folder() {
    let large = bytes(&(0..600_000).map(|index| (index % 251) as u8).collect::<Vec<_>>());
    for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
        let file = npz(method, &[("arr_0.npy", large.clone()), ("../b.npy", bytes(&[7]))]);
        let sandbox = Sandbox::with("two.NPZ", &file);
        sandbox.write("two.npz.gz", gzip(&file));
        for source in ["two.NPZ", "two.npz.gz", "- --from npz"] {
            assert!(
                sandbox.pipe(&format!("convert {source} - --to npy --tensor arr_0"), &file).bytes() == large
            );
        }
        sandbox.run("convert two.NPZ a.tbf").fails(2, &["2 tensors", "--tensor"]);
        sandbox.run("convert two.NPZ all --to npy").fails(0, &["\"../b\" is in all/_.._b.npy"]);
        assert!(sandbox.read("all/arr_0.npy") == large && sandbox.read("all/_.._b.npy") == bytes(&[7]));
        assert!(
            sandbox
                .run("inspect two.NPZ")
                .text()
                .starts_with("arr_0  int8     [600000]\n../b   int8     [1]\n")
        );
        sandbox.write("one.npz", npz(method, &[("x.npy", bytes(&[1, 2]))]));
        assert_eq!(sandbox.run("convert one.npz - --to hex").text(), "0102\n");
    }
}

#[test]
fn what_an_archive_holds_that_is_no_array_is_named() {
    let stored = |members: &[(&str, Vec<u8>)]| npz(CompressionMethod::STORE, members);
    let sparse =
        ["indices.npy", "indptr.npy", "format.npy", "shape.npy", "data.npy"].map(|name| (name, bytes(&[1])));
    let whole = stored(&[("x.npy", bytes(b"needle"))]);
    let mut damaged = whole.clone();
    damaged[whole.windows(6).position(|bytes| bytes == b"needle").unwrap()] ^= 1;
    for (file, cause) in [
        (stored(&sparse), "scipy sparse matrix"),
        (stored(&[("model/data.pkl", vec![0x80, 2])]), "PyTorch checkpoint"),
        (stored(&[("x.npy", npy("|O", "(1,)", b"\x80\x04"))]), "tensor \"x\": the array has dtype \"|O\""),
        (stored(&[]), "no tensors"),
        (damaged, "checksum is wrong"),
        (whole[..whole.len() - 30].to_vec(), "damaged or cut short"),
        (Vec::new(), "empty"),
    ] {
        let sandbox = Sandbox::with("a.npz", file);
        for target in ["a.tbf", "./"] {
            sandbox.run(&format!("convert a.npz {target}")).fails(1, &["a.npz", cause]);
        }
        assert_eq!(sandbox.list(""), ["a.npz"]);
    }
    assert_eq!(
        Sandbox::with("a.npz", stored(&sparse)).run("convert a.npz - --to hex --tensor data").text(),
        "01\n"
    );
}

#[test]
fn a_damaged_array_late_in_an_archive_gets_no_file() {
    let mut file = npz(CompressionMethod::STORE, &[("a.npy", bytes(&[1])), ("b.npy", bytes(&[7; 600_000]))]);
    file[500_000] ^= 1;
    let sandbox = Sandbox::with("m.npz", file);
    sandbox.run("convert m.npz out").fails(1, &["tensor \"b\"", "checksum"]);
    assert_eq!(sandbox.list("out"), ["a.tbf"]);
}

const INDEX: &str = "model/model.safetensors.index.json";

/// As Hugging Face's cache has one: a shard is a link that leads out of the folder.
fn sharded() -> Sandbox {
    let sandbox = Sandbox::with("blob", safetensors(&[("b", "I8", &[1], &[2]), ("a", "I8", &[2], &[1, 1])]));
    fs::create_dir(sandbox.path("model")).unwrap();
    symlink("../blob", sandbox.path("model/1.safetensors")).unwrap();
    sandbox.write(
        "model/2.safetensors",
        safetensors(&[("c", "I8", &[1], &[3]), ("unlisted", "I8", &[1], &[4])]),
    );
    let map = json!({"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"});
    sandbox.write(INDEX, json!({"metadata": {"total_size": 4}, "weight_map": map}).to_string());
    sandbox
}

#[test]
fn shards_are_read_as_one_model() {
    let sandbox = sharded();
    sandbox.run(&format!("convert {INDEX} out --to hex")).bytes();
    let files = sandbox.list("out").into_iter().map(|name| sandbox.read(&format!("out/{name}")));
    assert_eq!(files.collect::<Vec<_>>().concat(), b"0101\n02\n03\n04\n");
    assert_eq!(sandbox.run(&format!("convert {INDEX} - --to hex --tensor c")).text(), "03\n");
    assert!(sandbox.run(&format!("inspect {INDEX}")).text().ends_with("4 tensors, 5 B\n"));
    sandbox
        .shell("cd model; test $(\"$0\" convert model.safetensors.index.json - --to hex --tensor a) = 0101");
    sandbox.pipe("inspect - --from safetensors-index", &sandbox.read(INDEX)).fails(2, &["by its path"]);
}

#[test]
fn no_shard_is_outside_the_folder_missing_or_of_another_model() {
    let sandbox = sharded();
    let absolute = sandbox.path("blob").display().to_string();
    for (shard, cause) in [
        ("../blob", "outside the index's folder"),
        ("x/../../blob", "outside the index's folder"),
        (&absolute, "outside the index's folder"),
        ("3.safetensors", "\"3.safetensors\" is not beside it"),
        ("", "is not beside it"),
        ("2.safetensors", "lacks \"a\""),
    ] {
        sandbox.write(INDEX, json!({"weight_map": {"a": shard}}).to_string());
        sandbox.run(&format!("convert {INDEX} out/")).fails(1, &[INDEX, cause]);
    }
    sandbox.write(INDEX, "{}");
    sandbox.run(&format!("convert {INDEX} out/")).fails(1, &["weight_map"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn patterns_choose_tensors_and_a_failure_points_to_them() {
    let file = safetensors(&[
        ("embeddings.position_ids", "I64", &[1], &257i64.to_le_bytes()),
        ("layer.0.bias", "I8", &[1], &[1]),
        ("layer.0.weight", "I8", &[1], &[2]),
        ("odd[", "I8", &[1], &[3]),
    ]);
    let sandbox = Sandbox::with("m.safetensors", file);
    let run = |folder: &str, flags: &str| {
        sandbox.run(&format!("convert m.safetensors {folder} --cell-type bfloat16 {flags}"))
    };
    run("all", "").fails(1, &["--exclude \"embeddings.position_ids\"", "--include"]);
    for (folder, flags, files) in [
        ("a", "--exclude *position_ids --exclude odd[", &["layer.0.bias.tbf", "layer.0.weight.tbf"][..]),
        ("b", "--include layer.?.* --exclude *.bias", &["layer.0.weight.tbf"]),
        ("c", "--include *bias --include *weight", &["layer.0.bias.tbf", "layer.0.weight.tbf"]),
    ] {
        run(folder, flags).bytes();
        assert_eq!(sandbox.list(folder), files);
    }
    run("d", "--include bias").fails(2, &["matches no tensor", "nearest names are \"layer.0.bias\""]);
    run("d", "--exclude *").fails(2, &["leaves no tensor"]);
    run("d", "--exclude [a").fails(2, &["--exclude \"[a\""]);
    run("d", "--include layer* --exclude pooler*")
        .fails(0, &["note: --exclude \"pooler*\" matches no tensor"]);
}
