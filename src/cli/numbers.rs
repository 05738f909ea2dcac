//! Elements as decimal text.

use std::io::Write;

use crate::codec::{self, Conversion, ElementType, Layout, cells::Converter};

pub struct Numbers {
    /// One of the four types that are printed, which holds every element exactly.
    wide: ElementType,
    converter: Converter,
    widened: Vec<u8>,
    precision: Option<u8>,
}

impl Numbers {
    /// With no `precision`, a number gets the fewest digits that read back as the same number.
    pub fn new(layout: Layout, precision: Option<u8>) -> Self {
        use ElementType::*;
        let wide = match layout.element_type {
            Float16 | BFloat16 | Float32 => Float32,
            own @ (Float64 | UInt64) => own,
            _ => Int64,
        };
        let converter = Converter::new(layout, wide.layout(), Conversion::default());
        Self { wide, converter, widened: Vec::new(), precision }
    }

    /// Appends each of `elements`, followed by what `after` gives.
    pub fn print(
        &mut self,
        elements: &[u8],
        out: &mut Vec<u8>,
        mut after: impl FnMut() -> u8,
    ) -> codec::Result<()> {
        self.widened.clear();
        self.converter.convert(elements, 0, &mut self.widened)?;
        for element in self.widened.chunks_exact(self.wide.size()) {
            let mut bytes = [0; 8];
            bytes[..element.len()].copy_from_slice(element);
            let bits = u64::from_le_bytes(bytes);
            match self.wide {
                ElementType::Float32 => self.float(f32::from_bits(bits as u32), out),
                ElementType::Float64 => self.float(f64::from_bits(bits), out),
                ElementType::UInt64 => out.extend(itoa::Buffer::new().format(bits).bytes()),
                _ => out.extend(itoa::Buffer::new().format(bits.cast_signed()).bytes()),
            }
            out.push(after());
        }
        Ok(())
    }

    fn float(&self, value: impl zmij::Float + std::fmt::Display, out: &mut Vec<u8>) {
        match self.precision.map(usize::from) {
            Some(digits) => write!(out, "{value:.digits$}").expect("a vector takes all that is written"),
            None => out.extend(zmij::Buffer::new().format(value).bytes()),
        }
    }
}
