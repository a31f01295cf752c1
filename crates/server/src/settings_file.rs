//! The interface to `config.toml`, which the binary implements.

use jiyi_memory::error::Result;
use jiyi_memory::settings::Settings;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// Where the settings are kept. An error names the setting, and nothing has changed.
pub trait SettingsFile: Send + Sync {
    fn list(&self) -> Result<Vec<Setting>, String>;
    /// Checks the changes, saves them and passes the resulting settings to `apply`. `null` restores a default.
    fn change(&self, changes: Map<String, Value>, apply: &dyn Fn(Settings) -> Result<()>) -> Result<(), String>;
}

#[derive(Serialize, ToSchema)]
pub struct Setting {
    pub name: String,
    pub help: String,
    /// `integer`, `number`, `boolean`, `text`, `list` or `secret`.
    pub r#type: &'static str,
    /// Empty if any value of the type will do.
    pub choices: Vec<String>,
    /// Null if it is not set, and always for a secret.
    pub value: Value,
    pub default: Option<String>,
    pub source: Source,
    /// Whether a change holds at once, not only from the next start.
    pub live: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SettingSource)]
pub enum Source {
    Default,
    File,
    /// A flag or a variable, which the file cannot override.
    Flag,
}
