//! A place on the earth, in any notation that has one meaning.

use super::error::{Result, invalid};
use super::field_type::FieldType;
use super::values::{Json, Kind, Value};
use crate::escape::quoted;

/// The members of a position, as a feed and a table have them.
pub const MEMBERS: [&str; 2] = ["lat", "lng"];
const ADVICE: &str = "a position is {\"lat\": ..., \"lng\": ...}, in degrees";

/// The latitude and the longitude, in degrees.
pub fn degrees(value: Value) -> Result<[f64; 2]> {
    let place = match value.kind()? {
        Kind::Text(text) if text.starts_with('{') => of_members(Value::Json(Json::of_text(&text)))?,
        // A column that holds each position's JSON has this in quotes.
        Kind::Text(text) if let Some(place) = of_compass(text.trim_matches('"')) => place,
        Kind::Map => of_members(value)?,
        Kind::List
            if value
                .items()?
                .next()
                .transpose()?
                .is_some_and(|item| matches!(item.as_entry(), Ok(Some(_)))) =>
        {
            of_members(value)?
        }
        other => return Err(invalid(format!("found {}, and {ADVICE}", other.brief()))),
    };
    for (degrees, name, most) in [(place[0], "latitude", 90.0), (place[1], "longitude", 180.0)] {
        if !(-most..=most).contains(&degrees) {
            return Err(invalid(format!(
                "the {name} is {degrees}, and has to be from -{most} to {most} degrees"
            )));
        }
    }
    Ok(place)
}

fn of_members(value: Value) -> Result<[f64; 2]> {
    // Degrees, and then Vespa's older y and x, which are millionths of them.
    let mut found = [None; 4];
    value.pairs(&FieldType::Position, |key, value| {
        let key = key.into_key("a key")?;
        let at = match &*key {
            _ if value.is_null() => return Ok(()),
            "lat" | "latitude" => 0,
            "lng" | "lon" | "long" | "longitude" => 1,
            "y" => 2,
            "x" => 3,
            // Older results have the same place once more, as text.
            "latlong" => return Ok(()),
            _ => return Err(invalid(format!("found the key {}, and {ADVICE}", quoted(&key)))),
        };
        match found[at].replace(value.kind()?.to_float(&FieldType::Double)?) {
            Some(_) => Err(invalid(format!("the key {} gives a coordinate a second time", quoted(&key)))),
            None => Ok(()),
        }
    })?;
    match found {
        [Some(lat), Some(lng), None, None] => Ok([lat, lng]),
        [None, None, Some(y), Some(x)] => {
            let could_be_degrees = x.abs().max(y.abs()) <= 360.0 && [x, y] != [0.0; 2];
            if could_be_degrees || x.fract() != 0.0 || y.fract() != 0.0 {
                return Err(invalid(format!("Vespa would read x and y as millionths of a degree; {ADVICE}")));
            }
            Ok([y / 1e6, x / 1e6])
        }
        _ => Err(invalid(format!("a coordinate is missing or given twice; {ADVICE}"))),
    }
}

/// `N63.4;E10.4`, as Vespa's older feeds have it.
fn of_compass(text: &str) -> Option<[f64; 2]> {
    let mut found = [None; 2];
    for part in <[_; 2]>::from(text.split_once(';')?) {
        let (side, digits) = part.trim().split_at_checked(1)?;
        let (at, sign) = [("N", 0, 1.0), ("S", 0, -1.0), ("E", 1, 1.0), ("W", 1, -1.0)]
            .into_iter()
            .find_map(|(letter, at, sign)| (letter == side).then_some((at, sign)))?;
        let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        found[at] = Some(sign * digits.parse::<f64>().ok().filter(|_| is_plain)?);
    }
    Some([found[0]?, found[1]?])
}
