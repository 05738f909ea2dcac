//! A table as text. Every column is strings, and an empty field is a null.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema};
use memchr::memchr_iter;

use super::header::{Header, is_empty};
use super::reader::{Fields, MAX_COLUMNS, Record};
use super::{Quotes, SAMPLE, Text};
use crate::files::{Content, Error, FileFormat, Input, Result, quoted, unreadable};

pub struct Table {
    name: String,
    header: Arc<Header>,
    text: Box<dyn Read + Send>,
    /// What has been read of the next record, and the line on which that starts.
    pending: Vec<u8>,
    line: u64,
    has_ended: bool,
    /// Whether a line with no value is a row, as it has to be where rows are counted.
    pub keeps_empty_rows: bool,
}

/// Whole records, which are yet to be parsed.
pub struct Chunk {
    header: Arc<Header>,
    text: Vec<u8>,
    /// Each with its line.
    records: Vec<(Record, u64)>,
}

/// Parsed records.
pub struct Rows {
    /// A bad row has only nulls.
    pub table: RecordBatch,
    /// The bad rows by their numbers in the chunk, with their causes.
    pub bad: Vec<(usize, String)>,
}

impl Table {
    pub fn open(input: Input, format: FileFormat, quotes: Quotes) -> Result<Self> {
        let (name, mut text) = (input.name().to_owned(), Text::open(input)?);
        let header = Header::read(&text.sample, (format == FileFormat::Tsv).then_some(b'\t'), quotes)
            .map_err(|cause| Error::File(format!("{name}: {cause}")))?;
        let line =
            1 + text.sample.drain(..header.len).filter(|&byte| byte == header.dialect.end()).count() as u64;
        let (header, text) = (header.into(), Box::new(text.into_reader()));
        Ok(Self { name, header, text, pending: Vec::new(), line, has_ended: false, keeps_empty_rows: false })
    }

    /// Whether an unread input has names, and a column that is mostly text, and so is no matrix.
    pub fn is_in(input: &mut Input, format: FileFormat) -> Result<bool> {
        let start =
            Input::of_content(input.name().to_owned().as_str(), Content::of_bytes(&input.start(SAMPLE)?));
        let Ok(mut table) = Self::open(start, format, Quotes::default()) else { return Ok(false) };
        let Some(chunk) = table.next_chunk(SAMPLE, usize::MAX)? else { return Ok(false) };
        let is_text = |text: &str| {
            !text.split([' ', '\t', ',']).all(|part| part.is_empty() || part.parse::<f64>().is_ok())
        };
        let rows = chunk.parse(0..chunk.len(), |_| true).table;
        let has_text = rows.columns().iter().any(|column| {
            let texts =
                arrow_array::cast::as_string_array(column).iter().flatten().filter(|text| is_text(text));
            2 * texts.count() > rows.num_rows()
        });
        Ok(has_text && table.header.names.iter().all(|name| is_text(name)))
    }

    /// Whether it has not even names, as Spark writes a part with no rows.
    pub fn is_blank(&self) -> bool {
        self.header.names.is_empty()
    }

    /// Its columns with no rows.
    pub fn no_rows(&self) -> RecordBatch {
        Chunk { header: self.header.clone(), text: Vec::new(), records: Vec::new() }
            .parse(0..0, |_| true)
            .table
    }

