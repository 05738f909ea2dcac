//! What is to become of one field's tensors, and the codec's plan for each kind of input.

use super::decoder::check_size;
use super::gather::Levels;
use crate::codec::{
    self, Array, CellType, Conversion, Dimension, ElementType, Format, Layout, Plan, Source, Target,
    TensorType, Transcoder,
};
use crate::documents::error::{Error, Reason, Result, bad_mapping};
use crate::documents::limits::{MAX_DOCUMENT, Room, too_large};
use crate::documents::options::Options;
use crate::documents::out::Out;
use crate::documents::remedy::Remedy;
use crate::documents::values::Cells;

/// Threads share it.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub ty: TensorType,
    pub levels: Levels,
    pub conversion: Conversion,
    /// The type that tensors in Vespa's forms are known to have.
    pub declared: Option<TensorType>,
    /// The type of hex that has none, if its width fits.
    pub for_hex: Option<TensorType>,
    pads: bool,
    format: Format,
}

/// A plan that is compiled again only when the elements or the shape change.
#[derive(Default)]
pub struct Encoder(Option<(Layout, Vec<u64>, Transcoder)>);

impl Encoding {
    /// Refuses options that no input could go through.
    pub fn try_new(ty: TensorType, options: &Options, format: Format) -> Result<Self> {
        check_size(&ty)?;
        let Options { conversion, pad: pads, bytes, .. } = *options;
        if pads && !conversion.pack_bits {
            return Err(bad_mapping("pad applies only with pack-bits"));
        }
        // Hex with no type has the field's own, unless it is to be cut or packed.
        let for_hex = Some(ty.clone()).filter(|_| !(conversion.truncate || conversion.pack_bits));
        let levels = Levels::of(&ty).with_bytes(bytes).with_block_of(Some(&ty), conversion.pack_bits);
        let encoding = Self { ty, levels, conversion, declared: None, for_hex, pads, format };
        encoding.check(bytes.map(ElementType::layout), None).map(|()| encoding)
    }

    /// The sizes that a block has before it is packed.
    pub fn usual_shape(&self) -> Vec<u64> {
        self.levels.block.clone()
    }

    /// Tries a block of zeros, to find what is wrong with all rows before any is read.
    pub fn check(&self, layout: Option<Layout>, shape: Option<Vec<u64>>) -> Result {
        let mut cells = Cells::new(Room::default());
        (cells.layout, cells.is_fixed) = (layout.unwrap_or(self.any_layout()), true);
        cells.shape = shape.unwrap_or_else(|| self.usual_shape());
        let bytes = cells.shape.iter().copied().fold(cells.layout.size() as u64, u64::saturating_mul);
        cells.reserve(bytes.try_into().unwrap_or(usize::MAX))?;
        cells.data = vec![0; bytes as usize];
        cells.blocks = Some(1).filter(|_| !self.ty.is_dense());
        cells.labels.extend(self.ty.mapped().map(Dimension::name));
        self.write(&mut Encoder::default(), self.conversion, &cells, &mut Out::default())
    }

    /// One that the conversion takes, for when there are no elements to tell.
    fn any_layout(&self) -> Layout {
        if self.conversion.reinterpret { ElementType::UInt16 } else { ElementType::Float32 }.layout()
    }

    /// Whether blocks of this shape are plainly made for the field, as they are or packed.
    pub fn suits(&self, shape: &[u64]) -> bool {
        let usual = self.usual_shape();
        let shape = &shape[shape
            .iter()
            .take_while(|&&len| len == 1)
            .count()
            .min(shape.len().saturating_sub(usual.len()))..];
        shape == usual
            || (shape.len() == 1 && usual.len() > 1 && shape[0] == usual.iter().product::<u64>())
            || (shape.len() == usual.len() && self.would_pack(shape, &usual))
    }

    fn would_pack(&self, found: &[u64], usual: &[u64]) -> bool {
        let is_eightfold = found.last().zip(usual.last()).is_some_and(|(found, usual)| *found == 8 * usual);
        is_eightfold && !self.conversion.pack_bits && self.ty.cell_type() == CellType::Int8
    }

    /// Whether one list stands for several indexed dimensions.
    fn is_flat(&self, cells: &Cells) -> bool {
        cells.shape.len() == 1 && self.ty.indexed_count() > 1 && !self.conversion.truncate
    }

