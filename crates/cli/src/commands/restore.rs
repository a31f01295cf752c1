//! Puts a backup in place.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiyi_memory::error::Error;
use jiyi_memory::store::directory::DataDirectory;
use jiyi_memory::store::restore::StagedBackup;
use serde_json::json;

use super::background::stop_and_wait;
use crate::client::Client;
use crate::config::Config;
use crate::output;

const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(25);

pub fn restore_backup(config: &Config, directory: &Path) -> Result<()> {
    let backup = DataDirectory::new(std::path::absolute(directory)?);
    let staged = StagedBackup::new(&backup, &config.directory, config.clock.now())?;
    let (started, mut has_stopped_service) = (Instant::now(), false);
    // An agent may start the service again between its stop and the lock.
    let kept_directory = loop {
        match (staged.install(config.clock.now()), Client::find(&config.directory)) {
            (Err(Error::InUse(_)), Some(client)) if started.elapsed() < LOCK_TIMEOUT => {
                has_stopped_service |= stop_and_wait(config, client).is_ok();
            }
            (Err(Error::InUse(_)), None) if started.elapsed() < LOCK_TIMEOUT => std::thread::sleep(RETRY_DELAY),
            (outcome, _) => break outcome?,
        }
    };
    let report =
        json!({"memories": staged.memory_count, "replaced": kept_directory, "stopped_service": has_stopped_service});
    output::print(config, &report, |_| {
        let lines = [
            Some(format!("restored {} memories from {}", staged.memory_count, backup.path().display())),
            kept_directory.as_ref().map(|path| {
                format!("the replaced store is kept in {}; delete it when you no longer need it", path.display())
            }),
            has_stopped_service.then(|| "the service was stopped; `jiyi start` starts it again".into()),
        ];
        output::join_lines(lines.into_iter().flatten())
    })
}
