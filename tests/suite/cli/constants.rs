//! Compressed constants, and files that only stand for their content.

use std::io::{Read, Write};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};

use super::sandbox::{Sandbox, floats, npy};

const JSON: &str = "{\"type\":\"tensor<float>(d0[2])\",\"values\":[1.0,-2.0]}\n";

fn frame(text: &str) -> Vec<u8> {
    let mut encoder = FrameEncoder::new(Vec::new());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_name_that_ends_in_lz4_is_written_and_read_as_a_frame() {
    let array = npy("<f4", "(2,)", &floats(&[1.0, -2.0]));
    let sandbox = Sandbox::with("m.npy", &array);
    for (name, flags) in [("a.json.lz4", ""), ("b.json.lz4", "--to json"), ("C.JSON.LZ4", "")] {
        sandbox.run(&format!("convert m.npy {name} {flags}")).bytes();
        let mut text = String::new();
        FrameDecoder::new(&sandbox.read(name)[..]).read_to_string(&mut text).unwrap();
        assert_eq!(text, JSON);
        assert_eq!(sandbox.run(&format!("convert {name} - --to npy")).bytes(), array);
    }
    let large = npy("|i1", "(700000,)", &(0..700_000).map(|index| (index % 251) as u8).collect::<Vec<_>>());
    sandbox.write("large.npy", &large);
    for name in ["large.json.lz4", "large.npy.lz4", "large.safetensors.lz4"] {
        sandbox.run(&format!("convert large.npy {name}")).bytes();
        assert!(sandbox.run(&format!("convert {name} - --to npy")).bytes() == large);
    }
}

#[test]
fn every_frame_is_read_and_plain_json_under_that_name_still_opens() {
    let (first, second) = JSON.split_at(9);
    let sandbox = Sandbox::with("two.json.lz4", [frame(first), frame(second)].concat());
    sandbox.write("plain.json.lz4", JSON);
    for name in ["two.json.lz4", "plain.json.lz4"] {
        assert_eq!(sandbox.run(&format!("convert {name} - --from json --to json")).text(), JSON);
    }
    sandbox.write("twice.json.lz4", frame(JSON).repeat(2));
    sandbox.run("inspect twice.json.lz4").fails(1, &["goes on"]);
    sandbox.write("cut.json.lz4", &frame(JSON)[..30]);
    sandbox.run("inspect cut.json.lz4").fails(1, &["LZ4 frame is damaged or cut short"]);
    sandbox.write("hidden.json", frame(JSON));
    sandbox.run("inspect hidden.json").fails(1, &["compressed with LZ4"]);
}

#[test]
fn what_vespa_would_load_as_zeros_is_refused() {
    let sandbox = Sandbox::with("m.npy", npy("<f4", "(2,)", &floats(&[1.0, f32::NAN])));
    for line in ["out.json.lz4 --to json-hex", "out.json.lz4 --to hex", "out.hex.lz4"] {
        sandbox.run(&format!("convert m.npy {line}")).fails(2, &["zeros", "--to json"]);
    }
    sandbox.run("convert m.npy out.json.lz4").fails(1, &["at [1]", "NaN", "zeros"]);
    assert_eq!(sandbox.list(""), ["m.npy"]);
    sandbox.write("hex.json.lz4", frame(r#"{"type":"tensor<int8>(x[1])","values":"01"}"#));
    for line in ["inspect hex.json.lz4", "convert hex.json.lz4 out.npy --pack-bits"] {
        sandbox.run(line).fails(1, &["takes no hex", "zeros"]);
    }
}

#[test]
fn a_git_lfs_pointer_is_named_under_any_extension() {
    let sandbox = Sandbox::new();
    for extension in ["npy", "npz", "safetensors", "tbf", "json", "json.lz4", "hex", "literal", "txt", "bin"]
    {
        sandbox.write(
            &format!("m.{extension}"),
            "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
        );
        sandbox.run(&format!("convert m.{extension} out.tbf")).fails(1, &["Git LFS pointer", "git lfs pull"]);
        sandbox.run(&format!("inspect m.{extension}")).fails(1, &["Git LFS pointer"]);
    }
}
