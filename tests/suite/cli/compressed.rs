//! gzip and zstd around any format.

use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::sandbox::{Sandbox, floats, npy};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

fn unzstd(bytes: &[u8]) -> Vec<u8> {
    zstd::decode_all(bytes).unwrap()
}

type Filter = fn(&[u8]) -> Vec<u8>;
const KINDS: [(&str, &str, Filter, Filter); 2] =
    [("gz", "gzip", gzip, gunzip), ("zst", "zstd", zstd, unzstd)];

#[test]
fn every_format_is_written_and_read_compressed() {
    let array = npy("<f4", "(2, 2)", &floats(&[1.0, -2.0, f32::INFINITY, 0.1]));
    let sandbox = Sandbox::with("m.npy", &array);
    for (extension, _, _, expand) in KINDS {
        for format in ["npy", "safetensors", "tbf", "json", "literal"] {
            let name = format!("out.{format}.{extension}");
            sandbox.run(&format!("convert m.npy {name}")).bytes();
            let plain = sandbox.run(&format!("convert m.npy - --to {format}")).bytes();
            assert_eq!(expand(&sandbox.read(&name)), plain, "{name}");
            assert_eq!(sandbox.run(&format!("convert {name} - --to npy")).bytes(), array, "{name}");
        }
        // Only an .lz4 file is a constant, which takes no hex.
        sandbox.run(&format!("convert m.npy hex.json.{extension} --to json-hex")).bytes();
        assert_eq!(sandbox.run(&format!("convert hex.json.{extension} - --to npy")).bytes(), array);
    }
}

#[test]
fn all_frames_are_read_and_damage_is_named() {
    let array = npy("<f4", "(2,)", &floats(&[1.0, -2.0]));
    let sandbox = Sandbox::new();
    for (extension, kind, compress, _) in KINDS {
        let name = format!("m.npy.{extension}");
        for content in [[compress(&array[..9]), compress(&array[9..])].concat(), array.clone()] {
            sandbox.write(&name, content);
            assert_eq!(sandbox.run(&format!("convert {name} - --to npy")).bytes(), array);
        }
        let whole = compress(&array);
        for len in [12, whole.len() - 1] {
            sandbox.write(&name, &whole[..len]);
            let cause = format!("{kind} frame is damaged or cut short");
            sandbox.run(&format!("convert {name} out.tbf")).fails(1, &[&name, &cause]);
        }
        for plain in ["hidden.npy", "hidden.json", "hidden.bin"] {
            sandbox.write(plain, &whole);
            let phrases = [&format!("compressed with {kind}")[..], &format!("ends in .{extension}")];
            sandbox.run(&format!("convert {plain} out.tbf")).fails(1, &phrases);
        }
    }
    assert!(!sandbox.path("out.tbf").exists());
}
