//! Operations on the whole store.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{AdminRight, Authorized};
use crate::catalog::space::Space;
use crate::error::Result;
use crate::limits::MAX_PAGE_SIZE;
use crate::operations::memories::purge::purge_expired;
use crate::runtime::Runtime;
use crate::runtime::indexing::{rebuild_indexes, replace_settings};
use crate::runtime::model_loading::switch_model;
use crate::runtime::storage::{copy_store, measure_store_bytes, rewrite_store};
use crate::settings::Settings;
use crate::settings::model_choice::ModelChoice;
use crate::store::directory::DataDirectory;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Compaction {
    /// Memories deleted because they had passed the purge age.
    pub purged: usize,
    /// The ids of the first 1,000 of those in each space.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub purged_ids: BTreeMap<String, Vec<String>>,
    /// Of the store's file.
    pub bytes_before: u64,
    pub bytes_after: u64,
}

/// Returns once the text that was deleted before, and its earlier revisions, are in no file. Reads and writes continue.
pub fn compact_store(runtime: &Runtime, _caller: &Authorized<AdminRight>) -> Result<Compaction> {
    let (bytes_before, mut purged, mut purged_ids) = (measure_store_bytes(runtime)?, 0, BTreeMap::new());
    let purge_space = |space: &Arc<Space>| {
        let mut ids = purge_expired(runtime, &Authorized::owner(space.name.clone()))?;
        purged += ids.len();
        ids.truncate(MAX_PAGE_SIZE);
        purged_ids.extend((!ids.is_empty()).then(|| (space.name.to_string(), ids)));
        Ok(())
    };
    // One space's error stops neither the others nor the erasure.
    let purge_outcome = runtime.list_spaces().iter().map(purge_space).fold(Ok(()), Result::and);
    rewrite_store(runtime).and(purge_outcome)?;
    Ok(Compaction { purged, purged_ids, bytes_before, bytes_after: measure_store_bytes(runtime)? })
}

/// Makes `target` a data directory with the store's current content and its signing key. Returns the size in bytes.
pub fn back_up_store(runtime: &Runtime, _caller: &Authorized<AdminRight>, target: &DataDirectory) -> Result<u64> {
    copy_store(runtime, target)
}

/// Rebuilds every index from the store, after changing to `model` if one is given. Keywords are rebuilt when this
/// returns; vectors and graphs follow in the background, and status counts what is left.
pub fn reindex_store(runtime: &Runtime, _caller: &Authorized<AdminRight>, model: Option<ModelChoice>) -> Result<()> {
    model.map_or(Ok(()), |model| switch_model(runtime, &model))?;
    rebuild_indexes(runtime)
}

/// The model and its thread count stay as they are until the next start.
pub fn change_settings(runtime: &Runtime, _caller: &Authorized<AdminRight>, settings: Settings) -> Result<()> {
    let current = runtime.settings();
    replace_settings(runtime, Settings { model: current.model.clone(), threads: current.threads, ..settings })
}
