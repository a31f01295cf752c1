use anyhow::{Result, anyhow};
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::operations::maintenance::status::Status;
use jiyi_memory::operations::maintenance::store::reindex_store;
use jiyi_memory::settings::model_choice::ModelChoice;
use jiyi_memory::settings::{Lifetime, Settings};
use serde_json::json;

use crate::config::Config;
use crate::connection::Connection;
use crate::progress;

pub fn rebuild_indexes(config: &Config) -> Result<()> {
    // In process the model starts off, so that reindexing is what loads it and nothing is built twice.
    let settings = Settings { model: ModelChoice::Off, ..config.settings.clone() };
    let connection = Connection::open_with(config, &settings, Lifetime::Service)?;
    let model = config.given.model.is_some().then(|| config.settings.model.to_string());
    std::thread::scope(|scope| {
        let rebuilding = scope.spawn(|| match connection.engine() {
            Some(engine) => Ok(reindex_store(
                engine.runtime(),
                &Authorized::owner(config.space.clone()),
                Some(config.settings.model.clone()),
            )?),
            None => connection.post::<Status>("/v1/reindex", &json!({"model": model})).map(drop),
        });
        progress::watch(|| connection.get_status(), |_| Ok(rebuilding.is_finished()))?;
        rebuilding.join().map_err(|_| anyhow!("reindexing panicked"))?
    })?;
    progress::settle(|| connection.get_status())?;
    if let Some(in_file) = &config.model_in_file
        && in_file.parse().ok().as_ref() != Some(&config.settings.model)
    {
        tracing::warn!("config.toml names the model {in_file}, which the next start will change back to");
    }
    super::status::print_report(config, &connection)
}
