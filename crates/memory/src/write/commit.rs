//! The edits of one space that share a commit. Each reads a snapshot of the store with the earlier ones applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::space::StoredChange;
use crate::catalog::vectors::EmbeddedRecord;
use crate::error::Result;
use crate::record::labels::State;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::audit::event::Action;
use crate::store::change::RowChange;
use crate::store::read_transaction::StoreReadTransaction;
use crate::store::tables::RecordSource;
use crate::write::edit::{Edit, EditContext};
use crate::write::staging::{StagedChanges, StagedRecord, UncommittedKeys};

pub struct PendingCommit<'a> {
    context: EditContext<'a>,
    source: ChangedSnapshot,
    keys: UncommittedKeys,
    rows: Vec<RowChange>,
    vectors: Vec<(Arc<str>, EmbeddedRecord)>,
}

/// What a commit writes to the store, and the same changes for the catalog.
pub struct PreparedCommit {
    pub rows: Vec<RowChange>,
    pub records: Vec<StoredChange>,
    /// Each with its model's fingerprint.
    pub vectors: Vec<(Arc<str>, EmbeddedRecord)>,
}

struct ChangedSnapshot {
    snapshot: StoreReadTransaction,
    records: BTreeMap<Seq, ChangedRecord>,
    notes: BTreeMap<String, Option<String>>,
    next_seq: Option<Seq>,
}

#[derive(Default)]
struct ChangedRecord {
    /// As the snapshot has it.
    stored: Option<Record>,
    current: Option<Record>,
    /// Oldest first.
    new_revisions: Vec<Record>,
    has_erased_revisions: bool,
}

impl<'a> PendingCommit<'a> {
    pub fn new(context: EditContext<'a>, snapshot: StoreReadTransaction) -> Self {
        let source = ChangedSnapshot { snapshot, records: BTreeMap::new(), notes: BTreeMap::new(), next_seq: None };
        Self { context, source, keys: UncommittedKeys::default(), rows: Vec::new(), vectors: Vec::new() }
    }

    /// Adds all of the changes that `work` stages or, if it fails, none.
    pub fn apply_edit<T>(
        &mut self,
        caller: &Authorized<WriteRight>,
        work: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        let mut edit = Edit::new(caller, self.context, &self.source, &mut self.keys)?;
        let outcome = work(&mut edit)?;
        let staged = edit.into_changes();
        self.add_changes(staged).map(|()| outcome)
    }

    /// They are stored unless the record's passage has changed since they were computed.
    pub fn add_vectors(&mut self, fingerprint: &Arc<str>, embedded: Vec<EmbeddedRecord>) {
        self.vectors.extend(embedded.into_iter().map(|embedded| (fingerprint.clone(), embedded)));
    }

    pub fn finish(self) -> Result<PreparedCommit> {
        let Self { context, source, mut rows, vectors: computed, .. } = self;
        let has_stale_vectors = |ChangedRecord { stored, current, .. }: &ChangedRecord| {
            stored.is_some()
                && stored.as_ref().map(Record::build_passage) != current.as_ref().map(Record::build_passage)
        };
        let stale_seqs = source.records.iter().filter(|(_, changed)| has_stale_vectors(changed)).map(|(seq, _)| *seq);
        rows.extend(Some(stale_seqs.collect_vec()).filter(|seqs| !seqs.is_empty()).map(RowChange::RemoveVectors));
        let mut vectors = Vec::new();
        for (fingerprint, embedded) in computed {
            let record = source.get_record(&context.space.name, embedded.seq)?;
            if record.is_some_and(|record| record.hash_passage() == embedded.passage_hash) {
                rows.push(RowChange::from_vectors(&fingerprint, embedded.seq, &embedded.values));
                vectors.push((fingerprint, embedded));
            }
        }
        let records = source.records.into_iter().map(|(seq, changed)| (seq, changed.stored, changed.current));
        Ok(PreparedCommit { rows, records: records.filter(|(_, old, new)| old != new).collect(), vectors })
    }

