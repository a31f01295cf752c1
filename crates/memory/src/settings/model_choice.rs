//! The `model` setting.

use std::fmt;
use std::str::FromStr;

use jiyi_embed::Source;

use crate::error::{Error, Result};
use crate::limits::reject_field;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    /// The store's own model; for a new store, the default.
    Stored,
    Off,
    /// A hub name or an absolute directory path.
    Named(String),
}

impl FromStr for ModelChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse::<Source>() {
            _ if text == "none" => Ok(Self::Off),
            Ok(source) => Ok(Self::Named(source.to_string())),
            Err(error) => reject_field("model", error),
        }
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Stored => "the store's model",
            Self::Off => "none",
            Self::Named(name) => name,
        })
    }
}
