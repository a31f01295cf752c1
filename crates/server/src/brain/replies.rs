//! The protocol's formats for errors, times, numbers and prompt blocks.

use jiff::Timestamp;
use jiff::tz::{Offset, offset};
use jiyi_memory::error::{Error, Result};
use serde_json::{Value, json};

/// The protocol's time zone, whatever the machine's.
pub const UTC_OFFSET: Offset = offset(8);

/// The protocol rejects a well-formed request with status 200 and an `error` field.
pub fn refuse_request(message: &str) -> Result<Value> {
    Ok(json!({"error": message}))
}

pub fn invalid_field_error(field: &str, problem: &str) -> Error {
    Error::Invalid(format!("{field}: {problem}"))
}

pub fn format_timestamp(instant: Timestamp) -> String {
    format!("{:.0}", instant.display_with_offset(UTC_OFFSET))
}

pub fn count_days_since(instant: Timestamp, now: Timestamp) -> f64 {
    now.duration_since(instant).as_secs_f64() / 86_400.0
}

pub fn round_to_decimals(value: impl Into<f64>, decimals: i32) -> f64 {
    (value.into() * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

/// The Brain-Memory plugin passes a block to DSH as a template, in which `{{` would fail the turn.
pub fn format_block(text: &str, count: usize) -> Value {
    json!({"block": text.replace("{{", "{｛").replace("{{", "{｛"), "count": count, "chars": text.chars().count()})
}
