//! Document ids: `id:NAMESPACE:TYPE:[n=N|g=G]:KEY`.

use super::Outcome;
use super::value::check_text;
use crate::files::quoted;

/// Vespa's limit, in units of UTF-16.
const MAX_LEN: usize = 65_536;

/// The column that holds whole ids. Vespa keeps the name for this, so no field has it.
pub const COLUMN: &str = "documentid";

pub struct DocumentId<'a> {
    pub namespace: &'a str,
    pub document_type: &'a str,
}

impl<'a> DocumentId<'a> {
    pub fn parse(id: &'a str) -> Outcome<Self> {
        let mut parts = id.splitn(5, ':');
        let [Some("id"), Some(namespace), Some(document_type), Some(group), Some(key)] =
            std::array::from_fn(|_| parts.next())
        else {
            return Err("the id is not of the form id:NAMESPACE:TYPE::KEY".to_owned());
        };
        let is_group = match group.split_at_checked(2) {
            Some(("n=", number)) => number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok(),
            Some(("g=", name)) => !name.is_empty(),
            _ => group.is_empty(),
        };
        if key.is_empty() {
            Err("the id is empty".to_owned())
        } else if namespace.is_empty() || document_type.is_empty() {
            Err("the id lacks its namespace or its document type".to_owned())
        } else if !is_group {
            Err(format!("the id has {} where n=NUMBER, g=GROUP or nothing belongs", quoted(group)))
        } else if id.len() > MAX_LEN && id.encode_utf16().count() > MAX_LEN {
            Err(format!("the id is longer than Vespa's limit of {MAX_LEN} characters"))
        } else {
            check_text(id, "the id").map(|()| Self { namespace, document_type })
        }
    }
}

/// Makes ids of keys.
pub struct IdMaker {
    prefix: String,
    document_type: String,
    /// If one was asked for.
    namespace: Option<String>,
}

impl IdMaker {
    pub fn try_new(document_type: &str, namespace: Option<&str>) -> Outcome<Self> {
        let own = namespace.unwrap_or(document_type);
        for (flag, part) in [("--document-type", document_type), ("--namespace", own)] {
            if part.is_empty() || part.contains(':') {
                return Err(format!("{flag} is a part of each id, so it cannot be empty or hold a colon"));
            }
            check_text(part, flag)?;
        }
        let prefix = format!("id:{own}:{document_type}::");
        Ok(Self { prefix, document_type: document_type.to_owned(), namespace: namespace.map(str::to_owned) })
    }

    /// Replaces `id`. A key that is already an id of this document type is kept; if it `is_whole`,
    /// it has to be one.
    pub fn make(&self, key: &str, is_whole: bool, id: &mut String) -> Outcome {
        id.clear();
        let parsed = (is_whole || key.starts_with("id:")).then(|| DocumentId::parse(key));
        match parsed {
            Some(Ok(own)) if own.document_type == self.document_type => {
                if self.namespace.as_ref().is_some_and(|wanted| wanted != own.namespace) {
                    return Err("this whole id has another namespace than --namespace gives".to_owned());
                }
                id.push_str(key);
                Ok(())
            }
            Some(Ok(_)) if is_whole => {
                Err(format!("the id is not of the document type {}", self.document_type))
            }
            Some(Err(cause)) if is_whole => Err(cause),
            _ => {
                id.extend([&self.prefix, key]);
                DocumentId::parse(id).map(drop)
            }
        }
    }
}
