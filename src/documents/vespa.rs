//! What a record of JSON is: a plain row, one of Vespa's operations, a page of them, or a query's hits.
//!
//! Each record tells that by itself, so that no row's fate depends on another.

use super::error::{Error, Place, Reason, Result};
use super::id::bad_id;
use super::limits::{MAX_DEPTH, MEMBER, Room, too_deep};
use super::report::{Note, Report};
use super::split::{Chunk, LineCounter};
use super::values::{Json, Members};
use crate::escape::quoted;

/// What a query gives unless it asks for another number.
pub const USUAL_HITS: usize = 10;

/// One document.
pub enum Entry<'a> {
    Plain(Members<'a>),
    Operation(Members<'a>),
    Hit(Hit<'a>),
}

pub struct Hit<'a> {
    pub id: Option<Json<'a>>,
    pub relevance: Option<Json<'a>>,
    pub fields: Members<'a>,
}

impl<'a> Hit<'a> {
    pub fn new(members: &Members<'a>, fields: Members<'a>) -> Self {
        Self { id: members.get("id"), relevance: members.get("relevance"), fields }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Put,
    Update,
    Remove,
}

pub struct Operation<'a> {
    pub verb: Verb,
    /// The key under which the id stands. Vespa's documents and pyvespa's have `id`.
    pub key: &'static str,
    pub id: Json<'a>,
    pub members: Members<'a>,
}

const VERBS: [(&str, Verb); 4] =
    [("put", Verb::Put), ("id", Verb::Put), ("update", Verb::Update), ("remove", Verb::Remove)];
/// The last two are those of Vespa's replies and of pyvespa, and have no place in a feed.
pub const OTHER_KEYS: [&str; 5] = ["fields", "condition", "create", "pathId", "groupname"];
const PAGE_KEYS: [&str; 8] = [
    "pathId",
    "documents",
    "documentCount",
    "continuation",
    "sessionStats",
    "sessionTrace",
    "message",
    "trace",
];
const HIT_KEYS: [&str; 10] =
    ["id", "relevance", "source", "types", "fields", "children", "label", "value", "limits", "continuation"];

pub fn is_verb(key: &str) -> bool {
    VERBS.iter().any(|(known, _)| *known == key)
}

fn has_only(members: &Members, keys: &[&str]) -> bool {
    !members.0.is_empty() && members.keys().all(|key| keys.contains(&key))
}

fn is_result(members: &Members) -> bool {
    has_only(members, &["root", "timing", "trace"]) && members.get("root").is_some_and(Json::is_object)
}

/// A plain row may well have an id and a relevance, but hardly a hit's other keys.
fn is_hit(members: &Members) -> bool {
    let is_vespas = |id: Json| ["\"index:", "\"group:"].iter().any(|start| id.text().starts_with(start));
    has_only(members, &HIT_KEYS)
        && members.get("relevance").is_some()
        && (members.get("fields").is_some_and(Json::is_object) || members.get("id").is_some_and(is_vespas))
}

pub fn is_operation(members: &Members) -> bool {
    let is_id = |json: Json| json.text().starts_with("\"id:");
    let (mut has_id, mut has_fields, mut has_path, mut has_others) = (false, false, false, false);
    for (key, value) in &members.0 {
        match &**key {
            "put" | "update" | "remove" if is_id(*value) => return true,
            "id" => has_id = is_id(*value),
            "fields" => has_fields = value.is_object(),
            "pathId" => has_path = true,
            other => has_others |= !is_verb(other) && !OTHER_KEYS.contains(&other),
        }
    }
    (has_id && (has_fields || has_path || members.0.len() == 1)) || (has_fields && !has_others)
}

/// The documents in a chunk, one at a time.
pub struct Entries<'a> {
    chunk: &'a Chunk<'a>,
    next: usize,
    /// What is left of a page or a result.
    parts: std::vec::IntoIter<Part<'a>>,
    lines: LineCounter<'a>,
    /// For the members of the record that is being read.
    pub(crate) room: Room,
}

