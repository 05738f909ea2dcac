//! Which documents become rows, and with which values.

use std::borrow::Cow;

use super::Settings;
use crate::documents::id::{self, DocumentId};
use crate::documents::json::{Json, Members};
use crate::documents::schema::{Field, FieldType, Schema};
use crate::documents::tally::{Problem, Report};
use crate::documents::vespa::{Entry, Operation, Verb};
use crate::documents::{Corpus, Outcome};
use crate::files::{Result, quoted};

/// The members of a hit's fields that hold features, each of which is a column: `matchfeatures.NAME`.
const FEATURES: [&str; 3] = ["matchfeatures", "summaryfeatures", "rankfeatures"];
const RELEVANCE: &str = "relevance";

pub struct Selection {
    pub schema: Option<Schema>,
    document_type: Option<String>,
    pub types: Vec<Field>,
    fields: Vec<String>,
}

pub struct Row<'a> {
    pub id: Cow<'a, str>,
    /// By the names of their columns.
    pub values: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl Selection {
    pub fn try_new(corpus: &Corpus, settings: &Settings) -> Result<Self> {
        let (schema, document_type) = corpus.schema()?;
        Ok(Self { schema, document_type, types: corpus.types.clone(), fields: settings.fields.clone() })
    }

    pub fn wants(&self, column: &str) -> bool {
        self.fields.is_empty() || self.fields.iter().any(|name| is_named(column, name))
    }

    /// The type that a flag or the schema gives.
    pub fn declared(&self, column: &str) -> Option<&FieldType> {
        let by_flag = self.types.iter().find(|field| is_named(column, &field.name)).map(|field| &field.ty);
        let by_schema = || self.schema.as_ref()?.field_type(column);
        by_flag.or_else(by_schema).or((column == RELEVANCE).then_some(&FieldType::Double))
    }

    /// `None` for an entry that has no place in a table, which `report` then counts.
    pub fn row<'a>(&self, entry: Entry<'a>, report: &mut Report) -> Result<Option<Row<'a>>, Problem> {
        let row = match entry {
            Entry::Operation(members) => self.of_operation(Operation::try_new(members)?)?,
            Entry::Hit(members) => self.of_hit(&members)?,
        };
        Ok(match row {
            Ok(mut row) => {
                row.values.retain(|(column, _)| column != id::COLUMN && self.wants(column));
                Some(row)
            }
            Err(which) => {
                report.counts.left_out += 1;
                report.note(&which, || Some(format!("{which} are left out")));
                None
            }
        })
    }

    /// The inner error names the kind of operation that is left out.
    fn of_operation<'a>(&self, operation: Operation<'a>) -> Result<Outcome<Row<'a>>, Problem> {
        let Operation { verb, id, members } = operation;
        let with_id = |cause| Problem::from(cause).with_id(&id);
        if let Err(which) = self.check_type(DocumentId::parse(&id).map_err(with_id)?.document_type) {
            return Ok(Err(which));
        } else if verb == Verb::Remove {
            return Ok(Err("removes".to_owned()));
        }
        let mut values = fields(&members).map_err(with_id)?.0;
        for (_, value) in values.iter_mut().filter(|(name, _)| verb == Verb::Update && self.wants(name)) {
            match &value.members().map_err(with_id)?.0[..] {
                [(action, assigned)] if action == "assign" => *value = *assigned,
                _ => return Ok(Err("updates that do more than assign".to_owned())),
            }
        }
        Ok(Ok(Row { id, values }))
    }

    fn of_hit<'a>(&self, hit: &Members<'a>) -> Outcome<Outcome<Row<'a>>> {
        let fields = fields(hit)?;
        // The hit's own is no document's id unless the summary has that.
        let id = fields.get(id::COLUMN).or(hit.get("id")).ok_or("the hit has no id")?.string()?;
        let by_id = DocumentId::parse(&id).ok().map(|id| id.document_type.into());
        let own_type = by_id.or_else(|| fields.get("sddocname")?.string().ok());
        if let Some(Err(which)) = own_type.map(|own_type: Cow<str>| self.check_type(&own_type)) {
            return Ok(Err(which));
        }
        let mut values: Vec<_> =
            hit.get(RELEVANCE).map(|score| (RELEVANCE.into(), score)).into_iter().collect();
        for (name, value) in fields.0 {
            if FEATURES.contains(&&*name) {
                values.extend(
                    value
                        .members()?
                        .0
                        .into_iter()
                        .map(|(feature, value)| (format!("{name}.{feature}").into(), value)),
                );
            } else {
                values.push((name, value));
            }
        }
        Ok(Ok(Row { id, values }))
    }

    fn check_type(&self, own: &str) -> Outcome {
        match &self.document_type {
            Some(wanted) if wanted != own => Err(format!("documents of the other type {}", quoted(own))),
            _ => Ok(()),
        }
    }
}

fn fields<'a>(members: &Members<'a>) -> Outcome<Members<'a>> {
    members.get("fields").map_or(Ok(Members(Vec::new())), Json::members)
}

/// The name of the feature that a column holds.
pub fn feature(column: &str) -> Option<&str> {
    column.split_once('.').filter(|(group, _)| FEATURES.contains(group)).map(|(_, name)| name)
}

/// A flag may name a feature without its group.
pub fn is_named(column: &str, name: &str) -> bool {
    column == name || feature(column) == Some(name)
}
