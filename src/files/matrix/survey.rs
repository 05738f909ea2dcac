//! The first reading: what kinds of fields the text has, and where.

use std::ops::{Add, AddAssign};

use super::fields::Fields;
use super::number::Field;
use super::{Decimal, FirstLine};
use crate::files::Result;

#[derive(Default)]
pub(super) struct Survey {
    pub separator: u8,
    /// The last of the leading lines that have only names. Those before it are titles.
    pub names: Option<Line>,
    /// The two lines after those.
    pub first: Option<Line>,
    pub second: Option<Line>,
    /// The lines after the first that are not empty, with their first fields and their others.
    pub later_lines: u64,
    pub heads: Tally,
    pub tails: Tally,
    /// The first line with nothing but empty fields, and how many there are.
    gaps: Option<(u64, u64)>,
    /// The first blank line that has rows on both sides.
    blank: Option<u64>,
    has_titles: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub number: u64,
    /// Up to its last field that is not empty.
    pub width: u64,
    pub head: Tally,
    pub tail: Tally,
    /// Whether the first field is empty, or the name that pandas gives to one that was.
    pub starts_unnamed: bool,
    /// Whether it starts as JSON or a literal does.
    pub is_tensor: bool,
    ends_empty: bool,
}

/// What a run of fields has in common. Empty ones do not count.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub fields: u64,
    pub integers: u64,
    pub floats: u64,
    pub names: u64,
    /// The first value, if they are integers that go up by one.
    pub counts_from: Option<i64>,
    pub has_negative: bool,
    pub exceeds_int64: bool,
    pub exceeds_uint64: bool,
    pub has_padded: bool,
    pub points: Marks,
    pub commas: Marks,
}

/// How far points or commas are known to be decimal.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Marks {
    #[default]
    Absent,
    MayGroup,
    Decimal,
}

impl Survey {
    pub fn take(mut fields: Fields, first_line: Option<FirstLine>) -> Result<Self> {
        let mut survey = Self { separator: fields.separator, ..Self::default() };
        let mut expected = 1;
        while fields.next_line()? {
            let blank = Some(expected).filter(|&expected| fields.line > expected);
            expected = fields.line + 1;
            let Some(line) = Line::read(&mut fields)? else { continue };
            if line.width == 0 {
                survey.gaps.get_or_insert((line.number, 0)).1 += 1;
            } else if survey.first.is_some() {
                survey.second.get_or_insert(line);
                survey.blank = survey.blank.or(blank);
                survey.later_lines += 1;
                survey.heads += line.head;
                survey.tails += line.tail;
            } else if match first_line {
                Some(FirstLine::Names) => survey.names.is_none() || line.all().are_names(),
                Some(FirstLine::Size | FirstLine::Values) => false,
                None => line.all().are_names(),
            } {
                survey.has_titles = survey.names.replace(line).is_some();
            } else {
                survey.first = Some(line);
            }
        }
        Ok(survey)
    }

    /// What is left out as layout, though it may stand for values that are missing: pandas writes
    /// NaN as an empty field, and in one column a row looks like any other line.
    pub fn notes(&self, has_names: bool) -> impl Iterator<Item = String> {
        let is_column = self.first.is_some_and(|first| first.width == 1);
        let gaps = self.gaps.map(|(line, count)| match count - 1 {
            0 => format!("line {line} has only empty fields and is left out"),
            more => format!("line {line} has only empty fields and is left out, with {more} more like it"),
        });
        let blank =
            self.blank.filter(|_| is_column).map(|line| format!("line {line} is blank and is left out"));
        let titles = self.names.filter(|_| is_column && self.has_titles);
        let titles =
            titles.map(|names| format!("the lines up to {} are text and are left out", names.number));
        let ends = self.first.filter(|first| first.ends_empty && !has_names);
        let ends = ends.map(|_| "the empty fields at the rows' ends are left out".to_owned());
        [gaps, blank, titles, ends].into_iter().flatten()
    }
}

impl Line {
    /// Nothing for a comment.
    fn read(fields: &mut Fields) -> Result<Option<Self>> {
        if !fields.next_field()? {
            return Ok(None);
        }
        let text = fields.field();
        let head = Tally::of(Field::of(text));
        let mut line = Self {
            number: fields.line,
            width: head.fields,
            head,
            tail: Tally::default(),
            ends_empty: false,
            starts_unnamed: matches!(text, b"" | b"Unnamed: 0"),
            is_tensor: ["[", "{", "tensor<", "tensor("]
                .iter()
                .any(|start| text.starts_with(start.as_bytes())),
        };
        let mut column = 1;
        loop {
            if let count @ 1.. = fields.pass_fractions(|_| true) {
                column += count;
                line.width = column;
                line.tail +=
                    Tally { fields: count, floats: count, points: Marks::Decimal, ..Tally::default() };
            }
            if !fields.next_field()? {
                break;
            }
            column += 1;
            if !fields.field().is_empty() {
                line.width = column;
                line.tail += Tally::of(Field::of(fields.field()));
            }
        }
        line.ends_empty = fields.ends_empty || column > line.width;
        Ok(Some(line))
    }

    pub fn all(&self) -> Tally {
        self.head + self.tail
    }
}

impl Tally {
    fn of(field: Field) -> Self {
        let one = Self { fields: 1, ..Self::default() };
        match field {
            Field::Empty => Self::default(),
            Field::Missing | Field::Other => one,
            Field::Name => Self { names: 1, ..one },
            Field::Integer { value, padded } => Self {
                integers: 1,
                counts_from: value.try_into().ok(),
                has_negative: value < 0,
                exceeds_int64: i64::try_from(value).is_err(),
                exceeds_uint64: value > u64::MAX.into(),
                has_padded: padded,
                ..one
            },
            Field::Float { mark, grouping } => {
                let marks = |own| match (mark == Some(own), grouping) {
                    (false, _) => Marks::Absent,
                    (true, true) => Marks::MayGroup,
                    (true, false) => Marks::Decimal,
                };
                Self { floats: 1, points: marks(Decimal::Point), commas: marks(Decimal::Comma), ..one }
            }
        }
    }

    pub fn are_integers(&self) -> bool {
        self.fields > 0 && self.integers == self.fields
    }

    pub fn are_floats(&self) -> bool {
        self.fields > 0 && self.floats == self.fields
    }

    pub fn are_numbers(&self) -> bool {
        self.integers + self.floats == self.fields
    }

    fn are_names(&self) -> bool {
        self.names == self.fields
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, next: Self) {
        let goes_on = |from: &i64| {
            next.fields == 0
                || next.counts_from.is_some_and(|own| from.checked_add_unsigned(self.fields) == Some(own))
        };
        self.counts_from = if self.fields == 0 { next.counts_from } else { self.counts_from.filter(goes_on) };
        self.fields += next.fields;
        self.integers += next.integers;
        self.floats += next.floats;
        self.names += next.names;
        self.has_negative |= next.has_negative;
        self.exceeds_int64 |= next.exceeds_int64;
        self.exceeds_uint64 |= next.exceeds_uint64;
        self.has_padded |= next.has_padded;
        self.points = self.points.max(next.points);
        self.commas = self.commas.max(next.commas);
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(mut self, next: Self) -> Self {
        self += next;
        self
    }
}