/// The documents of one record, as they are found.
struct Parts<'a, 'r> {
    all: Vec<Part<'a>>,
    size: usize,
    room: &'r mut Room,
}

impl Parts<'_, '_> {
    /// To be called before a member or a part is kept.
    #[inline]
    fn count(&mut self, members: usize) -> Result {
        self.size += members * MEMBER;
        self.room.cover(self.size)
    }
}

enum Part<'a> {
    Document(Json<'a>),
    Hit(Json<'a>, Hit<'a>),
}

impl<'a> Entries<'a> {
    /// Starts at the chunk's first record.
    pub fn new(chunk: &'a Chunk<'a>) -> Self {
        Self { chunk, next: 0, parts: Vec::new().into_iter(), lines: chunk.lines(), room: Room::default() }
    }

    pub(crate) fn with_room(self, room: Room) -> Self {
        Self { room, ..self }
    }

    /// The place of a text that [`next`](Self::next) has given.
    pub(crate) fn place_of(&mut self, text: &[u8]) -> Place {
        self.lines.place_of(text)
    }

    /// The next document with its text. `report` is told what a page or a result says of itself.
    #[inline]
    pub(crate) fn next(&mut self, report: &mut Report) -> Option<(&'a [u8], Result<Entry<'a>>)> {
        loop {
            match self.parts.next() {
                Some(Part::Document(json)) => {
                    return Some((json.text().as_bytes(), json.members().map(Entry::Operation)));
                }
                Some(Part::Hit(json, hit)) => return Some((json.text().as_bytes(), Ok(Entry::Hit(hit)))),
                None => {}
            }
            let record = self.chunk.record(self.next)?;
            self.next += 1;
            if let Some(entry) = self.open(record, report).transpose() {
                return Some((record, entry));
            }
        }
    }

    /// `None` for a record that has parts.
    fn open(&mut self, record: &'a [u8], report: &mut Report) -> Result<Option<Entry<'a>>> {
        let json = Json::of_record(record)?;
        let (mut parts, mut root) = (Parts { all: Vec::new(), size: 0, room: &mut self.room }, None);
        // What is wrong in a root counts only if it proves to be a result's.
        let (all, members) = Json::leading_object(json.text(), |key, value| {
            parts.count(1)?;
            let found =
                (key == "root" && root.is_none()).then(|| root.insert(find_hits(value, 0, &mut parts)));
            Ok(found.and_then(|found| found.as_ref().ok()).map(|(node, _)| node.text().len()))
        })?;
        json.check_is_all(all)?;
        let root = root.filter(|_| is_result(&members));
        if root.is_none() {
            parts.all.clear();
            parts.room.cover_members(record)?;
        }
        if let Some(root) = root {
            let degraded = root?.1.and_then(|coverage| coverage.member("degraded"));
            if degraded.is_some_and(|degraded| !degraded.is_null() && degraded.text() != "false") {
                report.note(Note::Degraded);
            }
        } else if is_hit(&members) {
            find_hits(json.text(), 1, &mut parts)?;
        } else if has_only(&members, &PAGE_KEYS) {
            open_page(&members, report, &mut parts)?;
        } else {
            return Ok(Some(if is_operation(&members) {
                Entry::Operation(members)
            } else {
                Entry::Plain(members)
            }));
        }
        self.parts = parts.all.into_iter();
        Ok(None)
    }
}

/// A page of `/document/v1`, or one of its lines about progress.
fn open_page<'a>(members: &Members<'a>, report: &mut Report, parts: &mut Parts<'a, '_>) -> Result {
    if let Some(message) = members.get("message")
        && message.member("severity").is_none_or(|severity| severity.text() == "\"error\"")
    {
        return Err(reported(message));
    }
    let (documents, continuation) = (members.get("documents"), members.get("continuation"));
    if documents.is_some() || continuation.is_some() {
        let token = continuation.map(|continuation| continuation.member("token").unwrap_or(continuation));
        report.continues = Some(token.is_some_and(Json::is_string));
    }
    for document in documents.map(Json::items).transpose()?.into_iter().flatten() {
        parts.count(1)?;
        parts.all.push(Part::Document(document?));
    }
    Ok(())
}

