//! Settles which lines and columns hold the matrix and how its numbers are written, or says what
//! the user must settle.

use super::survey::{Line, Marks, Survey, Tally};
use super::{Decimal, FirstColumn, FirstLine, TextOptions};
use crate::codec::ElementType;
use crate::files::{Input, Result};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The line of the first row.
    pub start: u64,
    pub rows: u64,
    /// Without the index.
    pub columns: u64,
    pub has_size: bool,
    pub has_names: bool,
    pub has_index: bool,
    pub decimal: Decimal,
    pub element_type: ElementType,
}

/// The rows, and the line above them.
struct Table {
    names: Option<Line>,
    has_size: bool,
    top: Line,
    rows: u64,
    heads: Tally,
    tails: Tally,
}

impl Layout {
    pub fn settle(survey: &Survey, options: TextOptions, input: &Input) -> Result<Self> {
        let table = table(survey, options, input)?;
        let has_index = match options.first_column {
            Some(column) => column == FirstColumn::Index,
            None => has_index(&table, input)?,
        };
        let (start, width) = (table.top.number, table.top.width);
        let columns = width - u64::from(has_index);
        if let Some(names) = table.names.filter(|names| names.width > width && survey.separator != b' ') {
            return Err(input.fault(format!(
                "line {} names {} columns, and line {start} has values in {width}; a value cannot be missing",
                names.number, names.width
            )));
        } else if columns == 0 {
            return Err(input.question("the index is the only column; leave out --first-column index"));
        }
        let values = if has_index { table.tails } else { table.heads + table.tails };
        let decimal =
            options.decimal.map_or_else(|| decimal(&values, survey.separator, &table, input), Ok)?;
        let element_type = match values {
            _ if !values.are_integers() => ElementType::Float64,
            Tally { exceeds_int64: false, .. } => ElementType::Int64,
            Tally { exceeds_uint64: false, has_negative: false, .. } => ElementType::UInt64,
            _ => ElementType::Float64,
        };
        Ok(Self {
            start,
            rows: table.rows,
            columns,
            has_size: table.has_size,
            has_names: table.names.is_some(),
            has_index,
            decimal,
            element_type,
        })
    }
}

fn table(survey: &Survey, options: TextOptions, input: &Input) -> Result<Table> {
    let given = options.first_line;
    let Survey { names, heads, tails, later_lines, .. } = *survey;
    if names.or(survey.first).is_some_and(|line| line.is_tensor) && given.is_none() {
        return Err(
            input.question("this looks like JSON or a literal, not a matrix; use --from json or literal")
        );
    }
    let Some(first) = survey.first else {
        return Err(input.fault(if names.is_some() {
            "the file has no row of numbers"
        } else {
            "the file is empty"
        }));
    };
    let role = match given {
        // The survey has set that line aside.
        Some(FirstLine::Names) => FirstLine::Values,
        Some(role) => role,
        None => role(survey, &first, input)?,
    };
    if role == FirstLine::Values {
        let (heads, tails) = (first.head + heads, first.tail + tails);
        return Ok(Table { names, has_size: false, top: first, rows: later_lines + 1, heads, tails });
    }
    let (has_size, has_index) = (role == FirstLine::Size, options.first_column == Some(FirstColumn::Index));
    let found = (later_lines, survey.second.map_or(0, |second| second.width));
    match (survey.second, size(&first)) {
        // word2vec's size does not count the words.
        (Some(_), Some(size)) if has_size && (size.0, size.1 + 1) == found && options.first_column.is_none() => {
            Err(input.question("the rows have one field more than the size; if that is a word, add --first-column index"))
        }
        (Some(top), size) if !has_size || size == Some(found) || (has_index && size == Some((found.0, found.1 - 1))) => {
            Ok(Table { names: (!has_size).then_some(first), has_size, top, rows: later_lines, heads, tails })
        }
        (_, Some((rows, columns))) => Err(input.fault(format!(
            "line {} gives the size as {rows} by {columns}, and {} rows of {} follow; the file is cut short or changed",
            first.number, found.0, found.1
        ))),
        (_, None) => Err(input.question(format!(
            "line {} is not the numbers of rows and columns; leave out --first-line size",
            first.number
        ))),
    }
}

fn size(line: &Line) -> Option<(u64, u64)> {
    let count = |tally: Tally| u64::try_from(tally.counts_from?).ok().filter(|&count| count > 0);
    count(line.head).zip(count(line.tail)).filter(|_| line.width == 2)
}

