//! Which documents become rows, and with which values.

use std::borrow::Cow;
use std::sync::Arc;

use crate::documents::error::{Error, Result, malformed};
use crate::documents::field_type::FieldType;
use crate::documents::id::{self, DocumentId, bad_id};
use crate::documents::limits::Room;
use crate::documents::mapping::Mapping;
use crate::documents::report::{Note, Report};
use crate::documents::values::{Json, Members};
use crate::documents::vespa::{Entries, Entry, Hit, Operation, Verb};

/// The members of a hit's fields that hold features, each of which is a column: `matchfeatures.NAME`.
const FEATURES: [&str; 3] = ["matchfeatures", "summaryfeatures", "rankfeatures"];
/// A hit's score. Its column is `relevance`, unless a field has that name.
pub const SCORE: &str = "hit.relevance";

#[derive(Clone)]
pub struct Selection {
    pub mapping: Arc<Mapping>,
    /// None means all.
    pub fields: Vec<String>,
}

pub struct Row<'a> {
    pub id: Cow<'a, str>,
    pub is_hit: bool,
    /// By the names of their columns.
    pub values: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl Selection {
    pub fn wants(&self, column: &str) -> bool {
        self.fields.is_empty() || self.fields.iter().any(|name| is_named(column, name))
    }

    /// The type that a setting or the schema gives.
    pub fn declared(&self, column: &str) -> Option<&FieldType> {
        if column == SCORE {
            return Some(&FieldType::Double);
        }
        let set =
            self.mapping.types.iter().find(|field| is_named(column, &field.name)).map(|field| &field.ty);
        set.or_else(|| self.mapping.schema.as_ref()?.field_type(column))
    }

    /// The next row with its text. Entries that have no place in a table are counted in `report`.
    #[inline]
    pub fn next<'a>(
        &self,
        entries: &mut Entries<'a>,
        report: &mut Report,
    ) -> Option<(&'a [u8], Result<Row<'a>>)> {
        loop {
            let (text, entry) = entries.next(report)?;
            let row = entry.and_then(|entry| match entry {
                Entry::Operation(members) => self.of_operation(Operation::try_new(members)?),
                Entry::Hit(hit) => self.of_hit(hit, &mut entries.room),
                // A hit may have no summary.
                Entry::Plain(members) if members.get("relevance").is_some() && members.0.len() <= 3 => {
                    self.of_hit(Hit::new(&members, Members::default()), &mut entries.room)
                }
                Entry::Plain(_) => {
                    Err(malformed("this is no document or hit of Vespa's, which have an id and \"fields\""))
                }
            });
            match row {
                Ok(Ok(mut row)) => {
                    row.values.retain(|(column, _)| column != id::COLUMN && self.wants(column));
                    return Some((text, Ok(row)));
                }
                Ok(Err(why)) => {
                    report.left_out += 1;
                    report.note(why);
                }
                Err(error) => return Some((text, Err(error))),
            }
        }
    }

    /// The inner error says why the operation is left out.
    fn of_operation<'a>(&self, operation: Operation<'a>) -> Result<Result<Row<'a>, Note>> {
        let id = operation.id.string()?;
        let with_id = |error: Error| error.with_id(&id);
        if let Some(why) = self.other_type(DocumentId::parse(&id).map_err(with_id)?.document_type) {
            return Ok(Err(why));
        } else if operation.verb == Verb::Remove {
            return Ok(Err(Note::Removes));
        }
        let mut values = operation.fields().map_err(with_id)?.0;
        for (name, value) in values.iter_mut().filter(|_| operation.verb == Verb::Update) {
            let base = name.split(['.', '[', '{']).next().unwrap_or_default();
            match &value.members().map_err(with_id)?.0[..] {
                _ if !self.wants(base) => {}
                [(action, assigned)] if action == "assign" && base == name => *value = *assigned,
                _ => return Ok(Err(Note::Updates)),
            }
        }
        Ok(Ok(Row { id, is_hit: false, values }))
    }

    #[inline]
    fn of_hit<'a>(&self, hit: Hit<'a>, room: &mut Room) -> Result<Result<Row<'a>, Note>> {
        let Hit { id, relevance, fields } = hit;
        // The hit's own is no document's id unless the summary has that.
        let id = fields.get(id::COLUMN).or(id).ok_or_else(|| bad_id("the hit has no id"))?.string()?;
        let by_id = DocumentId::split(&id).map(|id| id.document_type.into());
        let own_type: Option<Cow<str>> = by_id.or_else(|| fields.get("sddocname")?.string().ok());
        if let Some(why) = own_type.and_then(|own_type| self.other_type(&own_type)) {
            return Ok(Err(why));
        }
        let mut values = fields.0;
        for group in FEATURES {
            if let Some(at) = values.iter().position(|(name, _)| name == group) {
                room.cover_members(values[at].1.text().as_bytes())?;
                let features = values[at].1.members()?.0.into_iter();
                let named = features.map(|(feature, value)| ([group, ".", &feature].concat().into(), value));
                values.splice(at..=at, named);
            }
        }
        if let Some(score) = relevance {
            values.insert(0, (SCORE.into(), score));
        }
        Ok(Ok(Row { id, is_hit: true, values }))
    }

    fn other_type(&self, own: &str) -> Option<Note> {
        self.mapping
            .document_type()
            .filter(|wanted| *wanted != own)
            .map(|_| Note::OtherTypeLeftOut(own.to_owned()))
    }
}

/// The name of the feature that a column holds.
pub fn feature(column: &str) -> Option<&str> {
    column.split_once('.').filter(|(group, _)| FEATURES.contains(group)).map(|(_, name)| name)
}

/// A setting may name a feature without its group.
pub fn is_named(column: &str, name: &str) -> bool {
    column == name || feature(column) == Some(name) || (column, name) == (SCORE, "relevance")
}
