//! Text with separators: its encoding and its reader, which matrices and tables share.

#[cfg(feature = "app")]
mod header;
mod reader;
#[cfg(feature = "app")]
mod table;

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub(super) use reader::{Fault, Field, Fields};
#[cfg(feature = "app")]
pub use table::{Chunk, Table};

use super::{Error, Input, Result, unreadable};

/// Bytes at the start by which the dialect is told.
const SAMPLE: usize = 256 << 10;

/// How a field holds separators, line ends and quotes.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Quotes {
    /// "a ""b""", as pandas and spreadsheets write it
    #[default]
    Doubled,
    /// "a \"b\"", as Spark writes it
    Backslash,
    /// A quote is a character like any other
    None,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quotes: Quotes,
    /// With none, both a line feed and a carriage return end a line.
    pub line_end: Option<u8>,
}

/// An input as UTF-8, with no byte-order mark.
pub(super) struct Text {
    pub sample: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Text {
    pub fn open(input: Input) -> Result<Self> {
        let (name, mut sample) = (input.name().to_owned(), Vec::new());
        let mut rest = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        rest.by_ref()
            .take(SAMPLE as u64)
            .read_to_end(&mut sample)
            .map_err(|error| unreadable(&name, &error))?;
        if sample.contains(&0) {
            return Err(Error::File(format!(
                "{name}: this is not text, or is UTF-16 with no byte-order mark; give its format with --from, or save it as UTF-8"
            )));
        }
        Ok(Self { sample, rest: Box::new(rest) })
    }

    pub fn into_reader(self) -> impl Read + Send {
        Cursor::new(self.sample).chain(self.rest)
    }
}
