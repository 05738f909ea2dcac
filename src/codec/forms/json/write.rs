use crate::codec::error::Result;
use crate::codec::forms::text::{Printer, Syntax};
use crate::codec::forms::{Extent, Output, Writer};
use crate::codec::types::{LabelSlice, TensorType};

/// Writes the short form, laid out as Vespa's Java lays it out.
pub(in crate::codec) struct JsonWriter {
    printer: Printer,
    /// The mapped dimensions.
    names: Vec<String>,
    sparse: bool,
    /// What goes around a block's cells.
    quote: &'static str,
    in_block: bool,
}

impl JsonWriter {
    pub fn begin(ty: &TensorType, hex: bool, out: &mut Output) -> Self {
        let names: Vec<_> = ty.mapped().map(|dimension| dimension.name().to_owned()).collect();
        let (sparse, dense) = (ty.is_sparse(), ty.is_dense());
        let quote = if hex && !sparse { "\"" } else { "" };
        let content = match (names.len(), sparse) {
            (0, _) => ["\"values\":", quote],
            (1, true) => ["\"cells\":", "{"],
            (_, true) => ["\"cells\":", "["],
            (1, false) => ["\"blocks\":", "{"],
            (_, false) => ["\"blocks\":", "["],
        };
        put(&["{\"type\":\"", &ty.canonical(), "\",", content[0], content[1]], out);
        Self { printer: Printer::new(ty, Syntax::Json, hex), names, sparse, quote, in_block: dense }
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

    fn end(&mut self, out: &mut Output) {
        self.close_block(out);
        put(&[["}", "}}", "]}"][self.names.len().min(2)]], out);
    }
}

#[inline]
fn put(parts: &[&str], out: &mut Output) {
    parts.iter().for_each(|part| out.bytes.extend_from_slice(part.as_bytes()));
}

fn put_string(text: &str, out: &mut Output) {
    serde_json::to_writer(&mut out.bytes, text).expect("a vector takes all that is written to it");
}
