use crate::codec::error::Result;
use crate::codec::forms::text::{Printer, Syntax};
use crate::codec::forms::writer::write_each;
use crate::codec::forms::{Addresses, Blocks, Extent, Output, Writer};
use crate::codec::types::{LabelSlice, TensorType};

/// Writes the short form, laid out as Vespa's Java lays it out.
pub(in crate::codec) struct JsonWriter {
    printer: Printer,
    /// The type and what follows it, up to the first label or cell.
    start: String,
    /// The mapped dimensions.
    names: Vec<String>,
    sparse: bool,
    /// What goes around a block's cells.
    quote: &'static str,
    in_block: bool,
    /// The hex of a run of small blocks.
    digits: Vec<u8>,
}

impl JsonWriter {
    pub fn new(ty: &TensorType, hex: bool) -> Self {
        let names: Vec<_> = ty.mapped().map(|dimension| dimension.name().to_owned()).collect();
        let sparse = ty.is_sparse();
        let quote = if hex && !sparse { "\"" } else { "" };
        let content = match (names.len(), sparse) {
            (0, _) => ["\"values\":", quote],
            (1, true) => ["\"cells\":", "{"],
            (_, true) => ["\"cells\":", "["],
            (1, false) => ["\"blocks\":", "{"],
            (_, false) => ["\"blocks\":", "["],
        };
        let start = ["{\"type\":\"", &ty.canonical(), "\",", content[0], content[1]].concat();
        Self {
            printer: Printer::new(ty, Syntax::Json, hex),
            start,
            names,
            sparse,
            quote,
            in_block: false,
            digits: Vec::new(),
        }
    }

    fn close_block(&self, out: &mut Output) {
        if self.in_block {
            put(&[self.quote, if self.names.len() > 1 { "}" } else { "" }], out);
        }
    }
}

impl Writer for JsonWriter {
    fn extent(&self) -> Extent {
        self.printer.extent(self.names.is_empty().then_some("\"}".len() as u64))
    }

    fn begin(&mut self, _: u64, out: &mut Output) {
        self.printer.reset();
        self.in_block = self.names.is_empty();
        put(&[&self.start], out);
    }

    fn block(&mut self, address: LabelSlice, out: &mut Output) -> Result<()> {
        self.close_block(out);
        if std::mem::replace(&mut self.in_block, true) {
            out.bytes.push(b',');
        }
        if self.names.len() == 1 {
            put_string(address.get(0), out);
        } else {
            for (index, (name, label)) in self.names.iter().zip(address.iter()).enumerate() {
                put(&[if index == 0 { "{\"address\":{\"" } else { ",\"" }, name, "\":"], out);
                put_string(label, out);
            }
            put(&[if self.sparse { "},\"value\"" } else { "},\"values\"" }], out);
        }
        put(&[":", self.quote], out);
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        self.printer.print(cells, &mut out.bytes);
    }

    /// Hex is made for all blocks at once, since each alone is too short for its vectors.
    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        if self.names.len() != 1 || self.quote.is_empty() {
            return write_each(self, blocks, out);
        }
        self.digits.clear();
        self.printer.print(blocks.cells, &mut self.digits);
        for (index, digits) in self.digits.chunks_exact(self.digits.len() / blocks.count).enumerate() {
            if std::mem::replace(&mut self.in_block, true) {
                put(&["\","], out);
            }
            match blocks.addresses {
                Addresses::Numbered(first) => {
                    put(&["\"", itoa::Buffer::new().format(first + index as u64), "\""], out)
                }
                Addresses::Listed(labels) => put_string(labels.get(index), out),
            }
            put(&[":\""], out);
            out.bytes.extend_from_slice(digits);
        }
        Ok(())
    }

    fn end(&mut self, out: &mut Output) {
        self.close_block(out);
        put(&[["}", "}}", "]}"][self.names.len().min(2)]], out);
    }
}

#[inline(always)]
fn put(parts: &[&str], out: &mut Output) {
    for part in parts {
        out.bytes.extend_from_slice(part.as_bytes());
    }
}

fn put_string(text: &str, out: &mut Output) {
    serde_json::to_writer(&mut out.bytes, text).expect("a vector takes all that is written to it");
}
