//! Changes one memory.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::{Error, Result};
use crate::record::memory::Memory;
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::write::edit::Edit;
use crate::write::patch::Patch;
use crate::write::undo::revert_last_change;

/// A memory as it stands after an edit.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Updated {
    #[serde(flatten)]
    pub memory: Memory,
    /// Ids of the memories that the edit superseded, because it gave them another version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<String>,
}

pub fn update_memory(runtime: &Runtime, caller: &Authorized<WriteRight>, id: &str, patch: Patch) -> Result<Updated> {
    patch.check()?;
    let (memory, supersedes) = edit_and_report(runtime, caller, id, move |edit, stored| match patch.revision {
        Some(given) if given != stored.record.revision => {
            Err(Error::StaleRevision { given, current: stored.record.revision })
        }
        _ => {
            let patched = edit.apply_patch(stored, patch)?;
            let others = edit.effects.superseded_ids.iter().filter(|id| **id != patched.record.id).cloned().collect();
            Ok((patched, others))
        }
    })?;

    Ok(Updated { memory, supersedes })
}

/// Undoes the first of these that applies: a sleep, a consolidation, a change of wording, a correction, a promotion.
pub fn undo_change(runtime: &Runtime, caller: &Authorized<WriteRight>, id: &str) -> Result<Memory> {
    edit_memory(runtime, caller, id, revert_last_change)
}

/// Commits `change` on the memory `id`, if the caller may access it, and returns the record that `change` returns.
pub(crate) fn edit_memory(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    id: &str,
    change: impl FnOnce(&mut Edit, StoredRecord) -> Result<StoredRecord> + Send + 'static,
) -> Result<Memory> {
    Ok(edit_and_report(runtime, caller, id, |edit, stored| Ok((change(edit, stored)?, ())))?.0)
}

/// Like [`edit_memory`], for a `change` that also returns a report.
pub(crate) fn edit_and_report<T: Send + 'static>(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    id: &str,
    change: impl FnOnce(&mut Edit, StoredRecord) -> Result<(StoredRecord, T)> + Send + 'static,
) -> Result<(Memory, T)> {
    let id = id.to_owned();
    let (stored, report) =
        runtime.edit(caller, move |edit| edit.get_target(&id).and_then(|stored| change(edit, stored)))?;
    runtime.read(caller, Selection::default(), |view| Ok((view.to_memory(stored), report)))
}
