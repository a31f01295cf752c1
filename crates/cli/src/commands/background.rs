//! A service in the background: starting it, stopping it, and opening its dashboard.

use std::fs::OpenOptions;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::client::Client;
use crate::config::Config;
use crate::connection::Connection;
use crate::output;
use crate::service_settings::{check_flags, format_value};

const TICK: Duration = Duration::from_millis(5);
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
const MAX_LOG_BYTES: u64 = 1 << 20;

pub fn start_service(config: &Config) -> Result<()> {
    let url = ensure_service(config)?.build_url("");
    output::print(config, &json!({"service": url}), |_| url.clone())
}

pub fn stop_service(config: &Config) -> Result<()> {
    stop_and_wait(config, Client::find(&config.directory).context("no service is running")?)
}

/// Returns once that service has released the store, even if an agent has started another by then.
pub(super) fn stop_and_wait(config: &Config, client: Client) -> Result<()> {
    let (process_id, started) = (client.service_info.pid, Instant::now());
    Connection::from_client(client, config).post::<Value>("/v1/stop", &json!({}))?;
    while config.directory.is_in_use() && config.directory.read_owner_process().is_none_or(|owner| owner == process_id)
    {
        ensure!(started.elapsed() < GIVE_UP_AFTER, "the service has not stopped yet");
        std::thread::sleep(TICK);
    }
    Ok(())
}

pub fn open_dashboard(config: &Config, only_print: bool) -> Result<()> {
    let link: Value = Connection::from_client(ensure_service(config)?, config).post("/v1/sign-in-links", &json!({}))?;
    show_link(config, link["url"].as_str().unwrap_or_default(), only_print)
}

pub fn show_link(config: &Config, link: &str, only_print: bool) -> Result<()> {
    let space = (config.space != Default::default()).then_some(config.space.as_str());
    let link = link.to_owned()
        + &space.map(|space| format!("&space={}", crate::connection::percent_encode(space))).unwrap_or_default();
    output::print(config, &json!({"url": link}), |_| link.clone())?;
    if !only_print && open::that_detached(&link).is_err() {
        eprintln!("No browser could be started. Open the link yourself; it works once, within ten minutes.");
    }
    Ok(())
}

/// Of several that are started at once, one gets the store and the others end.
pub fn ensure_service(config: &Config) -> Result<Client> {
    if let Some(client) = Client::find(&config.directory) {
        // An agent that starts with such flags must still get its memory.
        check_flags(&client, config, &[]).unwrap_or_else(|error| tracing::warn!("{error}"));
        return Ok(client);
    }
    let (log, started) = (config.directory.path().join("service.log"), Instant::now());
    let mut child = spawn_service(config, &log).context("cannot start the service")?;
    while started.elapsed() < GIVE_UP_AFTER {
        let has_ended = child.try_wait()?.is_some();
        if let Some(client) = Client::find(&config.directory) {
            std::thread::spawn(move || child.wait());
            return Ok(client);
        }
        if has_ended {
            break;
        }
        std::thread::sleep(TICK);
    }
    let last_words =
        std::fs::read_to_string(&log).unwrap_or_default().lines().next_back().unwrap_or_default().to_owned();
    bail!("the service did not start; {} ends: {last_words}", log.display())
}

fn spawn_service(config: &Config, log: &std::path::Path) -> Result<std::process::Child> {
    config.directory.create()?;
    if log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        std::fs::remove_file(log)?;
    }
    let (mut command, mut options) = (Command::new(std::env::current_exe()?), OpenOptions::new());
    command.arg("serve").env("JIYI_DATA", config.directory.path()).stdin(Stdio::null()).stdout(Stdio::null());
    // Only what `config` gives, which is not all that the environment has.
    command.env_remove("JIYI_TOOLS_OPEN_VAULT").env_remove("JIYI_TOOLS_LEAVE_SPACE");
    for (name, value) in config.given.values() {
        match value.as_array() {
            Some(items) => {
                command.args(items.iter().map(|item| format!("--{}={}", name.replace('_', "-"), format_value(item))))
            }
            // Unlike an argument, a variable is not shown to other users.
            None => command.env(format!("JIYI_{}", name.to_uppercase()), format_value(&value)),
        };
    }
    // Clients find it through the data folder, so any port will do.
    if TcpListener::bind((&*config.host, config.port)).is_err() {
        command.args(["--port", "0"]);
    }
    // It must outlast its starter's Ctrl-C.
    #[cfg(unix)]
    {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        std::os::windows::process::CommandExt::creation_flags(&mut command, DETACHED_PROCESS);
    }
    Ok(command.stderr(options.create(true).append(true).open(log)?).spawn()?)
}
