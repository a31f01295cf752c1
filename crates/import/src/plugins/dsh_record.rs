//! One item of dsh-memory's `memory.json`.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub kind: Option<String>,
    pub text: String,
    pub tags: Vec<String>,
    pub zone: Option<String>,
    pub importance: Option<f64>,
    pub emotion: Option<f64>,
    pub valence: Option<f64>,
    pub state: Option<String>,
    pub source: Value,
    pub created_at: Option<f64>,
    pub access_count: u64,
    pub pinned: bool,
    pub meta: Map<String, Value>,
}
