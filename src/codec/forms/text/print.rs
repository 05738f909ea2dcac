//! Writes blocks of cells as nested lists or as hex.

use super::Syntax;
use super::shortest::print_floats;
use crate::codec::forms::Extent;
use crate::codec::types::{CellType, Dimension, TensorType};

pub(in crate::codec) struct Printer {
    cell_type: CellType,
    syntax: Syntax,
    hex: bool,
    /// Cells in each level of lists, innermost first. Empty where a block is one bare number.
    periods: Vec<u64>,
    /// Cells written of this block.
    written: u64,
}

impl Printer {
    pub(in crate::codec::forms) fn new(ty: &TensorType, syntax: Syntax, hex: bool) -> Self {
        let sizes = ty.indexed().rev().filter_map(Dimension::fixed_size);
        let mut periods: Vec<u64> = sizes
            .scan(1u64, |cells, size| {
                *cells = cells.saturating_mul(size);
                Some(*cells)
            })
            .collect();
        if ty.is_scalar() && syntax == Syntax::Json {
            periods.push(1);
        }
        if ty.block_len() == Some(1) && syntax == Syntax::Literal {
            // Vespa's Java reads a lone cell only from a flat list.
            periods.truncate(1);
        }
        Self { cell_type: ty.cell_type(), syntax, hex: hex && !ty.is_sparse(), periods, written: 0 }
    }

    /// Forgets a block that was begun.
    pub fn reset(&mut self) {
        self.written = 0;
    }

    /// `overhead` is what the form adds to a dense tensor in hex.
    pub fn extent(&self, overhead: Option<u64>) -> Extent {
        let digits = 2 * self.cell_type.size() as u64;
        // Each level has a pair for as many cells as it holds, which may be one.
        let brackets = || self.periods.iter().map(|&cells| 2.0 / cells as f32).sum::<f32>().ceil() as u64;
        let (least_per_cell, most_per_cell) = match self.cell_type {
            _ if self.hex => (digits, digits),
            CellType::Int8 => (2, 6 + brackets()),
            _ => (4, 26 + brackets()),
        };
        let overhead = overhead.filter(|_| self.hex);
        Extent { least_per_cell, most_per_cell, most_per_block: 0, overhead, verbatim: false }
    }

    /// Writes the next cells of a block, with any brackets that open or close around them.
    pub fn print(&mut self, mut cells: &[u8], out: &mut Vec<u8>) {
        if self.hex {
            let start = out.len();
            out.resize(start + 2 * cells.len(), 0);
            const_hex::encode_to_slice_upper(cells, &mut out[start..])
                .expect("there are two digits for each byte");
            return;
        }
        if self.periods.is_empty() {
            return self.print_row(cells, out);
        }
        let (size, row_len) = (self.cell_type.size(), self.periods[0]);
        out.reserve(cells.len() / size * 12);
        while !cells.is_empty() {
            if self.written > 0 {
                out.extend_from_slice(self.separator());
            }
            self.brackets(b'[', out);
            let count = (row_len - self.written % row_len).min((cells.len() / size) as u64);
            let row;
            (row, cells) = cells.split_at(count as usize * size);
            self.print_row(row, out);
            self.written += count;
            self.brackets(b']', out);
            if self.periods.last() == Some(&self.written) {
                self.written = 0;
            }
        }
    }

    /// One for each list that has a boundary here.
    fn brackets(&self, bracket: u8, out: &mut Vec<u8>) {
        let lists = self.periods.iter().take_while(|&&period| self.written.is_multiple_of(period));
        out.extend(lists.map(|_| bracket));
    }

    fn separator(&self) -> &'static [u8] {
        if self.syntax == Syntax::Json { b"," } else { b", " }
    }

    fn print_row(&self, row: &[u8], out: &mut Vec<u8>) {
        self.print_each(row, out, |index, out| {
            if index > 0 {
                out.push(b',');
                if self.syntax == Syntax::Literal {
                    out.push(b' ');
                }
            }
        });
    }

    /// Writes cells as numbers, each after what `before` writes for its index.
    #[inline]
    pub fn print_each(&self, cells: &[u8], out: &mut Vec<u8>, mut before: impl FnMut(usize, &mut Vec<u8>)) {
        let other = |float, out: &mut Vec<u8>| self.other_float(float, out);
        match self.cell_type {
            CellType::Float => print_floats(cells, f32::from_be_bytes, out, before, other),
            CellType::BFloat16 => {
                print_floats(cells, |[a, b]| f32::from_be_bytes([a, b, 0, 0]), out, before, other)
            }
            CellType::Double => {
                for (index, &cell) in cells.as_chunks().0.iter().enumerate() {
                    before(index, out);
                    self.double(f64::from_be_bytes(cell), out);
                }
            }
            CellType::Int8 => {
                for (index, &cell) in cells.iter().enumerate() {
                    before(index, out);
                    out.extend_from_slice(itoa::Buffer::new().format(cell as i8).as_bytes());
                }
            }
        }
    }

    #[inline(never)]
    fn other_float(&self, value: f32, out: &mut Vec<u8>) {
        // The one float whose shortest digits, 7.038531e-26, give its neighbour when they are read
        // as a double and then rounded, as Vespa reads JSON.
        const MISREAD: u32 = 0x15AE_43FD;
        if !value.is_finite() {
            self.double(value.into(), out);
        } else if value.abs().to_bits() == MISREAD {
            out.extend_from_slice(format!("{value:.7e}").as_bytes());
        } else {
            out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
        }
    }

    #[inline]
    fn double(&self, value: f64, out: &mut Vec<u8>) {
        let name = match value {
            _ if value.is_finite() => {
                return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
            }
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        };
        let quote = if self.syntax == Syntax::Json { "\"" } else { "" };
        out.extend([quote, name, quote].into_iter().flat_map(str::bytes));
    }
}