/// What the first line with a number in it is.
fn role(survey: &Survey, first: &Line, input: &Input) -> Result<FirstLine> {
    let (own, later, number) = (first.all(), survey.heads + survey.tails, first.number);
    let width = survey.second.map(|second| second.width);
    if let Some((rows, columns)) = size(first).filter(|_| survey.separator == b' ' && survey.names.is_none())
    {
        // A size is two integers, and so is a row of some matrices.
        let fits = width.is_none_or(|width| width == columns);
        if width.is_some() && fits && (columns != 2 || (later.are_floats() && rows == survey.later_lines)) {
            return Ok(FirstLine::Size);
        } else if fits && (rows >= survey.later_lines || later.are_floats()) {
            return Err(input.question(format!(
                "line {number} may be the size, {rows} by {columns}, or a row; use --first-line size or --first-line values"
            )));
        } else if width == Some(columns + 1) && survey.heads.names > 0 {
            return Err(input.question(format!(
                "line {number} may be a size, and the first column words; to leave out both, use --first-line size --first-column index"
            )));
        }
    }
    let is_numbered = first.tail.counts_from == Some(0);
    let is_alone = survey.second.is_none() && (own.counts_from != Some(0) || first.width == 1);
    if is_alone || survey.names.is_some_and(|names| names.width == first.width) {
        Ok(FirstLine::Values)
    } else if first.starts_unnamed && is_numbered && survey.second.is_some() {
        // As pandas heads an index and columns that have no names.
        Ok(FirstLine::Names)
    } else if own.counts_from == Some(0)
        || (first.head.names > 0 && is_numbered && first.width > 2)
        || (first.tail.are_integers() && survey.tails.are_floats())
        || (own.are_integers() && later.are_floats())
    {
        Err(input.question(format!(
            "line {number} may be a row, or the columns' numbers as pandas writes them; use --first-line names or --first-line values"
        )))
    } else {
        Ok(FirstLine::Values)
    }
}

/// An index is left out unasked only where it says nothing: unnamed, and counting the rows.
fn has_index(table: &Table, input: &Input) -> Result<bool> {
    let Table { names, has_size, top, rows, heads, tails } = *table;
    if has_size || top.width == 1 {
        return Ok(false);
    }
    let counts = matches!(heads.counts_from, Some(0 | 1)) && heads.fields == rows;
    // R gives that column no field at all.
    let is_unnamed =
        names.is_some_and(|names| names.starts_unnamed || (names.width > 1 && names.width + 1 == top.width));
    if is_unnamed && counts && names.is_some_and(|names| names.starts_unnamed) {
        return Ok(true);
    }
    let texts = heads.fields - heads.integers - heads.floats;
    let is_text = 2 * texts > rows && (texts > 1 || heads.names == 1);
    let what = if is_unnamed {
        "has no name"
    } else if is_text && tails.are_numbers() {
        "is text"
    } else if counts && rows > 1 + u64::from(heads.counts_from == Some(1)) {
        "counts the rows"
    } else if heads.are_integers() && tails.are_floats() && names.is_none() {
        "alone has integers"
    } else {
        return Ok(false);
    };
    Err(input.question(format!(
        "the first column {what}, so it may be an index; use --first-column index to leave it out, or --first-column values"
    )))
}

fn decimal(values: &Tally, separator: u8, table: &Table, input: &Input) -> Result<Decimal> {
    let doubt = |what: &str| Err(input.question(format!("{what}; use --decimal comma or --decimal point")));
    let looks_split = values.has_padded || table.names.is_some_and(|names| names.width == 1);
    match (values.points, values.commas) {
        (Marks::Absent | Marks::MayGroup, Marks::Decimal) => Ok(Decimal::Comma),
        (Marks::Absent | Marks::MayGroup, Marks::MayGroup) => {
            doubt("every comma has three digits after it, so it may be decimal or set off thousands")
        }
        (Marks::MayGroup, Marks::Absent) if separator == b';' => {
            doubt("every point has three digits after it, so beside semicolons it may set off thousands")
        }
        _ if separator == b',' && table.top.width == 2 && values.are_integers() && looks_split => {
            doubt("this may be two columns of integers, or one with decimal commas")
        }
        _ => Ok(Decimal::Point),
    }
}
