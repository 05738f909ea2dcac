//! What becomes of the rows: their counts, the bad ones, and what the user should know.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use super::json::{Json, write_string};
use crate::files::{Error, Output, Result, quoted};

/// Work that ends sooner than this shows no progress bar.
const QUIET: Duration = Duration::from_millis(500);
/// Every record may bring a new column to name.
const MAX_NOTES: usize = 100;

/// What is wrong with a row.
#[derive(Default)]
pub struct Problem {
    pub id: Option<String>,
    pub field: Option<String>,
    pub cause: String,
}

impl Problem {
    pub fn in_field(field: &str) -> impl FnOnce(String) -> Self {
        move |cause| Self { id: None, field: Some(field.to_owned()), cause }
    }

    pub fn with_id(self, id: &str) -> Self {
        Self { id: Some(id.to_owned()), ..self }
    }
}

impl From<String> for Problem {
    fn from(cause: String) -> Self {
        Self { cause, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    /// From 1.
    Line(u64),
    /// From 0.
    Row(u64),
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub written: u64,
    pub rejected: u64,
    /// Sound ones that have no place in the output.
    pub left_out: u64,
}

/// What a worker says of one piece of input.
pub struct Report {
    pub counts: Counts,
    /// The piece's share of its file.
    pub bytes: u64,
    /// By their subject.
    notes: BTreeMap<String, Option<String>>,
    /// The lines for the file of rejects, if there is one.
    rejects: Option<Vec<u8>>,
    failure: Option<String>,
}

impl Report {
    pub fn new(keeps_rejects: bool) -> Self {
        let (counts, bytes, notes, failure) = Default::default();
        Self { counts, bytes, notes, rejects: keeps_rejects.then(Vec::new), failure }
    }

    /// Ends this report, and starts the next.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.rejects.is_some()))
    }

    /// Words a note only the first time that its subject comes up.
    pub fn note(&mut self, subject: &str, note: impl FnOnce() -> Option<String>) {
        if self.notes.len() <= MAX_NOTES && !self.notes.contains_key(subject) {
            self.notes.insert(subject.to_owned(), note());
        }
    }

    /// Says whether the run goes on. `record` is the row's text, if it has any.
    pub fn reject(
        &mut self,
        file: &str,
        place: Place,
        problem: Problem,
        record: Option<&[u8]>,
    ) -> ControlFlow<()> {
        let Problem { id, field, cause } = problem;
        let (unit, number) = match place {
            Place::Line(line) => ("line", line),
            Place::Row(row) => ("row", row),
        };
        let known = [("id", id), ("field", field)].into_iter().filter_map(|(key, text)| Some((key, text?)));
        self.counts.rejected += 1;
        let Some(out) = &mut self.rejects else {
            let known: String = known.map(|(key, text)| format!(", {key} {}", quoted(&text))).collect();
            self.failure.get_or_insert(format!("{file}: {unit} {number}{known}: {cause}"));
            return ControlFlow::Break(());
        };
        out.extend(b"{\"file\":");
        write_string(file, out);
        out.extend(format!(",\"{unit}\":{number}").bytes());
        for (key, text) in known.chain([("reason", cause)]) {
            out.extend(format!(",\"{key}\":").bytes());
            write_string(&text, out);
        }
        if let Some(record) = record {
            let start = out.len();
            out.extend(b",\"record\":");
            if Json::of_record(record).and_then(|json| json.copy_to(out)).is_err() {
                out.truncate(start);
                out.extend(b",\"text\":");
                write_string(&String::from_utf8_lossy(record.trim_ascii()), out);
            }
        }
        out.extend(b"}\n");
        ControlFlow::Continue(())
    }
}

/// Takes the reports in order.
pub struct Tally {
    counts: Counts,
    rejects: Option<Output>,
    notes: BTreeSet<String>,
    warn: fn(&str),
    bytes: u64,
    total_bytes: Option<u64>,
    bar: Option<ProgressBar>,
    bar_due: Option<Instant>,
}

impl Tally {
    pub fn try_new(rejects: Option<&Path>, total_bytes: Option<u64>, warn: fn(&str)) -> Result<Self> {
        let (rejects, bar_due) = (rejects.map(Output::open).transpose()?, Some(Instant::now() + QUIET));
        let (counts, notes, bytes, bar) = Default::default();
        Ok(Self { counts, rejects, notes, warn, bytes, total_bytes, bar, bar_due })
    }

    /// For output that goes to the terminal, which a bar would garble.
    pub fn hide_progress(&mut self) {
        self.bar_due = None;
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Each note is shown once.
    pub fn note(&mut self, note: String) {
        if self.notes.len() > MAX_NOTES || self.notes.contains(&note) {
            return;
        }
        let shown = if self.notes.len() < MAX_NOTES { &note } else { "further warnings are not shown" };
        match &self.bar {
            Some(bar) => bar.suspend(|| (self.warn)(shown)),
            None => (self.warn)(shown),
        }
        self.notes.insert(note);
    }

    pub fn add(&mut self, Report { counts, bytes, notes, rejects, failure }: Report) -> Result {
        notes.into_values().flatten().for_each(|note| self.note(note));
        if let Some(failure) = failure {
            return Err(Error::File(failure));
        }
        if let (Some(file), Some(lines)) = (&mut self.rejects, rejects) {
            file.write(&lines)?;
        }
        self.counts.written += counts.written;
        self.counts.rejected += counts.rejected;
        self.counts.left_out += counts.left_out;
        self.bytes += bytes;
        self.show_progress();
        Ok(())
    }

    /// Puts the file of rejects in its place.
    pub fn finish(self) -> Result<Counts> {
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
