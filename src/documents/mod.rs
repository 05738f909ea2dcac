//! Tables to Vespa's documents and back: what `feed` and `extract` do.
//!
//! Input is cut into pieces, which workers on all cores convert and one thread writes in order.

pub mod extract;
pub mod feed;
mod id;
pub mod in_memory;
mod json;
mod parallel;
mod schema;
mod source;
mod tables;
mod tally;
mod tensors;
mod value;
mod vespa;

use std::path::PathBuf;

pub use schema::Field;
pub use tally::Counts;

use self::schema::Schema;
use crate::files;

/// Bytes in one document, read or written: Vespa's own default limit.
const MAX_DOCUMENT: usize = 128 << 20;
/// Levels of lists, maps and structs in one value.
const MAX_DEPTH: usize = 64;
/// Bytes of input in one piece of work, which stays in a core's cache with its output.
const PIECE: usize = 512 << 10;

/// The error is a cause in words, to which the caller adds the place.
type Outcome<T = ()> = Result<T, String>;

/// What both directions are told.
pub struct Corpus {
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    /// With it, a bad row does not end the run.
    pub rejects: Option<PathBuf>,
    pub schema: Option<PathBuf>,
    pub document_type: Option<String>,
    /// They come before the schema's.
    pub types: Vec<Field>,
    pub warn: fn(&str),
}

impl Corpus {
    /// The schema, and the document type that it or the caller gives.
    fn schema(&self) -> files::Result<(Option<Schema>, Option<String>)> {
        let is_repeated =
            |(at, field): &(usize, &Field)| self.types[..*at].iter().any(|other| other.name == field.name);
        if let Some((_, field)) = self.types.iter().enumerate().find(is_repeated) {
            return Err(files::Error::Request(format!("--type names {} twice", files::quoted(&field.name))));
        }
        let schema = self.schema.as_deref().map(Schema::load).transpose()?;
        let of_schema = schema.as_ref().map(|schema| schema.document_type.clone());
        Ok((schema, self.document_type.clone().or(of_schema)))
    }
}

fn too_large() -> String {
    format!("the document is larger than the limit of {} MiB", MAX_DOCUMENT >> 20)
}

fn too_deep() -> String {
    format!("the value is nested deeper than the limit of {MAX_DEPTH} levels")
}
