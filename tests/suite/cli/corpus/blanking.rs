//! A put replaces a document, so none may lack what the user meant it to have.

use super::*;

const FIELDS: &str = "title string; year int; e tensor<int8>(x[2])";

#[test]
fn a_row_that_fills_no_field_makes_no_put() {
    check(
        FIELDS,
        r#"
        | {"id":"a","_source":{"title":"t"}} | 1: line 1, id "a" ... "_source" goes nowhere ... --root _source
        --root _source | {"id":"a","_source":{"title":"t"}} | "title":"t"
        | {"id":"a","year":1,"_source":{"title":"t"}} | 1: --field title=_source.title
        | {"id":"a"} | 1: fills no field ... --allow-empty
        | {"id":"a","title":null} | 1: fills no field
        | {"id":"a","colour":"red"} | 1: "colour" goes nowhere
        --skip title | {"id":"a","title":"t"} | 1: fills no field
        --allow-empty | {"id":"a"} | {"put":"id:doc:doc::a","fields":{}}
        --update | {"id":"a","title":null} | {"update":"id:doc:doc::a","fields":{}}
        | {"id":"id:n:doc::a","fields":{}} | 1: fills no field
        | {"id":"id:n:doc::a"} | 1: fills no field
        | {"id":"id:n:doc::a","fields":{"e":{}}} | 1: fills no field
        | {"id":"id:n:doc::a","fields":{"title":null}} | 1: fills no field
        | {"id":"a","fields":{"title":null}} | 1: fills no field
        --skip title | {"id":"id:n:doc::a","fields":{"title":"t"}} | 1: fills no field
        --skip year | {"id":"id:n:doc::a","fields":{"title":null,"year":1}} | 1: fills no field
        | {"put":"id:n:doc::a"} | 1: fills no field
        | {"id":"id:n:other::a"} | 1: fills no field
        | {"put":"id:n:doc::a","fields":{}} | {"put":"id:n:doc::a","fields":{}}
        "#,
    );
}

#[test]
fn a_column_that_a_flag_names_is_seen_before_any_output() {
    check(
        FIELDS,
        r#"
        --field e=vce | {"id":1,"title":"t"} {"id":2,"vec":[1,2]} | 1: no column "vce" ... did you mean "vec"? ... --optional vce
        --field e=vce | {"id":"id:n:doc::1","fields":{"title":"t","vec":[1,2]}} | 1: no column "vce"
        --field e=vce | {"documents":[{"id":"id:n:doc::1","fields":{"title":"t"}}]} | 1: no column "vce"
        --field e=vce --update | {"id":1,"title":"t"} | 1: no column "vce"
        --field e=a.vce | {"id":1,"title":"t","a":{"vec":[1,2]}} | 1: no column "a.vce"
        --field e=vec --optional vec | {"id":1,"title":"t"} | "title":"t"
        --skip titel | {"id":1,"title":"t","year":1} | 1: no column "titel" to skip ... did you mean "title"?
        --skip titel | {"id":"id:n:doc::1","fields":{"title":"t"}} | 1: no column "titel" to skip
        --skip html --optional html | {"id":1,"title":"t"} | "title":"t"
        --type extra=int | {"id":1,"title":"t"} | 1: no column "extra"
        --id ulr | {"url":1,"title":"t"} | 1: "ulr"
        --group usr | {"id":1,"user":1,"title":"t"} | 1: "usr"
        "#,
    );
    // Only the start of the input is held back.
    let row = |id| format!("{{\"id\":{id},\"title\":\"{}\"}}\n", "t".repeat(1 << 20));
    let late = |rows| (0..rows).map(row).collect::<String>() + r#"{"id":"z","vec":[1,2]}"#;
    assert_eq!(feed(FIELDS, "--field e=vec", &late(2)).feed().lines().count(), 3);
    let fed = feed(FIELDS, "--field e=vec", &late(18));
    fed.fails(1, &["in the first 16 MiB", "--optional vec"]);
    assert!(fed.stdout.is_empty());
}

