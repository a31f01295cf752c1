//! Carries a change to the records that repeat its text: a summary and its sources, a turn and its excerpts.

use crate::error::Result;
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::staging::PendingChange;
use crate::write::{excerpts, summaries};

/// Well above the depth of the links that capture and consolidation make.
const MAX_PROPAGATION_DEPTH: usize = 16;

/// Applies `change` to the derived records, whose changes propagate in turn. Imported records can form a chain of any
/// length, so past `MAX_PROPAGATION_DEPTH` the outermost call continues from a list, and the stack stays bounded.
pub(super) fn propagate_change(edit: &mut Edit, change: PendingChange) -> Result<()> {
    if edit.propagation.depth == MAX_PROPAGATION_DEPTH {
        edit.propagation.deferred.push(change);
        return Ok(());
    }
    edit.propagation.depth += 1;
    let mut outcome = apply_change(edit, change);
    while outcome.is_ok()
        && edit.propagation.depth == 1
        && let Some(deferred) = edit.propagation.deferred.pop()
    {
        outcome = apply_change(edit, deferred);
    }
    edit.propagation.depth -= 1;
    outcome
}

fn apply_change(edit: &mut Edit, change: PendingChange) -> Result<()> {
    match change {
        PendingChange::Update { seq, old } => match edit.find_by_seq(seq)? {
            Some(new) if has_propagated_change(&old, &new) => {
                excerpts::propagate_update(edit, &old, &new.record)?;
                summaries::propagate_update(edit, &old, seq)
            }
            _ => Ok(()),
        },
        PendingChange::Delete(deleted) => {
            excerpts::propagate_delete(edit, &deleted)?;
            summaries::propagate_delete(edit, &deleted)
        }
    }
}

fn has_propagated_change(old: &Record, StoredRecord { record: new, .. }: &StoredRecord) -> bool {
    let get_flags = |record: &Record| (record.is_asleep(), record.tainted, record.explicit.zone, record.revision);
    get_flags(old) != get_flags(new) || old.succession != new.succession || old.scope != new.scope
}
