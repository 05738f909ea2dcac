//! A matrix as text: our own, `numpy.savetxt`'s, and what pandas and spreadsheets save.
//!
//! It is read twice, in flat memory: once to find its shape and which lines and columns are no part
//! of it, and once for the numbers. Where two readings fit, none is chosen.

mod buffer;
mod fields;
mod layout;
mod number;
mod survey;
mod values;

use self::fields::Fields;
use self::layout::Layout;
use self::survey::Survey;
use self::values::Values;
use super::{ArrayFile, FileFormat, Input, Reading, Result, StoredArray};

/// What the user settles. The rest is told from the text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct TextOptions {
    pub first_line: Option<FirstLine>,
    pub first_column: Option<FirstColumn>,
    pub decimal: Option<Decimal>,
    /// Whether the numbers are to become float32, or narrower by way of it. They are then rounded
    /// straight to that, since by way of a double a few would come out one step off.
    pub is_single: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FirstLine {
    /// The columns' names
    Names,
    /// The numbers of rows and columns
    Size,
    /// A row like the others
    Values,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FirstColumn {
    /// The rows' numbers or names, which are left out
    Index,
    /// A column like the others
    Values,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    /// 0.5
    Point,
    /// 0,5
    Comma,
}

pub(super) fn open(mut input: Input, format: FileFormat, reading: &Reading) -> Result<ArrayFile> {
    let options = reading.text;
    let survey = Survey::take(Fields::new(input.fork()?, format, options)?, options.first_line)?;
    let layout = Layout::settle(&survey, options, &input)?;

    // numpy saves a vector as one column.
    let wants_matrix = reading.ty.is_some_and(|ty| ty.dimensions().len() > 1);
    let is_vector = layout.columns == 1 && !layout.has_size && !wants_matrix;
    let shape = if is_vector { vec![layout.rows] } else { vec![layout.rows, layout.columns] };
    let (name, array) = (input.name().to_owned(), StoredArray::new(layout.element_type, shape));
    let notes = survey.notes(layout.has_names).map(|note| format!("{name}: {note}")).collect();

    input.progress.hide();
    let mut values = Values::new(Fields::new(input, format, options)?, layout, options.is_single);
    let file = ArrayFile::of_pieces(&name, array, move |piece| values.next(piece))?;
    Ok(ArrayFile { notes, ..file })
}
