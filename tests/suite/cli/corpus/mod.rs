//! `feed` and `extract`.

mod bad_input;
mod blanking;
mod cut_short;
mod exports;
mod extract;
mod mappings;
mod matrices;
mod meanings;
mod operations;
mod records;
mod schemas;
mod shards;
mod tables;

use serde_json::Value;

use super::sandbox::{Outcome, Sandbox};

/// A folder with `doc.sd`, whose fields are given as `NAME TYPE` with `;` between them.
fn with_fields(fields: &str) -> Sandbox {
    Sandbox::with("doc.sd", schema(fields))
}

/// It also has the structs `stop` and `pair`.
fn schema(fields: &str) -> String {
    let field = |text: &str| format!("field {} {{ }}\n", text.trim().replacen(' ', " type ", 1));
    let structs = "struct stop { field name type string {} field at type position {} }
        struct pair { field key type string {} field value type int {} }";
    format!(
        "schema doc {{ document doc {{\n{}{structs} }} }}",
        fields.split(';').map(field).collect::<String>()
    )
}

/// Feeds `input` by a schema of these `fields`.
fn feed(fields: &str, flags: &str, input: &str) -> Outcome {
    with_fields(fields).pipe(&format!("feed - --schema doc.sd {flags}"), input.as_bytes())
}

fn json_lines(text: &[u8]) -> Vec<Value> {
    str::from_utf8(text).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Outcome {
    /// The feed of a run that succeeded with exactly these warnings, and counted its lines.
    #[track_caller]
    fn feed_warning(self, warnings: &[&str]) -> String {
        let (text, said) = (String::from_utf8(self.stdout).unwrap(), self.stderr.lines().collect::<Vec<_>>());
        assert_eq!((self.code, said.len()), (Some(0), warnings.len() + 1), "{}", self.stderr);
        for (line, warning) in said.iter().zip(warnings) {
            assert!(line.starts_with("warning: ") && line.contains(warning), "no {warning:?} in: {line}");
        }
        assert!(
            said[warnings.len()].starts_with(&format!("wrote {} document", text.lines().count())),
            "{}",
            self.stderr
        );
        text
    }

    #[track_caller]
    fn feed(self) -> String {
        self.feed_warning(&[])
    }

    /// The fields of the only document.
    #[track_caller]
    fn fields(self) -> String {
        let text = self.feed();
        assert_eq!(text.lines().count(), 1, "{text}");
        text.split_once(r#""fields":{"#).unwrap().1.strip_suffix("}}\n").unwrap().to_owned()
    }

    /// The tensor in the only field of the only document, without its type.
    #[track_caller]
    fn content(self) -> String {
        self.fields().split_once(r#")","#).unwrap().1.strip_suffix('}').unwrap().to_owned()
    }
}

/// Feeds each line of `cases`, which is `FLAGS | INPUT | RESULT`, by a schema of these `fields`.
///
/// A result is the whole feed, or the fields of its only document. Or else it is an exit code, for a run
/// that writes nothing, and the parts of the message with ` ... ` between them.
#[track_caller]
fn check(fields: &str, cases: &str) {
    let (sandbox, mut wrong) = (with_fields(fields), Vec::new());
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let [flags, input, result] = case.split('|').map(str::trim).collect::<Vec<_>>().try_into().unwrap();
        let fed = sandbox.pipe(&format!("feed - --schema doc.sd {flags}"), input.as_bytes());
        let text = str::from_utf8(&fed.stdout).unwrap().trim_end().replace('\n', " ");
        let is_right = match result.split_once(": ").and_then(|(code, said)| Some((code.parse().ok()?, said)))
        {
            Some((code, said)) => {
                fed.code == Some(code)
                    && text.is_empty()
                    && said.split(" ... ").all(|part| fed.stderr.contains(part))
            }
            None if result.starts_with('{') => fed.code == Some(0) && text == result,
            None => fed.code == Some(0) && text.ends_with(&format!(r#","fields":{{{result}}}}}"#)),
        };
        wrong.extend((!is_right).then(|| format!("{case}\n  gives {text}\n  {}", fed.stderr)));
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}
