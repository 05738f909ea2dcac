//! Vespa's own operations, of which only the tensors change.

use super::mapping::{Mapping, Own};
use super::writer::Writer;
use crate::documents::Outcome;
use crate::documents::id::DocumentId;
use crate::documents::json::{Chunk, Json, Members};
use crate::documents::tally::Problem;
use crate::documents::value::Value;
use crate::documents::vespa::{self, Entry, Operation, Verb};
use crate::files::quoted;

impl Writer {
    pub(super) fn operations(&mut self, file: &str, chunk: &Chunk) {
        let mapping = self.mapping.clone();
        let take = |writer: &mut Self, entry| match entry {
            Entry::Operation(members) => writer.operation(&mapping, members),
            Entry::Hit(_) => {
                Err("this is a query's result, which has no operations; tensorwire extract reads it"
                    .to_owned()
                    .into())
            }
        };
        vespa::each_entry(self, file, chunk, |writer| &mut writer.report, take);
    }

    fn operation(&mut self, mapping: &Mapping, members: Members) -> Result<(), Problem> {
        let Operation { verb, id, members } = Operation::try_new(members)?;
        let written = self.line(|writer| {
            let own_type = DocumentId::parse(&id)?.document_type;
            let is_ours = mapping.document_type.as_ref().is_none_or(|wanted| wanted == own_type);
            if !is_ours {
                let note =
                    || Some(format!("documents of the other type {} pass as they are", quoted(own_type)));
                writer.report.note(&format!("id:{own_type}"), note);
            }
            let assigns = mapping.is_update && verb == Verb::Put && is_ours;
            writer.put("{");
            // Only Vespa's replies have a path, and its feed reader refuses one.
            for (key, value) in members.0.iter().filter(|(key, _)| key != "pathId") {
                writer.key(if assigns && vespa::is_verb(key) { "update" } else { key });
                match &**key {
                    "fields" if is_ours => writer.fields(mapping, *value, verb, assigns)?,
                    _ => value.copy_to(&mut writer.out.bytes)?,
                }
            }
            // Vespa's feed reader needs the key.
            let lacks_fields = verb != Verb::Remove && members.get("fields").is_none();
            writer.put(if lacks_fields { ",\"fields\":{}}" } else { "}" });
            Ok(())
        });
        written.map_err(|problem| problem.with_id(&id))
    }

    fn fields(&mut self, mapping: &Mapping, fields: Json, verb: Verb, assigns: bool) -> Result<(), Problem> {
        self.put("{");
        for (name, value) in fields.members()?.0 {
            if assigns && value.is_null() {
                // To assign it would clear the field.
                continue;
            }
            let route = mapping.route(&name);
            for &index in &route.targets {
                let target = &mapping.targets[index];
                self.field(&target.name, assigns, |writer| match verb {
                    _ if target.tensor.is_none() => value.copy_to(&mut writer.out.bytes),
                    Verb::Update => writer.update(index, value, target.name != target.column),
                    Verb::Put | Verb::Remove => writer.content(index, value),
                })?;
            }
            // A path into a field, such as names[0], is in no schema.
            if route.own == Own::Unknown && !name.contains(['.', '[', '{']) {
                let note = || {
                    Some(format!(
                        "field {} is not in the schema's document, and passes as it is; --skip leaves it out",
                        quoted(&name)
                    ))
                };
                self.report.note(&name, note);
            } else if route.own == Own::Displaced {
                self.report.note(&name, || mapping.note(&name));
            }
            if matches!(route.own, Own::Unknown | Own::Passes) {
                self.field(&name, assigns, |writer| value.copy_to(&mut writer.out.bytes))?;
            }
        }
        self.put("}");
        Ok(())
    }

    /// `is_derived` says that the target is filled from a field of another name.
    fn update(&mut self, target: usize, changes: Json, is_derived: bool) -> Outcome {
        self.put("{");
        changes.each_member(|action, content| {
            self.key(&action);
            match &*action {
                "assign" | "add" => self.content(target, content),
                "modify" if is_derived => {
                    Err("a modify has operands and no cells, so --field cannot fill from it".to_owned())
                }
                _ => content.copy_to(&mut self.out.bytes),
            }
        })?;
        self.put("}");
        Ok(())
    }

    fn content(&mut self, target: usize, tensor: Json) -> Outcome {
        if tensor.is_null() || tensor.is_empty_object() {
            tensor.copy_to(&mut self.out.bytes)
        } else {
            self.retype(target, tensor)
        }
    }
}
