#![no_main]

use tensorwire::codec::TensorType;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(ty) = text.parse::<TensorType>() {
        assert_eq!(ty.canonical().parse(), Ok(ty.sorted()));
    }
});
