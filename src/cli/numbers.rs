//! Elements as decimal text.

use std::io::Write;

use crate::codec::{self, Conversion, Converter, ElementType, Layout};

/// The types that are printed, one of which holds any element exactly.
#[derive(Clone, Copy)]
enum Wide {
    Single,
    Double,
    Signed,
    Unsigned,
}

pub struct Numbers {
    wide: Wide,
    converter: Converter,
    widened: Vec<u8>,
    precision: Option<u8>,
}

impl Numbers {
    /// With no `precision`, a number gets the fewest digits that read back as the same number.
    pub fn new(layout: Layout, precision: Option<u8>) -> Self {
        use ElementType::*;
        let (wide, to) = match layout.element_type {
            Float16 | BFloat16 | Float32 => (Wide::Single, Float32),
            Float64 => (Wide::Double, Float64),
            Int8 | Int16 | Int32 | Int64 => (Wide::Signed, Int64),
            UInt8 | UInt16 | UInt32 | UInt64 | Bool => (Wide::Unsigned, UInt64),
        };
        let converter = Converter::new(layout, to.layout(), Conversion::default());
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
        if let (Wide::Single, None, false) = (&self.wide, self.precision, elements.is_empty()) {
            let between = |index, out: &mut Vec<u8>| out.extend((index > 0).then(&mut after));
            codec::print_floats(&self.widened, f32::from_le_bytes, out, between, |float, out| {
                self.float(float, out)
            });
            out.push(after());
            return Ok(());
        }
        for element in self.widened.chunks_exact(if let Wide::Single = self.wide { 4 } else { 8 }) {
            let mut bytes = [0; 8];
            bytes[..element.len()].copy_from_slice(element);
            let bits = u64::from_le_bytes(bytes);
            match self.wide {
                Wide::Single => self.float(f32::from_bits(bits as u32), out),
                Wide::Double => self.float(f64::from_bits(bits), out),
                Wide::Unsigned => out.extend(itoa::Buffer::new().format(bits).bytes()),
                Wide::Signed => out.extend(itoa::Buffer::new().format(bits.cast_signed()).bytes()),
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
