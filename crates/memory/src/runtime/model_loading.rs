//! Loads and changes the embedding model. While there is none, search uses keywords alone.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiyi_embed::{Embedder, Hub, LoadOptions, Source};

use super::Runtime;
use crate::error::{Error, Result};
use crate::runtime::indexing::schedule_loading;
use crate::runtime::model::Model;
use crate::settings::Lifetime;
use crate::settings::model_choice::ModelChoice;
use crate::store::change::StoreChange;
use crate::store::tables::StoredModel;

const FIRST_RETRY_DELAY: Duration = Duration::from_secs(2);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(120);

/// Loads the configured model. A download that fails is retried until it succeeds or is no longer needed.
pub fn load_model_with_retries(runtime: &Runtime) {
    let mut delay = FIRST_RETRY_DELAY;
    loop {
        let is_needed = || runtime.model.should_load_after(Duration::ZERO);
        let (message, is_transient) = match load_embedder(runtime, &runtime.settings().model) {
            Ok(embedder) => match install_model(runtime, embedder, is_needed) {
                Ok(()) | Err(Error::Closed) => return,
                Err(error) => (error.to_string(), false),
            },
            Err(error) => (error.to_string(), error.is_transient()),
        };
        tracing::warn!("searching by keywords alone: {message}");
        runtime.model.record_failure(message);
        if !is_transient || !runtime.model.should_load_after(delay) {
            return;
        }
        delay = (2 * delay).min(MAX_RETRY_DELAY);
    }
}

/// The model in use answers until the new one is loaded, and stays in use if that fails.
pub fn switch_model(runtime: &Runtime, choice: &ModelChoice) -> Result<()> {
    if *choice == ModelChoice::Off {
        runtime.model.stop_loading();
        runtime.writer.run_between_commits(|| runtime.model.set_current(None));
        return Ok(());
    }
    let embedder =
        load_embedder(runtime, choice).inspect_err(|error| runtime.model.record_failure(error.to_string()))?;
    runtime.model.stop_loading();
    install_model(runtime, embedder, || true)
}

fn load_embedder(runtime: &Runtime, choice: &ModelChoice) -> jiyi_embed::Result<Embedder> {
    let (stored, settings) = (runtime.model.stored(), runtime.settings());
    let name = match choice {
        ModelChoice::Named(name) => Some(name),
        _ => stored.as_ref().map(|stored| &stored.name),
    };
    let options = LoadOptions {
        hub: Hub::from_env(settings.download_stall_timeout),
        threads: settings.threads,
        precision: None,
        remembered: stored.as_ref().map(|stored| stored.profile.clone()),
    };
    let source: Option<Source> = name.map(|name| name.parse()).transpose()?;
    jiyi_embed::load(source.as_ref(), &options, &|progress| runtime.model.report_progress(progress))
}

fn install_model(runtime: &Runtime, embedder: Embedder, is_needed: impl Fn() -> bool) -> Result<()> {
    let stored = StoredModel { name: embedder.name().into(), profile: embedder.profile().clone() };
    let model = Arc::new(Model::new(embedder));
    runtime.writer.run_between_commits(|| {
        if !is_needed() {
            return Ok(());
        }
        if runtime.model.stored().is_some_and(|previous| previous.profile.fingerprint != model.fingerprint()) {
            tracing::info!("the model has changed: every memory is embedded again, and keywords answer meanwhile");
        }
        runtime.store.commit(vec![StoreChange::SetModel(Box::new(stored.clone()))], runtime.now())?;
        runtime.model.set_stored(stored);
        runtime.refresh_counts()?;
        tracing::info!("{} is ready ({:?})", model.embedder.name(), model.embedder.precision());
        // Held above 0 until the spaces are queued, so that status never shows a ready model with nothing pending.
        runtime.monitor.unloaded_spaces.fetch_add(1, Ordering::SeqCst);
        runtime.model.set_current(Some(model));
        if runtime.lifetime == Lifetime::Service {
            schedule_loading(runtime);
        }
        runtime.monitor.unloaded_spaces.fetch_sub(1, Ordering::SeqCst);
        Ok(())
    })
}
