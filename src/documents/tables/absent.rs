//! Tables in a build that has no Parquet and no Arrow.

use crate::files::{Input, Result};

pub enum Table {}

impl Table {
    pub fn parquet(input: Input) -> Result<Self> {
        Self::arrow_stream(input)
    }

    pub fn arrow_file(input: Input) -> Result<Self> {
        Self::arrow_stream(input)
    }

    pub fn arrow_stream(input: Input) -> Result<Self> {
        Err(input.fault("this build reads no Parquet or Arrow; install tensorwire with its default features"))
    }
}
