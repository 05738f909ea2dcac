use super::labels::LabelQueue;
use super::shape::{Shape, Totals};
use super::{Array, View};
use crate::codec::cells::{Axis, Conversion, Gather, Packer};
use crate::codec::error::{Error, Fault, Place, Result};
use crate::codec::forms::{Blocks, Content, Cursor, Halt, Header, Reader, Sink, Step};
use crate::codec::limits::Memory;
use crate::codec::types::{CellType, Dimension, TensorType};

pub(crate) struct ArrayReader {
    array: Array,
    expected: Option<TensorType>,
    cell_type: Option<CellType>,
    conversion: Conversion,
    labels: LabelQueue,
    body: Option<Body>,
}

impl ArrayReader {
    pub fn new(
        array: Array,
        expected: Option<TensorType>,
        cell_type: Option<CellType>,
        conversion: Conversion,
    ) -> Self {
        Self { array, expected, cell_type, conversion, labels: LabelQueue::default(), body: None }
    }
}

impl Reader for ArrayReader {
    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        let array = &self.array;
        if array.view.is_some() && !cursor.is_last() {
            return Err(Halt::More("the whole buffer of a view"));
        }
        let totals = cursor
            .is_last()
            .then_some(Totals { bytes: cursor.rest().len() as u64, labels: self.labels.received });
        let shape = Shape::settle(array, self.expected.as_ref(), self.cell_type, totals)?;
        self.labels.check(&shape, totals.and(shape.blocks))?;

        // With all input at hand, reading it in sorted order saves holding a copy to transpose.
        let size = array.layout.size();
        let sorts =
            cursor.is_last() && !array.pack_bits && !shape.ty.indexed().map(Dimension::name).is_sorted();
        let mut ty = shape.ty.clone();
        let (mut gather, mut as_sent) = (None, None);
        if sorts || array.view.is_some() {
            let whole = View::default();
            let view = array.view.as_ref().unwrap_or(&whole);
            let mut axes = shape.axes(view, size, cursor.rest().len())?;
            if sorts {
                as_sent = Some(Box::new(Gather::new(size, view.byte_offset, axes.clone())));
                ty = sort_indexed(&ty, &mut axes)?;
            }
            gather = Some(Box::new(Gather::new(size, view.byte_offset, axes)));
        }

        let packer =
            array.pack_bits.then(|| Box::new(Packer::new(array.layout, self.conversion, shape.row_len)));
        let content = if array.pack_bits { Content::Packed } else { Content::Elements(array.layout) };
        let header = Header { ty, blocks: shape.blocks, content };
        self.body = Some(Body {
            labels_per_block: shape.ty.mapped().count(),
            shape,
            size,
            gather,
            as_sent,
            fault: None,
            packer,
            packed: Vec::new(),
            read: 0,
            blocks_begun: 0,
            left_in_block: 0,
        });
        Ok(header)
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        self.body.as_mut().expect("the header comes first").advance(cursor, &mut self.labels, sink)
    }

    fn label(&mut self, label: &str, memory: &mut Memory) -> Result<()> {
        self.labels.push(label, memory)
    }
}

/// Puts the indexed dimensions, which are the last of `axes`, in Vespa's order.
fn sort_indexed(ty: &TensorType, axes: &mut [Axis]) -> Result<TensorType> {
    let first = axes.len() - ty.indexed().count();
    let mut pairs: Vec<_> = ty.indexed().zip(axes[first..].to_vec()).collect();
    pairs.sort_by_key(|(dimension, _)| dimension.name());
    axes[first..].iter_mut().zip(&pairs).for_each(|(axis, (_, sorted))| *axis = *sorted);
    let dimensions = ty.mapped().chain(pairs.iter().map(|(dimension, _)| *dimension));
    TensorType::try_new(ty.cell_type(), dimensions.cloned().collect())
}

struct Body {
    shape: Shape,
    size: usize,
    labels_per_block: usize,
    /// Reads from the whole input, which is then not consumed until the end.
    gather: Option<Box<Gather>>,
    /// The order in which faults are reported, where `gather` has another.
    as_sent: Option<Box<Gather>>,
    /// A bad value whose index in the order sent is still being looked for.
    fault: Option<Error>,
    packer: Option<Box<Packer>>,
    packed: Vec<u8>,
    read: u64,
    blocks_begun: u64,
    left_in_block: u64,
}

