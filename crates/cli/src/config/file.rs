//! `config.toml`: read at startup, and changed through the API with its comments preserved.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use clap::{Arg, Args, Command};
use jiyi_memory::settings::Settings;
use jiyi_memory::store::atomic_file::AtomicFile;
use jiyi_memory::store::directory::DataDirectory;
use jiyi_server::{Setting, SettingsFile, Source};
use serde_json::{Map, Value};
use toml_edit::DocumentMut;

use super::flags::Serve;
use super::options::Options;
use crate::config::flags::{DEFAULT_HOST, DEFAULT_PORT};
use crate::error_text::format_error;
use crate::text_file;

const STARTUP_ONLY_SETTINGS: [&str; 6] =
    ["model", "threads", "graph_threshold", "download_stall_seconds", "host", "port"];

pub struct ConfigFile {
    path: PathBuf,
    given: Options,
    write_lock: Mutex<()>,
}

impl ConfigFile {
    pub fn new(directory: &DataDirectory, given: Options) -> Self {
        Self { path: directory.path().join("config.toml"), given, write_lock: Mutex::default() }
    }

    pub fn read(&self) -> Result<Options> {
        self.read_text().and_then(|text| self.parse(&text)).with_context(|| self.path.display().to_string())
    }

    fn read_text(&self) -> Result<String> {
        Ok(if self.path.exists() { text_file::read(&self.path)? } else { String::new() })
    }

    fn parse(&self, text: &str) -> Result<Options> {
        let mut options: Options = toml::from_str(text)?;
        options.weights = options.weights.map(|weights| self.path.with_file_name("").join(weights));
        Ok(options)
    }

    fn save(
        &self,
        changes: Map<String, Value>,
        apply: &dyn Fn(Settings) -> jiyi_memory::error::Result<()>,
    ) -> Result<()> {
        let (_guard, mut document) = (self.write_lock.lock(), self.read_text()?.parse::<DocumentMut>()?);
        serde_path_to_error::deserialize::<_, Options>(Value::Object(changes.clone()))?;
        let changes_address = changes.contains_key("host") || changes.contains_key("port");
        for (name, value) in changes {
            if self.given.values().contains_key(&name) {
                bail!("{name}: a flag or a variable sets it, and the file cannot override that");
            }
            if value.is_null() {
                document.remove(&name);
                continue;
            }
            let mut value = toml::Value::try_from(value)?.to_string().parse::<toml_edit::Value>()?;
            *value.decor_mut() =
                document.get(&name).and_then(|old| old.as_value()).map(|old| old.decor().clone()).unwrap_or_default();
            document[&name] = value.into();
        }
        let saved = self.parse(&document.to_string())?;
        if changes_address {
            check_address(saved.host.as_deref().unwrap_or(DEFAULT_HOST), saved.port.unwrap_or(DEFAULT_PORT))?;
        }
        let settings = self.given.or(&saved)?.settings()?;
        AtomicFile::with_text(&self.path, &document.to_string())?.commit()?;
        Ok(apply(settings)?)
    }
}

impl SettingsFile for ConfigFile {
    fn list(&self) -> Result<Vec<Setting>, String> {
        let (given, file) = (self.given.values(), self.read().map_err(|error| format_error(&error))?.values());
        let flags = Serve::augment_args(Options::augment_args(Command::new("")));
        Ok(flags.get_arguments().map(|flag| describe_setting(flag, &given, &file)).collect())
    }

    fn change(
        &self,
        changes: Map<String, Value>,
        apply: &dyn Fn(Settings) -> jiyi_memory::error::Result<()>,
    ) -> Result<(), String> {
        self.save(changes, apply).map_err(|error| format_error(&error))
    }
}

/// The service could not start again with an address that it cannot bind. One in use may be its own.
fn check_address(host: &str, port: u16) -> Result<()> {
    TcpListener::bind((host, 0))
        .with_context(|| format!("host: `{host}` is no address or name of this machine, without a port"))?;
    match TcpListener::bind((host, port)) {
        Err(error) if error.kind() != ErrorKind::AddrInUse => bail!("port: cannot listen on {port}: {error}"),
        _ => Ok(()),
    }
}

/// Derives the description from the help of `flag`, so that each setting is described once.
fn describe_setting(flag: &Arg, given: &Map<String, Value>, file: &Map<String, Value>) -> Setting {
    let (name, help) = (flag.get_id().as_str(), flag.get_help().map(ToString::to_string).unwrap_or_default());
    let (help, default) =
        help.split_once(" [default: ").map_or((&*help, None), |(help, rest)| (help, rest.strip_suffix(']')));
    let value_name = flag.get_value_names().and_then(<[_]>::first).map_or("", |value_name| value_name.as_str());
    let value_type = match value_name {
        "N" | "PORT" => "integer",
        "SHARE" | "STRENGTH" => "number",
        "BOOL" => "boolean",
        "SCOPE" | "REGEX" => "list",
        "KEY" => "secret",
        _ => "text",
    };
    let sources = [(given, Source::Flag), (file, Source::File)].into_iter();
    let (value, source) = sources
        .filter_map(|(values, source)| Some((values.get(name)?.clone(), source)))
        .next()
        .unwrap_or((Value::Null, Source::Default));
    Setting {
        name: name.into(),
        help: help.into(),
        r#type: value_type,
        choices: value_name
            .split('|')
            .filter(|_| value_name.starts_with(char::is_lowercase))
            .map(String::from)
            .collect(),
        value: if value_type == "secret" { Value::Null } else { value },
        default: default.map(String::from),
        source,
        live: !STARTUP_ONLY_SETTINGS.contains(&name),
    }
}
