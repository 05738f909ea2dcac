//! One value at a time, in integer arithmetic: the definition of every conversion.

use super::{Conversion, Rounding};
use crate::codec::error::{Error, Fault, Result};
use crate::codec::remedy::Remedy;
use crate::codec::types::{ByteOrder, ElementType, Layout};

/// A binary floating-point format.
#[derive(Clone, Copy)]
pub(super) struct FloatFormat {
    pub mantissa: u32,
    exponent: u32,
}

/// What kind of number an element is.
#[derive(Clone, Copy)]
enum Kind {
    Float(FloatFormat),
    /// With its least and greatest value.
    Integer(i128, i128),
}

impl Kind {
    fn of(element_type: ElementType) -> Self {
        use ElementType::*;
        match element_type {
            Float64 => Self::Float(DOUBLE),
            Float32 => Self::Float(FloatFormat::SINGLE),
            Float16 => Self::Float(FloatFormat::HALF),
            BFloat16 => Self::Float(FloatFormat::BRAIN),
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 | Bool => {
                let (min, max) = element_type.integer_range().expect("these are integers");
                Self::Integer(min, max)
            }
        }
    }
}

impl FloatFormat {
    pub const SINGLE: Self = Self { mantissa: 23, exponent: 8 };
    pub const HALF: Self = Self { mantissa: 10, exponent: 5 };
    pub const BRAIN: Self = Self { mantissa: 7, exponent: 8 };

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    pub const fn max(self) -> f64 {
        f64::from_bits(
            ((1023 + self.bias()) as u64) << 52 | ((1 << self.mantissa) - 1) << (52 - self.mantissa),
        )
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.mantissa
    }

    fn sign(self, negative: bool) -> u64 {
        u64::from(negative) << (self.mantissa + self.exponent)
    }

    /// Splits finite bits, without their sign, into `digits * 2^power`.
    fn split(self, bits: u64) -> (u64, i32) {
        let biased = (bits >> self.mantissa) as i32;
        let digits = bits & ((1 << self.mantissa) - 1) | u64::from(biased > 0) << self.mantissa;
        (digits, biased.max(1) - self.bias() - self.mantissa as i32)
    }

    /// The bits of `digits * 2^power`, and whether they are exact. On overflow they are those of
    /// infinity or more.
    fn round(self, (digits, power): (u64, i32), to_nearest: bool) -> (u64, bool) {
        if digits == 0 {
            return (0, true);
        }
        let exponent = (power + digits.ilog2() as i32).max(1 - self.bias());
        let dropped = exponent - self.mantissa as i32 - power;
        // The leading digit of `kept` carries into the exponent, which is one too low for that.
        let base = ((exponent + self.bias() - 1) as u64) << self.mantissa;
        if dropped <= 0 {
            return (base + (digits << -dropped), true);
        }
        let (digits, dropped) = (u128::from(digits), dropped.min(127));
        let (kept, rest, half) = (digits >> dropped, digits & ((1 << dropped) - 1), 1 << (dropped - 1));
        let up = to_nearest && (rest > half || (rest == half && kept & 1 == 1));
        (base + kept as u64 + u64::from(up), rest == 0)
    }
}

const DOUBLE: FloatFormat = FloatFormat { mantissa: 52, exponent: 11 };

#[derive(Clone, Copy)]
enum Value {
    Integer(i128),
    /// Finite or infinite.
    Float(f64),
    /// The payload is aligned as in a double.
    Nan {
        negative: bool,
        payload: u64,
    },
}

impl Value {
    fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(number) => number,
            Self::Nan { .. } => f64::NAN,
        }
    }
}

/// A conversion between two types, with its rounding settled.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub from: Layout,
    pub to: Layout,
    pub conversion: Conversion,
}

impl Rule {
    /// Reinterpreting is mostly a plain conversion between other types than those given. The flag
    /// stays set only where wider numbers become int8.
    pub fn new(mut from: Layout, mut to: Layout, mut conversion: Conversion) -> Self {
        use ElementType::{BFloat16, Int8, UInt8};
        if conversion.reinterpret {
            let (source, target) = (from.element_type, to.element_type);
            if source == BFloat16 || target == BFloat16 {
                (from.element_type, to.element_type) = (BFloat16, BFloat16);
            } else if target == Int8 && source.size() == 1 {
                from.element_type = Int8;
            } else if source == Int8 {
                from.element_type = UInt8;
            }
            conversion.reinterpret = target == Int8 && source.size() > 1;
        }
        Self { from, to, conversion: conversion.between(from.element_type, to.element_type) }
    }

