//! The share of the inputs that `--shard` takes.
//!
//! The inputs are a row of units: the row groups of Parquet, and any other file as a whole. A shard
//! has those whose middle lies in its part of all their bytes. So each run finds its share from the
//! same files alone, and the shards' feeds, one after the other, are the whole feed.

use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use crate::cli::corpus::source::{Content, Source, Sources};
use crate::cli::terminal::{self, counted};
use crate::files::{Result, unreadable};

#[derive(Clone, Copy)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some(_) => Err("shards are counted from 0, so the index must be less than the count"),
            None => Err("expected INDEX/COUNT, as in 3/16"),
        }
    }
}

struct Unit {
    /// Its file's place among the inputs, and its own among that file's row groups.
    input: usize,
    group: usize,
    bytes: u64,
    /// Unknown where only reading it can tell.
    rows: Option<u64>,
    is_matrix: bool,
}

/// The units of the inputs so far.
pub struct Units<'a> {
    paths: &'a [PathBuf],
    next: usize,
    all: Vec<Unit>,
}

/// What comes before a shard, and takes keys and rows of matrices with it.
#[derive(Clone, Copy, Default)]
pub struct Before {
    /// Zero unless each row's place counts.
    pub rows: u64,
    pub matrix_rows: u64,
}

#[derive(Clone, Copy)]
pub struct Share {
    pub before: Before,
    /// Whether it ends where the inputs do.
    pub is_last: bool,
}

impl<'a> Units<'a> {
    pub fn new(paths: &'a [PathBuf]) -> Self {
        Self { paths, next: 0, all: Vec::new() }
    }

    /// To be called for each input in turn.
    pub fn add(&mut self, source: &Source) -> Result {
        let (input, is_matrix) = (self.next, matches!(source.content, Content::Matrix(_)));
        self.next += 1;
        let sizes = match &source.content {
            Content::Table(table) if let Some(groups) = table.groups() => {
                groups.map(|(rows, bytes)| (Some(rows), bytes)).collect()
            }
            content => {
                let file =
                    self.paths[input].metadata().map_err(|error| unreadable(&source.file.name, &error))?;
                vec![(
                    if let Content::Matrix(matrix) = content { Some(matrix.rows()) } else { None },
                    file.len(),
                )]
            }
        };
        let unit = |(group, (rows, bytes))| Unit { input, group, bytes, rows, is_matrix };
        self.all.extend(sizes.into_iter().enumerate().map(unit));
        Ok(())
    }

    fn range_of(&self, Shard { index, count }: Shard) -> Range<usize> {
        let weight = |unit: &Unit| u128::from(unit.bytes.max(1));
        let (total, mut end) = (self.all.iter().map(weight).sum::<u128>(), 0);
        let owner = |unit| {
            end += weight(unit);
            (2 * end - weight(unit)) * u128::from(count) / (2 * total)
        };
        let owners: Vec<_> = self.all.iter().map(owner).collect();
        owners.partition_point(|&owner| owner < index.into())
            ..owners.partition_point(|&owner| owner <= index.into())
    }

    /// Leaves in `sources` only what is this shard's. With `counts_rows`, the text before it is read.
    pub fn choose(self, shard: Shard, sources: &mut Sources, counts_rows: bool) -> Result<Share> {
        let range = self.range_of(shard);
        let (own, mut before) = (&self.all[range.clone()], Before::default());
        if own.is_empty() {
            let units = counted(self.all.len() as u64, "piece");
            let warning = format!(
                "this shard is empty: the inputs are {units}, since only Parquet is cut, into its row groups"
            );
            terminal::report("warning", &warning);
        } else {
            for unit in &self.all[..range.start] {
                if counts_rows {
                    let rows = unit.rows.map_or_else(|| sources.count_of(&self.paths[unit.input]), Ok)?;
                    before.rows = before.rows.saturating_add(rows);
                }
                let rows = unit.rows.filter(|_| unit.is_matrix).unwrap_or(0);
                before.matrix_rows = before.matrix_rows.saturating_add(rows);
            }
        }
        sources.keep(|input| {
            let (start, end) = (
                own.partition_point(|unit| unit.input < input),
                own.partition_point(|unit| unit.input <= input),
            );
            (start < end).then(|| own[start].group..own[end - 1].group + 1)
        });
        sources.total_bytes =
            sources.total_bytes.and(own.iter().try_fold(0u64, |sum, unit| sum.checked_add(unit.bytes)));
        Ok(Share { before, is_last: range.end == self.all.len() })
    }
}
