//! Converts Unix times in milliseconds.

use jiff::Timestamp;
use jiyi_memory::record::time::Time;

use crate::options::ParseOptions;

pub fn to_timestamp(milliseconds: f64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds.max(0.0) as i64).unwrap_or_default()
}

pub fn to_zoned_time(milliseconds: f64, options: &ParseOptions) -> Time {
    Time::in_zone(to_timestamp(milliseconds), &options.time_zone)
}
