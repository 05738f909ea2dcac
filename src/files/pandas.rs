//! The named index that pandas keeps only in a table's metadata, where it is a range.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use serde_json::Value;

pub struct RangeIndex {
    pub name: String,
    start: i64,
    step: i64,
    /// Other programs keep the metadata when they filter or split a table, so it holds only if this fits.
    pub rows: u64,
}

impl RangeIndex {
    pub fn of(schema: &Schema) -> Option<Self> {
        let metadata: Value = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
        let index = metadata.get("index_columns")?.get(0).filter(|index| index["kind"] == "range")?;
        let name = index["name"].as_str().filter(|name| schema.column_with_name(name).is_none())?;
        let (start, stop, step) =
            (index["start"].as_i64()?, index["stop"].as_i64()?, index["step"].as_i64()?);
        let is_filled = step != 0 && (stop > start) == (step > 0);
        let rows = if is_filled { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
        Some(Self { name: name.to_owned(), start, step, rows })
    }

    /// `table` with the index as its first column.
    pub fn added_to(&self, table: &RecordBatch, first_row: u64) -> RecordBatch {
        let value = |row: u64| self.start.wrapping_add(self.step.wrapping_mul(row.cast_signed()));
        let values = Int64Array::from_iter_values((first_row..).take(table.num_rows()).map(value));
        let own = FieldRef::from(Field::new(&self.name, DataType::Int64, false));
        let fields: Vec<_> = [own].into_iter().chain(table.schema_ref().fields().iter().cloned()).collect();
        let columns = [Arc::new(values) as _].into_iter().chain(table.columns().iter().cloned()).collect();
        RecordBatch::try_new(Schema::new(fields).into(), columns).expect("the index has a value for each row")
    }
}