#[test]
fn a_column_that_misses_its_field_names_the_flag() {
    check(
        FIELDS,
        r#"
        | {"id":1,"year":1,"Title":"t"} | 1: --field title=Title ... --skip Title
        | {"id":1,"year":1,"titel":"t"} | 1: --field title=titel
        | {"id":1,"year":1,"vec":[1,2]} | 1: --field e=vec ... --skip vec
        | {"id":1,"year":1,"vec":"[1, 2]"} | 1: --field e=vec
        | {"id":1,"year":1,"vec":[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,0.5]} | 1: --field e=vec
        | {"id":"1","fields":{"year":1,"Title":"t"}} | 1: --field title=Title
        | {"id":"1","fields":{"year":1,"vec":[1,2]}} | 1: --field e=vec
        --skip Title | {"id":1,"year":1,"Title":"t"} | "year":1
        --field title=Title | {"id":1,"Title":"t"} | "title":"t"
        | {"id":1,"title":"t","Title":"u"} | "title":"t"
        | {"id":1,"year":1,"vec":[1,2,3]} | "year":1
        "#,
    );
}

#[test]
fn each_record_tells_its_own_kind() {
    check(
        FIELDS,
        r#"
        | {"pathId":"/a","id":"id:n:doc::a"} | 1: reply for a document that it does not have
        --allow-empty | {"pathId":"/a","id":"id:n:doc::a"} | 1: reply for a document that it does not have
        | {"pathId":"/a","id":"id:n:doc::a","fields":{"year":1}} | {"id":"id:n:doc::a","fields":{"year":1}}
        | {"id":"1","groupname":"u","fields":{"year":1}} | {"put":"id:doc:doc:g=u:1","fields":{"year":1}}
        --namespace n | {"id":1,"fields":{"year":1}} | {"put":"id:n:doc::1","fields":{"year":1}}
        --update | {"id":"1","fields":{"year":1}} | {"update":"id:doc:doc::1","fields":{"year":{"assign":1}}}
        | {"id":1,"year":1} {"id":"id:n:doc::2","fields":{"year":2}} | {"put":"id:doc:doc::1","fields":{"year":1}} {"id":"id:n:doc::2","fields":{"year":2}}
        "#,
    );
    let replies =
        r#"{"pathId":"/a","id":"id:n:doc::a"} {"pathId":"/b","id":"id:n:doc::b","fields":{"year":2}}"#;
    let fed = feed(FIELDS, "--rejects bad.jsonl", replies);
    fed.fails(1, &["rejected 1"]);
    assert_eq!(fed.stdout, b"{\"id\":\"id:n:doc::b\",\"fields\":{\"year\":2}}\n");
}

#[test]
fn neighbours_with_one_id_stop_the_run() {
    check(
        FIELDS,
        r#"
        | {"id":1,"year":1} {"id":"1","year":2} | 1: neighbouring rows have the id "id:doc:doc::1" ... --allow-repeats
        --rejects bad.jsonl | {"id":1,"year":1} {"id":1,"year":2} | 1: neighbouring rows
        | {"id":"1","fields":{"year":1}} {"id":"1","fields":{"year":2}} | 1: neighbouring rows
        --allow-repeats | {"id":1,"year":1} {"id":1,"year":2} | "year":2
        --update | {"id":1,"year":1} {"id":1,"year":2} | "year":{"assign":2}
        | {"put":"id:n:doc::1","fields":{"year":1}} {"put":"id:n:doc::1","fields":{"year":2}} | "year":2
        "#,
    );
    let sandbox = with_fields(FIELDS);
    sandbox.write("a.jsonl", r#"{"id":1,"year":1}"#);
    sandbox.write("b.jsonl", r#"{"id":1,"year":2}"#);
    sandbox.run("feed a.jsonl b.jsonl --schema doc.sd").fails(1, &["b.jsonl: neighbouring rows"]);
}
