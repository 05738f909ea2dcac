#![no_main]

use tensorwire::codec::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::check_text(Format::Literal, input);
    // A literal may be bare hex, so these inputs suit that reader too.
    tensorwire_fuzz::check_text(Format::Hex, input);
});
