//! A memory's `meta`, which stays JSON text because a parsed value takes up to 100 times the memory.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

/// A JSON object. `None` is the empty one.
#[derive(Clone, Debug, Default)]
pub struct Meta(pub(super) Option<Arc<RawValue>>);

impl Meta {
    pub fn as_json(&self) -> &str {
        self.0.as_deref().map_or("{}", RawValue::get)
    }

    /// Fails only for an edited export, whose `meta` may be any JSON.
    pub fn parse(&self) -> serde_json::Result<Map<String, Value>> {
        serde_json::from_str(self.as_json())
    }

    pub fn get_field(&self, name: &str) -> Option<Value> {
        self.parse().ok()?.swap_remove(name)
    }
}

impl From<&Map<String, Value>> for Meta {
    fn from(fields: &Map<String, Value>) -> Self {
        Self((!fields.is_empty()).then(|| to_raw_value(fields).expect("a JSON object can be serialized").into()))
    }
}

impl PartialEq for Meta {
    fn eq(&self, other: &Self) -> bool {
        self.as_json() == other.as_json()
    }
}

impl Serialize for Meta {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_deref() {
            Some(json) => json.serialize(serializer),
            None => Map::new().serialize(serializer),
        }
    }
}

/// Through a map, because a raw value cannot be deserialized inside a flattened struct.
impl<'de> Deserialize<'de> for Meta {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Map::deserialize(deserializer).map(|fields| Self::from(&fields))
    }
}
