#![no_main]

use tensorwire::in_memory;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(fields) = in_memory::schema(text) else { return };
    assert!(fields.iter().all(|(name, _)| text.contains(name)));
    // It is the same schema as Windows saves it, and none with a brace too many.
    let saved = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
    assert_eq!(in_memory::schema(&saved), Ok(fields));
    assert!(in_memory::schema(&format!("{text}\n}}")).is_err());
});
