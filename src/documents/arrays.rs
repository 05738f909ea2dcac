//! Arrays that travel as bytes beside records of JSON, so that no number has to be printed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::error::{Error, Reason, Result, invalid};
use super::limits::{MAX_DEPTH, Room};
use super::values::{Datum, Tensor};
use crate::codec::{self, ElementType, Labels};
use crate::escape::quoted;

/// Each is looked for among its record's members.
const MAX_IN_RECORD: usize = 1024;

/// The arrays that some records have under one name.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArrayColumn<'a> {
    /// That of the records' member.
    pub name: &'a str,
    /// With none, each array is binary data.
    pub element_type: Option<ElementType>,
    /// The records that have an array, in order. With none listed, it is the first ones.
    pub rows: &'a [u32],
    /// Axis 0 of each array.
    pub lengths: &'a [u32],
    /// The further axes.
    pub shape: &'a [u32],
    /// Little-endian, one array after the other.
    pub data: &'a [u8],
    /// Equally many labels for each item of axis 0, with nothing between.
    pub label_text: &'a [u8],
    /// The bytes of each.
    pub label_lengths: &'a [u32],
    /// In place of those two.
    pub label_numbers: &'a [u32],
}

/// Gives out the arrays of some columns, record by record.
#[derive(Default)]
pub struct Arrays<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The next record of each column that has one, and the column.
    due: BinaryHeap<Reverse<(usize, usize)>>,
}

struct Cursor<'a> {
    rest: ArrayColumn<'a>,
    /// The bytes and the labels of one item of axis 0.
    item: (usize, usize),
}

fn unsound(column: &ArrayColumn, problem: &str) -> Error {
    Reason::Codec(codec::Reason::InvalidRequest).says(format!("the column {} {problem}", quoted(column.name)))
}

fn sum(numbers: &[u32]) -> usize {
    numbers.iter().map(|&number| number as usize).sum()
}

impl<'a> Arrays<'a> {
    /// Holds all lengths against their buffers.
    pub fn try_new(columns: impl IntoIterator<Item = ArrayColumn<'a>>) -> Result<Self> {
        let cursors = columns.into_iter().map(Cursor::try_new).collect::<Result<Vec<_>>>()?;
        let firsts = cursors.iter().enumerate().filter_map(|(at, own)| Some(Reverse((own.next_row(0)?, at))));
        Ok(Self { due: firsts.collect(), cursors })
    }

    /// Replaces `arrays` with those of a record. Records are asked for in order, from 0.
    pub(super) fn take(&mut self, row: usize, arrays: &mut Vec<(&'a str, Datum)>, room: &mut Room) -> Result {
        arrays.clear();
        let mut held = 0;
        while let Some(&Reverse((_, at))) = self.due.peek().filter(|due| due.0.0 == row) {
            let cursor = &mut self.cursors[at];
            if arrays.len() == MAX_IN_RECORD {
                let problem = format!("a record has more than the limit of {MAX_IN_RECORD} arrays");
                return Err(Reason::LimitExceeded.says(problem));
            }
            arrays.push((cursor.rest.name, cursor.take(&mut held, room)?));
            self.due.pop();
            self.due.extend(cursor.next_row(row + 1).map(|row| Reverse((row, at))));
        }
        Ok(())
    }

    /// Fails if an array is left after the last record.
    pub(super) fn check_all_taken(&self) -> Result {
        self.due.peek().map_or(Ok(()), |&Reverse((row, at))| {
            Err(unsound(&self.cursors[at].rest, &format!("has an array for record {row}, and there is none")))
        })
    }
}

impl<'a> Cursor<'a> {
    fn try_new(column: ArrayColumn<'a>) -> Result<Self> {
        let ArrayColumn { element_type, rows, lengths, shape, data, .. } = column;
        let size = element_type.map_or(1, ElementType::size);
        let bytes = shape.iter().fold(size, |bytes, &len| bytes.saturating_mul(len as usize));
        let (items, labels) = (sum(lengths), column.label_lengths.len() + column.label_numbers.len());
        let each = labels.checked_div(items).unwrap_or(0);
        let problem = if !rows.is_empty() && (rows.len() != lengths.len() || !rows.is_sorted_by(|a, b| a < b))
        {
            "must list a row for each of its lengths, in ascending order"
        } else if shape.len() >= MAX_DEPTH {
            "has too many axes"
        } else if items.saturating_mul(bytes) != data.len() {
            "has more or less data than its lengths and its shape take"
        } else if element_type.is_none() && (labels > 0 || !shape.is_empty()) {
            "has a shape or labels, and no element type"
        } else if sum(column.label_lengths) != column.label_text.len() {
            "has more or less label text than its label lengths take"
        } else if !column.label_lengths.is_empty() && !column.label_numbers.is_empty() {
            "has labels both as text and as numbers"
        } else if each * items != labels {
            "must have equally many labels for each item of axis 0"
        } else {
            return Ok(Self { rest: column, item: (bytes, each) });
        };
        Err(unsound(&column, problem))
    }

    fn next_row(&self, default: usize) -> Option<usize> {
        let listed = self.rest.rows.first().map(|&row| row as usize);
        (!self.rest.lengths.is_empty()).then(|| listed.unwrap_or(default))
    }

    /// It fails only if memory is short. `held` counts that of the record's arrays.
    fn take(&mut self, held: &mut usize, room: &mut Room) -> Result<Datum> {
        const CHECKED: &str = "the lengths were summed";
        let (rest, (bytes, labels)) = (&mut self.rest, self.item);
        rest.rows.split_off_first();
        let len = *rest.lengths.split_off_first().expect(CHECKED) as usize;
        let data = rest.data.split_off(..len * bytes).expect(CHECKED);
        let numbers = rest.label_numbers.split_off(..len * labels).unwrap_or_default();
        let lengths = rest.label_lengths.split_off(..len * labels).unwrap_or_default();
        let mut text = rest.label_text.split_off(..sum(lengths)).expect(CHECKED);
        // The elements are copied into a buffer of their exact size, which needs no spare room.
        *held += data.len() / 2 + text.len() + 20 * len * labels;
        room.cover(*held)?;
        let Some(element_type) = rest.element_type else { return Ok(Datum::Bytes(data.to_vec())) };
        let mut all = Labels::with_capacity(len * labels, text.len() + 5 * numbers.len());
        numbers.iter().for_each(|&number| all.push_number(number.into()));
        for &len in lengths {
            match str::from_utf8(text.split_off(..len as usize).expect(CHECKED)) {
                Ok(label) => all.push(label),
                Err(_) => return Ok(Datum::Unreadable(invalid("a label is not UTF-8"))),
            }
        }
        let shape = [len as u64].into_iter().chain(rest.shape.iter().map(|&len| len.into())).collect();
        let tensor = Tensor::try_new(element_type, shape, data.to_vec(), Some(all).filter(|_| labels > 0));
        Ok(tensor.map_or_else(Datum::Unreadable, |tensor| Datum::Tensor(tensor.into())))
    }
}