    #[cold]
    fn wrong_shape(&self, found: &[u64]) -> Error {
        let sizes = |shape: &[u64]| match shape {
            [] => "1".to_owned(),
            _ => shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x "),
        };
        let (ty, usual) = (&self.ty, self.usual_shape());
        let each = if ty.is_dense() { "" } else { " in each block" };
        let packed = if self.conversion.pack_bits { " to pack" } else { "" };
        let error = Reason::Codec(codec::Reason::CountMismatch).says(format!(
            "found {} values, but {ty} takes {}{packed}{each}",
            sizes(found),
            sizes(&usual)
        ));
        match (found.last(), usual.last()) {
            _ if found.len() != usual.len() || self.conversion.truncate => error,
            _ if self.would_pack(found, &usual) => error.or(Remedy::PackBits),
            (Some(found), Some(usual)) if found > usual => error.or(Remedy::Truncate),
            (Some(found), Some(usual))
                if self.conversion.pack_bits && found + 8 > *usual && found != usual =>
            {
                error.or(Remedy::Pad)
            }
            _ => error,
        }
    }

    /// `encoder` is always given the same `conversion`: the field's, or one that is like it.
    #[inline]
    pub fn write(
        &self,
        encoder: &mut Encoder,
        conversion: Conversion,
        cells: &Cells,
        out: &mut Out,
    ) -> Result {
        let is_shaped = cells.blocks != Some(0) && !self.is_flat(cells);
        // Packing pads to whole bytes, so the type alone would let a row that lacks a few values pass.
        if conversion.pack_bits
            && is_shaped
            && !(cells.is_fixed || self.pads)
            && cells.shape.last().zip(self.ty.last_size()).is_some_and(|(found, bytes)| *found < 8 * bytes)
        {
            return Err(self.wrong_shape(&cells.shape));
        }
        self.reserve(cells, out)?;
        let shape = if is_shaped { &cells.shape[..] } else { &[] };
        let layout = if cells.data.is_empty() { self.any_layout() } else { cells.layout };
        let mut run = || {
            let transcoder = match &mut encoder.0 {
                Some((elements, sizes, transcoder)) if *elements == layout && sizes == shape => transcoder,
                slot => {
                    let array =
                        Array::new(layout.element_type).with_byte_order(layout.order).with_shape(shape);
                    let plan = Plan::new(Source::Array(array), Target::Encoded(self.format));
                    let plan = plan.with_type(self.ty.clone()).with_conversion(conversion);
                    &mut slot
                        .insert((layout, shape.to_vec(), Transcoder::try_new(plan, out.room.codec_limits())?))
                        .2
                }
            };
            match cells.blocks {
                None if cells.labels.is_empty() => transcoder.run(&cells.data, &mut out.output),
                blocks => transcoder.run_row(blocks, &cells.labels, &cells.data, &mut out.output),
            }
        };
        run().map_err(|error| match error.reason() {
            codec::Reason::TypeMismatch | codec::Reason::InvalidType | codec::Reason::CountMismatch => {
                self.wrong_shape(&cells.shape)
            }
            _ => error.into(),
        })?;
        out.cells[self.ty.cell_type() as usize] +=
            cells.blocks.unwrap_or(1) * self.ty.block_len().unwrap_or(0);
        Ok(())
    }

    /// The most that the cells can become.
    #[inline]
    fn reserve(&self, cells: &Cells, out: &mut Out) -> Result {
        const NUMBER: usize = 27;
        let blocks = cells.blocks.unwrap_or(1) as usize;
        let is_hex = self.format != Format::Json && !self.ty.is_sparse();
        let each = if is_hex { 2 * self.ty.cell_type().size() } else { NUMBER };
        let count = blocks.saturating_mul(self.ty.block_len().unwrap_or(0) as usize).min(cells.data.len());
        // With several mapped dimensions, each block repeats their names.
        let names = match self.ty.mapped_count() {
            0 | 1 => 0,
            _ => self.ty.mapped().map(|dimension| dimension.name().len()).sum::<usize>(),
        };
        if blocks.saturating_mul(names) > MAX_DOCUMENT {
            return Err(too_large());
        }
        let addresses = blocks * (names + 24) + 6 * (cells.labels.len() + cells.labels.text_len());
        out.reserve(0, count * each + addresses + 256)
    }
}
