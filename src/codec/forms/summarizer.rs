//! Counts and sums in place of the cells.

use super::{Extent, Output, Summary, Writer};
use crate::codec::error::Result;
use crate::codec::types::{LabelSlice, TensorType};

/// Is given doubles in this machine's byte order.
pub(crate) struct Summarizer {
    ty: TensorType,
    counts: Summary,
    min: f64,
    max: f64,
    sum: Sum,
    diagonal: Option<Diagonal>,
}

struct Diagonal {
    step: u64,
    next: u64,
    sum: Sum,
}

impl Summarizer {
    pub fn new(ty: &TensorType) -> Self {
        let side = match ty.dimensions() {
            [rows, columns] if rows.size() == columns.size() => rows.fixed_size(),
            _ => None,
        };
        let diagonal = side.map(|side| Diagonal { step: side + 1, next: 0, sum: Sum::default() });
        let counts = Summary { block_count: ty.is_dense().into(), ..Summary::default() };
        Self {
            ty: ty.clone(),
            counts,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            sum: Sum::default(),
            diagonal,
        }
    }
}

impl Writer for Summarizer {
    fn extent(&self) -> Extent {
        Extent { least_per_cell: 0, most_per_cell: 8, most_per_block: 0, overhead: Some(0), verbatim: false }
    }

    fn begin(&mut self, _: u64, _: &mut Output) {
        *self = Self::new(&self.ty);
    }

    fn skip_zeros(&mut self, count: u64) -> bool {
        self.min = if self.min > 0.0 { 0.0 } else { self.min };
        self.max = if self.max < 0.0 { 0.0 } else { self.max };
        self.counts.zero_count += count;
        self.counts.cell_count += count;
        if let Some(diagonal) = &mut self.diagonal {
            diagonal.next = self.counts.cell_count.next_multiple_of(diagonal.step);
        }
        true
    }

    fn block(&mut self, _: LabelSlice, _: &mut Output) -> Result<()> {
        self.counts.block_count += 1;
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], _: &mut Output) {
        let cells = cells.as_chunks::<8>().0;
        let (mut min, mut max, mut sum, mut zeros) = (self.min, self.max, self.sum, 0);
        for value in cells.iter().map(|&cell| f64::from_ne_bytes(cell)) {
            if value.is_finite() {
                min = if value < min { value } else { min };
                max = if value > max { value } else { max };
                zeros += u64::from(value == 0.0);
                sum.add(value);
            } else if value.is_nan() {
                self.counts.nan_count += 1;
            } else {
                self.counts.infinite_count += 1;
            }
        }
        (self.min, self.max, self.sum) = (min, max, sum);
        self.counts.zero_count += zeros;
        if let Some(diagonal) = &mut self.diagonal {
            while let Some(&cell) = cells.get((diagonal.next - self.counts.cell_count) as usize) {
                diagonal.sum.add(f64::from_ne_bytes(cell));
                diagonal.next += diagonal.step;
            }
        }
        self.counts.cell_count += cells.len() as u64;
    }

    fn summary(&self) -> Option<Summary> {
        let any_finite = self.min <= self.max;
        Some(Summary {
            min: any_finite.then_some(self.min),
            max: any_finite.then_some(self.max),
            sum: any_finite.then(|| self.sum.total()),
            trace: self.diagonal.as_ref().map(|diagonal| diagonal.sum.total()),
            ..self.counts
        })
    }
}

/// A sum in which huge values are kept apart and scaled down, so that only the total can overflow.
#[derive(Clone, Copy, Default)]
struct Sum {
    ordinary: Compensated,
    huge: Compensated,
}

impl Sum {
    /// More than the most cells that a tensor can have.
    const HEADROOM: f64 = (1u64 << 60) as f64;

    #[inline]
    fn add(&mut self, value: f64) {
        if value.abs() < f64::MAX / Self::HEADROOM {
            self.ordinary.add(value);
        } else {
            self.huge.add(value / Self::HEADROOM);
        }
    }

    fn total(mut self) -> f64 {
        if self.huge.sum.is_finite() {
            self.ordinary.add(self.huge.error * Self::HEADROOM);
        }
        self.ordinary.add(self.huge.sum * Self::HEADROOM);
        let Compensated { sum, error } = self.ordinary;
        if sum.is_finite() { sum + error } else { sum }
    }
}

/// A running sum, and the sum of what each addition rounded away.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    #[inline]
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        let taken = sum - self.sum;
        self.error += (self.sum - (sum - taken)) + (value - taken);
        self.sum = sum;
    }
}
