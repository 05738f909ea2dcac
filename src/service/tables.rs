//! The batches of a request's Arrow stream, each counted as the work that it stands for.

use std::time::Instant;

use arrow_array::RecordBatch;
use bytes::Bytes;

use super::Refusal;
use super::job::{Context, at_once};
use crate::documents::{self, IpcReader};

pub struct Tables {
    reader: IpcReader,
    size: u64,
}

impl Tables {
    pub fn try_new(stream: Bytes, context: &Context) -> Result<Self, Refusal> {
        let size = stream.len() as u64;
        let reader = at_once(size, || IpcReader::try_new(stream.into(), Some(context.account.clone())))?;
        Ok(Self { reader, size })
    }

    /// What `check` makes of a table with these columns and no rows.
    pub fn with_heading<T>(
        &self,
        check: impl FnOnce(&RecordBatch) -> documents::Result<T>,
    ) -> Result<T, Refusal> {
        Ok(at_once(self.size, || check(&self.reader.heading()))?)
    }

    /// With its weight.
    pub async fn next(&mut self, context: &mut Context) -> Result<Option<(RecordBatch, u64)>, Refusal> {
        let since = Instant::now();
        let batch = at_once(self.size, || self.reader.next(context.work_left()))?;
        context.count_work(batch.as_ref().map_or(0, |(_, weight)| *weight))?;
        context.pace(since).await;
        Ok(batch)
    }
}
