//! A request's fields, parsed as leniently as the protocol allows: unknown ones are ignored, and numbers may be
//! strings.

use std::ops::RangeInclusive;

use jiyi_memory::error::Result;
use serde_json::{Map, Value};

use super::replies::invalid_field_error;

pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// Returns the value of the first of `names` that is present. A blank value counts as absent.
    pub fn get_text(&self, names: &[&str]) -> Result<Option<String>> {
        let Some((name, value)) = names.iter().find_map(|name| Some((name, self.get_value(name)?))) else {
            return Ok(None);
        };
        Ok(Some(convert_to_text(name, value)?).filter(|text| !text.is_empty()))
    }

    pub fn get_texts(&self, name: &str) -> Result<Vec<String>> {
        let items = self
            .get_value(name)
            .map(|value| value.as_array().ok_or_else(|| invalid_field_error(name, "must be a list")))
            .transpose()?;
        items.into_iter().flatten().map(|item| convert_to_text(name, item)).collect()
    }

    pub fn get_number(&self, name: &str) -> Result<Option<f64>> {
        let parse = |text: String| {
            text.parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .ok_or_else(|| invalid_field_error(name, "must be a number"))
        };
        self.get_text(&[name])?.map(parse).transpose()
    }

    pub fn get_fraction(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.get_number(name)?.map(|number| number.clamp(0.0, 1.0)))
    }

    /// Returns `default` if the value is absent or 0, else the value clamped to `range`.
    pub fn get_count(&self, name: &str, default: usize, range: RangeInclusive<usize>) -> Result<usize> {
        Ok(self
            .get_number(name)?
            .filter(|number| *number != 0.0)
            .map_or(default, |number| (number as usize).clamp(*range.start(), *range.end())))
    }

    pub fn get_flag(&self, name: &str) -> Result<bool> {
        let parse = |value: &Value| {
            value
                .as_bool()
                .or(value.as_f64().map(|number| number != 0.0))
                .ok_or_else(|| invalid_field_error(name, "must be true or false"))
        };
        self.get_value(name).map_or(Ok(false), parse)
    }

    fn get_value(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && *value != "")
    }
}

fn convert_to_text(name: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(invalid_field_error(name, "must be a string or a number")),
    }
}
