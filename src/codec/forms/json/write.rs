use super::escapes::needs_escapes;
use crate::codec::error::Result;
use crate::codec::forms::counter::Counter;
use crate::codec::forms::text::{Printer, Syntax, push_number};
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
        let most_per_block = match &self.names[..] {
            [] | [_] => 0,
            names => r#"{"address":{},"values":""},"#.len() + names.iter().map(String::len).sum::<usize>(),
        };
        Extent { most_per_block, ..self.printer.extent(self.names.is_empty().then_some("\"}".len() as u64)) }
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
            put_string(address.get(0), &mut out.bytes);
        } else {
            for (index, (name, label)) in self.names.iter().zip(address.iter()).enumerate() {
                put(&[if index == 0 { "{\"address\":{\"" } else { ",\"" }, name, "\":"], out);
                put_string(label, &mut out.bytes);
            }
            put(&[if self.sparse { "},\"value\"" } else { "},\"values\"" }], out);
        }
        put(&[":", self.quote], out);
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        self.printer.print(cells, &mut out.bytes);
    }

    fn blocks(&mut self, blocks: Blocks, out: &mut Output) -> Result<()> {
        if self.names.len() != 1 || !(self.sparse || self.quote == "\"") {
            return write_each(self, blocks, out);
        }
        let (start, out) = (out.bytes.len(), &mut out.bytes);
        if self.sparse {
            let mut keys = Keys::<false>::new(blocks.addresses);
            self.printer.print_each(blocks.cells, out, |index, out| keys.write(index, out));
        } else {
            // Hex is made for all blocks at once, since each alone is too short for its vectors.
            self.digits.clear();
            self.printer.print(blocks.cells, &mut self.digits);
            let mut keys = Keys::<true>::new(blocks.addresses);
            for (index, digits) in self.digits.chunks_exact(self.digits.len() / blocks.count).enumerate() {
                keys.write(index, out);
                out.extend_from_slice(digits);
            }
        }
        if !std::mem::replace(&mut self.in_block, true) {
            out.drain(start..start + self.quote.len() + ",".len());
        }
        Ok(())
    }

    fn end(&mut self, out: &mut Output) {
        self.close_block(out);
        put(&[["}", "}}", "]}"][self.names.len().min(2)]], out);
    }
}

/// Writes all that lies between two values of an object, with their quotes if they are `QUOTED`.
enum Keys<'a, const QUOTED: bool> {
    Numbered(Counter),
    Chosen(u64, &'a [usize]),
    /// Labels that need no escape.
    Plain(LabelSlice<'a>),
    Listed(LabelSlice<'a>),
}

impl<'a, const QUOTED: bool> Keys<'a, QUOTED> {
    const AROUND: [&'static [u8]; 2] = if QUOTED { [b"\",\"", b"\":\""] } else { [b",\"", b"\":"] };

    fn new(addresses: Addresses<'a>) -> Self {
        match addresses {
            Addresses::Numbered(first) => Self::Numbered(Counter::at(first, |_| Keys::<QUOTED>::AROUND)),
            Addresses::Chosen(first, places) => Self::Chosen(first, places),
            Addresses::Listed(labels) if !needs_escapes(labels.text()) => Self::Plain(labels),
            Addresses::Listed(labels) => Self::Listed(labels),
        }
    }

    /// To be called for each block in turn.
    #[inline(always)]
    fn write(&mut self, index: usize, out: &mut Vec<u8>) {
        let [before, after] = Self::AROUND;
        match self {
            Self::Numbered(counter) => counter.write_and_step(out),
            Self::Chosen(first, places) => {
                out.extend_from_slice(before);
                push_number(*first + places[index] as u64, out);
                out.extend_from_slice(after);
            }
            Self::Plain(labels) => {
                out.extend_from_slice(before);
                out.extend_from_slice(labels.get(index).as_bytes());
                out.extend_from_slice(after);
            }
            // A string brings its own quotes.
            Self::Listed(labels) => {
                out.extend_from_slice(&before[..before.len() - 1]);
                put_string(labels.get(index), out);
                out.extend_from_slice(&after[1..]);
            }
        }
    }
}

#[inline(always)]
fn put(parts: &[&str], out: &mut Output) {
    for part in parts {
        out.bytes.extend_from_slice(part.as_bytes());
    }
}

#[inline]
fn put_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes all that is written to it");
}
