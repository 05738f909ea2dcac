//! A mapping's file.

use tensorwire::documents::{CONVERSIONS, Chunk, Mappings, Place, READINGS, Reason, Takes};

use super::*;

const SCHEMA: &str = "schema doc { document doc {
    field title type string {} field created type long {}
    field short type tensor<float>(x[2]) {} field bits type tensor<int8>(x[1]) {}
} field computed type int {} }";

fn fed(mapping: Arc<Mapping>, text: &str) -> String {
    let mut lines = Lines::default();
    feed(&mut Feeder::new(mapping), Batch::json(&Chunk::whole(text.as_bytes()).unwrap()), &mut lines);
    let errors = lines.report.bad.iter().map(|bad| bad.error.to_string());
    str::from_utf8(lines.text()).unwrap().trim_end().to_owned() + &errors.collect::<String>()
}

#[test]
fn a_file_says_where_each_column_goes() {
    let file = r#"
        schema = "schemas/doc.sd"
        namespace = "shop"
        id = "{sku}#{part}"
        group = "tenant"
        skip = ["html"]
        to = "json"

        [fields]
        title = "name"
        created = { from = "created_at", epoch = "s" }
        short = { from = "vector", truncate = true, normalize = "l2" }
        bits = { from = "vector", pack-bits = true }
    "#;
    let row = r#"{"sku":"a","part":1,"tenant":"t","html":"","name":"n","created_at":"1970-01-02",
        "vector":[0,-3,1,0,0,0,0,2]}"#;
    let put = concat!(
        r#"{"put":"id:shop:doc:g=t:a#1","fields":{"title":"n","created":86400,"#,
        r#""short":{"type":"tensor<float>(x[2])","values":[0.0,-1.0]},"#,
        r#""bits":{"type":"tensor<int8>(x[1])","values":[33]}}}"#
    );
    for file in [file.to_owned(), format!("\u{FEFF}{}", file.replace('\n', "\r\n"))] {
        assert_eq!(
            fed(load(&[("app/items.toml", &file), ("app/schemas/doc.sd", SCHEMA)]).unwrap(), row),
            put
        );
    }
}

#[test]
fn a_fault_has_its_line_and_the_nearest_name() {
    let cases = [
        ("namespce = 'a'", r#"did you mean "namespace"?"#),
        ("[field]", "field: expected"),
        ("[inptus]", r#"did you mean "inputs"?"#),
        ("[fields]\ntitel = 'a'", r#"no such field; did you mean "title"?"#),
        ("[fields]\ncomputed = 'a'", "outside the schema's document"),
        ("[fields]\nbits = { pack_bits = true }", r#"did you mean "pack-bits"?"#),
        ("[fields.bits]\nform = 'v'", r#"did you mean "from"?"#),
        ("[fields]\nbits = { pack-bits = 'yes' }", "expected true or false"),
        ("[fields]\nbits = { pack-bits = true, saturate = true }", "saturate"),
        ("[fields]\nbits = { pad = true }", "only with pack-bits"),
        ("[fields]\nshort = { normalize = true }", "one of l2, max"),
        ("[fields]\nshort = { scale = nan }", "a finite number"),
        ("[fields]\ntitle = { truncate = true }", "for tensors"),
        ("[fields]\ntitle = { epoch = 's' }", "the type is string"),
        ("[fields]\ntitle = { type = 'strng' }", "not a type"),
        ("[fields]\nskip = ['a']", "go above any [table]"),
        ("[inputs]\nq = { like = 'shrt' }", r#"did you mean "short"?"#),
        ("[inputs]\nq = 'v'", "no like and no type"),
        ("id = 7", "text in quotes"),
        ("id = '{a'", "a brace"),
        ("namespace = 'a:b'", "a colon"),
        ("id = 'a'\nid = 'b'", "not TOML"),
        ("schema = 'absent.sd'", "cannot read"),
    ];
    for (text, cause) in cases {
        let outcome = load(&[("doc.toml", &format!("# A mapping.\n{text}")), ("doc.sd", SCHEMA)]);
        assert_says(outcome.clone(), &format!("doc.toml: line {} ... {cause}", 1 + text.lines().count()));
        let error = outcome.map(drop).unwrap_err();
        assert!(error.reason == Reason::InvalidMapping && matches!(error.place, Some(Place::Line(_))));
    }
}

#[test]
fn a_file_and_a_flag_take_and_refuse_the_same_options() {
    let spellings = CONVERSIONS.iter().chain(&READINGS).map(|knob| match knob.takes {
        Takes::Switch => (knob.name.to_owned(), format!("{} = true", knob.name)),
        Takes::Number(_) => (format!("{}=2", knob.name), format!("{} = 2", knob.name)),
        Takes::Choice(_, all) => {
            (format!("{}={}", knob.name, all()[1]), format!("{} = '{}'", knob.name, all()[1]))
        }
        _ => (format!("{}=n", knob.name), format!("{} = 'n'", knob.name)),
    });
    let (spellings, folder): (Vec<_>, _) = (spellings.collect(), Texts::from([("doc.sd", SCHEMA)]));
    let rows = r#"{"id":1,"bits":[1.5]} {"id":2,"bits":[1,2,3,4,5,6,7,8]}"#;
    let mut taken = [0; 2];
    for (at, (flag, key)) in spellings.iter().enumerate() {
        for (other_flag, other_key) in &spellings[..at] {
            let mut spec = Spec::read(&folder, "doc.sd".as_ref()).unwrap();
            spec.set("field", Some(&format!("bits,{flag},{other_flag}"))).unwrap();
            let file = format!("fields.bits = {{ {key}, {other_key} }}");
            let [by_flag, by_file] = [
                Mapping::try_new(spec, &folder).map(Arc::new),
                load(&[("doc.toml", &file), ("doc.sd", SCHEMA)]),
            ]
            .map(|mapping| mapping.map(|mapping| fed(mapping, rows)).map_err(|error| error.problem.clone()));
            assert_eq!(by_flag, by_file, "{file}");
            taken[usize::from(by_file.is_ok())] += 1;
        }
    }
    assert!(taken.iter().all(|&count| count > 10), "{taken:?}");
}

#[test]
fn a_folder_has_a_mapping_for_each_file_and_each_other_schema() {
    let folder = Texts::from([
        ("app/items.toml", "schema = 'schemas/doc.sd' \n namespace = 'shop'"),
        ("app/schemas/doc.sd", SCHEMA),
        ("app/user.sd", "document user {}"),
        ("app/user.toml", "namespace = 'people'"),
    ]);
    let all = Mappings::load(&folder, "app".as_ref()).unwrap();
    let found: Vec<_> = all
        .iter()
        .map(|(name, one)| [name, one.namespace().unwrap(), one.document_type().unwrap()])
        .collect();
    assert_eq!(found, [["doc", "doc", "doc"], ["items", "shop", "doc"], ["user", "people", "user"]]);
    assert_says(all.get("item"), r#"no mapping "item" ... "items""#);
}
