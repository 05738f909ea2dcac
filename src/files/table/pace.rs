//! Keeps a batch of Parquet from outgrowing memory.
//!
//! A batch has a fixed number of rows, and a row group's mean says nothing about its largest. So each
//! page is looked at before it is decoded, and one that could make the batch too large ends the
//! reader, which then starts again at that batch with fewer rows.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::files::Content;

/// What one column of a batch may take, and all of them together, unless that is a single row.
const MAX_COLUMN: usize = 16 << 20;
const MAX_BATCH: usize = 32 << 20;
/// A row that takes more than this when it is decoded fits no document.
const MAX_ROW: usize = 1 << 30;

/// What the columns of one reader share.
#[derive(Default)]
pub struct Pace {
    pub rows: usize,
    /// The rows that a batch should have, once a page has shown that.
    pub fewer: AtomicUsize,
    /// The batches so far.
    pub batches: AtomicUsize,
    /// The most that this batch takes: the sum of the columns' shares.
    pub size: AtomicUsize,
}

/// One row group, whose pages are watched.
pub struct Group {
    pub file: Arc<Content>,
    pub metadata: Arc<ParquetMetaData>,
    pub index: usize,
    pub pace: Arc<Pace>,
}

impl Group {
    pub fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>> {
        let chunk = self.metadata.row_group(self.index).column(leaf);
        let column = chunk.column_descr();
        let width = match column.physical_type() {
            Type::BOOLEAN => 1,
            Type::INT32 | Type::FLOAT => 4,
            Type::INT64 | Type::DOUBLE => 8,
            Type::INT96 | Type::BYTE_ARRAY => 16,
            Type::FIXED_LEN_BYTE_ARRAY => column.type_length().max(0) as usize,
        };
        Ok(Box::new(Watched {
            pages: SerializedPageReader::new(self.file.clone(), chunk, self.num_rows(), None)?,
            pace: self.pace.clone(),
            // With its two levels.
            width: width + 4,
            level_bits: (i16::BITS - column.max_rep_level().leading_zeros()) as usize,
            open_row: 0,
            batch: usize::MAX,
            held: 0,
            last: 0,
            share: 0,
        }))
    }
}

impl RowGroups for Group {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.index).num_rows().max(0) as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(Once(Some(self.pages(leaf)?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new([self.metadata.row_group(self.index)].into_iter())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.metadata
    }
}

struct Once(Option<Box<dyn PageReader>>);

impl Iterator for Once {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Once {}

struct Watched {
    pages: SerializedPageReader<Content>,
    pace: Arc<Pace>,
    /// The bytes of one value when it is decoded.
    width: usize,
    /// Those of a repetition level. None means that a row is one value.
    level_bits: usize,
    /// The values of the row that the last page ended in.
    open_row: usize,
    /// The batch that the last page was read for, and the bytes of that batch's pages after its first.
    batch: usize,
    held: usize,
    /// The most that a batch takes of the last page, and of any page that its batch may reach into.
    last: usize,
    share: usize,
}

impl Watched {
    fn weigh(&mut self, page: &Page) -> Result<()> {
        let (bytes, count) = (page.buffer(), page.num_values() as usize);
        let levels = match page {
            Page::DictionaryPage { .. } => return Ok(()),
            Page::DataPage { rep_level_encoding: Encoding::RLE, .. } => bytes.get(4..),
            Page::DataPage { .. } => None,
            Page::DataPageV2 { .. } => Some(&bytes[..]),
        };
        let longest = match levels {
            _ if self.level_bits == 0 => 1,
            Some(levels) => longest_row(levels, self.level_bits, count, &mut self.open_row),
            None => count,
        };
        let row = longest.saturating_mul(self.width);
        if row > MAX_ROW {
            return Err(ParquetError::General(format!("a row has {longest} values, more than any document")));
        }
        let (pace, batch) = (&self.pace, self.pace.batches.load(Relaxed));
        let is_same = std::mem::replace(&mut self.batch, batch) == batch;
        let (before, size) = (if is_same { self.share } else { self.last }, pace.rows.saturating_mul(row));
        (self.held, self.last) = (if is_same { self.held + bytes.len() } else { 0 }, size);
        let share = size.max(before).max(self.held);
        let all = (pace.size.load(Relaxed) - std::mem::replace(&mut self.share, share)).saturating_add(share);
        pace.size.store(all, Relaxed);

        // Each value may repeat all of the one before it. Few do, so the limit is wider.
        let repeated = if page.encoding() == Encoding::DELTA_BYTE_ARRAY { bytes.len() / 4 } else { 0 };
        let own = share.max(pace.rows.saturating_mul(repeated));
        let excess = own.div_ceil(MAX_COLUMN).max(all.div_ceil(MAX_BATCH));
        if excess > 1 && pace.rows > 1 {
            pace.fewer.store((pace.rows / (2 * excess)).max(1), Relaxed);
            return Err(ParquetError::General("the batch is too large".to_owned()));
        }
        Ok(())
    }
}

/// The most values in one row, by the first `count` repetition levels. A level of zero starts a row.
/// They are in runs, each of one value or of groups of eight that are packed.
fn longest_row(mut levels: &[u8], bits: usize, mut count: usize, open_row: &mut usize) -> usize {
    let mut longest = 1;
    let mut add = |is_start: bool, repeats: usize| {
        *open_row = if is_start { 1 } else { open_row.saturating_add(repeats) };
        longest = longest.max(*open_row);
    };
    while let (1.., Some(last)) = (count, levels.iter().take(5).position(|byte| byte & 0x80 == 0)) {
        let header =
            levels[..=last].iter().rev().fold(0, |header, byte| header << 7 | usize::from(byte & 0x7F));
        let (is_packed, len) = (header & 1 == 1, header >> 1);
        let (values, bytes) = if is_packed { (8 * len, bits * len) } else { (len, bits.div_ceil(8)) };
        let rest = &levels[last + 1..];
        let (run, values) = (&rest[..bytes.min(rest.len())], values.min(count));
        if is_packed {
            let bit = |at: usize| run[at / 8] >> (at % 8) & 1 == 1;
            (0..values.min(8 * run.len() / bits))
                .for_each(|value| add(!(value * bits..(value + 1) * bits).any(bit), 1));
        } else if values > 0 {
            add(run.iter().all(|&byte| byte == 0), values);
        }
        (levels, count) = (&rest[run.len()..], count - values);
    }
    longest
}

impl Iterator for Watched {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Watched {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        page.iter().try_for_each(|page| self.weigh(page)).map(|()| page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
