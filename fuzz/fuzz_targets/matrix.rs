#![no_main]

use tensorwire::read_in_memory;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let read = read_in_memory("text", file);
    if let Err(message) = &read {
        let starts = ["input: the file is cut short", "input: the file goes on"];
        assert!(!starts.iter().any(|start| message.starts_with(start)), "the two readings differ: {message}");
    }
    let Ok((_, shape, elements)) = &read else { return };
    assert_eq!(shape.iter().product::<u64>() * 8, elements.len() as u64);

    // What Windows adds changes nothing.
    if let Some(text) = str::from_utf8(file).ok().filter(|text| !text.contains(['\r', '\u{FEFF}'])) {
        assert_eq!(
            read_in_memory("text", format!("\u{FEFF}{}", text.replace('\n', "\r\n")).as_bytes()),
            read
        );
    }
});
