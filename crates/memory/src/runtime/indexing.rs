//! Keeps the derived data of spaces up to date: catalogs, vectors, and the queues of work on them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Runtime, get_catalog_config};
use crate::catalog::space::Space;
use crate::catalog::vectors::EmbeddedRecord;
use crate::error::{Error, Result, catch_panic};
use crate::record::space_name::SpaceName;
use crate::runtime::model::Model;
use crate::settings::{Lifetime, Settings};
use crate::write::commit::PendingCommit;

/// Queues every space for loading, so that no first request has to wait and missing vectors are found.
pub fn schedule_loading(runtime: &Runtime) {
    for space in runtime.list_spaces() {
        // Counted first, because the worker may finish before `push` returns.
        runtime.monitor.unloaded_spaces.fetch_add(1, Ordering::SeqCst);
        if !runtime.queues.loading.push(&space) {
            runtime.monitor.unloaded_spaces.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

/// Ensures that the space holds the vectors of the model in use, if there is one.
pub fn load_vectors(runtime: &Runtime, space: &Arc<Space>) -> Result<()> {
    if runtime.model.current().is_none_or(|model| space.count_missing_vectors(model.fingerprint()).is_some()) {
        return Ok(());
    }
    let graph_threshold =
        if runtime.lifetime == Lifetime::Service { runtime.settings().graph_threshold } else { usize::MAX };
    space.load_vectors(&runtime.store, || Some(runtime.model.current()?.vector_spec.clone()), graph_threshold)?;
    runtime.schedule_background_work(space);
    Ok(())
}

/// Returns once the vectors are durable and indexed.
pub fn store_vectors(runtime: &Runtime, model: &Model, space: &SpaceName, embedded: Vec<EmbeddedRecord>) -> Result<()> {
    let fingerprint: Arc<str> = model.fingerprint().into();
    runtime.commit_job(space, move |commit: &mut PendingCommit| {
        commit.add_vectors(&fingerprint, embedded);
        Ok(())
    })
}

/// Deletes the saved graphs and rebuilds every catalog from the store. Vectors and graphs follow in the background.
pub fn rebuild_indexes(runtime: &Runtime) -> Result<()> {
    let removed = {
        let _files_guard = runtime.queues.graph_files_lock.lock();
        std::fs::remove_dir_all(runtime.directory().derived_path())
    };
    match removed {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(Error::from_storage(error)),
        _ => {}
    }
    reload_spaces(runtime)
}

/// Replaces the settings, and rebuilds the catalogs if they depend on the change.
pub fn replace_settings(runtime: &Runtime, settings: Settings) -> Result<()> {
    let old = runtime.settings.swap(Arc::new(settings));
    runtime.queues.wake_sleepers();
    let new = runtime.settings();
    if (old.forgetting, &old.time_zone) == (new.forgetting, &new.time_zone) { Ok(()) } else { reload_spaces(runtime) }
}

fn reload_spaces(runtime: &Runtime) -> Result<()> {
    let spaces = runtime.list_spaces();
    runtime.monitor.unloaded_spaces.fetch_add(spaces.len(), Ordering::SeqCst);
    let rebuild = |space: &Arc<Space>| {
        let reload = || catch_panic(|| space.reload(&runtime.store, get_catalog_config(&runtime.settings())));
        let outcome = runtime.writer.lock_space(&space.name, reload).and_then(|()| load_vectors(runtime, space));
        runtime.monitor.unloaded_spaces.fetch_sub(1, Ordering::SeqCst);
        outcome
    };
    // Every space is rebuilt, even after an error.
    spaces.iter().map(rebuild).fold(Ok(()), Result::and)
}
