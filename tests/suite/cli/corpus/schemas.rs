//! Schemas as people write them.

use super::*;

const RECORD: &[u8] = br#"{"id":1,"v":[1,2],"type":7}"#;
const FED: &str = concat!(
    r#"{"put":"id:doc:doc::1","fields":{"v":{"type":"tensor<int8>(x[2])","values":"0102"},"type":"7"}}"#,
    "\n"
);
const FIELDS: &str = "field v type tensor<int8>(x[2]) {} field type type string {}";

#[test]
fn every_notation_gives_the_same_fields() {
    let busy = r##"# A comment with { and it's
schema doc {
    stemming: none
    raw-as-base64-in-summary
    field outside type tensor(y[9]) { indexing: input v | attribute }
    rank-profile document inherits field
    {
        function f() { expression: if(attribute(a) == "it's", tensor(x{}):{a:1}, 2) }
        first-phase { expression { # it's
            sum(tensor(k{}):{{k:"#"}:1}) } }
        constants { c tensor(x[1]): file:a/b.json }
    }
    document doc {
        struct point { field v type double {} }
        annotation note { field v type int {} }
        field v type tensor<int8>(
            x[2]
        )
        {   # }
            indexing { "a \" } # b" | '}' | summary; }
            match { exact-terminator: "\" }
        }
        field type type string { index: enable-bm25 }
        field points type map<string, array<point>> { struct-field key { indexing: attribute } }
        field expression type weightedset<string> { }
    }
    import field parent.a as b {}
    document-summary short { summary v type tensor(z[1]) {} }
}"##;
    let schemas = [
        busy.to_owned(),
        format!("\u{FEFF}\r\n{}\r\n\r\n", busy.replace('\n', "\r\n").replace("    ", "\t")),
        format!("search doc {{ document {{ {FIELDS} }} }}"),
        format!("document doc inherits document {{ {FIELDS} }}"),
    ];
    for text in schemas {
        assert_eq!(Sandbox::with("a.sd", &text).pipe("feed - --schema a.sd", RECORD).feed(), FED, "{text}");
    }
}

#[test]
fn inherited_fields_are_found_in_the_folder() {
    let sandbox = Sandbox::with("doc.sd", "schema doc inherits a { document doc inherits a, b { } }");
    sandbox.write("a.sd", "schema a { document a inherits c, doc { } }");
    sandbox.write("named-otherwise.sd", "document b { field type type string {} }");
    sandbox.write("broken.sd", "schema {");
    sandbox.pipe("feed - --schema doc.sd", RECORD).fails(1, &["doc.sd: it inherits c", "put c.sd there"]);
    sandbox.write("c.sd", "schema c { document c { field v type tensor<int8>(x[2]) {} } }");
    assert_eq!(sandbox.pipe("feed - --schema doc.sd", RECORD).feed(), FED);
}

#[test]
fn a_field_outside_the_document_is_not_fed() {
    let sandbox =
        Sandbox::with("a.sd", format!("schema doc {{ document {{ {FIELDS} }} field w type int {{}} }}"));
    let fed = sandbox.pipe("feed - --schema a.sd", br#"{"id":1,"w":3,"v":[1,2],"type":7}"#);
    assert_eq!(fed.feed_warning(&[r#"column "w" is left out"#]), FED);
    sandbox.pipe("feed - --schema a.sd --field w=type", RECORD).fails(2, &["outside the schema's document"]);
}

#[test]
fn a_bad_schema_names_its_line_and_cause() {
    let doubling: String = (0..40)
        .map(|n| format!("struct s{n} {{ field a type s{0} {{}} field b type s{0} {{}} }}", n + 1))
        .collect();
    let cases = [
        (schema("v tensor(x[])"), r#"line 2: field "v": tensor(x[]) leaves a size open"#),
        (schema("v array<tensor(x[2])>"), "no collections of tensors"),
        (schema("v tensor<half>(x[2])"), "double, float, bfloat16 or int8"),
        (schema("v tensor(x[2000000000])"), "the limit for a document"),
        (schema(&format!("v {}int", "array<".repeat(100_000))), "nested more than 64 deep"),
        (format!("document doc {{ {doubling} field v type s0 {{}} }}"), "more than 100000 parts"),
        ("schema doc {\n document doc {\n field v type int {\n".to_owned(), "a '}' is missing"),
        ("schema doc { document doc {\n feld v type int {} } }".to_owned(), r#"line 2: expected "field""#),
        ("schema doc { }".to_owned(), "has no document"),
        ("<services/>".to_owned(), "with which a schema file starts"),
        ("s\0c\0h\0".to_owned(), "UTF-16"),
    ];
    for (text, cause) in cases {
        let outcome = Sandbox::with("a.sd", text).pipe("feed - --schema a.sd", RECORD);
        assert!(
            outcome.code > Some(0) && outcome.stderr.contains(cause),
            "no {cause:?} in: {}",
            outcome.stderr
        );
    }
}
