#![no_main]

use tensorwire::documents::{Mapping, Spec, Texts};

/// The names and types of the fields, and those of the inputs.
type Declared = (Vec<(String, String)>, Vec<(String, Option<String>)>);

fn load(files: &Texts, name: &str) -> Option<Declared> {
    let mapping = Mapping::try_new(Spec::read(files, name.as_ref()).ok()?, files).ok()?;
    let fields = mapping.fields().map(|(name, ty, _)| (name.to_owned(), ty)).collect();
    Some((fields, mapping.inputs().map(|(name, ty, _)| (name.to_owned(), ty)).collect()))
}

fn schema(text: &str) -> Option<Declared> {
    load(&Texts::from([("doc.sd", text)]), "doc.sd")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let own = "schema doc { document doc { field v type tensor<int8>(x[2]) {} } }";
    load(&Texts::from([("doc.sd", own), ("doc/a.profile", text)]), "doc.sd");
    load(&Texts::from([("doc.sd", own), ("doc.toml", text)]), "doc.toml");

    let Some(declared) = schema(text) else { return };
    assert!(declared.0.iter().all(|(name, _)| text.contains(name)));
    // It is the same schema as Windows saves it, and none with a brace too many.
    let saved = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
    assert_eq!(schema(&saved), Some(declared));
    assert!(schema(&format!("{text}\n}}")).is_none());
});
