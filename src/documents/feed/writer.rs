//! A put or an update for one row.

use std::borrow::Cow;

use super::lines::{Lines, Marks};
use super::row::{Row, Slot};
use super::strays::{self, Strays};
use crate::documents::error::{Error, Reason, Result};
use crate::documents::field_type::FieldType;
use crate::documents::fields;
use crate::documents::id::{self, bad_id};
use crate::documents::limits::Room;
use crate::documents::mapping::{Mapping, Part, Template};
use crate::documents::options::Options;
use crate::documents::remedy::Remedy;
use crate::documents::tensors::{Scratch, TensorWriter};
use crate::documents::values::{Kind, Value};
use crate::escape::quoted;

/// What lasts from step to step.
pub struct State {
    /// By target.
    pub tensors: Vec<TensorWriter>,
    pub scratch: Scratch,
    /// That of the line that is being written.
    pub id: String,
    id_end: usize,
    /// The bytes of all lines, with those of bad rows.
    pub written: u64,
    pub strays: Strays,
    /// Those of Vespa's own documents, which are not left out.
    pub passing: Strays,
}

impl State {
    pub fn new(mapping: &Mapping, room: Room) -> Self {
        let tensors = mapping.targets.iter().map(|_| TensorWriter::default()).collect();
        let (id, id_end, written, strays, passing) = Default::default();
        Self { tensors, scratch: Scratch::new(room), id, id_end, written, strays, passing }
    }

    pub fn work(&self) -> u64 {
        self.written + self.scratch.work()
    }
}

pub struct Writer<'m> {
    pub mapping: &'m Mapping,
    pub state: &'m mut State,
    pub lines: &'m mut Lines,
    pub is_update: bool,
}

