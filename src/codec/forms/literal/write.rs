use crate::codec::error::{Fault, Result, quote};
use crate::codec::forms::text::{Printer, Syntax};
use crate::codec::forms::{Extent, Output, Writer};
use crate::codec::remedy::Remedy;
use crate::codec::types::{LabelSlice, TensorType};

/// Writes the short form, or a full address per cell for a sparse tensor of several dimensions.
pub(in crate::codec) struct LiteralWriter {
    printer: Printer,
    /// The type and what follows it, up to the first label or cell.
    start: String,
    /// The dimensions of a full address; empty in the short form.
    names: Vec<String>,
    braced: bool,
    /// The braces that the last block opened, once there has been one.
    open: Option<usize>,
}

impl LiteralWriter {
    pub fn new(ty: &TensorType) -> Self {
        let braced = ty.is_scalar() || !ty.is_dense();
        let start = ty.canonical() + if braced { ":{" } else { ":" };
        let addressed = ty.is_sparse() && ty.dimensions().len() > 1;
        let names = ty.mapped().filter(|_| addressed).map(|dimension| dimension.name().to_owned()).collect();
        Self { printer: Printer::new(ty, Syntax::Literal, false), start, names, braced, open: None }
    }

    fn close(&self, more: usize, out: &mut Vec<u8>) {
        out.extend(std::iter::repeat_n(b'}', self.open.unwrap_or(0) + more));
    }
}

impl Writer for LiteralWriter {
    fn extent(&self) -> Extent {
        Extent { most_per_block: self.names.iter().map(String::len).sum(), ..self.printer.extent(None) }
    }

    fn begin(&mut self, _: u64, out: &mut Output) {
        self.printer.reset();
        self.open = None;
        out.bytes.extend_from_slice(self.start.as_bytes());
    }

    fn block(&mut self, address: LabelSlice, out: &mut Output) -> Result<()> {
        let out = &mut out.bytes;
        if self.open.is_some() {
            self.close(0, out);
            out.extend_from_slice(b", ");
        }
        for (index, label) in address.iter().enumerate() {
            match self.names.get(index) {
                Some(name) => out.extend(
                    [if index == 0 { b'{' } else { b',' }].into_iter().chain(name.bytes()).chain(*b":"),
                ),
                None if index > 0 => out.extend_from_slice(b":{"),
                None => {}
            }
            put_label(label, out)?;
        }
        out.extend_from_slice(if self.names.is_empty() { b":" } else { b"}:" });
        self.open = Some(if self.names.is_empty() { address.len() - 1 } else { 0 });
        Ok(())
    }

    fn cells(&mut self, cells: &[u8], out: &mut Output) {
        self.printer.print(cells, &mut out.bytes);
    }

    fn end(&mut self, out: &mut Output) {
        self.close(self.braced.into(), &mut out.bytes);
    }
}

fn put_label(label: &str, out: &mut Vec<u8>) -> Result<()> {
    let bare = !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let mark = match (label.contains('\''), label.contains('"')) {
        _ if bare => None,
        (false, _) => Some(b'\''),
        (true, false) => Some(b'"'),
        (true, true) => return Err(Fault::Unquotable(quote(label)).with(&[Remedy::UseJson])),
    };
    out.extend(mark.into_iter().chain(label.bytes()).chain(mark));
    Ok(())
}
