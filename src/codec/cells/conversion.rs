//! What the caller asks of a conversion, and what that means for two given types.

use crate::codec::error::{Fault, Result};
use crate::codec::types::ElementType;

/// What to do with a value that the target cannot hold exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// What happens to a value on its way to another type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conversion {
    /// How to round.
    pub rounding: Rounding,
    /// Clamp to the target's range, where a value would otherwise be refused.
    pub saturate: bool,
    /// Multiply by this first, in double precision.
    pub scale: Option<f64>,
    /// Refuse NaN and infinity.
    pub reject_non_finite: bool,
}

impl Conversion {
    pub(crate) fn check(&self) -> Result<()> {
        if self.scale.is_some_and(|scale| !scale.is_finite()) {
            return Err(Fault::Request("must be a finite number").in_field("scale"));
        }
        Ok(())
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
