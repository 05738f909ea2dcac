//! Dates and timestamps, for which Vespa has no type.

use std::fmt;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

/// A day or a moment. One with no time zone counts as UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    moment: NaiveDateTime,
    precision: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Precision {
    Day,
    Local,
    Utc,
}

/// The unit in which a time is counted from 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Epoch {
    Seconds,
    Milliseconds,
}

impl Time {
    /// `ticks` after the start of 1970, of which a second has `per_second`. `None` if no calendar has it.
    pub fn of_ticks(ticks: i64, per_second: i64, is_utc: bool) -> Option<Self> {
        let nanoseconds = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
        let moment = DateTime::from_timestamp(ticks.div_euclid(per_second), nanoseconds as u32)?.naive_utc();
        Some(Self { moment, precision: if is_utc { Precision::Utc } else { Precision::Local } })
    }

    /// So many days after the first of 1970.
    pub fn of_days(days: i64) -> Option<Self> {
        Some(Self { precision: Precision::Day, ..Self::of_ticks(days.checked_mul(86_400)?, 1, false)? })
    }

    /// Reads ISO 8601, also with a space for the `T`, as pandas and databases write it.
    pub fn parse(text: &str) -> Option<Self> {
        // A shorter year could be the day or the month of another notation.
        text.as_bytes().get(..4).filter(|year| year.iter().all(u8::is_ascii_digit))?;
        let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
        if rest.is_empty() {
            return Some(Self { moment: date.into(), precision: Precision::Day });
        }
        let clock = |format| NaiveTime::parse_and_remainder(rest.strip_prefix(['T', 't', ' '])?, format).ok();
        let (time, zone) = clock("%H:%M:%S%.f").or_else(|| clock("%H:%M"))?;
        let moment = date.and_time(time);
        let offset = match zone.trim_start() {
            "" => return Some(Self { moment, precision: Precision::Local }),
            "UTC" => "Z",
            offset => offset,
        };
        let start = DateTime::parse_from_str(&format!("1970-01-01 00:00 {offset}"), "%F %R %#z").ok()?;
        Some(Self { moment: moment.checked_sub_offset(*start.offset())?, precision: Precision::Utc })
    }

    /// The whole units since 1970.
    pub(crate) fn count(self, epoch: Epoch) -> i64 {
        match epoch {
            Epoch::Seconds => self.moment.and_utc().timestamp(),
            Epoch::Milliseconds => self.moment.and_utc().timestamp_millis(),
        }
    }
}

/// ISO 8601.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.precision {
            Precision::Day => write!(f, "{:?}", self.moment.date()),
            Precision::Local => write!(f, "{:?}", self.moment),
            Precision::Utc => write!(f, "{:?}Z", self.moment),
        }
    }
}