    /// About `piece` bytes of records, each of which may have `most`.
    pub fn next_chunk(&mut self, piece: usize, most: usize) -> Result<Option<Chunk>> {
        let dialect = self.header.dialect;
        while !self.has_ended {
            let mut text = std::mem::take(&mut self.pending);
            if text.len() > most {
                return Err(Error::File(format!(
                    "{}: line {}: the row is larger than the limit of {} MiB, or has a quote that is never closed; if no field is quoted, add --quotes none",
                    self.name,
                    self.line,
                    most >> 20
                )));
            }
            // A long record is scanned anew after each read, so the reads grow.
            let wanted = piece.max((text.len() / 2).min((most - text.len()).saturating_add(1)));
            text.reserve_exact(wanted);
            let read = self.text.by_ref().take(wanted as u64).read_to_end(&mut text);
            self.has_ended = read.map_err(|error| unreadable(&self.name, &error))? < wanted;
            let (mut records, mut at) = (Vec::new(), 0);
            while let Some((record, next)) = dialect.record(&text, at, self.has_ended) {
                let is_counted =
                    self.keeps_empty_rows && (!record.span.is_empty() || self.header.names.len() == 1);
                if is_counted || !is_empty(&text[record.span.clone()], dialect) {
                    records.push((record, self.line));
                }
                self.line += memchr_iter(dialect.end(), &text[at..next]).count() as u64;
                at = next;
            }
            self.pending = if at == 0 { std::mem::take(&mut text) } else { text.split_off(at) };
            if !records.is_empty() {
                return Ok(Some(Chunk { header: self.header.clone(), text, records }));
            }
        }
        Ok(None)
    }
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// The length of its text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// The line on which a record starts.
    pub fn line(&self, row: usize) -> u64 {
        self.records[row].1
    }

    pub fn record(&self, row: usize) -> &[u8] {
        &self.text[self.records[row].0.span.clone()]
    }

    /// Some records, with the columns that are `wanted`.
    pub fn parse(&self, rows: Range<usize>, wanted: impl Fn(&str) -> bool) -> Rows {
        let names = &self.header.names;
        let mut columns: Vec<_> = (names.iter().enumerate().filter(|(_, name)| wanted(name)))
            .map(|(index, _)| {
                (index, StringBuilder::with_capacity(rows.len(), self.text.len() / names.len()))
            })
            .collect();
        let (mut fields, mut bad) = (Fields::new(self.header.dialect), Vec::new());
        for row in rows.clone() {
            let fields = self.fields(row, &mut fields);
            let values = fields.as_ref().map_err(String::clone).and_then(|fields| {
                let not_text = |index: usize| {
                    format!("column {} is not UTF-8; save the file as UTF-8", quoted(&names[index]))
                };
                columns
                    .iter()
                    .map(|(index, _)| str::from_utf8(&fields[*index]).map_err(|_| not_text(*index)))
                    .collect()
            });
            let values: Vec<_> = values.map_err(|cause| bad.push((row, cause))).unwrap_or_default();
            for (at, (_, column)) in columns.iter_mut().enumerate() {
                column.append_option(values.get(at).filter(|value| !value.is_empty()));
            }
        }
        let (fields, arrays): (Vec<_>, Vec<_>) = (columns.into_iter())
            .map(|(index, mut column)| {
                (Field::new(&names[index], DataType::Utf8, true), Arc::new(column.finish()) as ArrayRef)
            })
            .unzip();
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let table = RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options);
        Rows { table: table.expect("each column has a value for each row"), bad }
    }

    /// Those of one record, which has one for each name.
    fn fields(&self, row: usize, fields: &mut Fields) -> Result<Vec<Cow<'_, [u8]>>, String> {
        let (record, names) = (self.record(row), &self.header.names);
        if let Some(fault) = self.records[row].0.fault {
            return Err(fault.words().to_owned());
        } else if names.len() > 1
            && record.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(record) == self.header.text
        {
            return Err(
                "this is the line of names again; give each file by itself, or their folder".to_owned()
            );
        }
        let fields =
            fields.of(record).ok_or_else(|| format!("the row has more than {MAX_COLUMNS} fields"))?;
        if fields.get(names.len()..).is_none_or(|more| more.iter().any(|field| !field.is_empty())) {
            return Err(format!(
                "the row has {} field{}, and the first line names {}; a field that holds a separator or a line end needs quotes",
                fields.len(),
                if fields.len() == 1 { "" } else { "s" },
                names.len()
            ));
        }
        Ok(fields)
    }
}
