//! How token states are reduced to one vector.

use serde::{Deserialize, Serialize};

/// The serialized variant names are part of the model fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    Cls,
    Mean,
}
