//! Opens the inputs.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::parallel::Jobs;
use super::words::in_file;
use crate::cli::terminal;
use crate::documents::{Chunk, Datum, MAX_DOCUMENT, Origin, PIECE, Splitter};
use crate::files::csv::{self, Quotes};
use crate::files::folder::{self, Listing, Others};
use crate::files::pandas::RangeIndex;
use crate::files::table::{Runs, Table};
use crate::files::{Error, FileFormat, Input, Matrix, Result, is_file, partitions, unreadable};

/// One input that is open.
pub struct Source {
    pub file: Arc<File>,
    pub content: Content,
}

/// What all rows of an input share.
pub struct File {
    pub name: String,
    /// The columns that its folders stand for.
    pub partitions: Vec<(String, Datum)>,
    /// Whether all its values are text, whatever they were before it was saved.
    pub is_csv: bool,
    index: Option<RangeIndex>,
    /// Unknown for a pipe or a compressed file.
    bytes: Option<u64>,
}

pub enum Content {
    Text(Text),
    Matrix(Matrix),
    Table(Table),
    Csv(csv::Table),
}

/// JSON: plain records, or what Vespa reads and writes.
pub struct Text {
    name: String,
    /// What has been looked at, and is yet to be taken.
    ahead: VecDeque<Result<Chunk<'static>>>,
    splitter: Splitter<Input>,
    /// `None` if it is empty.
    pub origin: Option<Origin>,
}

/// What flags say of the inputs.
#[derive(Clone, Default)]
pub struct Hints {
    pub from: Option<FileFormat>,
    /// Chooses among named arrays.
    pub tensor: Option<String>,
    pub quotes: Quotes,
    /// Whether each row's place counts, as it does for its number and its row of a matrix.
    pub counts_rows: bool,
}

/// `paths`, with the files of each folder in its place.
pub fn files(
    paths: &[PathBuf],
    others: &Others,
    is_wanted: impl Fn(FileFormat) -> bool,
) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in paths {
        if path.as_os_str() == "-" || !path.is_dir() {
            all.push(path.clone());
            continue;
        }
        let Listing { files, unknown } = folder::list(path, others, &is_wanted)?;
        if let [first, more @ ..] = &unknown[..] {
            let more =
                if more.is_empty() { String::new() } else { format!(", with {} more like it", more.len()) };
            terminal::report(
                "warning",
                &format!("{} has no known format and is left out{more}", first.display()),
            );
        }
        all.extend(files);
    }
    Ok(all)
}

impl Source {
    pub fn open(path: &Path, hints: &Hints) -> Result<Self> {
        Self::of_input(path, Input::open_any(path)?, hints)
    }

    /// `input` is `path`, and is unread.
    pub fn of_input(path: &Path, mut input: Input, hints: &Hints) -> Result<Self> {
        input.progress.hide();
        let (name, is_plain) = (input.name().to_owned(), input.compression().is_none() && is_file(path));
        let (start, mut index) = (input.start(40)?, None);
        let content = match hints.from.or(FileFormat::tell(path, &mut input)?) {
            Some(format) if format.is_matrix() => {
                Content::Matrix(Matrix::open(input, format, hints.tensor.as_deref(), MAX_DOCUMENT)?)
            }
            Some(FileFormat::Arrow) if !start.starts_with(b"ARROW1") => {
                Content::Table(Table::arrow_stream(input)?)
            }
            Some(format @ (FileFormat::Parquet | FileFormat::Arrow)) => {
                let open = if format == FileFormat::Parquet { Table::parquet } else { Table::arrow_file };
                input.content()?;
                let table = open(input.fork()?)?;
                if let Some(range) = RangeIndex::of(&table.schema()) {
                    index = (Content::Table(open(input)?).count()? == range.rows).then_some(range);
                }
                Content::Table(table)
            }
            Some(format @ (FileFormat::Csv | FileFormat::Tsv)) => {
                let mut table = csv::Table::open(input, format, hints.quotes)?;
                table.keeps_empty_rows = hints.counts_rows;
                Content::Csv(table)
            }
            _ => Content::Text(Text::open(input, &start)?),
        };
        let partitions =
            partitions::of(path)?.into_iter().map(|(name, value)| (name, datum_of(value))).collect();
        let is_csv = matches!(content, Content::Csv(_));
        let bytes = path.metadata().ok().filter(|_| is_plain).map(|metadata| metadata.len());
        Ok(Self { file: File { name, partitions, is_csv, index, bytes }.into(), content })
    }
}

impl File {
    /// Rows of its table, with the index that only the metadata has.
    pub fn indexed(&self, rows: RecordBatch, first_row: u64) -> RecordBatch {
        self.index.as_ref().map(|index| index.added_to(&rows, first_row)).unwrap_or(rows)
    }
}

impl Content {
    /// Its rows. Text is read for that, and of Parquet only the footer.
    pub fn count(self) -> Result<u64> {
        let rows: Result<usize> = match self {
            Self::Matrix(matrix) => return Ok(matrix.rows()),
            Self::Text(text) => text.jobs(|chunk| chunk.records().len()).map(|job| Ok(job?.0)).sum(),
            Self::Csv(table) => chunks(table).map(|chunk| Ok(chunk?.len())).sum(),
            Self::Table(table) => {
                batches(table.runs(PIECE, |_| false)).map(|batch| Ok(batch?.0.num_rows())).sum()
            }
        };
        rows.map(|rows| rows as u64)
    }
}

pub fn chunks(mut table: csv::Table) -> impl Iterator<Item = Result<csv::Chunk>> + Send {
    std::iter::from_fn(move || table.next_chunk(PIECE, MAX_DOCUMENT).transpose())
}

