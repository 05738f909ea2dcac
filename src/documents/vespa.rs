//! What Vespa's files hold: operations, pages of them, and the hits of queries.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::json::{Chunk, Json, Members};
use super::tally::{Place, Problem, Report};
use super::value::Value;
use super::{MAX_DEPTH, Outcome, too_deep};
use crate::files::quoted;

/// One document of such a file.
pub enum Entry<'a> {
    Operation(Members<'a>),
    Hit(Members<'a>),
}

enum Record<'a> {
    Operation(Members<'a>),
    /// The documents of a page of `/document/v1`. Its lines about progress have none.
    Page(Vec<Json<'a>>),
    Hits(Vec<Json<'a>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Put,
    Update,
    Remove,
}

pub struct Operation<'a> {
    pub verb: Verb,
    pub id: Cow<'a, str>,
    pub members: Members<'a>,
}

const VERBS: [(&str, Verb); 4] =
    [("put", Verb::Put), ("id", Verb::Put), ("update", Verb::Update), ("remove", Verb::Remove)];
const OTHER_KEYS: [&str; 4] = ["fields", "condition", "create", "pathId"];
const PAGE_KEYS: [&str; 7] =
    ["pathId", "documents", "documentCount", "continuation", "sessionStats", "message", "trace"];

/// Whether these are Vespa's records and not plain ones, going by the first that is sound.
pub fn is_from_vespa(chunk: &Chunk) -> bool {
    let sound = |record| Json::of_record(record).and_then(Json::members).ok();
    let Some(members) = chunk.records().find_map(sound) else { return false };
    let is_id = |key| members.get(key).is_some_and(|id| id.text().starts_with("\"id:"));
    let has_fields = members.get("fields").is_some_and(Json::is_object);
    let is_known = |key: &str| is_verb(key) || OTHER_KEYS.contains(&key);
    ["put", "update", "remove"].into_iter().any(is_id)
        || (has_fields && (is_id("id") || members.0.iter().all(|(key, _)| is_known(key))))
        || is_page(&members)
        || is_result(&members)
}

pub fn is_verb(key: &str) -> bool {
    VERBS.iter().any(|(known, _)| *known == key)
}

fn is_page(members: &Members) -> bool {
    !members.0.is_empty() && members.0.iter().all(|(key, _)| PAGE_KEYS.contains(&&**key))
}

fn is_result(members: &Members) -> bool {
    members.get("root").is_some_and(Json::is_object)
        && members.0.iter().all(|(key, _)| ["root", "timing", "trace"].contains(&&**key))
}

/// Lets `worker` take each document in `chunk`, and rejects those that it cannot.
pub fn each_entry<'a, W>(
    worker: &mut W,
    file: &str,
    chunk: &'a Chunk,
    report: impl Fn(&mut W) -> &mut Report,
    mut take: impl FnMut(&mut W, Entry<'a>) -> Result<(), Problem>,
) {
    let mut line_of = chunk.lines();
    report(worker).bytes = chunk.len() as u64;
    let mut visit = |text: &[u8], entry: Outcome<Entry<'a>>| match entry
        .map_err(Problem::from)
        .and_then(|entry| take(worker, entry))
    {
        Ok(()) => ControlFlow::Continue(()),
        Err(problem) => report(worker).reject(file, Place::Line(line_of(text)), problem, Some(text)),
    };
    let _ = chunk.records().try_for_each(|record| {
        let (parts, entry): (_, fn(_) -> _) = match Record::parse(record) {
            Ok(Record::Page(documents)) => (documents, Entry::Operation),
            Ok(Record::Hits(hits)) => (hits, Entry::Hit),
            Ok(Record::Operation(members)) => return visit(record, Ok(Entry::Operation(members))),
            Err(cause) => return visit(record, Err(cause)),
        };
        parts.into_iter().try_for_each(|part| visit(part.text().as_bytes(), part.members().map(entry)))
    });
}

impl<'a> Record<'a> {
    fn parse(record: &'a [u8]) -> Outcome<Self> {
        let members = Json::of_record(record)?.members()?;
        let mut parts = Vec::new();
        if let Some(root) = members.get("root").filter(|_| is_result(&members)) {
            find_hits(root, 0, &mut parts)?;
            return Ok(Self::Hits(parts));
        } else if !is_page(&members) {
            return Ok(Self::Operation(members));
        }
        if let Some(message) = members.get("message") {
            let severity = message.members().ok().and_then(|message| message.get("severity"));
            if severity.is_none_or(|severity| severity.text() == "\"error\"") {
                return Err(reported(message));
            }
        }
        if let Some(documents) = members.get("documents") {
            documents.items(|document| {
                parts.push(document);
                Ok(())
            })?;
        }
        Ok(Self::Page(parts))
    }
}

/// Groups hold their hits as children, at any depth.
fn find_hits<'a>(node: Json<'a>, depth: usize, hits: &mut Vec<Json<'a>>) -> Outcome {
    let members = node.members()?;
    if let Some(errors) = members.get("errors") {
        return Err(reported(errors));
    }
    let is_group = |id: Json| {
        ["\"group:", "\"grouplist:", "\"hitlist:"].iter().any(|start| id.text().starts_with(start))
    };
    match members.get("children") {
        Some(_) if depth == MAX_DEPTH => return Err(too_deep()),
        Some(children) => children.items(|child| find_hits(child, depth + 1, hits))?,
        None if depth == 0 || members.get("id").is_some_and(is_group) => {}
        None => hits.push(node),
    }
    Ok(())
}

fn reported(message: Json) -> String {
    let words: Vec<_> = message.text().split_whitespace().collect();
    format!(
        "Vespa reports a failure here, so documents may be missing: {}",
        quoted(&words.join(" ").replace('"', "'"))
    )
}

impl<'a> Operation<'a> {
    pub fn try_new(members: Members<'a>) -> Outcome<Self> {
        let mut given = VERBS.iter().filter_map(|(key, verb)| Some((*verb, members.get(key)?)));
        match (given.next(), given.next()) {
            (Some((verb, id)), None) => Ok(Self { verb, id: id.string()?, members }),
            (None, _) => {
                Err("the id is missing: there is no \"put\", \"id\", \"update\" or \"remove\"".to_owned())
            }
            _ => Err("there is more than one of \"put\", \"id\", \"update\" and \"remove\"".to_owned()),
        }
    }
}
