//! Connects to the store: through the service if one is running, else by opening it in this process.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiyi_memory::access::caller::Caller;
use jiyi_memory::engine::Engine;
use jiyi_memory::error::Error;
use jiyi_memory::operations::maintenance::status::Status;
use jiyi_memory::operations::transfer::export::export_space;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::settings::{Lifetime, Settings};
use jiyi_server::{ErrorReply, InProcess};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{Method, Request};

use crate::client::Client;
use crate::config::Config;
use crate::service_settings::{check_flags, format_value};

const RETRY_DELAY: Duration = Duration::from_millis(25);
const WARNING_DELAY: Duration = Duration::from_secs(2);
const STORE_LOCK_TIMEOUT: Duration = Duration::from_secs(600);

/// The process that has the store open.
pub enum Owner<T> {
    Service(Client),
    ThisProcess(T),
}

pub struct Connection {
    pub owner: Owner<InProcess>,
    space: SpaceName,
}

impl Owner<Engine> {
    /// Waits while another command has the store, or while a service is starting or stopping.
    pub fn find(config: &Config, settings: &Settings, lifetime: Lifetime) -> Result<Self> {
        let (started, mut has_warned) = (Instant::now(), false);
        loop {
            if let Some(client) = Client::find(&config.directory) {
                return Ok(Self::Service(client));
            }
            match config.open_engine(&config.directory, settings, lifetime) {
                Err(error @ Error::InUse(_)) if started.elapsed() < STORE_LOCK_TIMEOUT => {
                    if started.elapsed() > WARNING_DELAY && !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("waiting: {error}");
                    }
                    // Jitter, so that two waiting commands do not keep colliding.
                    std::thread::sleep(RETRY_DELAY.mul_f32(0.5 + fastrand::f32()));
                }
                opened => return Ok(Self::ThisProcess(opened?)),
            }
        }
    }
}

impl Connection {
    pub fn open(config: &Config) -> Result<Self> {
        Self::open_with(config, &config.settings, Lifetime::OneCommand)
    }

    /// Fails if there is no store, so that a mistyped data directory is not reported as a valid, empty store.
    pub fn open_existing(config: &Config) -> Result<Self> {
        anyhow::ensure!(config.directory.has_store(), "there is no store in {}", config.directory.path().display());
        Self::open(config)
    }

    pub fn open_with(config: &Config, settings: &Settings, lifetime: Lifetime) -> Result<Self> {
        let owner = match Owner::find(config, settings, lifetime)? {
            Owner::Service(client) => {
                check_flags(&client, config, &["time_zone", "rank_by", "model"])?;
                // Scripts pass `--model` to every command, though few use a model. Only `reindex` can change it.
                if lifetime == Lifetime::OneCommand {
                    check_flags(&client, config, &["time_zone", "rank_by"])
                        .unwrap_or_else(|error| tracing::warn!("{error}"));
                }
                Owner::Service(client)
            }
            Owner::ThisProcess(engine) => Owner::ThisProcess(InProcess::new(engine)?),
        };
        Ok(Self { owner, space: config.space.clone() })
    }

    pub fn from_client(service: Client, config: &Config) -> Self {
        Self { owner: Owner::Service(service), space: config.space.clone() }
    }

    pub fn export(&self, out: &mut dyn std::io::Write) -> Result<()> {
        match &self.owner {
            Owner::Service(client) => {
                client.download(&format!("/v1/export?space={}", percent_encode(self.space.as_str())), out)
            }
            Owner::ThisProcess(local) => {
                Ok(export_space(local.engine.runtime(), &Caller::owner(self.space.clone()), out)??)
            }
        }
    }

    /// `None` if a service has the store.
    pub fn engine(&self) -> Option<&Engine> {
        match &self.owner {
            Owner::Service(_) => None,
            Owner::ThisProcess(local) => Some(&local.engine),
        }
    }

    pub fn get_status(&self) -> Result<Status> {
        self.get("/v1/status", &())
    }

    /// The fields of `query` that are set become the query string.
    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        let query = serde_json::to_value(query)?;
        let fields =
            query.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(|(name, value)| {
                let items: Vec<String> = value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice)
                    .iter()
                    .map(format_value)
                    .collect();
                format!("&{name}={}", percent_encode(&items.join(",")))
            });
        self.send(Method::GET, path, &fields.collect::<String>(), Vec::new())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(Method::POST, path, body)
    }

    pub fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(method, path, "", serde_json::to_vec(body)?)
    }

    /// `query` is empty, or starts with `&`.
    pub fn delete<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<T> {
        self.send(Method::DELETE, path, query, Vec::new())
    }

    fn send<T: DeserializeOwned>(&self, method: Method, path: &str, query: &str, body: Vec<u8>) -> Result<T> {
        let uri = format!("{path}?space={}{query}", percent_encode(self.space.as_str()));
        let request = Request::builder().method(method).uri(uri).header(CONTENT_TYPE, "application/json").body(body)?;
        let reply = match &self.owner {
            Owner::Service(client) => client.send(request)?,
            Owner::ThisProcess(local) => local.send(request)?,
        };
        if !reply.status().is_success() {
            let error = serde_json::from_slice::<ErrorReply>(reply.body());
            bail!(error.map_or_else(|_| reply.status().to_string(), |reply| reply.error.message));
        }
        Ok(serde_json::from_slice(reply.body())?)
    }
}

/// Encodes one path segment or query value.
pub fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
