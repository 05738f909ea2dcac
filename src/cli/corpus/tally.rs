//! Takes the workers' reports in order: counts the rows, keeps the bad ones, and warns.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::value::RawValue;

use super::words::{as_flag, in_file};
use crate::cli::terminal;
use crate::documents::{BadRow, MAX_NOTES, Note, Place, Report};
use crate::files::{Output, Result};

/// Work that ends sooner than this shows no progress bar.
const QUIET: Duration = Duration::from_millis(500);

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
    bar: Option<ProgressBar>,
    bar_due: Option<Instant>,
}

impl Tally {
    pub fn try_new(rejects: Option<&Path>, total_bytes: Option<u64>) -> Result<Self> {
        let (rejects, bar_due) =
            (rejects.map(Output::open_beside).transpose()?, Some(Instant::now() + QUIET));
        let (counts, notes, continues, bytes, bar) = Default::default();
        Ok(Self { counts, rejects, notes, continues, bytes, total_bytes, bar, bar_due })
    }

    /// For output that goes to the terminal, which a bar would garble.
    pub fn hide_progress(&mut self) {
        self.bar_due = None;
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn warn(&self, warning: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| terminal::report("warning", warning)),
            None => terminal::report("warning", warning),
        }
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
        self.show_progress();
        Ok(())
    }

    /// Puts the file of rejects in its place.
    pub fn finish(mut self) -> Result<Counts> {
        if self.continues {
            self.note(Note::Continues);
        }
        self.rejects.map_or(Ok(()), Output::finish).map(|()| self.counts)
    }

    /// The bar draws itself only where standard error is a terminal.
    fn show_progress(&mut self) {
        if self.bar_due.take_if(|due| *due <= Instant::now()).is_some() {
            let (bar, template) = match self.total_bytes {
                Some(total) => (ProgressBar::new(total), "{spinner} {wide_bar} {percent}%, {msg}"),
                None => (ProgressBar::no_length(), "{spinner} {msg}"),
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            self.bar = Some(bar.with_style(style).with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_message(format!("{} documents", HumanCount(self.counts.written)));
            bar.set_position(self.bytes);
        }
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
