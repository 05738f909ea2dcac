//! Sets up the reading of an array, and keeps the set-up for as long as tensors are alike.

use super::description::{ArrayOptions, Origin, View};
use super::elements::{Elements, Reordering};
use super::label_queue::LabelQueue;
use super::shape::{Shape, Sizes, Totals};
use crate::codec::cells::{Axis, Gather, LastAxis};
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{Content, Cursor, Halt, Header, Reader, RowShape, Sink, Step};
use crate::codec::limits;
use crate::codec::memory::Memory;
use crate::codec::types::{Dimension, TensorType};

/// A view may repeat its elements, and work that drops them is not bounded by its result.
const MAX_REPEATED: u64 = 16 << 20;

pub(crate) struct ArrayReader {
    options: ArrayOptions,
    /// The first axis of a mapped row.
    first_axis: Option<u64>,
    shape: Option<Shape>,
    labels: LabelQueue,
    elements: Option<Elements>,
    /// The first axis and the totals that `elements` is set up for, and the type that it gives.
    prepared: Option<(Option<u64>, Option<Totals>, TensorType)>,
}

impl ArrayReader {
    pub fn new(options: ArrayOptions) -> Self {
        let (first_axis, shape, labels, elements, prepared) = Default::default();
        Self { options, first_axis, shape, labels, elements, prepared }
    }

    fn sizes(&mut self, totals: Option<Totals>) -> Result<Sizes> {
        let shape = match &mut self.shape {
            Some(shape) => shape,
            empty => {
                let shape = empty.insert(Shape::try_new(&self.options, self.first_axis.is_some())?);
                self.labels.expect(shape.mapped_count(), &shape.block_axes);
                shape
            }
        };
        self.first_axis.into_iter().for_each(|len| shape.set_first_axis(len));
        shape.sizes(&self.options, totals)
    }

    fn prepare(&mut self, totals: Option<Totals>) -> Result<TensorType> {
        let sizes = self.sizes(totals)?;
        self.labels.check(&sizes, totals.and(sizes.blocks))?;
        let (ty, reordering) = match (&self.shape, totals) {
            (Some(shape), Some(totals)) => reorder(&self.options, shape, &sizes, totals.bytes)?,
            _ => (sizes.ty.clone(), None),
        };
        let ArrayOptions { array, conversion, .. } = &self.options;
        let elements = match &mut self.elements {
            Some(elements) => {
                elements.sizes = sizes;
                elements
            }
            empty => {
                let last_axis = || Box::new(LastAxis::new(array.layout, *conversion, sizes.kept));
                let last_axis = conversion.works_on_last_axis().then(last_axis);
                empty.insert(Elements::new(sizes, array.layout.size(), last_axis))
            }
        };
        if let Some(old) = std::mem::replace(&mut elements.reordering, reordering) {
            elements.freed += old.as_sent.iter().chain([&old.gather]).map(Gather::allocated).sum::<u64>();
        }
        Ok(ty)
    }
}

