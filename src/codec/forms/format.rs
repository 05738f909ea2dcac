//! Vespa's forms by name, and the reader and writer of each.

use super::{Reader, TextOptions, Writer, binary, hex, json, literal};
use crate::codec::error::Result;
use crate::codec::types::{Dimension, TensorType};

/// One of Vespa's forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The typed binary format, the content of a `.tbf` file.
    Binary,
    /// The cells of a dense tensor as hex digits.
    Hex,
    /// Tensor JSON, written in the short form and read in any.
    Json,
    /// As JSON, but written with hex strings for the dense parts.
    JsonHex,
    /// A tensor literal, for queries and rank expressions.
    Literal,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 5] = [Self::Binary, Self::Hex, Self::Json, Self::JsonHex, Self::Literal];

    pub(crate) fn reader(self, expected: Option<TensorType>, options: TextOptions) -> Box<dyn Reader> {
        match self {
            Self::Binary => Box::new(binary::BinaryReader::new(expected)),
            Self::Hex => Box::new(hex::HexReader::new(expected)),
            Self::Json | Self::JsonHex => Box::new(json::JsonReader::new(expected, options)),
            Self::Literal => Box::new(literal::LiteralReader::new(expected, options)),
        }
    }

    /// A writer for a type whose dimensions are sorted and whose sizes are fixed.
    pub(crate) fn writer(self, ty: &TensorType) -> Result<Box<dyn Writer>> {
        if self != Self::Hex {
            // A blob may have brought names that only Vespa's Java reads.
            ty.dimensions().iter().try_for_each(|dimension| Dimension::check_name(dimension.name()))?;
        }
        Ok(match self {
            Self::Binary => Box::new(binary::BinaryWriter::new(ty)),
            Self::Hex => Box::new(hex::HexWriter::try_new(ty)?),
            Self::Json | Self::JsonHex => Box::new(json::JsonWriter::new(ty, self == Self::JsonHex)),
            Self::Literal => Box::new(literal::LiteralWriter::new(ty)),
        })
    }
}
