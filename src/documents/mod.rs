//! Rows to Vespa's documents and queries and back, with no files, threads or clocks.
//!
//! A [`Mapping`] says where each column goes. A [`Feeder`] applies it to a [`Batch`] of rows, a
//! [`Querier`] to a query's values, and an [`Extractor`] turns what Vespa gives into a table. A row's
//! result depends only on the mapping, the columns' types and that row, so input may be cut anywhere.
//!
//! ```
//! use tensorwire::documents::{Batch, Chunk, Feeder, Lines, Mapping, Spec, Texts};
//!
//! let folder = Texts::from([
//!     ("doc.sd", "document doc { field bits type tensor<int8>(x[1]) {} }"),
//!     ("items.toml", "schema = 'doc.sd' \n id = 'sku' \n fields.bits = { from = 'v', pack-bits = true }"),
//! ]);
//! let mapping = Mapping::try_new(Spec::read(&folder, "items.toml".as_ref())?, &folder)?;
//! let chunk = Chunk::whole(br#"{"sku": 7, "v": [1, -1, 0, 0, 0, 0, 0, 2]}"#)?;
//! let (mut feeder, mut batch, mut lines) = (Feeder::new(mapping.into()), Batch::json(&chunk), Lines::default());
//! while feeder.step(&mut batch, &mut lines)? {}
//! let put = r#"{"put":"id:doc:doc::7","fields":{"bits":{"type":"tensor<int8>(x[1])","values":"81"}}}"#;
//! assert_eq!(lines.text(), format!("{put}\n").as_bytes());
//! # Ok::<(), tensorwire::documents::Error>(())
//! ```

mod arrays;
mod census;
mod error;
mod extract;
mod feed;
mod field_type;
mod fields;
mod folder;
mod id;
mod ipc;
mod limits;
mod mapping;
mod names;
mod options;
mod out;
mod outline;
mod position;
mod query;
mod remedy;
mod report;
mod schema;
mod shape;
mod split;
mod tensors;
mod values;
mod vespa;

pub use arrays::{ArrayColumn, Arrays};
pub use census::{Cause, Census, Filling};
pub use error::{Details, Error, Place, Reason, Result};
pub use extract::{
    Columns, Extractor, Held, HitReader, Hits, MatrixPiece, SAMPLE, Series, Stacked, Stacker, Survey,
};
pub use feed::{Batch, Beside, Feeder, Heading, Lines, Matrix, Unseen};
pub use folder::{Folder, MAX_TEXT, Texts};
pub use ipc::IpcReader;
pub use limits::{MAX_DEPTH, MAX_DOCUMENT, PIECE};
pub use mapping::{KEYS, Key, Mapping, Mappings, Spec};
pub use options::{CONVERSIONS, Knob, Options, READINGS, Takes};
pub use outline::{Outline, Sketch};
pub use query::{Parameter, Querier};
pub use remedy::{Remedy, Setting, Spelling, in_mapping};
pub use report::{BadRow, MAX_NOTES, Note, Report};
pub use split::{Chunk, Splitter};
pub use tensors::{Levels, Run, Runs};
pub use values::{Datum, Tensor, Time};
pub use vespa::{Entries, Origin};
