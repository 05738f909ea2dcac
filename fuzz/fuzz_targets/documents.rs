#![no_main]

use tensorwire::in_memory;

const SCHEMA: &str = "document doc {
    struct point { field x type double {} }
    field dense type tensor<bfloat16>(x[8]) {}
    field bits type tensor<int8>(x[1]) {}
    field sparse type tensor<float>(k{}) {}
    field mixed type tensor<int8>(k{},x[2]) {}
    field deep type tensor(b{},a{}) {}
    field text type string {}
    field list type array<int> {}
    field map type map<long,bool> {}
    field raw type raw {}
    field point type point {}
}";

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let feed = in_memory::feed(SCHEMA, text, text.len().is_multiple_of(2)).unwrap();
    // What we write is a sound feed, which has nothing left to change.
    let again = in_memory::feed(SCHEMA, &feed, false).unwrap();
    assert_eq!(str::from_utf8(&again).unwrap(), str::from_utf8(&feed).unwrap());
    #[cfg(feature = "parquet")]
    for schema in [SCHEMA, "document doc {}"] {
        let _ = in_memory::extract(schema, text);
    }
});
