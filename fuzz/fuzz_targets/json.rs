#![no_main]

use tensorwire::codec::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| tensorwire_fuzz::check_text(Format::Json, input));