impl Reader for ArrayReader {
    fn reset(&mut self, blocks: Option<u64>) {
        if blocks.is_some() != self.first_axis.is_some() {
            (self.shape, self.elements, self.prepared) = Default::default();
        }
        self.first_axis = blocks;
        self.labels.clear();
    }

    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        if self.options.array.view.is_some() && !cursor.is_last() {
            return Err(Halt::More("the whole buffer of a view"));
        }
        let totals = cursor
            .is_last()
            .then_some(Totals { bytes: cursor.rest().len() as u64, labels: self.labels.received });
        let ty = match &self.prepared {
            Some((first_axis, known, ty))
                if (*first_axis, *known) == (self.first_axis, totals) && totals.is_some() =>
            {
                ty.clone()
            }
            _ => {
                self.prepared = None;
                let ty = self.prepare(totals)?;
                self.prepared = Some((self.first_axis, totals, ty.clone()));
                ty
            }
        };
        let elements = self.elements.as_mut().expect("it has been prepared");
        elements.rewind();
        let own = self.options.array.layout;
        let content = match &elements.last_axis {
            _ if self.options.conversion.pack_bits => Content::Packed,
            Some(last_axis) => Content::Elements { layout: last_axis.layout(), original: own.element_type },
            None => Content::Elements { layout: own, original: own.element_type },
        };
        Ok(Header { ty, blocks: elements.sizes.blocks, content })
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        self.elements.as_mut().expect("the header comes first").advance(cursor, &mut self.labels, sink)
    }

    fn label(&mut self, label: &str, memory: &mut Memory) -> Result<()> {
        if label.is_empty() && self.options.origin == Origin::Caller {
            return Err(Fault::EmptyLabel(self.labels.received).in_field("labels"));
        }
        self.labels.push(label, memory)
    }

    fn row_shape(&mut self, even_bytes: Option<u64>) -> Result<Option<RowShape>> {
        let ArrayOptions { array, expected, .. } = &self.options;
        let is_dense =
            array.mapped_dimensions.is_empty() && expected.as_ref().is_none_or(TensorType::is_dense);
        if array.view.is_some() {
            return Err(
                Fault::Invalid("rows lie one after the other, and have no view").in_field("byte_strides")
            );
        } else if even_bytes.is_some() && !is_dense {
            return Err(
                Fault::Invalid("are required for a type with mapped dimensions").in_field("block_counts")
            );
        }
        let size = array.layout.size() as u64;
        self.reset(even_bytes.is_none().then_some(1));
        let sizes = self.sizes(even_bytes.map(|bytes| Totals { bytes, labels: 0 }))?;
        let labels = sizes.blocks.unwrap_or_default() * sizes.ty.mapped_count() as u64;
        Ok(Some(RowShape { bytes: sizes.elements().unwrap_or_default() * size, labels }))
    }

    fn run_of_tensors<'a>(&'a mut self, input: &'a [u8], memory: &mut Memory) -> Option<&'a [u8]> {
        self.elements.as_mut()?.run_of_tensors(input, memory)
    }
}

/// How to read a whole input of `len` bytes, and the type in the order that it is then read in.
fn reorder(
    ArrayOptions { array, conversion, .. }: &ArrayOptions,
    shape: &Shape,
    sizes: &Sizes,
    len: u64,
) -> Result<(TensorType, Option<Box<Reordering>>)> {
    // Reading in sorted order saves holding a copy to transpose.
    let sorts = !conversion.works_on_last_axis() && !sizes.ty.indexed().map(Dimension::name).is_sorted();
    if !sorts && array.view.is_none() {
        return Ok((sizes.ty.clone(), None));
    }
    let (size, whole) = (array.layout.size(), View::default());
    let view = array.view.as_ref().unwrap_or(&whole);
    let mut axes = shape.axes(sizes, view, size, len as usize)?;
    if conversion.truncate || conversion.drop_zeros {
        let bytes = sizes.elements().unwrap_or_default() * size as u64;
        limits::check(
            "the size in bytes of a view that repeats elements to drop them",
            bytes,
            len.max(MAX_REPEATED),
        )?;
    }
    let as_sent = sorts.then(|| Gather::new(size, view.byte_offset, axes.clone()));
    let ty = if sorts { sort_indexed(&sizes.ty, &mut axes)? } else { sizes.ty.clone() };
    Ok((ty, Some(Box::new(Reordering { gather: Gather::new(size, view.byte_offset, axes), as_sent }))))
}

/// Puts the indexed dimensions, which are the last of `axes`, in Vespa's order.
fn sort_indexed(ty: &TensorType, axes: &mut [Axis]) -> Result<TensorType> {
    let first = axes.len() - ty.indexed_count();
    let mut pairs: Vec<_> = ty.indexed().zip(axes[first..].to_vec()).collect();
    pairs.sort_by_key(|(dimension, _)| dimension.name());
    axes[first..].iter_mut().zip(&pairs).for_each(|(axis, (_, sorted))| *axis = *sorted);
    let dimensions = ty.mapped().chain(pairs.iter().map(|(dimension, _)| *dimension));
    TensorType::try_new(ty.cell_type(), dimensions.cloned().collect())
}
