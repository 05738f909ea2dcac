//! Mapping files, and the flags that share their table.

use super::*;

#[test]
fn ids_and_groups_are_templates() {
    check(
        "n int",
        r#"
        --id {sku}#{part} | {"sku":"a","part":0,"n":1} | {"put":"id:doc:doc::a#0","fields":{"n":1}}
        --id {{{a.b}}} | {"a":{"b":"c"},"n":1} | {"put":"id:doc:doc::{c}","fields":{"n":1}}
        --id {sku}#{part} | {"sku":"a","part":null,"n":1} | 1: "part" is null
        --id {a}{b} | {} | 2: nothing between two columns
        --id {a | {} | 2: a brace with no column
        --group user | {"id":1,"user":"al","n":1} | {"put":"id:doc:doc:g=al:1","fields":{"n":1}}
        --group n={n} | {"id":1,"n":-7} | {"put":"id:doc:doc:n=-7:1","fields":{"n":-7}}
        --group n={user} | {"id":1,"user":"al","n":1} | 1: 64 bits
        --group user | {"id":1,"user":"a:b","n":1} | 1: a colon
        --group user | {"id":1,"user":"","n":1} | 1: cannot be empty
        --group user | {"id":"id:n:doc:g=bo:1","user":"al","n":1} | 1: another group
        --group user | {"id":"id:n:doc::1","fields":{"n":1}} | 2: do not apply
        "#,
    );
}

#[test]
fn a_flag_wins_over_the_file() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("app")).unwrap();
    sandbox.write("app/doc.sd", schema("title string; n int"));
    let file =
        "schema = 'doc.sd'\nnamespace = 'shop'\nid = '{sku}#{n}'\nskip = ['html']\n[fields]\ntitle = 'name'";
    sandbox.write("app/items.toml", file);
    let row = br#"{"sku":"a","n":1,"name":"x","other":"y","html":""}"#;
    let run = |flags: &str| sandbox.pipe(&format!("feed - --mapping app/items.toml {flags}"), row);
    let cases = [
        ("--skip other", r#"{"put":"id:shop:doc::a#1","fields":{"n":1,"title":"x"}}"#),
        ("--skip other --namespace m --id sku", r#"{"put":"id:m:doc::a","fields":{"n":1,"title":"x"}}"#),
        ("--skip name --field title=other", r#"{"put":"id:shop:doc::a#1","fields":{"n":1,"title":"y"}}"#),
    ];
    for (flags, expected) in cases {
        assert_eq!(run(flags).feed().trim_end(), expected);
    }
    // The same file serves the way back.
    sandbox.pipe("extract - --mapping app/items.toml -o out.parquet", cases[0].1.as_bytes()).fails(0, &[]);
    assert_eq!(sandbox.run("feed out.parquet --schema app/doc.sd").fields(), r#""title":"x","n":1"#);
    sandbox.write("app/items.toml", file.replace("skip", "skipp"));
    run("").fails(2, &["app/items.toml: line 4", r#"did you mean "skip"?"#]);
}

#[test]
fn a_field_refuses_what_convert_refuses() {
    let sandbox = with_fields("v tensor<int8>(x[1])");
    sandbox.write("in.npy", crate::cli::sandbox::npy("<f4", "(8,)", &[0; 32]));
    for other in ["saturate", "reinterpret", "scale=2", "rounding=exact", "normalize=l2", "truncate"] {
        let converted = sandbox
            .run(&format!("convert in.npy - --to json --type tensor<int8>(x[1]) --pack-bits --{other}"));
        let fed = sandbox.pipe(
            &format!("feed - --schema doc.sd --field v,pack-bits,{other}"),
            br#"{"id":1,"v":[1,1,1,1,1,1,1,1]}"#,
        );
        assert_eq!(
            fed.code == Some(0),
            converted.code == Some(0),
            "{other}: {}{}",
            fed.stderr,
            converted.stderr
        );
        assert!(other != "saturate" || fed.code == Some(2));
    }
}
