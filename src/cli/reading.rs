//! The flags that say what a file does not, which `convert` and `inspect` share.

use super::failure::{Result, refuse};
use super::flags;
use crate::codec::{ElementType, TensorType};
use crate::files::{Decimal, FileFormat, FirstColumn, FirstLine, Reading, TextOptions};

const HEADING: &str = "Text matrices and raw bytes";

#[derive(Clone, clap::Args)]
#[group(id = "reading")]
pub struct Args {
    /// What the first line of a text matrix is [default: told from the text, where that is clear]
    #[arg(long, value_name = "WHAT", help_heading = HEADING)]
    first_line: Option<FirstLine>,
    /// What the first column of a text matrix is [default: likewise]
    #[arg(long, value_name = "WHAT", help_heading = HEADING)]
    first_column: Option<FirstColumn>,
    /// The decimal mark of a text matrix [default: likewise]
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    decimal: Option<Decimal>,
    /// The elements of raw bytes, whose shape --type gives
    #[arg(long, value_name = "TYPE", value_parser = flags::element_type(), help_heading = HEADING)]
    source_type: Option<ElementType>,
}

impl Args {
    /// Refuses every flag that could have no effect on this format.
    pub fn check(&self, from: FileFormat) -> Result {
        refuse(
            self.text() != TextOptions::default() && from.separator().is_none(),
            "--first-line, --first-column and --decimal apply only where text, csv or tsv is read",
        )?;
        refuse(
            self.source_type.is_some() && from != FileFormat::Raw,
            "--source-type applies only to --from raw",
        )
    }

    pub fn is_given(&self) -> bool {
        self.text() != TextOptions::default() || self.source_type.is_some()
    }

    pub fn with<'a>(&self, tensor: Option<&'a str>, ty: Option<&'a TensorType>) -> Reading<'a> {
        Reading { tensor, ty, packs_bits: false, source_type: self.source_type, text: self.text() }
    }

    fn text(&self) -> TextOptions {
        let Self { first_line, first_column, decimal, .. } = *self;
        TextOptions { first_line, first_column, decimal, is_single: false }
    }
}
