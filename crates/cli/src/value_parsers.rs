//! clap value parsers for flags and settings.

use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

/// Parses an enum variant by its serde name, as the HTTP API does.
pub fn parse_variant<T: DeserializeOwned>(name: &str) -> Result<T, Error> {
    T::deserialize(StrDeserializer::new(name))
}