impl Body {
    fn advance(&mut self, cursor: &mut Cursor, labels: &mut LabelQueue, sink: &mut dyn Sink) -> Step<bool> {
        if self.fault.is_some() {
            return self.find_fault(cursor.rest(), sink);
        }
        if self.left_in_block == 0 && Some(self.blocks_begun) == self.shape.blocks {
            return self.end(cursor, labels);
        }
        if self.gather.is_none() && cursor.rest().len() < self.size {
            return self.run_dry(cursor, labels);
        }
        if self.left_in_block == 0 {
            if self.labels_per_block > 0 {
                if self.read_blocks(cursor, labels, sink)? {
                    return Ok(false);
                }
                sink.block(labels.next_address(self.labels_per_block, self.blocks_begun)?)?;
            }
            self.blocks_begun += 1;
            self.left_in_block = self.shape.block_len;
        }

        let ready = match &mut self.gather {
            Some(gather) => gather.peek(cursor.rest(), sink.memory())?,
            None => cursor.rest(),
        };
        let count = self.left_in_block.min((ready.len() >> self.size.ilog2()).min(sink.room()) as u64);
        let bytes = count as usize * self.size;
        let outcome = match &mut self.packer {
            None => sink.cells(&ready[..bytes]),
            Some(packer) => {
                self.packed.clear();
                packer
                    .pack(&ready[..bytes], self.read, &mut self.packed)
                    .and_then(|()| sink.cells(&self.packed))
            }
        };
        match (outcome, &mut self.gather) {
            (Err(error), _) if self.as_sent.is_some() && matches!(error.place(), Some(Place::Index(_))) => {
                (self.fault, self.read) = (Some(error), 0);
                return Ok(false);
            }
            (Err(error), _) => return Err(error.into()),
            (Ok(()), Some(gather)) => gather.consume(bytes),
            (Ok(()), None) => cursor.skip(bytes),
        }
        self.read += count;
        self.left_in_block -= count;
        Ok(false)
    }

    /// Passes on as many small blocks as lie whole in the input, and says whether there were any.
    fn read_blocks(
        &mut self,
        cursor: &mut Cursor,
        labels: &mut LabelQueue,
        sink: &mut dyn Sink,
    ) -> Result<bool> {
        if self.gather.is_some() || self.packer.is_some() {
            return Ok(false);
        }
        let block_bytes = self.shape.block_len * self.size as u64;
        let left = self.shape.blocks.unwrap_or(u64::MAX) - self.blocks_begun;
        let most = left.min(cursor.rest().len() as u64 / block_bytes).min(sink.room_for_blocks() as u64);
        let (count, addresses) =
            labels.next_addresses(self.labels_per_block, self.blocks_begun, most as usize);
        if count > 0 {
            let cells = &cursor.rest()[..count * block_bytes as usize];
            sink.blocks(Blocks { count, addresses, cells })?;
            cursor.skip(cells.len());
            self.blocks_begun += count as u64;
            self.read += count as u64 * self.shape.block_len;
        }
        Ok(count > 0)
    }

    /// Goes through the elements again in the order sent, to report the first bad one.
    fn find_fault(&mut self, buffer: &[u8], sink: &mut dyn Sink) -> Step<bool> {
        let total = self.shape.block_len * self.shape.blocks.unwrap_or_default();
        let Some(gather) = self.as_sent.as_mut().filter(|_| self.read < total) else {
            return self.fault.take().map_or(Ok(false), |error| Err(error.into()));
        };
        let elements = gather.peek(buffer, sink.memory())?;
        let bytes = elements.len().min(sink.room().saturating_mul(self.size));
        sink.try_cells(&elements[..bytes], self.read)?;
        gather.consume(bytes);
        self.read += (bytes / self.size) as u64;
        Ok(false)
    }

    /// All blocks that the shape declares have been read.
    fn end(&self, cursor: &mut Cursor, labels: &LabelQueue) -> Step<bool> {
        if self.gather.is_some() {
            cursor.skip(cursor.rest().len());
        }
        if !cursor.rest().is_empty() {
            return Err(
                Fault::Surplus { what: "elements", expected: self.read, holder: self.shape.brief() }.into()
            );
        }
        labels.check(&self.shape, cursor.is_last().then_some(self.blocks_begun))?;
        cursor.end().map(|()| true)
    }

    /// There is no whole element left.
    fn run_dry(&self, cursor: &mut Cursor, labels: &LabelQueue) -> Step<bool> {
        if !cursor.is_last() {
            labels.check(&self.shape, None)?;
            return Err(Halt::More("more elements"));
        }
        let begun = self.blocks_begun + u64::from(self.left_in_block == 0 && !cursor.rest().is_empty());
        let expected = self.shape.block_len.saturating_mul(self.shape.blocks.unwrap_or(begun));
        if self.read < expected {
            return Err(self.shape.wrong_count("elements", self.read, expected).into());
        }
        self.end(cursor, labels)
    }
}
