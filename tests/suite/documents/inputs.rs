//! The inputs of queries.

use tensorwire::documents::{Chunk, Datum, Querier};

use super::*;

fn schema(profiles: &str) -> String {
    format!(
        "schema doc {{ document doc {{
            field short type tensor<bfloat16>(x[2]) {{}} field bits type tensor<int8>(x[1]) {{}}
            field grid type tensor<int8>(y[2],x[2]) {{}}
        }} {profiles} }}"
    )
}

fn declared(files: &[(&str, &str)]) -> String {
    let mapping = load(files).unwrap();
    let all = mapping.inputs().map(|(name, ty, _)| format!("{name} {}", ty.as_deref().unwrap_or("?")));
    all.collect::<Vec<_>>().join("; ")
}

fn list(numbers: &[f64]) -> Datum {
    Datum::List(numbers.iter().copied().map(Datum::Float).collect())
}

fn encode(mapping: &Arc<Mapping>, values: &[(&str, Datum)]) -> Result<Vec<String>> {
    let mut querier = Querier::new(mapping.clone(), None);
    let all = querier.encode(values)?;
    Ok(all.map(|one| format!("{}={}", one.name, str::from_utf8(one.value).unwrap())).collect())
}

#[test]
fn every_notation_declares_an_input() {
    let profile = r#"rank-profile a inherits default, b {
        # inputs { query(comment) double }
        first-phase { expression: "inputs { }" + query(other) }
        inputs {
            query(dense) tensor<float>(x[2]): [1, 2]
            query(sparse) tensor(k{}): {
                "}": 1.0
            }
            query(number) double: 0.5  # a default
            query(plain): -1e3
            bare tensor<int8>(x[1])
            query(text) string: "a"
            query(last)
        }
    }"#;
    let expected = "dense tensor<float>(x[2]); sparse tensor(k{}); number double; plain double; \
        bare tensor<int8>(x[1]); text string; last double";
    assert_eq!(declared(&[("doc.sd", &schema(profile))]), expected);
    assert_eq!(declared(&[("doc.sd", &schema("")), ("doc/deep/a.profile", profile)]), expected);
    assert_eq!(declared(&[("doc.sd", &schema("")), ("other/a.profile", profile)]), "");
}

#[test]
fn a_schema_has_its_parents_profiles_unless_it_hides_them() {
    let parent = "schema base { document base {} rank-profile a { inputs { query(a) tensor(x[1]) } } }";
    let files = |own: &str| {
        let child = format!("schema doc inherits base {{ document doc inherits base {{}} {own} }}");
        declared(&[
            ("doc.sd", &child),
            ("base.sd", parent),
            ("base/b.profile", "rank-profile b { inputs { b } }"),
        ])
    };
    assert_eq!(files(""), "a tensor(x[1]); b double");
    assert_eq!(files("rank-profile a { inputs { query(a) tensor(x[2]) } }"), "a tensor(x[2]); b double");
    assert_eq!(files("rank-profile a inherits a { inputs { c } }"), "c double; a tensor(x[1]); b double");
}

#[test]
fn a_type_settles_a_conflict() {
    let text = schema(
        "rank-profile a { inputs { query(q) tensor<float>(x[1]) query(n) double } }
         rank-profile b { inputs { query(q) tensor<int8>(x[1]) } }",
    );
    let with = |inputs: &str| load(&[("doc.toml", &format!("[inputs]\n{inputs}")), ("doc.sd", &text)]);
    let (q, conflict) = ([("q", list(&[1.0]))], r#"two types ... profile "a" ... profile "b""#);
    assert_says(encode(&with("").unwrap(), &q), conflict);
    assert_eq!(encode(&with("").unwrap(), &[("n", Datum::Float(0.5))]).unwrap(), ["input.query(n)=0.5"]);
    assert_says(with("q = { like = 'bits' }"), &format!("line 2 ... {conflict}"));
    assert_says(with("q = { type = 'tensor(x[1])' }"), "no profile declares the input as tensor(x[1])");
    assert_eq!(
        encode(&with("q = { type = 'tensor<int8>(x[1])' }").unwrap(), &q).unwrap(),
        ["input.query(q)=01"]
    );
}

#[test]
fn a_query_gets_the_treatment_of_its_field() {
    let file = "[fields]
        short = { from = 'vector', truncate = true, normalize = 'l2' }
        bits = { from = 'vector', pack-bits = true }
        [inputs]
        q_short = { like = 'short' }
        'query(q_bits)' = { like = 'bits' }
        q_grid = { like = 'grid' }
        wide = { like = 'short', from = 'other', scale = 2 }";
    let profile = "rank-profile a { inputs { wide tensor<float>(x[2]) q_grid tensor<int8>(x[2],y[2]) } }";
    let mapping = load(&[("doc.toml", file), ("doc.sd", &schema(profile))]).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let vector: Vec<_> = (0..8).map(|_| random.f64() - 0.5).collect();
        let grid = [(); 2].map(|()| [(); 2].map(|()| f64::from(random.i8(..))));
        let (row, mut lines) =
            (format!(r#"{{"id":1,"vector":{vector:?},"grid":{grid:?}}}"#), Lines::default());
        feed(
            &mut Feeder::new(mapping.clone()),
            Batch::json(&Chunk::whole(row.as_bytes()).unwrap()),
            &mut lines,
        );
        let put: serde_json::Value = serde_json::from_slice(lines.text()).unwrap();
        let expected = ["short", "bits", "grid"]
            .map(|name| format!("input.query(q_{name})={}", put["fields"][name]["values"].as_str().unwrap()));
        let values = [("vector", list(&vector)), ("grid", Datum::List(grid.map(|row| list(&row)).into()))];
        assert_eq!(encode(&mapping, &values).unwrap(), expected);
    }
    let other = list(&[0.0, 3.0, 9.0]);
    assert_eq!(
        encode(&mapping, &[("other", other.clone())]).unwrap(),
        ["input.query(wide)=0000000040000000"]
    );
    assert_eq!(encode(&mapping, &[("q_short", other.clone())]).unwrap(), ["input.query(q_short)=00003F80"]);
    assert_says(encode(&mapping, &[("vectr", other.clone())]), r#"fills no input; did you mean "vector"?"#);
    assert_says(encode(&mapping, &[("vector", other)]), r#"field "q_bits": found 3 values"#);
    assert_says(encode(&mapping, &[("vector", Datum::Null)]), "is null");
}

#[test]
fn a_broken_profile_stops_only_those_who_query() {
    let (text, broken) = (schema(""), ("doc/a.profile", "rank-profile a {\n inputs { query( } }"));
    let mapping = load(&[("doc.sd", &text), broken]).unwrap();
    assert_says(encode(&mapping, &[("q", Datum::Float(1.0))]), "doc/a.profile: line 2");
    assert_says(
        load(&[("doc.toml", "inputs.q.like = 'bits'"), ("doc.sd", &text), broken]),
        "doc/a.profile: line 2",
    );
}
