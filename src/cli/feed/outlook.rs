//! Checks all inputs before any output: the headings of tables, and the start of text.

use super::plan::Plan;
use crate::cli::corpus::source::{Content, File, Source, Text};
use crate::cli::corpus::words::{failure, in_file};
use crate::cli::knobs::{FeedKeys, Given};
use crate::documents::{Note, Origin, SAMPLE, Unseen};
use crate::files::{Error, Result};

pub struct Outlook<'a> {
    plan: &'a Plan,
    keys: &'a Given<FeedKeys>,
    has_ids: bool,
    unseen: Unseen<'a>,
    /// The bytes of text that have been looked at.
    sampled: usize,
    /// The first file of text.
    text: Option<String>,
    notes: Vec<Note>,
    pub matrices: Vec<String>,
    pub matrix_rows: u64,
}

impl<'a> Outlook<'a> {
    /// With `has_ids`, a file gives the keys of matrices.
    pub fn new(plan: &'a Plan, keys: &'a Given<FeedKeys>, has_ids: bool) -> Self {
        let (sampled, text, notes, matrices, matrix_rows) = Default::default();
        Self {
            plan,
            keys,
            has_ids,
            unseen: Unseen::new(&plan.mapping),
            sampled,
            text,
            notes,
            matrices,
            matrix_rows,
        }
    }

    pub fn add(&mut self, source: &mut Source) -> Result {
        let name = &source.file.name;
        self.check_flags(&source.content).map_err(|cause| Error::Request(format!("{name}: {cause}")))?;
        if let Content::Text(text) = &mut source.content {
            if text.origin.is_some_and(|origin| origin != Origin::Vespa) {
                self.plan.mapping.ids().map_err(in_file(name))?;
            }
            return self.sample(&source.file, text);
        }
        let Some(mut heading) = self.plan.heading(source)? else { return Ok(()) };
        self.unseen.add_table(&heading);
        heading.notes.retain(|note| !self.notes.contains(note));
        self.notes.append(&mut heading.notes);
        if let Content::Matrix(matrix) = &source.content {
            self.matrices.push(source.file.name.clone());
            self.matrix_rows = self.matrix_rows.saturating_add(matrix.rows());
        }
        Ok(())
    }

    fn check_flags(&self, content: &Content) -> Result<(), &'static str> {
        let chooses = ["id", "group", "root"].iter().any(|key| self.keys.has(key));
        match content {
            Content::Text(Text { origin: None, .. }) => Ok(()),
            Content::Text(Text { origin: Some(Origin::Vespa | Origin::Pyvespa), .. })
                if self.plan.counts_rows() && !self.keys.has("root") =>
            {
                Err("these are whole documents, so --column and --number-rows do not apply")
            }
            Content::Text(Text { origin: Some(Origin::Vespa), .. })
                if chooses || self.has_ids || self.keys.has("namespace") =>
            {
                Err(
                    "Vespa's documents have their ids, so --id, --ids, --group, --root and --namespace do not apply",
                )
            }
            Content::Text(Text { origin: Some(Origin::Pyvespa), .. })
                if chooses && !self.keys.has("root") =>
            {
                Err(
                    "pyvespa's documents have their keys and groups; to make others of their fields, add --root fields",
                )
            }
            Content::Matrix(_) if self.keys.has("id") => Err("a matrix has no column of ids; use --ids FILE"),
            Content::Text(_) | Content::Table(_) | Content::Csv(_) if self.has_ids => {
                Err("--ids is for a matrix; use --id COLUMN")
            }
            _ => Ok(()),
        }
    }

    /// Looks for the columns that the mapping names, and stops as soon as it has seen them.
    fn sample(&mut self, file: &File, text: &mut Text) -> Result {
        self.text.get_or_insert_with(|| file.name.clone());
        for index in 0.. {
            if self.unseen.is_settled() || self.sampled >= SAMPLE {
                break;
            }
            let Some(chunk) = text.peek(index).transpose().map_err(Error::clone)? else { break };
            let beside = file
                .partitions
                .iter()
                .map(|(name, _)| name)
                .chain(self.plan.columns.iter().map(|(name, _)| name));
            self.unseen.add_records(chunk, beside.map(String::as_str));
            self.sampled += chunk.size();
        }
        Ok(())
    }

    /// Gives the warnings about the tables' columns.
    pub fn finish(self) -> Result<Vec<Note>> {
        let is_all_read = self.sampled < SAMPLE;
        let within = if is_all_read { String::new() } else { format!("in the first {} MiB, ", SAMPLE >> 20) };
        let checked = self.unseen.check(is_all_read).map_err(|error| error.after(within));
        checked.map(|()| self.notes).map_err(|error| match &self.text {
            Some(name) => in_file(name)(error),
            None => failure(error),
        })
    }
}