impl Writer<'_> {
    /// Keeps what `write` appends as one line, or nothing of it.
    #[inline]
    pub fn line(&mut self, is_made_put: bool, write: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.lines.text().len();
        self.lines.out.start = start;
        let written = write(self).and_then(|()| self.lines.out.reserve(0, self.lines.beside_text() + 64));
        let Lines { out, ids, marks, report } = &mut *self.lines;
        self.state.written += (out.bytes().len() - start) as u64;
        match written {
            Ok(()) => {
                out.put("\n");
                ids.push(&self.state.id);
                let (line, id_end) = (&out.bytes()[start..], self.state.id_end - start);
                let body_start = (id_end + usize::from(line[id_end] == b',')) as u32;
                marks.push(Marks { len: line.len() as u32, body_start, is_made_put });
                report.written += 1;
            }
            Err(_) => out.bytes().truncate(start),
        }
        written
    }

    /// `key` takes the place of the mapping's.
    pub fn row(&mut self, row: &Row, key: Option<&str>) -> Result {
        let (key, is_whole) = match (key, &self.mapping.id) {
            (Some(key), _) => (key.into(), false),
            (None, Some(template)) => (filled(template, row, "the id")?, template.columns().eq([id::COLUMN])),
            (None, None) => match row.get(id::COLUMN) {
                Some(id) => (key_of(Some(id), id::COLUMN, "the id")?, true),
                None => (key_of(row.get("id"), "id", "the id")?, false),
            },
        };
        self.line(!self.is_update, |writer| {
            let group =
                writer.mapping.group.as_ref().map(|group| filled(group, row, "the group")).transpose()?;
            writer.mapping.ids()?.make(
                &key,
                group.as_deref().unwrap_or_default(),
                is_whole,
                &mut writer.state.id,
            )?;
            writer.document(row)
        })
        .map_err(|error| error.with_id(&key))
    }

    /// Starts a line with its id.
    #[inline]
    pub fn open(&mut self, verb: &str) -> Result {
        let out = &mut self.lines.out;
        ["{\"", verb, "\":"].into_iter().for_each(|part| out.put(part));
        out.string(&self.state.id).map(|()| self.state.id_end = out.bytes().len())
    }

    fn document(&mut self, row: &Row) -> Result {
        let State { strays, scratch, .. } = &mut *self.state;
        if let Some(stray) = row.0.iter().find(|slot| slot.route.is_stray()) {
            strays.check(self.mapping, row, scratch, &mut self.lines.report)?;
            if !row.0.iter().any(|slot| slot.route.fills() && !slot.route.is_key) {
                return Err(strays::fills_no_field(&stray.name));
            }
        }
        self.open(if self.is_update { "update" } else { "put" })?;
        let out = &mut self.lines.out;
        out.put(if self.is_update && self.mapping.switches.create { ",\"create\":true" } else { "" });
        out.put(",\"fields\":{");
        row.0.iter().try_for_each(|slot| self.column(slot))?;
        if !self.is_update && self.lines.text().ends_with(b"{") && !self.mapping.switches.allow_empty {
            return Err(empty());
        }
        self.lines.out.put("}}");
        Ok(())
    }

    /// Writes all fields that one value of a row fills.
    #[inline]
    fn column(&mut self, Slot { name, route, value, passes }: &Slot) -> Result {
        let (mapping, assigns, value) = (self.mapping, self.is_update, *value);
        let is_null = value.is_null() || matches!(value.parsed(), Value::Json(json) if json.is_null());
        self.state.scratch.forget();
        for &index in &route.targets {
            let target = &mapping.targets[index];
            // Only a float can be the NaN that pandas has for a gap.
            let is_gap =
                value.is_gap() && !matches!(target.ty, FieldType::Float | FieldType::Double | FieldType::Any);
            if is_null || is_gap {
                self.clear(&target.name)?;
                continue;
            }
            self.field(&target.name, assigns, |Self { state, lines, .. }| match &target.tensor {
                Some(encoding) => {
                    state.tensors[index].write(encoding, value, &mut state.scratch, &mut lines.out)
                }
                None => fields::write(value, &target.ty, &target.options, &mut lines.out),
            })?;
        }
        match (passes, is_null) {
            (false, _) => Ok(()),
            (true, true) => self.clear(name),
            (true, false) => self.field(name, assigns, |writer| {
                fields::write(value, &FieldType::Any, &Options::default(), &mut writer.lines.out)
            }),
        }
    }

    /// What a null does to a field.
    pub fn clear(&mut self, name: &str) -> Result {
        if self.is_update && self.mapping.switches.clears_nulls {
            self.lines.out.key(name)?;
            self.lines.out.put("{\"assign\":null}");
        }
        Ok(())
    }

    #[inline]
    pub fn field(&mut self, name: &str, assigns: bool, value: impl FnOnce(&mut Self) -> Result) -> Result {
        self.lines.out.key(name)?;
        self.lines.out.put(if assigns { "{\"assign\":" } else { "" });
        value(self).map_err(|error| error.in_field(name))?;
        self.lines.out.put(if assigns { "}" } else { "" });
        Ok(())
    }
}

pub fn empty() -> Error {
    Reason::EmptyDocument
        .says("the row fills no field, so its put would blank the document")
        .or(Remedy::AllowEmpty)
}

fn filled<'a>(template: &Template, row: &Row<'a>, what: &str) -> Result<Cow<'a, str>> {
    if let [Part::Column(column)] = &template.0[..] {
        return key_of(row.get(column), column, what);
    }
    let mut text = String::with_capacity(64);
    for part in &template.0 {
        match part {
            Part::Text(own) => text += own,
            Part::Column(column) => text += &key_of(row.get(column), column, what)?,
        }
    }
    Ok(text.into())
}

/// The text of one column of a key. pandas makes floats of whole numbers that have a gap among them.
#[inline]
pub fn key_of<'a>(value: Option<Value<'a>>, column: &str, what: &str) -> Result<Cow<'a, str>> {
    let key = match value.map(Value::kind).transpose()? {
        None if what == "the id" => {
            return Err(
                bad_id(format!("{what} is missing: there is no {}", quoted(column))).or(Remedy::ChooseId)
            );
        }
        None => return Err(bad_id(format!("{what} is missing: there is no {}", quoted(column)))),
        Some(Kind::Null) => return Err(bad_id(format!("{what} is missing: {} is null", quoted(column)))),
        Some(kind @ (Kind::Float(_) | Kind::Decimal(_)))
            if let Ok(whole) = kind.to_integer(&FieldType::Long) =>
        {
            Kind::Integer(whole.into())
        }
        Some(kind) => kind,
    };
    key.into_key(what).map_err(|error| error.classed(Reason::InvalidId))
}
