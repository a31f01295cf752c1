//! Actions on the store's file as a whole. None returns a memory's text.

use jiff::Timestamp;

use super::Runtime;
use crate::error::{Error, Result};
use crate::record::forgetting::Forgetting;
use crate::store::audit::verify::{Anchor, Verification, verify_chain};
use crate::store::change::StoreChange;
use crate::store::directory::DataDirectory;
use crate::store::tables::PurgeCurve;

/// Returns once the text that was deleted before is in no file. Reads and writes continue.
pub fn rewrite_store(runtime: &Runtime) -> Result<()> {
    runtime.store.compact()?;
    runtime.writer.run_between_commits(|| runtime.refresh_counts())
}

pub fn copy_store(runtime: &Runtime, target: &DataDirectory) -> Result<u64> {
    runtime.store.back_up(target)
}

pub fn check_audit_chain(runtime: &Runtime, anchor: &Anchor) -> Result<Verification> {
    verify_chain(&runtime.store, &runtime.settings().time_zone, anchor)
}

/// Returns when the settings that decide dormancy were first seen, or `None` if the store has had no others.
pub fn track_purge_curve(runtime: &Runtime) -> Result<Option<Timestamp>> {
    let Forgetting { curve, dormant_below, .. } = runtime.settings().forgetting;
    let stored = runtime.store.read()?.get_purge_curve()?;
    if let Some(stored) = stored.filter(|stored| (stored.curve, stored.dormant_below) == (curve, dormant_below)) {
        return Ok(stored.since);
    }
    let changed = PurgeCurve { curve, dormant_below, since: Some(runtime.now()) };
    runtime.writer.run_between_commits(|| runtime.commit_to_store(vec![StoreChange::SetPurgeCurve(changed)]))?;
    Ok(changed.since)
}

pub fn measure_store_bytes(runtime: &Runtime) -> Result<u64> {
    Ok(runtime.directory().store_path().metadata().map_err(Error::from_storage)?.len())
}

pub fn close_store(runtime: &Runtime) -> Result<()> {
    runtime.store.close()
}