    /// The least and the greatest value that an integer target takes.
    pub fn integer_range(&self) -> Option<(i128, i128)> {
        let (min, max) = self.to.element_type.integer_range()?;
        Some((min, if self.conversion.reinterpret { u8::MAX.into() } else { max }))
    }

    fn target(&self) -> Kind {
        self.integer_range()
            .map_or_else(|| Kind::of(self.to.element_type), |(min, max)| Kind::Integer(min, max))
    }

    /// Converts one element and appends it to `out`.
    pub fn convert(&self, element: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let value = self.load(element)?;
        let bits = match self.target() {
            Kind::Integer(min, max) => self.to_integer(value, (min, max))?,
            Kind::Float(format) => self.to_float(value, format)?,
        };
        let size = self.to.size();
        match self.to.order {
            ByteOrder::Little => out.extend_from_slice(&bits.to_le_bytes()[..size]),
            ByteOrder::Big => out.extend_from_slice(&bits.to_be_bytes()[8 - size..]),
        }
        Ok(())
    }

    /// Whether one element is above zero.
    pub fn is_positive(&self, element: &[u8]) -> Result<bool> {
        match self.load(element)? {
            Value::Integer(value) => Ok(value > 0),
            Value::Float(value) => Ok(value > 0.0),
            Value::Nan { .. } => {
                Err(Fault::NotFinite { value: "NaN", cause: "it has no sign to pack" }.into())
            }
        }
    }

    /// Reads, checks and scales one element.
    fn load(&self, element: &[u8]) -> Result<Value> {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = match self.from.order {
            ByteOrder::Big => element.iter().fold(0, push),
            ByteOrder::Little => element.iter().rev().fold(0, push),
        };
        let value = decode(self.from.element_type, bits)?;
        let number = value.to_f64();
        if let Some(cause) = self.conversion.finite_only.filter(|_| !number.is_finite()) {
            return Err(Fault::NotFinite { value: non_finite_name(number), cause }.into());
        }
        let Some(scale) = self.conversion.scale.filter(|_| !number.is_nan()) else {
            return Ok(value);
        };
        let scaled = number * scale;
        if scaled.is_nan() {
            Err(Fault::NotFinite { value: non_finite_name(number), cause: "it cannot be scaled by zero" }
                .into())
        } else if scaled.is_finite() || number.is_infinite() {
            Ok(Value::Float(scaled))
        } else if self.conversion.saturate {
            Ok(Value::Float(f64::MAX.copysign(scaled)))
        } else {
            Err(self.range_fault(format!("{number:?} times {scale:?}")).with(&[Remedy::Saturate]))
        }
    }

    fn to_integer(self, value: Value, (min, max): (i128, i128)) -> Result<u64> {
        let (integer, exact) = match value {
            Value::Integer(integer) => (integer, true),
            Value::Nan { .. } => {
                return Err(Fault::NotFinite { value: "NaN", cause: "an integer type cannot hold it" }.into());
            }
            Value::Float(number) if self.conversion.saturate && number > max as f64 => (max, true),
            Value::Float(number) if self.conversion.saturate && number < min as f64 => (min, true),
            Value::Float(number) => {
                let rounded = match self.conversion.rounding {
                    Rounding::NearestEven => number.round_ties_even(),
                    _ => number.trunc(),
                };
                (rounded as i128, rounded == number)
            }
        };
        if !self.conversion.saturate && !(min..=max).contains(&integer) {
            return Err(self.out_of_range(value));
        }
        if !exact && self.conversion.rounding == Rounding::Exact {
            return Err(self.inexact(value));
        }
        Ok(integer.clamp(min, max) as u64)
    }

    fn to_float(self, value: Value, format: FloatFormat) -> Result<u64> {
        let (negative, magnitude) = match value {
            Value::Nan { negative, payload } => return Ok(format.sign(negative) | self.nan(format, payload)),
            Value::Float(number) if number.is_infinite() => {
                return Ok(format.sign(number < 0.0) | format.infinity());
            }
            Value::Float(number) => (number.is_sign_negative(), DOUBLE.split(number.abs().to_bits())),
            Value::Integer(integer) => (integer < 0, (integer.unsigned_abs() as u64, 0)),
        };
        let (bits, exact) = match self.conversion.rounding {
            Rounding::Vespa => (FloatFormat::SINGLE.round(magnitude, true).0 >> 16, true),
            rounding => format.round(magnitude, rounding == Rounding::NearestEven),
        };
        let max = format.infinity() - 1;
        if bits >= max && self.conversion.saturate {
            Ok(format.sign(negative) | max)
        } else if bits > max {
            Err(self.out_of_range(value))
        } else if !exact && self.conversion.rounding == Rounding::Exact {
            Err(self.inexact(value))
        } else {
            Ok(format.sign(negative) | bits)
        }
    }

