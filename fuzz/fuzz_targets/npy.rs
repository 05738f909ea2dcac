#![no_main]

use tensorwire::read_in_memory;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok((element_type, shape, elements)) = read_in_memory("npy", file) else { return };
    let bytes = shape.iter().copied().fold(element_type.size() as u64, u64::saturating_mul);
    assert!(bytes == elements.len() as u64 && file.ends_with(&elements));
    // Every byte is accounted for.
    assert!(read_in_memory("npy", &file[..file.len() - 1]).is_err());
    assert!(read_in_memory("npy", &[file, &[0]].concat()).is_err());
});
