use encoding_rs::Encoding;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

/// Parsing parameters that a source does not specify itself.
pub struct ParseOptions {
    pub encoding: Option<&'static Encoding>,
    pub date_order: Option<DateOrder>,
    pub time_zone: TimeZone,
    /// Decides which memories the source program would have counted as dormant.
    pub now: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}
