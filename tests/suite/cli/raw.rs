//! Bytes with no header, and the vectors of benchmarks.

use super::compressed::gzip;
use super::sandbox::{Sandbox, floats, npy};

#[test]
fn raw_bytes_get_their_shape_from_the_type() {
    let data = floats(&[1.0, -2.0, 3.0, 4.0, 5.0, -6.0, 7.0, 8.0]);
    let sandbox = Sandbox::with("a.bin", &data);
    sandbox.write("a.raw.gz", gzip(&data));
    for source in ["a.bin --from raw", "a.raw.gz", "- --from raw"] {
        let run =
            |flags: &str| sandbox.pipe(&format!("convert {source} - --source-type float32 {flags}"), &data);
        for ty in ["tensor(y[2],x[4])", "tensor<int8>(y[],x[4])", "tensor(y[2],x[])"] {
            assert_eq!(run(&format!("--to npy --type {ty}")).bytes(), npy("<f4", "(2, 4)", &data));
        }
        assert_eq!(run("--to raw --type tensor(x[])").bytes(), data);
        for (flags, literal) in [
            ("tensor<int8>(y[],x[4])", "tensor<int8>(x[4],y[2]):[[1, 5], [-2, -6], [3, 7], [4, 8]]"),
            ("tensor<int8>(x[4],k{})", "tensor<int8>(k{},x[4]):{0:[1, -2, 3, 4], 1:[5, -6, 7, 8]}"),
            ("tensor<int8>(x[1]) --pack-bits", "tensor<int8>(x[1]):[-69]"),
        ] {
            assert_eq!(run(&format!("--to literal --type {flags}")).text().trim(), literal);
        }
        run("--to tbf --type tensor(x[],y[3])").fails(1, &["32 bytes", "multiple of 12"]);
        run("--to tbf --type tensor(x[9])").fails(1, &["32 bytes", "--type with --source-type calls for 36"]);
        run("--to tbf --type tensor(x[7])").fails(1, &["goes on after the 28 bytes"]);
        run("--to tbf --type tensor(x[],y[])").fails(2, &["only one size"]);
        run("--to tbf").fails(2, &["--type"]);
    }
    let report =
        sandbox.run("inspect a.bin --from raw --source-type float32 --type tensor<int8>(x[])").text();
    assert!(report.starts_with("array     float32 [8]\n"), "{report}");
    sandbox.run("convert a.bin a.tbf").fails(2, &["--from", "raw"]);
    sandbox.run("convert a.bin a.tbf --from raw --type tensor(x[])").fails(2, &["--source-type"]);
    sandbox.write("a.npy", npy("<f4", "(8,)", &data));
    sandbox
        .run("convert a.npy a.tbf --from raw --source-type float32 --type tensor(x[])")
        .fails(2, &["--from npy"]);
}

pub fn vecs(len: i32, size: usize, data: &[u8]) -> Vec<u8> {
    data.chunks(len as usize * size).flat_map(|row| [&len.to_le_bytes(), row].concat()).collect()
}

#[test]
fn vectors_are_read_as_a_matrix() {
    let data: Vec<_> = (0..240_000).map(|index| (index % 61) as u8).collect();
    let sandbox = Sandbox::new();
    for (format, descr, size) in [("fvecs", "<f4", 4), ("bvecs", "|u1", 1), ("ivecs", "<i4", 4)] {
        for len in [100, 120_000 / size] {
            let file = vecs(len as i32, size, &data);
            let expected = npy(descr, &format!("({}, {len})", data.len() / size / len), &data);
            sandbox.write(&format!("a.{format}"), &file);
            sandbox.write(&format!("a.{format}.gz"), gzip(&file));
            for source in [format!("a.{format}"), format!("a.{format}.gz"), format!("- --from {format}")] {
                assert!(
                    sandbox.pipe(&format!("convert {source} - --to npy"), &file).bytes() == expected,
                    "{source}"
                );
            }
        }
    }
}

#[test]
fn vectors_that_are_cut_short_or_unlike_are_refused() {
    let whole = vecs(2, 1, &[1, 2, 3, 4]);
    for (file, cause) in [
        (&whole[..0], "empty"),
        (&whole[..3], "cut short"),
        (&whole[..11], "no whole number of vectors of 2 uint8"),
        (&[0; 8], "would have 0 elements"),
        (&[0xFF; 8], "would have -1 elements"),
        (&[&whole[..], &vecs(8, 1, &[0; 8])].concat(), "vector 2 has 8 elements, and vector 0 has 2"),
    ] {
        let sandbox = Sandbox::with("a.bvecs", file);
        sandbox.run("convert a.bvecs a.npy").fails(1, &["a.bvecs", cause]);
        assert_eq!(sandbox.list(""), ["a.bvecs"]);
    }
}
