//! A running service has settings of its own, which a command's flags do not change.

use anyhow::{Result, bail};
use jiff::tz::TimeZone;
use serde_json::Value;
use ureq::http::Request;

use crate::client::Client;
use crate::config::Config;

/// Fails if a flag, other than those in `applied_names`, differs from the service's setting.
pub fn check_flags(client: &Client, config: &Config, applied_names: &[&str]) -> Result<()> {
    let given = config.given.values();
    for (name, value) in
        given.iter().filter(|(name, _)| config.flag_names.contains(name) && !applied_names.contains(&name.as_str()))
    {
        let setting = get_setting(client, name)?;
        let is_default = setting["value"].is_null() && setting["default"].as_str() == Some(&format_value(value));
        let is_model_in_use = name == "model" && get_json(client, "/v1/status")?["model"]["name"] == *value;
        if setting["value"] != *value && !is_default && !is_model_in_use {
            bail!(
                "--{} has no effect, because the running service has its own setting; change that, or `jiyi stop` it first",
                name.replace('_', "-")
            );
        }
    }
    Ok(())
}

/// Returns the zone in which to read a time with no offset: this command's own if it is given one, else the service's.
pub fn get_time_zone(config: &Config) -> Result<TimeZone> {
    let client = config.given.time_zone.is_none().then(|| Client::find(&config.directory)).flatten();
    let setting = client.map_or(Ok(Value::Null), |client| get_setting(&client, "time_zone"))?;
    Ok(setting["value"].as_str().map_or(Ok(config.settings.time_zone.clone()), TimeZone::get)?)
}

pub fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn get_setting(client: &Client, name: &str) -> Result<Value> {
    let reply = get_json(client, "/v1/settings")?;
    Ok(reply["settings"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|setting| setting["name"] == name)
        .cloned()
        .unwrap_or_default())
}

fn get_json(client: &Client, path: &str) -> Result<Value> {
    Ok(serde_json::from_slice(client.send(Request::get(path).body(Vec::new())?)?.body())?)
}
