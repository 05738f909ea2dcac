//! Goes through a batch in steps, and keeps each row's failure to itself.

use std::sync::Arc;

use super::batch::{Batch, Rows};
use super::beside::Beside;
use super::lines::Lines;
use super::row::{Row, two_columns};
use super::writer::{State, Writer};
use crate::codec::limits::Meter;
use crate::documents::error::{Place, Reason, Result};
use crate::documents::fields;
use crate::documents::limits::{Room, STEP};
use crate::documents::mapping::Mapping;
use crate::documents::out::Out;
use crate::documents::values::{Datum, Json, Members, Value};
use crate::documents::vespa::{self, Entry};

/// Applies a mapping to rows, with one thread's compiled plans and buffers.
pub struct Feeder {
    mapping: Arc<Mapping>,
    state: State,
    is_update: bool,
    rejects: Rejects,
    step: usize,
    /// For what one line of JSON takes while it is worked on.
    rooms: [Room; 2],
}

/// What a bad row does.
#[derive(Clone, Copy, PartialEq)]
enum Rejects {
    EndStep,
    Keep,
    KeepWithRecord,
}

impl Feeder {
    /// A bad row ends its step.
    pub fn new(mapping: Arc<Mapping>) -> Self {
        let (state, is_update) = (State::new(&mapping, Room::default()), mapping.updates());
        Self { mapping, state, is_update, rejects: Rejects::EndStep, step: STEP, rooms: Default::default() }
    }

    /// Writes updates that assign each field, or else puts, whatever the mapping says.
    pub fn with_update(self, is_update: bool) -> Self {
        Self { is_update, ..self }
    }

    /// Goes on after a bad row. If `with_records`, its report has the row itself.
    pub fn with_rejects(self, with_records: bool) -> Self {
        Self { rejects: if with_records { Rejects::KeepWithRecord } else { Rejects::Keep }, ..self }
    }

    /// Asks `meter` before any buffer grows.
    pub fn with_meter(self, meter: Arc<dyn Meter>) -> Self {
        let room = Room::new(Some(meter));
        Self { rooms: [room.another(), room.another()], state: State::new(&self.mapping, room), ..self }
    }

    /// Ends a step after so many bytes of lines, or four times as many of [`work`](Self::work).
    pub fn with_step(self, step: usize) -> Self {
        Self { step, ..self }
    }

    /// About how many bytes of tensors it has read and of lines it has written, for bad rows too.
    pub fn work(&self) -> u64 {
        self.state.work()
    }

    /// Appends the lines of the next rows, up to about a mebibyte and a half. Says whether the batch
    /// may have more. It fails only if memory is short, or arrays do not fit their records.
    pub fn step(&mut self, batch: &mut Batch, lines: &mut Lines) -> Result<bool> {
        let Self { mapping, state, is_update, rejects, step, rooms: [for_members, for_arrays] } = self;
        let Batch { rows, beside, keys, first_row, next } = batch;
        if *next == 0 {
            state.strays.forget_notes();
        }
        let (size, work, mapping) = (lines.size(), state.work(), &**mapping);
        let mut writer = Writer { mapping, state, lines, is_update: *is_update };
        let mut row = Row::default();
        let (mut entries, mut unread, mut arrays) = (None, None, Vec::new());
        let (mut columns, mut records, mut count) = (&[][..], &[][..], 0);
        match rows {
            Rows::Json(all) => entries = Some(all),
            Rows::Lines(text, all) => unread = Some((text, all)),
            Rows::Table(all, len) => (columns, count) = (&all[..], *len),
            Rows::Records(all) => (records, count) = (*all, all.len()),
        }
        let routes: Vec<_> = columns.iter().map(|(name, _)| mapping.routes.of(name)).collect();
        let has_more = loop {
            let (at, mut text) = (*next, None);
            let key = keys.filter(|keys| at < keys.len()).map(|keys| keys.get(at));
            let others = Others { beside, at, key };
            row.0.clear();
            let outcome = if let Some(entries) = &mut entries {
                let Some((own, entry)) = entries.next(&mut writer.lines.report) else { break false };
                text = Some(own);
                entry.and_then(|entry| writer.entry(entry, others))
            } else if let Some((unread, all)) = &mut unread {
                let Some(line) = next_line(unread) else { break all.check_all_taken().map(|()| false)? };
                text = Some(line);
                all.take(at, &mut arrays, for_arrays)?;
                for_members.cover_members(line).and_then(|()| writer.json_line(line, &arrays, others))
            } else if at == count {
                break false;
            } else if let Some(record) = records.get(at) {
                row.spread(mapping, Value::Datum(record)).and_then(|()| writer.record(&mut row, others))
            } else {
                for ((name, column), route) in columns.iter().zip(&routes) {
                    row.push(route, (*name).into(), Value::of(column, at));
                }
                writer.complete(&mut row, others)
            };
            *next += 1;
            if let Err(error) = outcome {
                if error.is_shortage() {
                    return Err(error);
                }
                let place = text.zip(entries.as_mut()).map(|(text, entries)| entries.place_of(text));
                let record = (*rejects == Rejects::KeepWithRecord).then(|| match text {
                    Some(text) => Some(text.to_vec()),
                    None if let Some(record) = records.get(at) => shown([], Some(record)),
                    None => shown(columns.iter().map(|(name, column)| (*name, Value::of(column, at))), None),
                });
                let place = place.unwrap_or(Place::Row(first_row.saturating_add(at as u64)));
                writer.lines.report.reject(error.at(place), record.flatten());
                if *rejects == Rejects::EndStep {
                    break true;
                }
            }
            if (writer.lines.size() - size).max((writer.state.work() - work) as usize / 4) > *step {
                break true;
            }
        };
        state.scratch.shrink();
        Ok(has_more)
    }
}

