//! What `feed` and `extract` share: their inputs, their threads and their reports.

mod args;
pub mod parallel;
pub mod source;
pub mod tally;
pub mod words;

pub use args::{Corpus, CorpusArgs};
