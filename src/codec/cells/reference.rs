//! One value at a time, in integer arithmetic: the definition of every conversion.

use super::{Conversion, Rounding};
use crate::codec::error::Fault;
use crate::codec::types::{ByteOrder, ElementType, Layout};

/// A binary floating-point format.
#[derive(Clone, Copy)]
pub(super) struct FloatFormat {
    pub mantissa: u32,
    exponent: u32,
}

impl FloatFormat {
    /// The format of a floating type.
    pub const fn of(element_type: ElementType) -> Self {
        let (mantissa, exponent) = match element_type {
            ElementType::Float32 => (23, 8),
            ElementType::Float16 => (10, 5),
            ElementType::BFloat16 => (7, 8),
            _ => (52, 11),
        };
        Self { mantissa, exponent }
    }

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

const DOUBLE: FloatFormat = FloatFormat::of(ElementType::Float64);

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

/// A conversion between two types, with its rounding settled.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub from: Layout,
    pub to: Layout,
    pub conversion: Conversion,
}

impl Rule {
    /// Converts one element and appends it to `out`.
    pub fn convert(&self, element: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let value = self.load(element)?;
        let bits = match self.to.element_type.integer_range() {
            Some(range) => self.to_integer(value, range)?,
            None => self.to_float(value)?,
        };
        let size = self.to.size();
        match self.to.order {
            ByteOrder::Little => out.extend_from_slice(&bits.to_le_bytes()[..size]),
            ByteOrder::Big => out.extend_from_slice(&bits.to_be_bytes()[8 - size..]),
        }
        Ok(())
    }

    /// Whether one element is above zero.
    pub fn is_positive(&self, element: &[u8]) -> Result<bool, Fault> {
        match self.load(element)? {
            Value::Integer(value) => Ok(value > 0),
            Value::Float(value) => Ok(value > 0.0),
            Value::Nan { .. } => Err(Fault::NotFinite { value: "NaN", cause: "pack_bits needs a sign" }),
        }
    }

    /// Reads, checks and scales one element.
    fn load(&self, element: &[u8]) -> Result<Value, Fault> {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = match self.from.order {
            ByteOrder::Big => element.iter().fold(0, push),
            ByteOrder::Little => element.iter().rev().fold(0, push),
        };
        let value = decode(self.from.element_type, bits)?;
        let number = match value {
            Value::Integer(integer) => integer as f64,
            Value::Float(number) => number,
            Value::Nan { .. } => f64::NAN,
        };
        if self.conversion.reject_non_finite && !number.is_finite() {
            return Err(Fault::NotFinite {
                value: non_finite_name(number),
                cause: "reject_non_finite is set",
            });
        }
        let Some(scale) = self.conversion.scale.filter(|_| !number.is_nan()) else {
            return Ok(value);
        };
        let scaled = number * scale;
        if scaled.is_nan() {
            Err(Fault::NotFinite { value: non_finite_name(number), cause: "it cannot be scaled by zero" })
        } else if scaled.is_finite() || number.is_infinite() {
            Ok(Value::Float(scaled))
        } else if self.conversion.saturate {
            Ok(Value::Float(f64::MAX.copysign(scaled)))
        } else {
            Err(self.out_of_range(format!("{number:?} times {scale:?}")))
        }
    }

    fn to_integer(self, value: Value, (min, max): (i128, i128)) -> Result<u64, Fault> {
        let (integer, exact) = match value {
            Value::Integer(integer) => (integer, true),
            Value::Nan { .. } => {
                return Err(Fault::NotFinite { value: "NaN", cause: "an integer type cannot hold it" });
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
            return Err(self.out_of_range(self.show(value)));
        }
        if !exact && self.conversion.rounding == Rounding::Exact {
            return Err(self.inexact(value));
        }
        Ok(integer.clamp(min, max) as u64)
    }

    fn to_float(self, value: Value) -> Result<u64, Fault> {
        let format = FloatFormat::of(self.to.element_type);
        let (negative, magnitude) = match value {
            Value::Nan { negative, payload } => return Ok(format.sign(negative) | self.nan(format, payload)),
            Value::Float(number) if number.is_infinite() => {
                return Ok(format.sign(number < 0.0) | format.infinity());
            }
            Value::Float(number) => (number.is_sign_negative(), DOUBLE.split(number.abs().to_bits())),
            Value::Integer(integer) => (integer < 0, (integer.unsigned_abs() as u64, 0)),
        };
        let (bits, exact) = match self.conversion.rounding {
            Rounding::Vespa => (FloatFormat::of(ElementType::Float32).round(magnitude, true).0 >> 16, true),
            rounding => format.round(magnitude, rounding == Rounding::NearestEven),
        };
        let max = format.infinity() - 1;
        if bits >= max && self.conversion.saturate {
            Ok(format.sign(negative) | max)
        } else if bits > max {
            Err(self.out_of_range(self.show(value)))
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

    fn out_of_range(&self, value: String) -> Fault {
        let to = self.to.element_type;
        let range = match to.integer_range() {
            Some((min, max)) => format!("{min} to {max}"),
            None => format!("magnitudes up to {:.4e}", FloatFormat::of(to).max()),
        };
        let advice = match (self.from.element_type, to) {
            (ElementType::UInt8, ElementType::Int8) => {
                "packed bits are sent as INT8, which keeps the bytes as they are; to clamp numbers, set saturate"
            }
            _ => "set saturate to clamp it, or choose a wider type",
        };
        Fault::OutOfRange { value, target: to.name(), range, advice }
    }

    fn inexact(&self, value: Value) -> Fault {
        let to = self.to.element_type;
        let advice = if to.integer_range().is_some() && self.conversion.scale.is_none() {
            "to quantize, set scale (127 for unit vectors as int8) and rounding"
        } else {
            "set rounding to nearest even or toward zero, or choose a wider type"
        };
        Fault::Inexact { value: self.show(value), target: to.name(), advice }
    }
}

fn decode(element_type: ElementType, bits: u64) -> Result<Value, Fault> {
    if element_type == ElementType::Bool && bits > 1 {
        let (range, advice) = ("0 or 1".to_owned(), "send other bytes as uint8");
        return Err(Fault::OutOfRange { value: bits.to_string(), target: "bool", range, advice });
    }
    if let Some((min, max)) = element_type.integer_range() {
        let integer = i128::from(bits);
        return Ok(Value::Integer(if integer > max { integer + 2 * min } else { integer }));
    }
    let format = FloatFormat::of(element_type);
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
