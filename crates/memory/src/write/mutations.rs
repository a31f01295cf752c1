//! Creates, changes and deletes a record, and keeps its versions and derived records consistent.

use jiyi_text::secrets::mask_secrets;

use crate::error::{Error, Result};
use crate::limits::reject_field;
use crate::record::guard::mask_record;
use crate::record::lifecycle::{Derivation, Seq};
use crate::record::stored::{Record, StoredRecord};
use crate::write::derived_records::propagate_change;
use crate::write::edit::Edit;
use crate::write::excerpts::{has_closed_vault_text, mark_corrected, relocate_quotes};
use crate::write::patch::Patch;
use crate::write::sharing::confine_to_caller;
use crate::write::staging::PendingChange;
use crate::write::summaries::check_revision;
use crate::write::versions::{
    find_earlier_versions, mark_version, relink_predecessors, stage_in_version_order, stage_with_given_history,
};

impl Edit<'_> {
    pub fn create(&mut self, mut record: Record) -> Result<StoredRecord> {
        self.caller.check_scope(record.scope.as_deref())?;
        mark_version(self, None, &mut record);
        let seq = self.allocate_seq();
        stage_in_version_order(self, seq, None, record.clone())?;
        Ok(self.find_by_seq(seq)?.unwrap_or(StoredRecord { seq, record }))
    }

    /// Creates a record whose versions and derived records are given, as in an import. `revisions` are oldest first.
    pub fn create_with_history(&mut self, mut record: Record, revisions: Vec<Record>) -> Result<Seq> {
        self.caller.check_scope(record.scope.as_deref())?;
        mark_version(self, None, &mut record);
        let seq = self.allocate_seq();
        stage_with_given_history(self, seq, record)?;
        self.stage_imported_revisions(seq, revisions);
        Ok(seq)
    }

    /// Changes what a record names, as an import must, with no effect on the records that it names.
    pub fn relink(&mut self, StoredRecord { seq, mut record }: StoredRecord, change: impl FnOnce(&mut Record)) {
        change(&mut record);
        self.stage(seq, Some(record));
    }

    /// Applies a change of state, which is not a new revision.
    pub fn update(&mut self, stored: StoredRecord, change: impl FnOnce(&mut Record)) -> Result<StoredRecord> {
        // `stored` may predate an earlier step of this edit.
        let Some(current) = self.find_by_seq(stored.seq)? else { return Ok(stored) };
        let (seq, old, mut new) = (current.seq, &current.record, current.record.clone());
        change(&mut new);
        if old.is_in_vault() {
            mask_record(&mut new);
        }
        mark_version(self, Some(old), &mut new);
        if new == *old {
            return Ok(current);
        }
        if !new.is_asleep() {
            new.slept_at_revision = None;
        }
        if new.full_text() != old.full_text() && new.quotes == old.quotes {
            relocate_quotes(self, &mut new, &[old])?;
        }
        let moved_history = self.move_history(&current, &new)?;
        stage_in_version_order(self, seq, Some(old), new.clone())?;
        // Its revisions from the vault are unmasked, and must not be kept outside it.
        if old.is_in_vault() && !new.is_in_vault() {
            self.drop_revisions(seq);
        }
        for StoredRecord { seq, record } in moved_history.into_iter().chain([current]) {
            propagate_change(self, PendingChange::Update { seq, old: record })?;
        }
        Ok(self.find_by_seq(seq)?.unwrap_or(StoredRecord { seq, record: new }))
    }

    /// Applies a caller's change. It is a new revision unless only the usage or the time of restating differs.
    pub fn revise(&mut self, stored: StoredRecord, mut new: Record) -> Result<StoredRecord> {
        self.caller.check_scope(new.scope.as_deref())?;
        let old = &stored.record;
        if old.is_in_vault() && !new.is_in_vault() {
            let mut masked_text = old.text.clone();
            if mask_secrets(&mut masked_text) && masked_text == new.text {
                return reject_field(
                    "zone",
                    "outside the vault its secret would be masked, and so lost; take it out of the text first",
                );
            }
        }
        check_revision(old, &new)?;
        if new.text != old.text {
            (new.full_text, new.unredacted_checksum) = (None, None);
            new.usage.ungraded = new.needs_grading();
            mark_corrected(self, &mut new)?;
        }
        if (&new.text, &new.why) != (&old.text, &old.why) {
            confine_to_caller(self, &mut new);
        }
        new.revision +=
            u64::from(new != Record { usage: new.usage.clone(), restated_at: new.restated_at, ..old.clone() });
        self.update(stored, |record| *record = new)
    }

    /// Any change but one of `tainted` makes an excerpt the user's own.
    pub fn apply_patch(&mut self, stored: StoredRecord, patch: Patch) -> Result<StoredRecord> {
        // The gaps in the result would confirm a guess of that text.
        if patch.text.is_some() && has_closed_vault_text(self, &stored.record)? {
            return Err(Error::Forbidden(
                "text: a sentence of this turn is in the vault, which is closed to this caller",
            ));
        }
        let mut patched = patch.apply_to(&stored.record, self.settings);
        let is_changed = patched != Record { tainted: patched.tainted, ..stored.record.clone() };
        if let Derivation::Excerpt(excerpt) = &mut patched.derivation {
            excerpt.is_standalone |= is_changed;
        }
        self.revise(stored, patched)
    }

    pub fn delete(&mut self, seq: Seq) -> Result<()> {
        let Some(stored) = self.find_by_seq(seq)? else { return Ok(()) };
        self.stage(seq, None);
        self.effects.deleted.push((seq, stored.record.id.clone()));
        relink_predecessors(self, &stored.record, |_| true, false)?;
        propagate_change(self, PendingChange::Delete(stored.record))
    }

    /// If `new` is in another scope or has entered the vault, stages its earlier versions there too, and returns them as
    /// they were. Those of a record that leaves the vault stay, because their secrets would be masked.
    fn move_history(&mut self, old: &StoredRecord, new: &Record) -> Result<Vec<StoredRecord>> {
        let enters_vault = new.is_in_vault() && !old.record.is_in_vault();
        if new.scope == old.record.scope && !enters_vault {
            return Ok(Vec::new());
        }
        let mut history = Vec::new();
        for seq in find_earlier_versions(self, old, &mut Default::default())? {
            let Some(version) = self.find_by_seq(seq)? else { continue };
            let mut moved = Record { scope: new.scope.clone(), ..version.record.clone() };
            if enters_vault {
                (moved.explicit.kind, moved.explicit.zone) = (Some(moved.kind()), new.explicit.zone);
            }
            mark_version(self, Some(&version.record), &mut moved);
            self.stage(seq, Some(moved));
            history.push(version);
        }
        Ok(history)
    }
}
