//! What the caller asks of a conversion, and what that means for two given types.

use crate::codec::error::{Fault, Result};
use crate::codec::types::{CellType, ElementType};

/// What to do with a value that the target cannot hold exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// Between floating types, as Vespa does it: to the nearest even, except that bfloat16 is the
    /// nearest float cut to 16 bits. To or from an integer type, [`Exact`](Self::Exact).
    #[default]
    Vespa,
    /// Round once, to the nearest, with ties to even.
    NearestEven,
    /// Round toward zero.
    TowardZero,
    /// Refuse it.
    Exact,
}

/// What each vector along the last axis is divided by. A vector of zeros stays zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Normalize {
    /// Its Euclidean length.
    L2,
    /// Its greatest magnitude.
    Max,
}

/// What happens to values on their way. In order: truncation, normalization, the scale, then
/// packing or the change of type, and last the dropping of zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conversion {
    pub(crate) rounding: Rounding,
    pub(crate) saturate: bool,
    pub(crate) scale: Option<f64>,
    /// Why NaN and infinity are refused, if they are.
    pub(crate) finite_only: Option<&'static str>,
    pub(crate) reinterpret: bool,
    pub(crate) truncate: bool,
    pub(crate) normalize: Option<Normalize>,
    pub(crate) pack_bits: bool,
    pub(crate) drop_zeros: bool,
}

impl Conversion {
    /// Sets how to round.
    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// Clamps to the target's range, where a value would otherwise be refused.
    pub fn with_saturate(self, saturate: bool) -> Self {
        Self { saturate, ..self }
    }

    /// Multiplies by this, in double precision.
    pub fn with_scale(self, scale: impl Into<Option<f64>>) -> Self {
        Self { scale: scale.into(), ..self }
    }

    /// Refuses NaN and infinity.
    pub fn with_reject_non_finite(self, reject_non_finite: bool) -> Self {
        Self { finite_only: reject_non_finite.then_some("only finite values were asked for"), ..self }
    }

    /// Takes the numbers as the cells' bits: whole numbers up to 255 for int8, and 16-bit integers
    /// for bfloat16. Decoding does the reverse.
    pub fn with_reinterpret(self, reinterpret: bool) -> Self {
        Self { reinterpret, ..self }
    }

    /// Keeps the leading elements of the last indexed axis, as many as the plan's type takes.
    pub fn with_truncate(self, truncate: bool) -> Self {
        Self { truncate, ..self }
    }

    /// Normalizes each vector along the last axis, in double precision.
    pub fn with_normalize(self, normalize: impl Into<Option<Normalize>>) -> Self {
        Self { normalize: normalize.into(), ..self }
    }

    /// Stores one bit per element along the last axis: 1 if it is above zero. The plan's type has
    /// the packed size for an array, and is the source's own for an encoded tensor.
    pub fn with_pack_bits(self, pack_bits: bool) -> Self {
        Self { pack_bits, ..self }
    }

    /// Leaves out the blocks whose cells all come out as zero.
    pub fn with_drop_zeros(self, drop_zeros: bool) -> Self {
        Self { drop_zeros, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.scale.is_some_and(|scale| !scale.is_finite()) {
            return Err(Fault::Invalid("must be a finite number").in_field("scale"));
        }
        let rounds = matches!(self.rounding, Rounding::NearestEven | Rounding::TowardZero);
        let computes = self.scale.is_some() || self.normalize.is_some() || self.pack_bits;
        if self.reinterpret && (rounds || computes || self.saturate) {
            let problem = "keeps bits as they are, so it cannot go with rounding, clamping, scaling, normalizing or packing";
            return Err(Fault::Invalid(problem).in_field("reinterpret"));
        }
        if self.pack_bits && (self.saturate || self.rounding != Rounding::Vespa) {
            return Err(Fault::Invalid(
                "keeps only a sign, so it cannot be used with a rounding or with saturate",
            )
            .in_field("pack_bits"));
        }
        Ok(())
    }

    /// Whether it needs to know where vectors begin and end.
    pub(crate) fn works_on_last_axis(&self) -> bool {
        self.truncate || self.normalize.is_some() || self.pack_bits
    }

    /// The cell type that suits `elements`.
    pub(crate) fn cell_type_for(&self, elements: ElementType) -> CellType {
        match (self.pack_bits, self.reinterpret) {
            (false, false) => elements.default_cell_type(),
            (false, true) if elements.size() == 2 => CellType::BFloat16,
            (true, _) | (false, true) => CellType::Int8,
        }
    }

    /// The elements that `own` ones become in an array, unless the caller chooses.
    pub(crate) fn element_type_for(&self, own: ElementType) -> ElementType {
        if !self.reinterpret {
            own
        } else if own == ElementType::Int8 {
            ElementType::UInt8
        } else if own == ElementType::BFloat16 {
            ElementType::UInt16
        } else {
            self.cell_type_for(own).element_type()
        }
    }

    /// Settles the default rounding. It stays [`Rounding::Vespa`] only for the cut to bfloat16.
    pub(super) fn between(mut self, from: ElementType, to: ElementType) -> Self {
        if self.rounding == Rounding::Vespa {
            let from_integer = from.integer_range().is_some() && self.scale.is_none();
            if from_integer || to.integer_range().is_some() {
                self.rounding = Rounding::Exact;
            } else if to != ElementType::BFloat16 {
                self.rounding = Rounding::NearestEven;
            }
        }
        self
    }
}

impl ElementType {
    /// Whether numbers of this type can stand for the bits of `cells`.
    pub(crate) fn spells_bits_of(self, cells: Self) -> bool {
        use ElementType::*;
        match self {
            Int16 | UInt16 => matches!(cells, Int8 | BFloat16),
            // Numbers in text count as doubles.
            Int8 | UInt8 | Int32 | UInt32 | Int64 | UInt64 | Float64 => cells == Int8,
            Float32 | Float16 | BFloat16 | Bool => false,
        }
    }
}
