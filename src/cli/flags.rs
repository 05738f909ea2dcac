//! The codec's names as values of flags.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::codec::{CellType, ElementType};
use crate::files::FileFormat;

pub fn cell_type() -> impl TypedValueParser<Value = CellType> {
    one_of(CellType::ALL.map(|value| (value.name(), value)))
}

pub fn element_type() -> impl TypedValueParser<Value = ElementType> {
    one_of(ElementType::ALL.map(|value| (value.name(), value)))
}

pub fn written_format() -> impl TypedValueParser<Value = FileFormat> {
    formats(FileFormat::is_writable)
}

pub fn fed_format() -> impl TypedValueParser<Value = FileFormat> {
    formats(FileFormat::has_rows)
}

fn formats(is_choice: fn(FileFormat) -> bool) -> impl TypedValueParser<Value = FileFormat> {
    let choices = FileFormat::value_variants().iter().filter(|&&format| is_choice(format));
    PossibleValuesParser::new(choices.filter_map(ValueEnum::to_possible_value))
        .try_map(|name| FileFormat::from_str(&name, true))
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name)).map(move |given| {
        choices.iter().find(|(name, _)| *name == given).expect("the parser takes only these names").1
    })
}
