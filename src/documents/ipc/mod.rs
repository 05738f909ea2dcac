//! An Arrow IPC stream from someone who is not trusted, in which a few bytes can stand for gigabytes.
//!
//! What a message declares is held against its bytes before the library reads it, and what its values
//! stand for is weighed before the engine walks them.

mod declared;
mod weight;

use std::collections::HashMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::{Message, reader};
use arrow_schema::{ArrowError, SchemaRef};
use flatbuffers::VerifierOptions;

use self::declared::{Declared, dictionaries};
use super::error::{Error, Reason, Result, malformed};
use super::limits::Room;
use crate::codec::limits::Meter;

/// The columns of a schema, with those within them.
const MAX_FIELDS: usize = 16 << 10;

/// Reads the batches of a stream that is in memory. Their buffers are slices of it, where they are aligned.
pub struct IpcReader {
    rest: Buffer,
    schema: SchemaRef,
    /// The type of each dictionary's values, by its id.
    dictionary_fields: HashMap<i64, arrow_schema::Field>,
    dictionaries: HashMap<i64, ArrayRef>,
    /// What the schema and the dictionaries take, which every batch takes again.
    standing: usize,
    room: Room,
}

fn damaged(cause: impl Display) -> Error {
    malformed(format!("the Arrow stream cannot be read: {cause}"))
}

/// The checks leave the library nothing that it is known to panic on, and this is for the rest.
fn guarded<T>(read: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .map_err(|_| damaged("its parts do not fit together"))?
        .map_err(damaged)
}

fn cut(rest: &mut Buffer, len: impl TryInto<usize>) -> Result<Buffer> {
    let len = len.try_into().ok().filter(|&len| len <= rest.len());
    let len = len.ok_or_else(|| damaged("it is cut short, or has no end marker"))?;
    let part = rest.slice_with_length(0, len);
    rest.advance(len);
    Ok(part)
}

/// The metadata of the next message, or `None` at the end marker.
fn next_metadata(rest: &mut Buffer) -> Result<Option<Buffer>> {
    let start = cut(rest, 8)?;
    let Some(len) = start.strip_prefix(&[0xFF; 4]).and_then(|len| len.try_into().ok()) else {
        return Err(damaged("a message does not start as in a stream; a file is not taken"));
    };
    match u32::from_le_bytes(len) {
        0 if rest.is_empty() => Ok(None),
        0 => Err(damaged("it goes on after its end marker")),
        len => cut(rest, len).map(Some),
    }
}

/// The parts of a message may be shared, and would be read again for each use.
fn message_of(metadata: &[u8]) -> Result<Message<'_>> {
    let limits = VerifierOptions {
        max_tables: 4 * MAX_FIELDS,
        max_apparent_size: 8 * metadata.len(),
        ..Default::default()
    };
    arrow_ipc::root_as_message_with_opts(&limits, metadata)
        .map_err(|_| damaged("a message's metadata is not sound, or has too many parts"))
}

impl IpcReader {
    /// Reads the schema. Memory is asked of `meter`, if there is one.
    pub fn try_new(mut stream: Buffer, meter: Option<Arc<dyn Meter>>) -> Result<Self> {
        let metadata = next_metadata(&mut stream)?.ok_or_else(|| damaged("it has no schema"))?;
        let (message, mut room) = (message_of(&metadata)?, Room::new(meter));
        let schema = message.header_as_schema().ok_or_else(|| damaged("it does not start with a schema"))?;
        if !schema.endianness().equals_to_target_endianness() {
            return Err(damaged("it is big-endian"));
        }
        // A field takes some tens of bytes here, and its names and metadata are copied a few times.
        let standing = 16 * metadata.len();
        room.cover(standing)?;
        let schema = guarded(|| arrow_ipc::convert::try_fb_to_schema(schema))?;
        let dictionary_fields = dictionaries(schema.fields()).map_err(damaged)?;
        cut(&mut stream, message.bodyLength())?;
        let (schema, dictionaries) = (schema.into(), HashMap::new());
        Ok(Self { rest: stream, schema, dictionary_fields, dictionaries, standing, room })
    }

    /// A table with the stream's columns and no rows.
    pub fn heading(&self) -> RecordBatch {
        RecordBatch::new_empty(self.schema.clone())
    }

    /// The next batch and its weight, which is about the bytes that its values would take if none
    /// were shared. One that weighs more than `limit` is refused.
    pub fn next(&mut self, limit: u64) -> Result<Option<(RecordBatch, u64)>> {
        let mut weight = 0;
        while let Some(metadata) = next_metadata(&mut self.rest)? {
            let message = message_of(&metadata)?;
            let (body, version) = (cut(&mut self.rest, message.bodyLength())?, message.version());
            weight += self.standing as u64;
            if let Some(batch) = message.header_as_record_batch() {
                let size = Declared::check(batch, &body, self.schema.fields().iter().map(|field| &**field))?;
                self.room.cover(self.standing + size)?;
                let (schema, dictionaries) = (self.schema.clone(), &self.dictionaries);
                let rows = guarded(|| {
                    reader::read_record_batch(&body, batch, schema, dictionaries, None, &version)
                })?;
                weight = weight.saturating_add(weight::of_table(&rows));
                return if weight > limit { Err(too_heavy(limit)) } else { Ok(Some((rows, weight))) };
            }
            let batch = message.header_as_dictionary_batch().filter(|batch| !batch.isDelta());
            let known = batch
                .and_then(|batch| Some((batch, batch.data()?, self.dictionary_fields.get(&batch.id())?)));
            let (batch, values, field) = known
                .ok_or_else(|| damaged("a message is neither a batch nor a whole dictionary of a column"))?;
            self.standing += Declared::check(values, &body, [field])?;
            self.room.cover(self.standing)?;
            guarded(|| {
                reader::read_dictionary(&body, batch, &self.schema, &mut self.dictionaries, &version)
            })?;
            if weight > limit {
                return Err(too_heavy(limit));
            }
        }
        Ok(None)
    }
}

fn too_heavy(limit: u64) -> Error {
    let problem = format!("the Arrow stream stands for more than the limit of {limit} bytes");
    Reason::Codec(crate::codec::Reason::OutputTooLarge).says(problem)
}
