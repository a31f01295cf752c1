//! A timestamp with its UTC offset.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, Schema, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::error::Result;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;

/// An RFC 3339 time, which keeps the offset that it was written with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time {
    pub instant: Timestamp,
    /// `None` is `Z`.
    offset: Option<Offset>,
}

impl Time {
    /// Truncates `instant` to the millisecond.
    pub fn from_clock_reading(instant: Timestamp, zone: &TimeZone) -> Self {
        let instant = Timestamp::from_millisecond(instant.as_millisecond()).expect("the clock is in range");
        Self::in_zone(instant, zone)
    }

    pub fn in_zone(instant: Timestamp, zone: &TimeZone) -> Self {
        Self { instant, offset: Some(zone.to_offset(instant)) }
    }

    /// Parses ISO 8601. A `text` with no offset is interpreted in `zone`, and a date alone as midnight.
    pub fn parse_in(text: &str, zone: &TimeZone) -> Result<Self, String> {
        let parse_local = || {
            Some(Self::in_zone(
                zone.to_timestamp(text.parse::<DateTime>().ok().filter(|time| time.year() >= 0)?).ok()?,
                zone,
            ))
        };
        text.parse().or_else(|error| parse_local().ok_or(error))
    }

    /// Gives a time in `Z`, which says nothing of local time, the offset of `zone`. Any other offset is kept.
    pub fn localize(self, zone: &TimeZone) -> Self {
        if self.offset.is_some() { self } else { Self::in_zone(self.instant, zone) }
    }

    /// The hour of the day at its own offset.
    pub fn hour(self) -> i8 {
        self.offset.unwrap_or(Offset::UTC).to_datetime(self.instant).hour()
    }

    /// The date at its own offset.
    pub fn date(self) -> Date {
        self.offset.unwrap_or(Offset::UTC).to_datetime(self.instant).date()
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let pieces = Pieces::parse(text).ok()?;
            let offset = pieces.to_numeric_offset().filter(|offset| offset.seconds() % 60 == 0)?;
            let instant = offset.to_timestamp(DateTime::from_parts(pieces.date(), pieces.time()?)).ok()?;
            let time = Self { instant, offset: (!matches!(pieces.offset()?, PiecesOffset::Zulu)).then_some(offset) };
            (pieces.date().year() >= 0).then_some(time)
        };
        let truncated_text: String = text.chars().take(64).collect();
        parse().ok_or_else(|| {
            format!("`{truncated_text}` is not an RFC 3339 time with an offset, such as 2026-03-09T14:30:00+08:00")
        })
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => self.instant.display_with_offset(offset).fmt(formatter),
            None => self.instant.fmt(formatter),
        }
    }
}

impl ToSchema for Time {}

impl PartialSchema for Time {
    fn schema() -> RefOr<Schema> {
        let format = SchemaFormat::KnownFormat(KnownFormat::DateTime);
        ObjectBuilder::new().schema_type(Type::String).format(Some(format)).into()
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_keeps_its_offset() {
        for text in [
            "2026-03-09T14:30:00+08:00",
            "2026-03-09T14:30:00Z",
            "1969-07-20T20:17:40.5-05:30",
            "2026-03-09T14:30:00+00:00",
        ] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_incomplete_or_invalid_time_is_rejected() {
        for text in ["2026-03-09", "2026-03-09T14:30:00", "2026-02-30T00:00:00Z", "yesterday", ""] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
