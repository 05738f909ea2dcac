//! The readers with no files and no threads, for the fuzzer.

use super::json::{Chunk, Splitter};
use super::schema::Schema;
use super::{Corpus, Outcome, feed};
use crate::codec::Conversion;

/// The name and the type of each field of a schema's document.
pub fn schema(text: &str) -> Outcome<Vec<(String, String)>> {
    Ok(Schema::parse(text)?.fields.into_iter().map(|field| (field.name, field.ty.to_string())).collect())
}

/// The feed that the sound records of `text` give. If `packs`, the field `bits` is filled from `dense`.
pub fn feed(schema: &str, text: &[u8], packs: bool) -> Outcome<Vec<u8>> {
    let conversion = Conversion::default().with_pack_bits(true);
    let fill = feed::Fill { field: "bits".to_owned(), column: "dense".to_owned(), conversion };
    let settings =
        feed::Settings { fills: packs.then_some(fill).into_iter().collect(), ..Default::default() };
    feed::in_memory(&corpus(schema)?, &settings, chunks(text)).map_err(|error| error.to_string())
}

/// The number of rows that the sound documents of `text` give.
#[cfg(feature = "parquet")]
pub fn extract(schema: &str, text: &[u8]) -> Outcome<usize> {
    super::extract::in_memory(&corpus(schema)?, chunks(text)).map_err(|error| error.to_string())
}

fn corpus(schema: &str) -> Outcome<Corpus> {
    let Schema { document_type, fields: types, .. } = Schema::parse(schema)?;
    let (inputs, output, rejects, schema) = (Vec::new(), "-".into(), Some("-".into()), None);
    Ok(Corpus { inputs, output, rejects, schema, document_type: Some(document_type), types, warn: |_| {} })
}

fn chunks(text: &[u8]) -> Vec<Chunk> {
    let mut splitter = Splitter::new("input", text);
    std::iter::from_fn(|| splitter.next_chunk().ok()?).collect()
}