    /// Every change to a record or a note reaches the store, the audit chain and the indexes through here.
    fn add_changes(&mut self, StagedChanges { records, mut notes, new_seqs }: StagedChanges) -> Result<()> {
        let (mut rows, mut changes) = (Vec::new(), Vec::new());
        for (seq, StagedRecord { record, is_redacted, imported_revisions }) in records {
            let old =
                if new_seqs.contains(&seq) { None } else { self.source.get_record(&self.context.space.name, seq)? };
            let (new, mut new_revisions) = (record.map(|record| *record), Vec::new());
            match (&old, &new) {
                _ if old == new => continue,
                (old, None) => {
                    rows.push(RowChange::DeleteRecord(seq));
                    if let Some(old) = old.as_ref().filter(|old| old.imported_at.is_some() || old.origin.is_some()) {
                        notes.insert(self.context.secret.get_tombstone_name(&old.id), Some("true".into()));
                    }
                }
                (None, Some(new)) => {
                    for row in RowChange::from_wordings(seq, imported_revisions.iter().chain([new]), Action::Created) {
                        rows.push(row?);
                    }
                    new_revisions = imported_revisions;
                }
                (Some(old), Some(new)) => {
                    let action = is_redacted.then_some(Action::Redacted).or_else(|| classify_change(old, new));
                    rows.push(match action {
                        Some(action) => RowChange::from_record(seq, new, action, old.revision)?,
                        None => RowChange::SetUsage(seq, new.usage.clone()),
                    });
                    new_revisions.extend((action == Some(Action::Reworded)).then(|| old.clone()));
                }
            }
            changes.push((
                seq,
                ChangedRecord { stored: old, current: new, new_revisions, has_erased_revisions: is_redacted },
            ));
        }
        // Nothing below can fail.
        if !new_seqs.is_empty() {
            rows.push(RowChange::SetNextSeq(new_seqs.end));
            self.source.next_seq = Some(new_seqs.end);
        }
        self.rows.extend(
            rows.into_iter().chain(notes.iter().map(|(name, json)| RowChange::SetNote(name.clone(), json.clone()))),
        );
        self.source.notes.extend(notes);
        changes.into_iter().for_each(|(seq, change)| self.source.add_change(seq, change));
        Ok(())
    }
}

impl ChangedSnapshot {
    fn add_change(&mut self, seq: Seq, mut change: ChangedRecord) {
        if let Some(mut earlier) = self.records.remove(&seq) {
            change.stored = earlier.stored;
            if !change.has_erased_revisions {
                earlier.new_revisions.append(&mut change.new_revisions);
                (change.new_revisions, change.has_erased_revisions) =
                    (earlier.new_revisions, earlier.has_erased_revisions);
            }
        }
        self.records.insert(seq, change);
    }
}

impl RecordSource for ChangedSnapshot {
    fn get_record(&self, space: &SpaceName, seq: Seq) -> Result<Option<Record>> {
        self.records
            .get(&seq)
            .map_or_else(|| self.snapshot.get_record(space, seq), |changed| Ok(changed.current.clone()))
    }

    fn get_revision_before(&self, space: &SpaceName, seq: Seq, revision: u64) -> Result<Option<Record>> {
        let changed = self.records.get(&seq);
        match changed.and_then(|changed| changed.new_revisions.iter().rfind(|earlier| earlier.revision < revision)) {
            None if changed.is_none_or(|changed| !changed.has_erased_revisions) => {
                self.snapshot.get_revision_before(space, seq, revision)
            }
            found => Ok(found.cloned()),
        }
    }

    fn get_next_seq(&self, space: &SpaceName) -> Result<Seq> {
        self.next_seq.map_or_else(|| self.snapshot.get_next_seq(space), Ok)
    }

    fn get_note(&self, space: &SpaceName, name: &str) -> Result<Option<String>> {
        self.notes.get(name).cloned().map_or_else(|| self.snapshot.get_note(space, name), Ok)
    }

    fn list_notes(&self, space: &SpaceName, prefix: &str) -> Result<Vec<(String, String)>> {
        self.snapshot.list_notes(space, prefix)
    }
}

/// `None` if only its usage changed.
fn classify_change(old: &Record, new: &Record) -> Option<Action> {
    Some(match (old.get_stored_state(), new.get_stored_state()) {
        // A summary's sources hold every text that it ever had.
        _ if old.wording() != new.wording() && !new.is_summary() => Action::Reworded,
        _ if old.woken_at != new.woken_at => Action::Woken,
        (before, after) if before == after => {
            return (*new != Record { usage: new.usage.clone(), ..old.clone() }).then_some(Action::Edited);
        }
        (_, State::Asleep) => Action::Slept,
        (State::Asleep, _) => Action::Woken,
        (_, State::Superseded) => Action::Superseded,
        (_, State::Merged) => Action::Merged,
        _ => Action::Restored,
    })
}
