//! An address whose parts are named and come in any order.

use compact_str::CompactString;

use crate::codec::error::{Error, Fault, Result, quote};
use crate::codec::forms::Sink;
use crate::codec::types::{Labels, TensorType};

#[derive(Default)]
pub(in crate::codec) struct Address {
    /// By the position of their dimension in the type.
    parts: Vec<Option<CompactString>>,
    /// The bytes of all parts.
    len: usize,
    labels: Labels,
}

impl Address {
    pub fn clear(&mut self, ty: &TensorType) {
        self.len = 0;
        self.parts.clear();
        self.parts.resize(ty.dimensions().len(), None);
    }

    pub fn set(&mut self, ty: &TensorType, name: &str, label: &str, sink: &mut dyn Sink) -> Result<()> {
        self.len += label.len();
        sink.allow_address(self.len)?;
        let position = ty.position(name).ok_or_else(|| fault("has the unknown dimension", name, ty))?;
        match self.parts[position].replace(label.into()) {
            Some(_) => Err(fault("repeats the dimension", name, ty)),
            None => Ok(()),
        }
    }

    /// Starts the block that this addresses.
    pub fn begin_block(&mut self, ty: &TensorType, sink: &mut dyn Sink) -> Result<()> {
        self.resolve(ty, false)?;
        sink.block(self.labels.all())
    }

    /// Sets the cell that this addresses.
    pub fn set_cell(&mut self, ty: &TensorType, number: f64, sink: &mut dyn Sink) -> Result<()> {
        let index = self.resolve(ty, true)?;
        if ty.is_sparse() {
            sink.block(self.labels.all())?;
            return sink.numbers(&[number]);
        }
        sink.scatter()?;
        sink.place(self.labels.all(), index, number)
    }

    /// Collects the labels, and returns the index within the block.
    fn resolve(&mut self, ty: &TensorType, of_cell: bool) -> Result<u64> {
        self.labels.clear();
        let mut index = 0;
        for (dimension, part) in ty.dimensions().iter().zip(&self.parts) {
            let name = dimension.name();
            match (part, dimension.is_mapped() || of_cell) {
                (None, false) => {}
                (None, true) => return Err(fault("lacks the dimension", name, ty)),
                (Some(_), false) => return Err(fault("of a block has the indexed dimension", name, ty)),
                (Some(label), true) if dimension.is_mapped() => self.labels.push(label),
                (Some(label), true) => {
                    let size = dimension.fixed_size().ok_or_else(|| ty.unknown_size())?;
                    let Some(offset) = label.parse().ok().filter(|&offset: &u64| offset < size) else {
                        let name = format!(
                            "{} as index of {}, which takes 0 to {}",
                            quote(label),
                            quote(name),
                            size - 1
                        );
                        return Err(Fault::Address { problem: "has", name, holder: ty.brief() }.into());
                    };
                    index = size.saturating_mul(index).saturating_add(offset);
                }
            }
        }
        Ok(index)
    }
}

fn fault(problem: &'static str, name: &str, ty: &TensorType) -> Error {
    Fault::Address { problem, name: quote(name), holder: ty.brief() }.into()
}
