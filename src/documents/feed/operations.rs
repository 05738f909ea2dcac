//! Vespa's own operations, and pyvespa's documents, which keep their meaning in the mapping's types.

use super::row::Row;
use super::writer::{Writer, empty, key_of};
use super::{addresses, changes};
use crate::codec::Conversion;
use crate::documents::error::{Result, invalid, malformed};
use crate::documents::field_type::FieldType;
use crate::documents::fields;
use crate::documents::id::DocumentId;
use crate::documents::mapping::{Own, Target};
use crate::documents::report::{Note, Report};
use crate::documents::values::{Json, Members, Value};
use crate::documents::vespa::{self, Operation, Verb};
use crate::escape::quoted;

impl Writer<'_> {
    pub fn operation(&mut self, members: Members) -> Result {
        let operation = Operation::try_new(members)?;
        let key = key_of(Some(Value::Json(operation.id)), operation.key, "the id")?;
        let is_made = operation.key == "id" && DocumentId::split(&key).is_none();
        self.line(is_made && !self.is_update, |writer| {
            let group = operation.members.get("groupname").filter(|group| !group.is_null());
            if is_made || group.is_some() {
                let group = group
                    .map(|group| key_of(Some(Value::Json(group)), "groupname", "the group"))
                    .transpose()?;
                let group = group.map(|name| format!("g={name}")).unwrap_or_default();
                writer.mapping.ids()?.make(&key, &group, false, &mut writer.state.id)?;
            } else {
                (*key).clone_into(&mut writer.state.id);
            }
            writer.members(&operation)
        })
        .map_err(|error| error.with_id(&key))
    }

    fn members(&mut self, operation: &Operation) -> Result {
        let (mapping, Operation { verb, key: id_key, members, .. }) = (self.mapping, operation);
        let own_type = DocumentId::parse(&self.state.id)?.document_type;
        let is_ours = mapping.document_type().is_none_or(|wanted| wanted == own_type);
        if !is_ours {
            self.lines.report.note(Note::OtherTypePasses(own_type.to_owned()));
        }
        let (mut fields, assigns) =
            (Some(operation.fields()?), self.is_update && *verb == Verb::Put && is_ours);
        let has_fields = members.get("fields").is_some();
        // A put that says so may be empty. A document that Vespa gave may only have been asked for in part.
        let is_said = *id_key == "put" && has_fields;
        let is_empty =
            fields.as_ref().is_some_and(|fields| fields.0.iter().all(|(_, value)| value.is_null()));
        if *verb == Verb::Put && !assigns && is_empty && !is_said && !mapping.switches.allow_empty {
            return Err(empty());
        }
        self.open(match operation.id.text().starts_with("\"id:") {
            _ if assigns => "update",
            true => id_key,
            false => "put",
        })?;
        for (key, value) in &members.0 {
            let out = &mut self.lines.out;
            match &**key {
                "pathId" | "groupname" => {}
                _ if key == id_key => {}
                "fields" if is_ours && let Some(fields) = fields.take() => {
                    out.key(key)?;
                    out.put("{");
                    let mut fills = is_empty;
                    for (name, value) in &fields.0 {
                        let before = self.lines.text().len();
                        self.member(name, *value, operation, assigns)?;
                        fills |= !value.is_null() && self.lines.text().len() > before;
                    }
                    if *verb == Verb::Put {
                        self.refuse_strays(fields)?;
                        if !(fills || assigns || mapping.switches.allow_empty) {
                            return Err(empty());
                        }
                    }
                    self.lines.out.put("}");
                }
                _ if vespa::OTHER_KEYS.contains(&&**key) => out.key(key).and_then(|()| out.copy(*value))?,
                _ => {
                    return Err(malformed(format!(
                        "an operation has no key {}, so Vespa would refuse it",
                        quoted(key)
                    )));
                }
            }
        }
        let creates = assigns && mapping.switches.create && members.get("create").is_none();
        self.lines.out.put(if creates { ",\"create\":true" } else { "" });
        // Vespa's feed reader needs the key.
        self.lines.out.put(if *verb != Verb::Remove && !has_fields { ",\"fields\":{}}" } else { "}" });
        Ok(())
    }

    /// As for a row. What becomes of the others that the schema lacks has been noted.
    fn refuse_strays(&mut self, fields: Members) -> Result {
        let (mapping, state) = (self.mapping, &mut *self.state);
        if !fields.keys().any(|name| mapping.routes.of(name).is_stray()) {
            return Ok(());
        }
        let row = Row::of_members(mapping, fields);
        state.passing.check(mapping, &row, &mut state.scratch, &mut Report::default())
    }

    /// Writes all that one of an operation's fields fills.
    fn member(&mut self, name: &str, value: Json, operation: &Operation, assigns: bool) -> Result {
        let (mapping, is_update) = (self.mapping, operation.verb == Verb::Update);
        // An update may name a place within a field, such as names[0].
        let (base, path) =
            name.split_at(name.find(['.', '[', '{']).filter(|_| is_update).unwrap_or(name.len()));
        let route = mapping.routes.of(base);
        for &index in &route.targets {
            let target = &mapping.targets[index];
            // Vespa writes this for a field with no tensor, and reads it as zeros.
            let is_unset = target.ty.tensor().is_some_and(|ty| ty.is_dense())
                && value.is_empty_object()
                && (assigns || operation.key == "id" || target.name != base);
            if is_unset || (assigns && value.is_null()) {
                if assigns {
                    self.clear(&target.name)?;
                }
            } else if !path.is_empty() || (is_update && target.tensor.is_none()) {
                let ty = changes::type_at(&target.ty, path);
                self.field(&[&target.name, path].concat(), false, |writer| {
                    changes::write(value, ty, &target.options, 0, &mut writer.lines.out)
                })?;
            } else if is_update {
                self.field(&target.name, false, |writer| writer.update(index, value))?;
            } else {
                self.field(&target.name, assigns, |writer| writer.content(index, value, false))?;
            }
        }
        match route.own {
            Own::Unknown if !route.targets.is_empty() => Ok(()),
            Own::Unknown | Own::Passes if assigns && value.is_null() => self.clear(name),
            Own::Unknown | Own::Passes => {
                if route.own == Own::Unknown && path.is_empty() {
                    self.lines.report.note(Note::UnknownFieldPasses(base.to_owned()));
                }
                self.field(name, assigns, |writer| writer.lines.out.copy(value))
            }
            Own::Displaced if route.targets.is_empty() => {
                self.lines.report.note(Note::DisplacedColumn(base.to_owned()));
                Ok(())
            }
            Own::Displaced | Own::Settled => Ok(()),
        }
    }

    /// Of a tensor.
    fn update(&mut self, index: usize, changes: Json) -> Result {
        let target = &self.mapping.targets[index];
        self.lines.out.put("{");
        for (action, content) in changes.members()?.0 {
            self.lines.out.key(&action)?;
            match (&*action, &target.tensor) {
                ("assign" | "add", _) => self.content(index, content, action == "add"),
                ("modify", _) if changes_values(target) => Err(invalid(
                    "a modify has operands and no cells, so it cannot fill another field, or go through options",
                )),
                ("modify" | "remove", Some(encoding)) => {
                    addresses::rename(content, encoding, &mut self.lines.out)
                }
                _ => self.lines.out.copy(content),
            }?;
        }
        self.lines.out.put("}");
        Ok(())
    }

    fn content(&mut self, index: usize, value: Json, is_added: bool) -> Result {
        let (target, state, out) = (&self.mapping.targets[index], &mut *self.state, &mut self.lines.out);
        match &target.tensor {
            _ if value.is_null() || target.ty == FieldType::Any => out.copy(value),
            Some(_) if value.is_empty_object() => out.copy(value),
            Some(encoding) => state.tensors[index].retype(encoding, value, is_added, &mut state.scratch, out),
            None => fields::write(Value::Json(value), &target.ty, &target.options, out),
        }
    }
}

/// Whether the field's cells are other numbers than those that the operation was written for.
fn changes_values(target: &Target) -> bool {
    let Conversion { scale, normalize, truncate, pack_bits, reinterpret, .. } = target.options.conversion;
    target.name != target.column
        || scale.is_some()
        || normalize.is_some()
        || truncate
        || pack_bits
        || reinterpret
}
