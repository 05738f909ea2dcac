//! What one value is, and its number, key or truth where it has one.

use std::borrow::Cow;

use super::time::Time;
use crate::documents::error::{Error, Result, invalid};
use crate::documents::field_type::FieldType;
use crate::escape::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// A number in digits, which no machine type may hold exactly.
    Decimal(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    Uuid(&'a [u8]),
    Time(Time),
    List,
    /// A map, an object or a struct.
    Map,
}

impl<'a> Kind<'a> {
    /// The value as it goes into a message.
    pub fn brief(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(value) => value.to_string(),
            Self::Integer(number) => format!("the number {number}"),
            Self::Float(number) => format!("the number {number:?}"),
            Self::Decimal(digits) => format!("the number {}", &digits[..digits.floor_char_boundary(40)]),
            Self::Text(text) => format!("the text {}", quoted(text)),
            Self::Bytes(_) => "binary data".to_owned(),
            Self::Uuid(_) => "a UUID".to_owned(),
            Self::Time(time) => format!("the time {time}"),
            Self::List => "a list".to_owned(),
            Self::Map => "a map or a struct".to_owned(),
        }
    }

    pub fn misfit(&self, ty: &FieldType) -> Error {
        invalid(format!("found {}, where {ty} belongs", self.brief()))
    }

    /// Text or a whole number, as an id, a label or a key.
    #[inline]
    pub fn into_key(self, what: &str) -> Result<Cow<'a, str>> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Integer(number) => Ok(itoa::Buffer::new().format(number).to_owned().into()),
            Self::Decimal(digits)
                if digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                Ok(digits)
            }
            Self::Uuid(bytes) => {
                let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| const_hex::encode(&bytes[group]));
                Ok(groups.join("-").into())
            }
            Self::Time(time) => Ok(time.to_string().into()),
            other => {
                Err(invalid(format!("{what} is {}, and has to be text or a whole number", other.brief())))
            }
        }
    }

    /// The value of a byte, an int or a long. pandas turns a column of them into floats if one is missing.
    pub fn to_integer(&self, ty: &FieldType) -> Result<i64> {
        let number = match self {
            Self::Integer(number) => Some(*number),
            Self::Float(number) if number.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 => {
                return Err(invalid(format!(
                    "{number:?} is a float too large to be sure of its last digits; save integers"
                )));
            }
            Self::Float(number) => (number.fract() == 0.0).then_some(*number as i128),
            Self::Decimal(digits) | Self::Text(digits) => {
                let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
                // In text, a point before three digits may set off thousands.
                let is_whole = fraction.bytes().all(|digit| digit == b'0')
                    && (matches!(self, Self::Decimal(_)) || fraction.len() != 3);
                match whole.parse().ok().filter(|_| is_whole) {
                    None if matches!(self, Self::Decimal(_)) && digits.contains(['e', 'E']) => {
                        return Self::Float(self.to_float(ty)?).to_integer(ty);
                    }
                    number => number,
                }
            }
            _ => None,
        };
        let (number, bits) = (number.ok_or_else(|| self.misfit(ty))?, ty.integer_bits().unwrap_or(64));
        let (least, most) = (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits));
        let fitting = i64::try_from(number).ok().filter(|number| (least..=most).contains(number));
        fitting.ok_or_else(|| {
            invalid(format!("{number} is out of range for {ty}, which holds {least} to {most}"))
        })
    }

    /// The value of a float or a double. Digits are rounded as any reader rounds them.
    pub fn to_float(&self, ty: &FieldType) -> Result<f64> {
        let is_single = *ty == FieldType::Float;
        let (number, is_finite) = match self {
            Self::Float(number) => (*number, number.is_finite()),
            Self::Integer(whole) if *whole as f64 as i128 != *whole => {
                return Err(invalid(format!("{ty} cannot hold {whole} exactly")));
            }
            Self::Integer(whole) => (*whole as f64, true),
            Self::Decimal(text) | Self::Text(text) => {
                let number = fast_float2::parse(&**text).map_err(|_| self.misfit(ty))?;
                (number, text.bytes().any(|byte| byte.is_ascii_digit()))
            }
            _ => return Err(self.misfit(ty)),
        };
        if is_finite && (number.is_infinite() || (is_single && (number as f32).is_infinite())) {
            return Err(invalid(format!("{} is out of range for {ty}", self.brief())));
        }
        Ok(number)
    }

    pub fn to_bool(&self) -> Result<bool> {
        match self {
            Self::Bool(value) => Ok(*value),
            Self::Integer(bit @ (0 | 1)) => Ok(*bit == 1),
            Self::Text(word) if word.eq_ignore_ascii_case("true") || word == "1" => Ok(true),
            Self::Text(word) if word.eq_ignore_ascii_case("false") || word == "0" => Ok(false),
            _ => Err(self.misfit(&FieldType::Bool)),
        }
    }

    /// A map's key as Vespa holds it, in which `"01"` and `"1"` are one long.
    pub fn into_key_of(self, ty: &FieldType) -> Result<Self> {
        Ok(match ty {
            FieldType::Byte | FieldType::Int | FieldType::Long => Self::Integer(self.to_integer(ty)?.into()),
            FieldType::Float => Self::Float(f64::from(self.to_float(ty)? as f32)),
            FieldType::Double => Self::Float(self.to_float(ty)?),
            FieldType::Bool => Self::Bool(self.to_bool()?),
            FieldType::Raw => self,
            _ => Self::Text(self.into_key("a key")?),
        })
    }
}