/// Adds the hits in the node that starts `text`, and gives the node with its coverage. Groups hold their hits as
/// children, at any depth. Each byte is passed once, however deep it lies.
fn find_hits<'a>(
    text: &'a str,
    depth: usize,
    hits: &mut Parts<'a, '_>,
) -> Result<(Json<'a>, Option<Json<'a>>)> {
    let mut fields = Members::default();
    let (node, members) = Json::leading_object(text, |key, value| match hits.count(1).map(|()| key)? {
        "children" if depth == MAX_DEPTH => Err(too_deep()),
        "children" => {
            hits.all.reserve(USUAL_HITS);
            Json::leading_list(value, |child| Ok(find_hits(child, depth + 1, hits)?.0.text().len())).map(Some)
        }
        "fields" => {
            Json::leading_object(value, |_, _| hits.count(1).map(|()| None)).map(|(json, members)| {
                fields = members;
                Some(json.text().len())
            })
        }
        _ => Ok(None),
    })?;
    if let Some(errors) = members.get("errors") {
        return Err(reported(errors));
    }
    let is_group = |id: Json| {
        ["\"group:", "\"grouplist:", "\"hitlist:"].iter().any(|start| id.text().starts_with(start))
    };
    let coverage = members.get("coverage");
    if depth > 0 && members.get("children").is_none() && !members.get("id").is_some_and(is_group) {
        // Its list starts with room for eight.
        hits.count(5)?;
        hits.all.push(Part::Hit(node, Hit::new(&members, fields)));
    }
    Ok((node, coverage))
}

fn reported(message: Json) -> Error {
    let words: Vec<_> = message.text().split_whitespace().take(200).collect();
    Reason::VespaFailure.says(format!(
        "Vespa reports a failure here, so documents may be missing: {}",
        quoted(&words.join(" ").replace('"', "'"))
    ))
}

impl<'a> Operation<'a> {
    pub fn try_new(members: Members<'a>) -> Result<Self> {
        let mut given = VERBS.iter().filter_map(|(key, verb)| Some((*key, *verb, members.get(key)?)));
        match (given.next(), given.next()) {
            (Some((key, verb, id)), None) => Ok(Self { verb, key, id, members }),
            (None, _) => {
                Err(bad_id("the id is missing: there is no \"put\", \"id\", \"update\" or \"remove\""))
            }
            _ => Err(bad_id("there is more than one of \"put\", \"id\", \"update\" and \"remove\"")),
        }
    }

    /// Those of a put or an update. Vespa's reply for a document that it lacks has none.
    pub fn fields(&self) -> Result<Members<'a>> {
        match self.members.get("fields") {
            Some(fields) => fields.members(),
            None if self.members.get("pathId").is_some() => {
                Err(Reason::EmptyDocument.says("this is Vespa's reply for a document that it does not have"))
            }
            None => Ok(Members::default()),
        }
    }
}

/// What kind of text a chunk starts with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Rows whose ids are yet to be made.
    Rows,
    /// pyvespa's documents, which have a key and their fields.
    Pyvespa,
    /// Operations, pages or hits, which have their ids.
    Vespa,
}

impl Origin {
    /// Goes by the first sound record. `None` if no record is an object.
    pub fn of(chunk: &Chunk) -> Option<Self> {
        let Some(members) =
            chunk.records().find_map(|record| Json::of_record(record).and_then(Json::members).ok())
        else {
            return chunk.records().any(|record| record.starts_with(b"{")).then_some(Self::Rows);
        };
        Some(match members.get("id") {
            _ if is_result(&members) || is_hit(&members) || has_only(&members, &PAGE_KEYS) => Self::Vespa,
            _ if !is_operation(&members) => Self::Rows,
            Some(id) if !id.text().starts_with("\"id:") => Self::Pyvespa,
            _ => Self::Vespa,
        })
    }
}
