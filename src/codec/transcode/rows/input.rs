//! Rows as the caller holds them, and how they are cut apart.

use std::ops::Range;

use crate::codec::cells::prefetch;
use crate::codec::error::{Fault, Result};
use crate::codec::forms::RowShape;
use crate::codec::transcode::pass::Pass;

/// The input of many tensors, one after the other.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    pub(super) count: usize,
    data: &'a [u8],
    cut: Cut<'a>,
    labels: RowLabels<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Cut<'a> {
    Even,
    Blocks(&'a [u32]),
    Lengths(&'a [u32]),
    Apart(&'a [&'a [u8]]),
}

#[derive(Clone, Copy, Debug)]
enum RowLabels<'a> {
    Text(&'a [u8], &'a [u32]),
    Numbers(&'a [u32]),
}

/// The size of one row.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub bytes: usize,
    /// The first axis of a mapped array.
    pub blocks: Option<u64>,
    pub labels: usize,
}

impl<'a> Rows<'a> {
    /// Arrays of one shape, which is that of the plan's [`Array`](crate::codec::Array).
    pub fn dense(count: usize, data: &'a [u8]) -> Self {
        Self { count, data, cut: Cut::Even, labels: RowLabels::Numbers(&[]) }
    }

    /// Arrays with mapped dimensions. Each has its first axis here, and the others in the plan.
    /// With no labels, each row's blocks are numbered.
    pub fn mapped(block_counts: &'a [u32], data: &'a [u8]) -> Self {
        Self { cut: Cut::Blocks(block_counts), ..Self::dense(block_counts.len(), data) }
    }

    /// Encoded tensors of these lengths in bytes.
    pub fn encoded(lengths: &'a [u32], data: &'a [u8]) -> Self {
        Self { cut: Cut::Lengths(lengths), ..Self::dense(lengths.len(), data) }
    }

    /// Encoded tensors that each lie in a place of their own.
    pub fn apart(tensors: &'a [&'a [u8]]) -> Self {
        Self { cut: Cut::Apart(tensors), ..Self::dense(tensors.len(), &[]) }
    }

    /// Gives the labels of all rows: their UTF-8 with nothing between, and each one's length.
    pub fn with_labels(self, text: &'a [u8], lengths: &'a [u32]) -> Self {
        Self { labels: RowLabels::Text(text, lengths), ..self }
    }

    /// Gives the labels of all rows as numbers.
    pub fn with_label_numbers(self, numbers: &'a [u32]) -> Self {
        Self { labels: RowLabels::Numbers(numbers), ..self }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Checks all lengths against their buffers and the plan.
    pub(super) fn check(&self, pass: &mut Pass) -> Result<RowShape> {
        let sum = |numbers: &[u32]| numbers.iter().map(|&number| u64::from(number)).sum::<u64>();
        let len = self.data.len() as u64;
        let shape = match self.cut {
            Cut::Lengths(_) | Cut::Apart(_) => Some(RowShape::default()),
            Cut::Even if self.count == 0 => Some(RowShape::default()),
            Cut::Even if !len.is_multiple_of(self.count as u64) => {
                let (group, holder) = (self.count as u64, "rows of one shape".to_owned());
                return Err(Fault::Remainder { what: "bytes", found: len, group, holder }.in_field("data"));
            }
            Cut::Even => pass.row_shape(Some(len / self.count as u64))?,
            Cut::Blocks(_) => pass.row_shape(None)?,
        };
        let mut shape =
            shape.ok_or_else(|| Fault::Invalid("are required for encoded rows").in_field("lengths"))?;

        let (bytes, labels) = match self.cut {
            Cut::Even => (shape.bytes * self.count as u64, 0),
            Cut::Blocks(counts) => {
                (sum(counts).saturating_mul(shape.bytes), sum(counts).saturating_mul(shape.labels))
            }
            Cut::Lengths(lengths) => (sum(lengths), 0),
            Cut::Apart(_) => (0, 0),
        };
        expect("data", "bytes", len, bytes)?;
        let given = match self.labels {
            RowLabels::Numbers(numbers) => numbers.len(),
            RowLabels::Text(text, lengths) => {
                expect("label_text", "bytes", text.len() as u64, sum(lengths))?;
                lengths.len()
            }
        };
        match given {
            0 => shape.labels = 0,
            _ => expect("labels", "labels", given as u64, labels)?,
        }
        Ok(shape)
    }

    #[inline]
    pub(super) fn row(&self, row: usize, shape: RowShape) -> Row {
        match self.cut {
            Cut::Even => Row { bytes: shape.bytes as usize, blocks: None, labels: 0 },
            Cut::Lengths(lengths) => Row { bytes: lengths[row] as usize, blocks: None, labels: 0 },
            Cut::Apart(tensors) => Row { bytes: tensors[row].len(), blocks: None, labels: 0 },
            Cut::Blocks(counts) => {
                let blocks = u64::from(counts[row]);
                let (bytes, labels) = ((blocks * shape.bytes) as usize, (blocks * shape.labels) as usize);
                Row { bytes, blocks: Some(blocks), labels }
            }
        }
    }

    /// The input of the next `rows`, which have `bytes` in all. If they lie apart, it is `joined`.
    #[inline]
    pub(super) fn peek<'b>(&self, rows: Range<usize>, bytes: usize, joined: &'b mut Vec<u8>) -> &'b [u8]
    where
        'a: 'b,
    {
        let Cut::Apart(tensors) = self.cut else { return &self.data[..bytes] };
        joined.clear();
        for row in rows {
            // The CPU cannot foresee where the next ones lie.
            if let Some(later) = tensors.get(row + 4) {
                (0..later.len().min(tensors[row].len())).step_by(64).for_each(|at| prefetch(later, at));
            }
            joined.extend_from_slice(tensors[row]);
        }
        joined
    }

    /// Moves past `bytes` of input, and returns them if they are those of the one `row`.
    #[inline]
    pub(super) fn take(&mut self, row: usize, bytes: usize) -> &'a [u8] {
        match self.cut {
            Cut::Apart(tensors) => tensors[row],
            _ => self.data.split_off(..bytes).expect("the lengths were summed"),
        }
    }

    /// Takes the next label, and gives it to `take`.
    #[inline]
    pub(super) fn next_label(&mut self, take: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        match &mut self.labels {
            RowLabels::Numbers(numbers) => {
                let number = numbers.split_off_first().expect("the labels were counted");
                take(itoa::Buffer::new().format(*number))
            }
            RowLabels::Text(text, lengths) => {
                let len = lengths.split_off_first().expect("the labels were counted");
                let label = text.split_off(..*len as usize).expect("their lengths were summed");
                take(str::from_utf8(label).map_err(|_| Fault::NotUtf8("a label").in_field("labels"))?)
            }
        }
    }

    /// Passes over the next `count` labels.
    pub(super) fn skip_labels(&mut self, count: usize) {
        match &mut self.labels {
            RowLabels::Numbers(numbers) => *numbers = &numbers[count..],
            RowLabels::Text(text, lengths) => {
                *text = &text[lengths[..count].iter().map(|&len| len as usize).sum()..];
                *lengths = &lengths[count..];
            }
        }
    }
}

fn expect(field: &'static str, what: &'static str, found: u64, expected: u64) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Fault::Count { what, found, expected, holder: "the sum of the rows".to_owned() }.in_field(field))
}
