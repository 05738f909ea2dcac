//! Opens the inputs, and tells their formats.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::parallel::Jobs;
use super::words::in_file;
use crate::documents::{Chunk, Datum, MAX_DOCUMENT, Origin, Splitter};
use crate::files::table::Table;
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
}

pub enum Content {
    Text(Text),
    Matrix(Matrix),
    Table(Table),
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

impl Source {
    /// `tensor` chooses among named arrays. Also says whether the file is read as it is stored.
    fn open(path: &Path, tensor: Option<&str>) -> Result<(Self, bool)> {
        use FileFormat::{Bvecs, Fvecs, Ivecs, Npy, Npz, Safetensors};
        let mut input = Input::open_any(path)?;
        input.hide_progress();
        let (name, is_plain) = (input.name().to_owned(), input.compression().is_none() && is_file(path));
        let start = input.start(40)?;
        let matrix = |input, format| Matrix::open(input, format, tensor, MAX_DOCUMENT).map(Content::Matrix);
        let content = match (&start[..], FileFormat::of_path(path)) {
            // These have nothing at their start that tells them.
            (_, Some(format @ (Fvecs | Bvecs | Ivecs | Safetensors))) => matrix(input, format)?,
            ([0x93, b'N', b'U', b'M', ..], _) => matrix(input, Npy)?,
            ([b'P', b'K', 3, 4, ..], _) => matrix(input, Npz)?,
            ([b'P', b'A', b'R', b'1' | b'E', ..], _) => Content::Table(Table::parquet(input)?),
            ([b'A', b'R', b'R', b'O', b'W', b'1', ..], _) => Content::Table(Table::arrow_file(input)?),
            ([0xFF, 0xFF, 0xFF, 0xFF, ..], _) => Content::Table(Table::arrow_stream(input)?),
            _ => Content::Text(Text::open(input, &start)?),
        };
        let partitions =
            partitions::of(path)?.into_iter().map(|(name, value)| (name, datum_of(value))).collect();
        Ok((Self { file: File { name, partitions }.into(), content }, is_plain))
    }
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
                    "{}: this is not Parquet, Arrow, a binary matrix or JSON with an object for each row; it starts with {found:?}",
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
    waiting: Vec<(PathBuf, Option<Source>)>,
    tensor: Option<String>,
    /// Unknown if there is a pipe or a compressed file.
    pub total_bytes: Option<u64>,
}

impl Sources {
    pub fn open(
        paths: &[PathBuf],
        tensor: Option<&str>,
        mut check: impl FnMut(&mut Source) -> Result,
    ) -> Result<Self> {
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Error::Request("standard input can be read only once".to_owned()));
        }
        let (mut waiting, mut total_bytes) = (Vec::new(), Some(0));
        for path in paths {
            let (mut source, is_plain) = Source::open(path, tensor)?;
            check(&mut source)?;
            let len = path.metadata().ok().filter(|_| is_plain).map(|metadata| metadata.len());
            total_bytes = total_bytes.zip(len).map(|(total, len)| total + len);
            waiting.push((path.clone(), (waiting.is_empty() || !is_file(path)).then_some(source)));
        }
        Ok(Self { waiting, tensor: tensor.map(str::to_owned), total_bytes })
    }

    /// What `jobs` makes of each source in turn.
    pub fn jobs<J: Send + 'static>(
        self,
        mut jobs: impl FnMut(Source) -> Result<Jobs<J>> + Send + 'static,
    ) -> Jobs<J> {
        Box::new(self.waiting.into_iter().flat_map(move |(path, open)| {
            let open = open
                .map_or_else(|| Source::open(&path, self.tensor.as_deref()).map(|(source, _)| source), Ok);
            open.and_then(&mut jobs).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }
}
