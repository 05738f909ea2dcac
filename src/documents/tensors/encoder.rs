//! Writes the tensors of one field, with a plan that is compiled once for each kind of input.

use std::sync::{Arc, OnceLock};

use super::{Cells, explain, limits};
use crate::codec::{
    self, Array, Conversion, Dimension, ElementType, Format, Layout, Output, Plan, Reason, Source, Target,
    TensorType, Transcoder,
};
use crate::documents::{MAX_DOCUMENT, Outcome, too_large};

/// What is to become of a field's tensors. Threads share it.
#[derive(Clone)]
pub struct Encoding {
    ty: TensorType,
    conversion: Conversion,
    format: Format,
    /// Packing pads to whole bytes, so the type alone would let a row that lacks a few values pass.
    packed_len: Arc<OnceLock<u64>>,
}

pub struct Encoder {
    encoding: Encoding,
    compiled: Option<(Layout, Vec<u64>, Transcoder)>,
}

impl Encoding {
    /// Refuses a conversion that no input could go through.
    pub fn try_new(ty: TensorType, conversion: Conversion, format: Format) -> Outcome<Self> {
        super::check_size(&ty)?;
        let encoding = Self { ty, conversion, format, packed_len: Arc::default() };
        encoding.check(None, None).map(|()| encoding)
    }

    pub fn encoder(self) -> Encoder {
        Encoder { encoding: self, compiled: None }
    }

    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    pub fn conversion(&self) -> Conversion {
        self.conversion
    }

    /// The sizes that a block has before it is packed.
    pub fn usual_shape(&self) -> Vec<u64> {
        let mut shape: Vec<_> = self.ty.indexed().filter_map(Dimension::fixed_size).collect();
        if let (Some(last), true) = (shape.last_mut(), self.conversion.pack_bits) {
            *last *= 8;
        }
        shape
    }

    /// Tries a block of zeros, to find what is wrong with all rows before any is read.
    pub fn check(&self, layout: Option<Layout>, shape: Option<Vec<u64>>) -> Outcome {
        let (layout, shape) =
            (layout.unwrap_or(self.any_layout()), shape.unwrap_or_else(|| self.usual_shape()));
        self.check_array(Cells {
            layout,
            shape,
            blocks: Some(1).filter(|_| !self.ty.is_dense()),
            ..Cells::default()
        })
    }

    /// As [`check`](Self::check), for `cells` that have all but their data.
    pub fn check_array(&self, mut cells: Cells) -> Outcome {
        let bytes = cells.shape.iter().copied().fold(cells.layout.size() as u64, u64::saturating_mul);
        if bytes > 8 * MAX_DOCUMENT as u64 {
            return Err(too_large());
        }
        cells.data = vec![0; bytes as usize];
        if cells.blocks.is_some() {
            cells.labels.extend(self.ty.mapped().map(Dimension::name));
        }
        Self { packed_len: Arc::default(), ..self.clone() }.encoder().write(&cells, &mut Output::default())
    }

    /// One that the conversion takes, for when there are no elements to tell.
    fn any_layout(&self) -> Layout {
        if self.conversion.reinterpret { ElementType::UInt16 } else { ElementType::Float32 }.layout()
    }

    /// Whether one list stands for several indexed dimensions.
    fn is_flat(&self, cells: &Cells) -> bool {
        cells.shape.len() == 1 && self.ty.indexed_count() > 1 && !self.conversion.truncate
    }

    fn wrong_shape(&self, found: &[u64]) -> String {
        let sizes = |shape: &[u64]| match shape {
            [] => "1".to_owned(),
            _ => shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x "),
        };
        let (ty, usual) = (&self.ty, self.usual_shape());
        let each = if ty.is_dense() { "" } else { " in each block" };
        let packed = if self.conversion.pack_bits { " to pack" } else { "" };
        let advice = match (found.last(), usual.last()) {
            _ if found.len() != usual.len() || self.conversion.truncate => "",
            (Some(&found), Some(&usual))
                if found == 8 * usual && packed.is_empty() && ty.cell_type().size() == 1 =>
            {
                "; for a bit of each, add the option pack-bits in --field"
            }
            (Some(found), Some(usual)) if found > usual => {
                "; to keep the first of them, add the option truncate in --field"
            }
            _ => "",
        };
        format!("found {} values, but {ty} takes {}{packed}{each}{advice}", sizes(found), sizes(&usual))
    }
}

impl Encoder {
    pub fn ty(&self) -> &TensorType {
        &self.encoding.ty
    }

    pub fn write(&mut self, cells: &Cells, out: &mut Output) -> Outcome {
        self.run(cells, out).map_err(|error| match error.reason() {
            Reason::TypeMismatch | Reason::InvalidType | Reason::CountMismatch => {
                self.encoding.wrong_shape(&cells.shape)
            }
            _ => explain(&error),
        })?;
        let pads = self.encoding.conversion.pack_bits && !self.encoding.conversion.truncate;
        match cells.shape.last().filter(|_| pads && cells.blocks != Some(0) && !self.encoding.is_flat(cells))
        {
            Some(len) if self.encoding.packed_len.get_or_init(|| *len) != len => Err(format!(
                "found {len} values to pack, but the first row has {}",
                self.encoding.packed_len.wait()
            )),
            _ => Ok(()),
        }
    }

    fn run(&mut self, cells: &Cells, out: &mut Output) -> codec::Result<()> {
        let is_shaped = cells.blocks != Some(0) && !self.encoding.is_flat(cells);
        let shape = if is_shaped { &cells.shape[..] } else { &[] };
        let layout = if cells.data.is_empty() { self.encoding.any_layout() } else { cells.layout };
        let transcoder = match &mut self.compiled {
            Some((elements, sizes, transcoder)) if *elements == layout && sizes == shape => transcoder,
            slot => {
                let array = Array::new(layout.element_type).with_byte_order(layout.order);
                let plan =
                    Plan::new(Source::Array(array.with_shape(shape)), Target::Encoded(self.encoding.format));
                let plan = plan.with_type(self.encoding.ty.clone()).with_conversion(self.encoding.conversion);
                &mut slot.insert((layout, shape.to_vec(), Transcoder::try_new(plan, limits())?)).2
            }
        };
        transcoder.run_row(cells.blocks, &cells.labels, &cells.data, out)
    }
}