    /// Keeps as much of the payload as fits, as the hardware under Vespa does.
    fn nan(&self, format: FloatFormat, payload: u64) -> u64 {
        let (from, to) = (self.from.element_type, self.to.element_type);
        let quiet = 1 << (format.mantissa - 1);
        let kept = payload >> (52 - format.mantissa);
        let payload = if from == to {
            kept
        } else if to == ElementType::BFloat16 && self.conversion.rounding == Rounding::NearestEven {
            quiet // as ml_dtypes has it
        } else if kept == 0 || from == ElementType::Float64 || to == ElementType::Float64 {
            kept | quiet
        } else {
            kept
        };
        format.infinity() | payload
    }

    fn show(&self, value: Value) -> String {
        match value {
            Value::Integer(integer) => integer.to_string(),
            Value::Nan { .. } => "NaN".to_owned(),
            Value::Float(number) if self.conversion.scale.is_some() => format!("{number:?} (after scaling)"),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e16 => number.to_string(),
            Value::Float(number) if self.from.size() < 8 => format!("{:?}", number as f32),
            Value::Float(number) => format!("{number:?}"),
        }
    }

    fn range_fault(&self, value: String) -> Fault {
        let range = match self.target() {
            Kind::Integer(min, max) => format!("{min} to {max}"),
            Kind::Float(format) => format!("magnitudes up to {:.4e}", format.max()),
        };
        Fault::OutOfRange { value, target: self.to.element_type.name(), range }
    }

    fn out_of_range(&self, value: Value) -> Error {
        self.advise(self.range_fault(self.show(value)), value, Remedy::Saturate)
    }

    fn inexact(&self, value: Value) -> Error {
        let to = self.to.element_type;
        // Rounding a unit vector as it is would leave little but zeros.
        let is_small =
            to == ElementType::Int8 && self.conversion.scale.is_none() && value.to_f64().abs() < 1.0;
        let remedy = if is_small { Remedy::Quantize } else { Remedy::Round };
        self.advise(Fault::Inexact { value: self.show(value), target: to.name() }, value, remedy)
    }

    /// Offers the `lossy` remedy after reinterpreting, which it would ruin the bits for.
    fn advise(&self, fault: Fault, value: Value, lossy: Remedy) -> Error {
        let (from, to, number) = (self.from.element_type, self.to.element_type, value.to_f64());
        let may_be_bits = self.conversion.scale.is_none()
            && match (from.spells_bits_of(to), to.spells_bits_of(from)) {
                (true, _) if to == ElementType::Int8 => {
                    (128.0..=255.0).contains(&number) && number.fract() == 0.0
                }
                (is_bits, has_bits) => is_bits || has_bits,
            };
        let fits_double = !matches!(value, Value::Integer(integer) if number as i128 != integer);
        let remedies = [
            may_be_bits.then_some(Remedy::Reinterpret),
            Some(lossy),
            (fits_double && to != ElementType::Float64).then_some(Remedy::Widen),
        ];
        fault.with(
            &remedies.into_iter().flatten().filter(|_| !self.conversion.reinterpret).collect::<Vec<_>>(),
        )
    }
}

fn decode(element_type: ElementType, bits: u64) -> Result<Value> {
    let format = match Kind::of(element_type) {
        Kind::Integer(..) if element_type == ElementType::Bool && bits > 1 => {
            let range = "0 or 1, where uint8 holds any byte".to_owned();
            return Err(Fault::OutOfRange { value: bits.to_string(), target: "bool", range }.into());
        }
        Kind::Integer(min, max) => {
            let integer = i128::from(bits);
            return Ok(Value::Integer(if integer > max { integer + 2 * min } else { integer }));
        }
        Kind::Float(format) => format,
    };
    let (negative, magnitude) = (bits & format.sign(true) != 0, bits & !format.sign(true));
    let double = match magnitude.checked_sub(format.infinity()) {
        None => DOUBLE.round(format.split(magnitude), false).0,
        Some(0) => DOUBLE.infinity(),
        Some(payload) => return Ok(Value::Nan { negative, payload: payload << (52 - format.mantissa) }),
    };
    Ok(Value::Float(f64::from_bits(DOUBLE.sign(negative) | double)))
}

fn non_finite_name(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}