/// Decodes on the thread that asks. Each batch comes with its first row, and its share of the file.
pub fn batches(runs: Runs) -> impl Iterator<Item = Result<(RecordBatch, u64, u64)>> + Send {
    let all = runs
        .flat_map(|run| run.map_or_else(|error| Box::new([Err(error)].into_iter()) as _, |run| run.batches));
    all.map(|batch| batch.map(|batch| (batch.rows, batch.first_row, batch.bytes)))
}

/// A folder's value is a number only if that loses nothing of its text.
fn datum_of(value: Option<String>) -> Datum {
    match value {
        None => Datum::Null,
        Some(text) => match text.parse::<i64>() {
            Ok(number) if number.to_string() == text => Datum::Integer(number.into()),
            _ => Datum::Text(text.into()),
        },
    }
}

impl Text {
    fn open(input: Input, start: &[u8]) -> Result<Self> {
        let (name, ahead) = (input.name().to_owned(), VecDeque::new());
        let mut text = Self { name, ahead, splitter: Splitter::new(input), origin: None };
        if let Some(first) = text.read().transpose()? {
            let found = String::from_utf8_lossy(start);
            text.origin = Some(Origin::of(&first).ok_or_else(|| {
                Error::File(format!(
                    "{}: this is not Parquet, Arrow, a binary matrix or JSON with an object for each row; it starts with {found:?}; for CSV under another name, feed takes --from csv or tsv",
                    text.name
                ))
            })?);
            text.ahead.push_back(Ok(first));
        }
        Ok(text)
    }

    fn read(&mut self) -> Option<Result<Chunk<'static>>> {
        let read = self.splitter.next_chunk().map_err(|error| unreadable(&self.name, &error));
        read.and_then(|chunk| chunk.map_err(in_file(&self.name))).transpose()
    }

    /// The chunk at `index`, which stays to be taken. A fault stays too, and is met in its turn.
    pub fn peek(&mut self, index: usize) -> Option<Result<&Chunk<'static>, &Error>> {
        if index == self.ahead.len() {
            let next = self.read()?;
            self.ahead.push_back(next);
        }
        self.ahead.get(index).map(Result::as_ref)
    }

    /// Each chunk with the memory that the work on it may take: a number of two bytes becomes a double.
    pub fn jobs<J>(mut self, job: impl Fn(Chunk<'static>) -> J + Send + 'static) -> Jobs<J> {
        let chunks = std::iter::from_fn(move || self.ahead.pop_front().or_else(|| self.read()));
        Box::new(chunks.map(move |chunk| {
            chunk.map(|chunk| {
                let size = 8 * chunk.size();
                (job(chunk), size)
            })
        }))
    }
}

/// All inputs, which have been looked at. Files are closed until it is their turn.
pub struct Sources {
    /// Each with the row groups to read, if it is Parquet.
    waiting: Vec<(PathBuf, Option<Source>, Range<usize>)>,
    hints: Hints,
    /// Unknown if there is a pipe or a compressed file.
    pub total_bytes: Option<u64>,
}

impl Sources {
    pub fn open(
        paths: &[PathBuf],
        tensor: Option<&str>,
        check: impl FnMut(&mut Source) -> Result,
    ) -> Result<Self> {
        Self::with_hints(paths, Hints { tensor: tensor.map(str::to_owned), ..Hints::default() }, check)
    }

    pub fn with_hints(
        paths: &[PathBuf],
        hints: Hints,
        mut check: impl FnMut(&mut Source) -> Result,
    ) -> Result<Self> {
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Error::Request("standard input can be read only once".to_owned()));
        }
        let (mut waiting, mut total_bytes) = (Vec::new(), Some(0));
        for path in paths {
            let mut source = Source::open(path, &hints)?;
            check(&mut source)?;
            total_bytes = total_bytes.zip(source.file.bytes).map(|(total, len)| total + len);
            waiting.push((
                path.clone(),
                (waiting.is_empty() || !is_file(path)).then_some(source),
                0..usize::MAX,
            ));
        }
        Ok(Self { waiting, hints, total_bytes })
    }

    /// The rows of them all, unless one can be read only once.
    pub fn count(&self) -> Result<Option<u64>> {
        let are_files = self.waiting.iter().all(|(path, ..)| is_file(path));
        are_files.then(|| self.waiting.iter().map(|(path, ..)| self.count_of(path)).sum()).transpose()
    }

    pub fn count_of(&self, path: &Path) -> Result<u64> {
        Source::open(path, &self.hints)?.content.count()
    }

    /// Keeps the inputs for whose places `groups` gives any, and of Parquet only those row groups.
    pub fn keep(&mut self, groups: impl Fn(usize) -> Option<Range<usize>>) {
        let all = std::mem::take(&mut self.waiting).into_iter().enumerate();
        self.waiting = all.filter_map(|(at, (path, open, _))| Some((path, open, groups(at)?))).collect();
    }

    /// What `jobs` makes of each source in turn.
    pub fn jobs<J: Send + 'static>(
        self,
        mut jobs: impl FnMut(Source) -> Result<Jobs<J>> + Send + 'static,
    ) -> Jobs<J> {
        Box::new(self.waiting.into_iter().flat_map(move |(path, open, groups)| {
            let mut open = open.map_or_else(|| Source::open(&path, &self.hints), Ok);
            if let Ok(Source { content: Content::Table(table), .. }) = &mut open {
                table.keep(groups);
            }
            open.and_then(&mut jobs).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }
}