/// What a row has beside its own columns.
#[derive(Clone, Copy)]
struct Others<'a> {
    beside: &'a [(&'a str, Beside<'a>)],
    at: usize,
    key: Option<&'a str>,
}

impl<'m> Writer<'m> {
    fn entry(&mut self, entry: Entry, others: Others) -> Result {
        match entry {
            Entry::Operation(members) if !self.is_plain(&members) => self.operation(members),
            Entry::Plain(members) | Entry::Operation(members) => {
                self.complete(&mut Row::of_members(self.mapping, members), others)
            }
            Entry::Hit(..) => Err(Reason::Malformed
                .says("this is a query's result, which has no operations; tensorwire extract reads it")),
        }
    }

    fn json_line(&mut self, line: &[u8], arrays: &[(&str, Datum)], others: Others) -> Result {
        let members = Json::of_record(line)?.members()?;
        if arrays.is_empty() && vespa::is_operation(&members) {
            return self.entry(Entry::Operation(members), others);
        }
        self.record(&mut Row::of_members(self.mapping, members).with_arrays(self.mapping, arrays)?, others)
    }

    /// What looks like pyvespa's document is a row, if the mapping has a use for its `fields`.
    fn is_plain(&self, members: &Members) -> bool {
        let route = self.mapping.routes.of("fields");
        let has_whole_id = |(key, id): &(_, Json)| {
            vespa::is_verb(std::borrow::Cow::as_ref(key)) && id.text().starts_with("\"id:")
        };
        (!route.targets.is_empty() || route.has_paths) && !members.0.iter().any(has_whole_id)
    }

    /// A caller's row, whose values need not be JSON.
    fn record<'a>(&mut self, row: &mut Row<'a>, others: Others<'a>) -> Result
    where
        'm: 'a,
    {
        let is_envelope = || {
            row.0.iter().all(|slot| vespa::is_verb(&slot.name) || vespa::OTHER_KEYS.contains(&&*slot.name))
        };
        if !is_envelope() {
            return self.complete(row, others);
        }
        // It may be an operation, and those are read in one place.
        let mut text = Out::new(self.lines.out.room.another());
        show(row.0.iter().map(|slot| (&*slot.name, slot.value)), &mut text)?;
        match Json::of_record(text.bytes())?.members()? {
            members if vespa::is_operation(&members) && !self.is_plain(&members) => self.operation(members),
            _ => self.complete(row, others),
        }
    }

    #[inline]
    fn complete<'a>(&mut self, row: &mut Row<'a>, Others { beside, at, key }: Others<'a>) -> Result
    where
        'm: 'a,
    {
        for (name, column) in beside {
            match (row.get(name), column) {
                (None, _) => row.push(self.mapping.routes.of(name), (*name).into(), column.at(at)),
                (Some(_), Beside::Constant(_)) => {}
                (Some(_), _) => return Err(two_columns(name)),
            }
        }
        row.complete(self.mapping).and_then(|()| self.row(row, key))
    }
}

/// Takes the next line that is not blank.
fn next_line<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    *text = text.trim_ascii_start();
    let len = memchr::memchr(b'\n', text).unwrap_or(text.len());
    text.split_off(..len).filter(|line| !line.is_empty())
}

/// A row as JSON, for those who keep the bad ones. A matrix has none.
fn shown<'a>(
    columns: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    record: Option<&Datum>,
) -> Option<Vec<u8>> {
    let mut out = Out::default();
    if let Some(record) = record {
        return fields::show(Value::Datum(record), &mut out).ok().map(|()| out.output.bytes);
    }
    show(columns, &mut out).ok().map(|()| out.output.bytes).filter(|text| text != b"{}")
}

fn show<'a>(columns: impl IntoIterator<Item = (&'a str, Value<'a>)>, out: &mut Out) -> Result {
    out.put("{");
    for (name, value) in columns {
        out.key(name).and_then(|()| fields::show(value, out))?;
    }
    out.put("}");
    Ok(())
}
