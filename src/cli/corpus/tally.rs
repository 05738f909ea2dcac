//! Takes the workers' reports in order: counts the rows, keeps the bad ones, and warns.

use std::collections::BTreeSet;
use std::path::Path;

use indicatif::HumanCount;
use serde_json::value::RawValue;

use super::words::{as_flag, in_file};
use crate::cli::terminal;
use crate::documents::{BadRow, MAX_NOTES, Note, Place, Report};
use crate::files::{Output, Progress, Result};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub written: u64,
    pub rejected: u64,
    /// Sound ones that have no place in the output.
    pub left_out: u64,
}

pub struct Tally {
    counts: Counts,
    rejects: Option<Output>,
    notes: BTreeSet<Note>,
    /// Whether the last page so far has a continuation token.
    continues: bool,
    bytes: u64,
    total_bytes: Option<u64>,
    pub progress: Progress,
}

impl Tally {
    pub fn try_new(rejects: Option<&Path>, total_bytes: Option<u64>) -> Result<Self> {
        let (rejects, progress) = (rejects.map(Output::open_beside).transpose()?, Progress::start());
        let (counts, notes, continues, bytes) = Default::default();
        Ok(Self { counts, rejects, notes, continues, bytes, total_bytes, progress })
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn warn(&self, warning: &str) {
        self.progress.without(|| terminal::report("warning", warning));
    }

    /// Each note is shown once. That the input is incomplete is shown after any number of others.
    pub fn note(&mut self, note: Note) {
        let is_shown = self.notes.len() < MAX_NOTES || matches!(note, Note::Degraded | Note::Continues);
        if self.notes.contains(&note) || (!is_shown && self.notes.len() > MAX_NOTES) {
            return;
        }
        self.warn(&if is_shown { note.worded(as_flag) } else { "further warnings are not shown".to_owned() });
        self.notes.insert(note);
    }

    /// `bytes` is the report's share of its `file`.
    pub fn add(&mut self, file: &str, bytes: u64, report: Report) -> Result {
        report.notes.into_iter().for_each(|note| self.note(note));
        self.counts.rejected += report.bad.len() as u64;
        let mut lines = Vec::new();
        for bad in report.bad {
            match self.rejects {
                Some(_) => write_reject(file, &bad, &mut lines),
                None => return Err(in_file(file)(bad.error)),
            }
        }
        self.rejects.iter_mut().try_for_each(|rejects| rejects.write(&lines))?;
        self.continues = report.continues.unwrap_or(self.continues);
        self.counts.written += report.written;
        self.counts.left_out += report.left_out;
        self.bytes += bytes;
        self.progress
            .show(self.bytes, self.total_bytes, || format!("{} documents", HumanCount(self.counts.written)));
        Ok(())
    }

    /// Puts the file of rejects in its place.
    pub fn finish(mut self) -> Result<Counts> {
        if self.continues {
            self.note(Note::Continues);
        }
        self.rejects.map_or(Ok(()), Output::finish).map(|()| self.counts)
    }
}

fn write_reject(file: &str, BadRow { error, record, .. }: &BadRow, out: &mut Vec<u8>) {
    let json = |text: &str| serde_json::Value::from(text).to_string();
    let mut members = vec![("file", json(file))];
    members.extend(error.place.map(|place| match place {
        Place::Line(line) => ("line", line.to_string()),
        Place::Row(row) => ("row", row.to_string()),
    }));
    let texts =
        [("id", error.id.clone()), ("field", error.field.clone()), ("reason", Some(error.cause(as_flag)))];
    members.extend(texts.into_iter().filter_map(|(key, text)| Some((key, json(&text?)))));
    members.extend(record.as_ref().map(|record| match serde_json::from_slice::<&RawValue>(record) {
        // In JSON a line can only end between its parts.
        Ok(sound) if sound.get().starts_with('{') => {
            ("record", sound.get().split(['\r', '\n']).map(str::trim_ascii).collect())
        }
        _ => ("text", json(&String::from_utf8_lossy(record.trim_ascii()))),
    }));
    for (index, (key, value)) in members.iter().enumerate() {
        out.extend(
            [if index == 0 { "{\"" } else { ",\"" }, key, "\":", value].iter().flat_map(|part| part.bytes()),
        );
    }
    out.extend(b"}\n");
}
