//! Times on the command line.

use std::str::FromStr;

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiyi_memory::record::time::Time;

use crate::config::Config;
use crate::service_settings::get_time_zone;

/// A time as it was typed. One with no offset is resolved once the configured time zone is known.
#[derive(Clone)]
pub struct LocalTime(String);

impl FromStr for LocalTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Time::parse_in(text, &TimeZone::UTC).map(|_| Self(text.into()))
    }
}

impl LocalTime {
    /// A date alone is the start of that day.
    pub fn resolve(&self, config: &Config) -> anyhow::Result<Time> {
        self.0.parse().or_else(|_| Time::parse_in(&self.0, &get_time_zone(config)?).map_err(anyhow::Error::msg))
    }

    /// A date alone is the last instant of that day.
    pub fn resolve_end(&self, config: &Config) -> anyhow::Result<Time> {
        match Pieces::parse(&self.0) {
            Ok(pieces) if pieces.time().is_none() => {
                Self(format!("{}T23:59:59.999999999", pieces.date())).resolve(config)
            }
            _ => self.resolve(config),
        }
    }
}

pub fn resolve_time(time: Option<LocalTime>, config: &Config) -> anyhow::Result<Option<Time>> {
    time.map(|time| time.resolve(config)).transpose()
}
