//! Arrow's own files and streams. A stream is read to its very end, since only that shows it whole.

use std::io::{self, Cursor, Read};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;

use super::batch::{Batch, Runs, damaged, each_alone, guard};
use crate::files::{Input, Result};

/// Far more than the names and the metadata of any table.
const MAX_SCHEMA: u64 = 64 << 20;

pub struct Ipc {
    pub schema: SchemaRef,
    batches: Box<dyn FnMut() -> Result<Option<RecordBatch>> + Send>,
}

/// Notes whether a read has met the end, which the library takes for the end marker.
struct Watched {
    input: io::Chain<Cursor<Vec<u8>>, Input>,
    end: Option<String>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer);
        match &read {
            Ok(0) if !buffer.is_empty() => {
                self.end = Some("the stream has no end marker, so its writer may have died".to_owned())
            }
            Err(error) if error.kind() != io::ErrorKind::Interrupted => self.end = Some(error.to_string()),
            _ => {}
        }
        read
    }
}

impl Ipc {
    pub fn of_file(mut input: Input) -> Result<Self> {
        let (name, file) = (input.name().to_owned(), input.content()?);
        let mut reader = guard(&name, || FileReader::try_new_buffered(file, None))?;
        Ok(Self {
            schema: reader.schema(),
            batches: Box::new(move || guard(&name, || reader.next().transpose())),
        })
    }

    pub fn of_stream(mut input: Input) -> Result<Self> {
        let (name, mut start) = (input.name().to_owned(), Vec::new());
        input.read(8, &mut start)?;
        let len = start.get(4..).and_then(|len| len.try_into().ok()).map_or(0, u32::from_le_bytes);
        input.read(MAX_SCHEMA.min(len.into()), &mut start)?;
        let schema =
            start.get(8..).and_then(|message| arrow_ipc::root_as_message(message).ok()?.header_as_schema());
        if schema.is_some_and(|schema| !schema.endianness().equals_to_target_endianness()) {
            return Err(input.fault("this Arrow stream is big-endian, which is not read; save it as Parquet"));
        }
        let input = Watched { input: Cursor::new(start).chain(input), end: None };
        let mut reader = guard(&name, || StreamReader::try_new(input, None))?;
        let schema = reader.schema();
        let batches = move || {
            let batch = guard(&name, || reader.next().transpose())?;
            let watched = reader.get_mut();
            match (&batch, watched.end.take()) {
                (Some(_), _) => Ok(batch),
                (None, Some(cause)) => Err(damaged(&name, cause)),
                // A checksum is only found wrong after the last byte.
                (None, None) => match watched.input.read(&mut [0]).map_err(|error| damaged(&name, error))? {
                    0 => Ok(None),
                    _ => Err(watched.input.get_ref().1.fault(
                        "the input goes on after the Arrow stream's end; give each stream as a file of its own",
                    )),
                },
            }
        };
        Ok(Self { schema, batches: Box::new(batches) })
    }

    /// The writer's batches may have any size, so they are cut.
    pub fn runs(mut self, piece: usize) -> Runs {
        let (mut whole, mut at, mut first_row) = (RecordBatch::new_empty(self.schema), 0, 0u64);
        let mut row_bytes = 0;
        each_alone(std::iter::from_fn(move || {
            while at == whole.num_rows() {
                whole = whole.slice(0, 0).project(&[]).expect("no column is asked for");
                (whole, at) = match (self.batches)().transpose()? {
                    Ok(batch) => (batch, 0),
                    Err(error) => return Some(Err(error)),
                };
                let in_memory = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
                row_bytes = whole.columns().iter().map(in_memory).sum::<usize>() / whole.num_rows().max(1);
            }
            let count = (piece / row_bytes.max(64)).clamp(1, whole.num_rows() - at);
            let size = count * row_bytes;
            let batch = Batch { rows: whole.slice(at, count), first_row, bytes: size as u64, size };
            (at, first_row) = (at + count, first_row.saturating_add(count as u64));
            Some(Ok(batch))
        }))
    }
}
