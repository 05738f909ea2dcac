//! A value of a table or of JSON, seen in one way.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::Outcome;
use super::json::Json;
use super::schema::FieldType;
use super::tensors::Cells;
use crate::files::quoted;

#[derive(Clone, PartialEq)]
pub enum Kind<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// A number in digits, which no machine type may hold exactly.
    Decimal(Cow<'a, str>),
    Text(Cow<'a, str>),
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Bytes(&'a [u8]),
    List,
    /// A map, an object or a struct.
    Map,
}

pub trait Value<'a>: Copy {
    fn kind(self) -> Outcome<Kind<'a>>;

    fn is_null(self) -> bool;

    /// Visits the items of a list.
    fn items(self, each: impl FnMut(Self) -> Outcome) -> Outcome;

    /// Visits the keys and values of a map. A struct's members that are null are not there.
    fn entries(self, each: impl FnMut(Kind<'a>, Self) -> Outcome) -> Outcome;

    /// Appends a number.
    fn push_cell(self, cells: &mut Cells) -> Outcome;

    /// Appends the items of a list and counts them, unless they are lists or maps.
    fn push_cells(self, cells: &mut Cells) -> Outcome<Option<u64>>;

    /// Its text, if it comes from JSON.
    fn json(self) -> Option<Json<'a>> {
        None
    }

    /// The two values of a map that has exactly these keys.
    fn two_members(self, names: [&str; 2]) -> Option<[Self; 2]> {
        let mut found = [None; 2];
        let visited = self.entries(|key, value| {
            let at = names.iter().position(|name| matches!(&key, Kind::Text(key) if key == name));
            // Any other key ends the search.
            at.map(|at| found[at] = Some(value)).ok_or_else(String::new)
        });
        Some([found[0]?, found[1]?]).filter(|_| visited.is_ok())
    }

    /// The key and the value of one item of a map that is written as a list, as polars and pandas do.
    fn as_entry(self) -> Outcome<Option<(Kind<'a>, Self)>> {
        let (mut pair, mut count) = ([self; 2], 0);
        match self.kind()? {
            Kind::Map => match self.two_members(["key", "value"]) {
                Some(members) => pair = members,
                None => return Ok(None),
            },
            Kind::List if self.json().is_some_and(Json::starts_with_text) => {
                self.items(|item| {
                    pair[count.min(1)] = item;
                    count += 1;
                    Ok(())
                })?;
                if count != 2 {
                    return Ok(None);
                }
            }
            _ => return Ok(None),
        }
        Ok(Some((pair[0].kind()?, pair[1])))
    }

    /// Visits a map in any of its notations.
    fn pairs(self, ty: &FieldType, mut each: impl FnMut(Kind<'a>, Self) -> Outcome) -> Outcome {
        match self.kind()? {
            Kind::Map => self.entries(each),
            Kind::List => self.items(|item| {
                let (key, value) = item.as_entry()?.ok_or_else(|| Kind::List.misfit(ty))?;
                each(key, value)
            }),
            other => Err(other.misfit(ty)),
        }
    }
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
            Self::List => "a list".to_owned(),
            Self::Map => "a map or a struct".to_owned(),
        }
    }

    pub fn misfit(&self, ty: &FieldType) -> String {
        format!("found {}, where {ty} belongs", self.brief())
    }

    /// Text or a whole number, as an id, a label or a key.
    pub fn into_key(self, what: &str) -> Outcome<Cow<'a, str>> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Integer(number) => Ok(number.to_string().into()),
            Self::Decimal(digits)
                if digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                Ok(digits)
            }
            other => Err(format!("{what} is {}, and has to be text or a whole number", other.brief())),
        }
    }

    /// The value of a byte, an int or a long. pandas turns a column of them into floats if one is missing.
    pub fn to_integer(&self, ty: &FieldType) -> Outcome<i64> {
        let number = match self {
            Self::Integer(number) => Some(*number),
            Self::Float(number) if number.abs() > (1u64 << f64::MANTISSA_DIGITS) as f64 => {
                return Err(format!(
                    "{number:?} is a float too large to be sure of its last digits; save integers"
                ));
            }
            Self::Float(number) => (number.fract() == 0.0).then_some(*number as i128),
            Self::Text(digits) => digits.parse().ok(),
            Self::Decimal(digits) => {
                let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
                match whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0')) {
                    None if digits.contains(['e', 'E']) => {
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
        fitting.ok_or_else(|| format!("{number} is out of range for {ty}, which holds {least} to {most}"))
    }

    /// The value of a float or a double. Digits are rounded as any reader rounds them.
    pub fn to_float(&self, ty: &FieldType) -> Outcome<f64> {
        let is_single = *ty == FieldType::Float;
        let (number, is_finite) = match self {
            Self::Float(number) => (*number, number.is_finite()),
            Self::Integer(whole) if *whole as f64 as i128 != *whole => {
                return Err(format!("{ty} cannot hold {whole} exactly"));
            }
            Self::Integer(whole) => (*whole as f64, true),
            Self::Decimal(text) | Self::Text(text) => {
                let number = fast_float2::parse(&**text).map_err(|_| self.misfit(ty))?;
                (number, text.bytes().any(|byte| byte.is_ascii_digit()))
            }
            _ => return Err(self.misfit(ty)),
        };
        if is_finite && (number.is_infinite() || (is_single && (number as f32).is_infinite())) {
            return Err(format!("{} is out of range for {ty}", self.brief()));
        }
        Ok(number)
    }

    pub fn to_bool(&self) -> Outcome<bool> {
        match self {
            Self::Bool(value) => Ok(*value),
            Self::Integer(bit @ (0 | 1)) => Ok(*bit == 1),
            Self::Text(word) if word == "true" || word == "false" => Ok(word == "true"),
            _ => Err(self.misfit(&FieldType::Bool)),
        }
    }
}

/// Refuses the characters that Vespa refuses in strings and ids: those that XML has no place for.
pub fn check_text(text: &str, what: &str) -> Outcome {
    // Such a character has one of these bytes, and a search that never stops early is vectorized.
    let is_suspect = |byte: u8| (byte < b' ' && byte != b'\n') || byte >= 0xEF;
    if !text.bytes().fold(false, |found, byte| found | is_suspect(byte)) {
        return Ok(());
    }
    let is_refused = |code: u32| match code {
        0x9 | 0xA | 0xD => false,
        0..0x20 | 0xFDD0..=0xFDDF => true,
        _ => code & 0xFFFE == 0xFFFE,
    };
    match text.chars().map(u32::from).enumerate().find(|(_, code)| is_refused(*code)) {
        Some((at, code)) => {
            Err(format!("{what} has U+{code:04X} as character {}, which Vespa refuses", at + 1))
        }
        None => Ok(()),
    }
}

/// Takes it as Vespa does: with or without padding and line breaks.
pub fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    let digits = text.trim_end_matches(['=', '\r', '\n']).replace(['\r', '\n'], "");
    BASE64_STANDARD_NO_PAD
        .decode(digits)
        .map_err(|_| format!("{} is not base64, which a raw field takes", quoted(text)))
}
