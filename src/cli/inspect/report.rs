//! What is shown of one tensor.

use serde_json::{Value, json};

use crate::codec::{ByteOrder, CellType, Summary, TensorType};
use crate::files::StoredArray;
use crate::files::printable;

pub struct Report {
    /// For an array, the type that it converts to by default.
    pub ty: TensorType,
    pub array: Option<StoredArray>,
    pub summary: Summary,
    pub preview: String,
}

impl Report {
    /// The fields of the Inspect call, and an array's own.
    pub fn json(&self) -> Value {
        let summary = &self.summary;
        let mut report = json!({
            "type": self.ty.canonical(),
            "cell_count": summary.cell_count,
            "block_count": summary.block_count,
            "nan_count": summary.nan_count,
            "infinite_count": summary.infinite_count,
            "zero_count": summary.zero_count,
            "min": summary.min,
            "max": summary.max,
            "sum": summary.sum.map(number),
            "trace": summary.trace.map(number),
        });
        if let Some(array) = &self.array {
            report["element_type"] = array.layout.element_type.name().into();
            report["shape"] = array.shape.clone().into();
        }
        report
    }

    pub fn text(&self) -> String {
        let summary = &self.summary;
        let count = |count: u64| Some(count.to_string());
        let double = |value: f64| zmij::Buffer::new().format(value).to_owned();
        let cell = |value: f64| match self.ty.cell_type() {
            CellType::Double => double(value),
            CellType::Float | CellType::BFloat16 => zmij::Buffer::new().format(value as f32).to_owned(),
            CellType::Int8 => value.to_string(),
        };
        let rows = [
            ("array", self.array.as_ref().map(describe)),
            ("type", Some(self.ty.canonical())),
            ("cells", count(summary.cell_count)),
            ("blocks", count(summary.block_count)),
            ("NaN", count(summary.nan_count)),
            ("infinite", count(summary.infinite_count)),
            ("zero", count(summary.zero_count)),
            ("min", summary.min.map(cell)),
            ("max", summary.max.map(cell)),
            ("sum", summary.sum.map(double)),
            ("trace", summary.trace.map(double)),
            ("preview", Some(printable(&self.preview)).filter(|preview| !preview.is_empty())),
        ];
        rows.into_iter().filter_map(|(name, value)| Some(format!("{name:10}{}\n", value?))).collect()
    }
}

fn describe(array: &StoredArray) -> String {
    let big_endian = if array.layout.order == ByteOrder::Big { ", big-endian" } else { "" };
    let fortran = if array.fortran_order { ", Fortran order" } else { "" };
    format!("{} {:?}{big_endian}{fortran}", array.layout.element_type.name(), array.shape)
}

/// JSON has no number for these, so they are spelled as in tensor JSON.
fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
