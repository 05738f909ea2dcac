//! Document ids: `id:NAMESPACE:TYPE:[n=N|g=G]:KEY`.

use super::error::{Error, Reason, Result, bad_mapping};
use super::values::check_text;
use crate::escape::quoted;

/// Vespa's limits for an id and for all of it before the key, in units of UTF-16.
const MAX_LEN: usize = 65_536;
const MAX_PREFIX: usize = 0xFF00;

/// The column that holds whole ids. Vespa keeps the name for this, so no field has it.
pub const COLUMN: &str = "documentid";

pub struct DocumentId<'a> {
    pub namespace: &'a str,
    pub document_type: &'a str,
    /// With its `n=` or `g=`, or else empty.
    pub group: &'a str,
    pub key: &'a str,
}

pub fn bad_id(problem: impl Into<String>) -> Error {
    Reason::InvalidId.says(problem)
}

impl<'a> DocumentId<'a> {
    /// The parts of what has the form of an id, whether Vespa takes it or not.
    pub fn split(id: &'a str) -> Option<Self> {
        // The parts are short, and `split_once` takes longer to set up.
        let cut = |text: &'a str| {
            text.bytes().position(|byte| byte == b':').map(|at| (&text[..at], &text[at + 1..]))
        };
        let (namespace, rest) = cut(id.strip_prefix("id:")?)?;
        let (document_type, rest) = cut(rest)?;
        cut(rest).map(|(group, key)| Self { namespace, document_type, group, key })
    }

    pub fn parse(id: &'a str) -> Result<Self> {
        let parts =
            Self::split(id).ok_or_else(|| bad_id("the id is not of the form id:NAMESPACE:TYPE::KEY"))?;
        if parts.namespace.is_empty() || parts.document_type.is_empty() {
            return Err(bad_id("the id lacks its namespace or its document type"));
        }
        check_group(parts.group).and_then(|()| check_key(id, parts.key)).map(|()| parts)
    }

    /// Whether a key that starts like an id is meant as one.
    fn is_meant(&self, own_type: &str) -> bool {
        self.document_type == own_type
            || self.group.is_empty()
            || matches!(self.group.get(..2), Some("n=" | "g="))
    }
}

fn check_group(group: &str) -> Result {
    let fault = match group.split_at_checked(2) {
        Some(("n=", number)) if number.parse::<i64>().is_ok() => return Ok(()),
        Some(("n=", _)) => "n=NUMBER takes a signed integer of 64 bits",
        Some(("g=", name)) if !name.is_empty() && !name.contains([',', ':']) => return Ok(()),
        Some(("g=", _)) => "g=GROUP cannot be empty, or hold a comma or a colon",
        _ if group.is_empty() => return Ok(()),
        _ => "only n=NUMBER, g=GROUP or nothing belongs there",
    };
    Err(bad_id(format!("the id has {} for its group: {fault}", quoted(group))))
}

/// `key` is the end of `id`.
#[inline]
fn check_key(id: &str, key: &str) -> Result {
    let is_over = |text: &str, most| text.len() > most && text.encode_utf16().count() > most;
    if key.is_empty() {
        Err(bad_id("the id is empty"))
    } else if key == "." || key == ".." {
        Err(bad_id(format!("the key {} cannot travel in a URL, so no client can feed it", quoted(key))))
    } else if is_over(id, MAX_LEN) || is_over(&id[..id.len() - key.len()], MAX_PREFIX) {
        Err(bad_id(format!(
            "the id is longer than Vespa's limit of {MAX_LEN} characters, with {MAX_PREFIX} before the key"
        )))
    } else {
        check_text(id, "the id").map_err(|error| error.classed(Reason::InvalidId))
    }
}

/// Makes ids of keys.
#[derive(Clone, Debug)]
pub struct IdMaker {
    /// Up to the group.
    prefix: String,
    document_type: String,
    /// If one was asked for.
    namespace: Option<String>,
}

impl IdMaker {
    pub fn try_new(document_type: &str, namespace: Option<&str>) -> Result<Self> {
        let own = namespace.unwrap_or(document_type);
        check_part("the document type", document_type).and_then(|()| check_part("the namespace", own))?;
        let prefix = format!("id:{own}:{document_type}:");
        Ok(Self { prefix, document_type: document_type.to_owned(), namespace: namespace.map(str::to_owned) })
    }

    /// Replaces `id`. A key that is already an id is kept, and has to agree with all else that is
    /// given. If it `is_whole`, it has to be one.
    #[inline]
    pub fn make(&self, key: &str, group: &str, is_whole: bool, id: &mut String) -> Result {
        id.clear();
        if !is_whole && !DocumentId::split(key).is_some_and(|own| own.is_meant(&self.document_type)) {
            id.extend([&self.prefix, group, ":", key]);
            return check_group(group).and_then(|()| check_key(id, key));
        }
        let own = DocumentId::parse(key)?;
        if own.document_type != self.document_type {
            let (own, wanted) = (quoted(own.document_type), &self.document_type);
            Err(bad_id(format!(
                "this is a whole id of the type {own}, and not of the document type {wanted}"
            )))
        } else if let Some(wanted) = self.namespace.as_ref().filter(|wanted| *wanted != own.namespace) {
            Err(bad_id(format!("this whole id has another namespace than {}", quoted(wanted))))
        } else if !group.is_empty() && group != own.group {
            Err(bad_id(format!("this whole id has another group than {}", quoted(group))))
        } else {
            id.push_str(key);
            Ok(())
        }
    }
}

/// For a namespace or a document type.
pub fn check_part(what: &str, part: &str) -> Result {
    if part.is_empty() || part.contains(':') {
        return Err(bad_mapping(format!(
            "{what} is a part of each id, so it cannot be empty or hold a colon"
        )));
    }
    check_text(part, what).map_err(|error| error.classed(Reason::InvalidMapping))
}
