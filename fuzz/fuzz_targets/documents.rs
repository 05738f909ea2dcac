#![no_main]

use std::sync::{Arc, LazyLock};

use tensorwire::documents::{
    Batch, Chunk, Entries, Extractor, Feeder, Lines, Mapping, Report, Spec, Survey, Texts,
};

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
    field places type array<position> {}
    field parent type reference<shop> {}
}";
const PACKING: &str = "schema = 'doc.sd' \n fields.bits = { from = 'dense', pack-bits = true }";

/// With all defaults, with a second field from one column, and with no field.
static MAPPINGS: LazyLock<[Arc<Mapping>; 3]> = LazyLock::new(|| {
    let folder = Texts::from([("doc.sd", SCHEMA), ("packing.toml", PACKING), ("bare.sd", "document doc {}")]);
    ["doc.sd", "packing.toml", "bare.sd"]
        .map(|name| Mapping::try_new(Spec::read(&folder, name.as_ref()).unwrap(), &folder).unwrap().into())
});

fn feed(mapping: &Arc<Mapping>, is_update: bool, chunk: &Chunk) -> Lines {
    let mut feeder = Feeder::new(mapping.clone()).with_update(is_update).with_rejects(true);
    let (mut batch, mut lines) = (Batch::json(chunk), Lines::default());
    while feeder.step(&mut batch, &mut lines).unwrap() {}
    lines
}

fn extract(mapping: &Arc<Mapping>, chunk: &Chunk) {
    let mut survey = Survey::new(mapping.clone(), Vec::new(), None);
    survey.add(chunk);
    let Ok(columns) = survey.finish() else { return };
    let (mut extractor, mut entries) = (Extractor::new(columns.into(), None), Entries::new(chunk));
    loop {
        let mut report = Report::default();
        let (table, has_more) = extractor.step(&mut entries, true, &mut report).unwrap();
        assert_eq!(table.num_rows() as u64, report.written);
        if !has_more {
            return;
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let ([plain, packing, bare], Ok(chunk)) = (&*MAPPINGS, Chunk::whole(text)) else { return };
    let first = feed(packing, text.len().is_multiple_of(2), &chunk);
    // What we write is a sound feed, which has nothing left to change.
    let again = feed(plain, false, &Chunk::whole(first.text()).unwrap());
    assert_eq!(str::from_utf8(again.text()).unwrap(), str::from_utf8(first.text()).unwrap());
    extract(plain, &chunk);
    extract(bare, &chunk);
});
