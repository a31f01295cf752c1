//! Reverts the last change to a memory. No undo removes a text.

use crate::error::Result;
use crate::limits::reject_field;
use crate::record::guard::is_tainted;
use crate::record::lifecycle::{ConsolidationState, Sleep};
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::excerpts::relocate_quotes;
use crate::write::summaries::dissolve_summary;
use crate::write::versions::{keep_latest_current, relink_predecessors};

/// Reverts the first of these that applies: a sleep that no change of wording has followed, a consolidation, a change of
/// wording, a correction, a promotion.
pub fn revert_last_change(edit: &mut Edit, stored: StoredRecord) -> Result<StoredRecord> {
    let record = &stored.record;
    let earlier = edit.find_revision_before(stored.seq, record.restored_revision.unwrap_or(record.revision))?;
    let is_reworded_in_sleep =
        record.slept_at_revision.zip(earlier.as_ref()).is_some_and(|(slept_at, earlier)| earlier.revision >= slept_at);
    if record.sleep == Sleep::Asleep && !is_reworded_in_sleep {
        return edit.update(stored, |record| record.sleep = Sleep::Awake);
    }
    if record.is_summary() {
        return dissolve_summary(edit, &stored, &ConsolidationState::Excluded).map(|()| stored);
    }
    if let Some(earlier) = earlier {
        let restored_revision = earlier.restored_revision.or(Some(earlier.revision));
        let Record { key, why, speaker, lesson, entry, tainted, masked, .. } = earlier.clone();
        let (text, full_text) = (earlier.full_text().to_owned(), None);
        let mut restored =
            Record { text, full_text, key, why, speaker, lesson, entry, masked, restored_revision, ..record.clone() };
        restored.update_inferred(edit.settings);
        restored.tainted = tainted || (record.tainted && !is_tainted(record));
        relocate_quotes(edit, &mut restored, &[record, &earlier])?;
        return edit.revise(stored, restored);
    }
    let predecessors = edit.find_all(&Lookup::SupersededBy(&record.id))?;
    if !predecessors.is_empty() {
        relink_predecessors(edit, record, |_| true, true)?;
        let withdrawn = edit.update(stored, |record| record.sleep = Sleep::Withdrawn)?;
        // One with another key may have had a later version since.
        predecessors.iter().try_for_each(|predecessor| keep_latest_current(edit, &predecessor.record))?;
        return Ok(withdrawn);
    }
    if record.consolidation == ConsolidationState::Promoted {
        return edit.update(stored, |record| record.consolidation = ConsolidationState::Excluded);
    }
    reject_field("id", format!("`{}` has no sleep, edit, correction or consolidation to undo", record.id))
}
