//! One request's changes to one space. An edit can only read the store, so it can be refused or discarded at any point,
//! and a record that it changes several times is stored and audited once.

use std::ops::Bound::{Excluded, Unbounded};

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::lookups::SortKey;
use crate::catalog::space::Space;
use crate::error::{Error, Result};
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::record::time::Time;
use crate::settings::Settings;
use crate::store::secret::StoreSecret;
use crate::store::tables::{RecordSource, parse_json};
use crate::write::staging::{PropagationState, StagedChanges, UncommittedKeys};

const MAX_SEARCHED_REVISIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum EditMode {
    Commit,
    /// The edit runs in full and is then discarded.
    Preview,
}

/// What the edits of one commit share.
#[derive(Clone, Copy)]
pub struct EditContext<'a> {
    pub settings: &'a Settings,
    pub now: Time,
    pub space: &'a Space,
    pub secret: &'a StoreSecret,
}

pub struct Edit<'a> {
    pub caller: &'a Caller,
    pub settings: &'a Settings,
    pub now: Time,
    pub secret: &'a StoreSecret,
    store: &'a dyn RecordSource,
    space: &'a Space,
    keys: &'a mut UncommittedKeys,
    staged: StagedChanges,
    pub(super) propagation: PropagationState,
    pub effects: EditEffects,
}

/// What an edit has done so far, including what followed from the changes that were asked for.
#[derive(Default)]
pub struct EditEffects {
    /// The sequence number and the id of each deleted record.
    pub deleted: Vec<(Seq, String)>,
    /// Summaries that were removed while their remaining sources stay.
    pub dissolved_count: usize,
    /// The records that were current until they met another version of their key.
    pub superseded_ids: Vec<String>,
}

impl EditEffects {
    pub fn append(&mut self, mut later: Self) {
        self.deleted.append(&mut later.deleted);
        self.superseded_ids.append(&mut later.superseded_ids);
        self.dissolved_count += later.dissolved_count;
    }
}

impl EditMode {
    pub fn from_dry_run(is_dry_run: bool) -> Self {
        if is_dry_run { Self::Preview } else { Self::Commit }
    }
}

impl<'a> Edit<'a> {
    pub fn new(
        caller: &'a Authorized<WriteRight>,
        EditContext { settings, now, space, secret }: EditContext<'a>,
        store: &'a dyn RecordSource,
        keys: &'a mut UncommittedKeys,
    ) -> Result<Self> {
        let next_seq = store.get_next_seq(&space.name)?;
        let staged = StagedChanges { new_seqs: next_seq..next_seq, ..StagedChanges::default() };
        let (propagation, effects) = (PropagationState::default(), EditEffects::default());
        Ok(Self { caller, settings, now, secret, store, space, keys, staged, propagation, effects })
    }

    /// Returns a record that a request names. One that the caller may not access is reported as not found.
    pub fn get_target(&self, id: &str) -> Result<StoredRecord> {
        self.find_by_id(id)?
            .filter(|stored| self.caller.can_access(&stored.record))
            .ok_or_else(|| Error::NotFound(id.into()))
    }

    /// The `find_` methods ignore the caller's limits, because versions and derived records must stay consistent.
    pub fn find_by_seq(&self, seq: Seq) -> Result<Option<StoredRecord>> {
        let record = match self.staged.records.get(&seq) {
            Some(staged) => staged.record.as_deref().cloned(),
            None => self.store.get_record(&self.space.name, seq)?,
        };
        Ok(record.map(|record| StoredRecord { seq, record }))
    }

    pub fn find_by_id(&self, id: &str) -> Result<Option<StoredRecord>> {
        let committed = self.space.resolve_keys().find_seq(id);
        let seqs = self.keys.ids.get(id).into_iter().flatten().copied().chain(committed);
        self.filter_records(seqs, |record| record.id == id).next().transpose()
    }

    /// Returns the sequence numbers that `lookup` may find, oldest first. Check each against its record.
    pub fn list_candidates(&self, lookup: &Lookup) -> Vec<Seq> {
        let committed = self.space.resolve_keys();
        committed.lookups().find_all(lookup).chain(self.keys.lookups.find_all(lookup)).unique().collect()
    }

    /// Oldest first.
    pub fn find_all(&self, lookup: &Lookup) -> Result<Vec<StoredRecord>> {
        let seqs = self.list_candidates(lookup).into_iter();
        self.filter_records(seqs, |record| record.lookups().any(|own| own == *lookup)).collect()
    }

    /// Returns the oldest record of `lookup` that satisfies `predicate`.
    pub fn find_first(&self, lookup: &Lookup, predicate: impl Fn(&Record) -> bool) -> Result<Option<StoredRecord>> {
        let committed = self.space.resolve_keys();
        let seqs = committed.lookups().find_all(lookup).chain(self.keys.lookups.find_all(lookup));
        let is_match = |record: &Record| predicate(record) && record.lookups().any(|own| own == *lookup);
        self.filter_records(seqs, is_match).next().transpose()
    }

    /// Returns the active or dormant record that `record` repeats, unless the caller may not know of it.
    pub fn find_repeated(&self, record: &Record) -> Result<Option<StoredRecord>> {
        self.find_first(&record.get_identity_lookup(), |existing| self.caller.can_access(existing))
    }

    /// Returns the records just before and just after `sort_key` among those of `lookup`, other than its own.
    pub(super) fn find_neighbours(&self, lookup: &Lookup, sort_key: SortKey) -> Result<[Option<StoredRecord>; 2]> {
        let (committed, mut neighbours) = (self.space.resolve_keys(), [None, None]);
        let indexes = [committed.lookups(), &self.keys.lookups];
        let before =
            indexes.map(|index| index.find_in_range(lookup, &(..sort_key)).rev()).into_iter().kmerge_by(|a, b| a > b);
        let after =
            indexes.map(|index| index.find_in_range(lookup, &(Excluded(sort_key), Unbounded))).into_iter().kmerge();
        let sides: [Box<dyn Iterator<Item = SortKey>>; 2] = [Box::new(before), Box::new(after)];
        for (side, nearest) in sides.into_iter().zip(&mut neighbours) {
            for (sort_time, seq) in side.filter(|(_, seq)| *seq != sort_key.1) {
                let matches_key = |stored: &StoredRecord| {
                    stored.record.get_sort_time() == sort_time && stored.record.lookups().any(|own| own == *lookup)
                };
                *nearest = self.find_by_seq(seq)?.filter(matches_key);
                if nearest.is_some() {
                    break;
                }
            }
        }
        Ok(neighbours)
    }

    pub fn find_revision_before(&self, seq: Seq, revision: u64) -> Result<Option<Record>> {
        self.store.get_revision_before(&self.space.name, seq, revision)
    }

    /// Returns the latest of its recent earlier wordings that satisfies `predicate`.
    pub fn find_recent_revision(&self, seq: Seq, predicate: impl Fn(&Record) -> bool) -> Result<Option<Record>> {
        let mut revision = u64::MAX;
        for _ in 0..MAX_SEARCHED_REVISIONS {
            match self.find_revision_before(seq, revision)? {
                Some(earlier) if !predicate(&earlier) => revision = earlier.revision,
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    /// Whether a captured or imported memory had this id and was deleted, so that sending it again must not restore it.
    pub fn was_deleted(&self, id: &str) -> Result<bool> {
        self.has_note(&self.secret.get_tombstone_name(id))
    }

    pub fn get_note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        match self.staged.notes.get(name) {
            Some(json) => parse_json(json.as_ref()),
            None => parse_json(self.store.get_note(&self.space.name, name)?),
        }
    }

    /// `value` must hold no memory's text, because a delete does not reach notes.
    pub fn set_note(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.staged.notes.insert(name.into(), Some(serde_json::to_string(value)?));
        Ok(())
    }

    pub fn has_note(&self, name: &str) -> Result<bool> {
        Ok(self.get_note::<serde::de::IgnoredAny>(name)?.is_some())
    }

    pub fn remove_note(&mut self, name: &str) {
        self.staged.notes.insert(name.into(), None);
    }

    /// Lists the notes of earlier commits whose names start with `prefix`.
    pub fn list_notes<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let notes = self.store.list_notes(&self.space.name, prefix)?.into_iter();
        notes.map(|(name, json)| Ok((name, serde_json::from_str(&json)?))).collect()
    }

    pub(super) fn allocate_seq(&mut self) -> Seq {
        self.staged.new_seqs.end += 1;
        self.staged.new_seqs.end - 1
    }

    /// Stages the record, or with `None` its deletion, without updating its versions or derived records.
    pub(super) fn stage(&mut self, seq: Seq, record: Option<Record>) {
        let staged = self.staged.records.entry(seq).or_default();
        // Only a new record's keys are this edit's alone. Those of another must outlive a failure of this edit.
        if let Some(earlier) = staged.record.as_ref().filter(|_| self.staged.new_seqs.contains(&seq)) {
            self.keys.lookups.remove(seq, earlier);
        }
        if let Some(record) = &record {
            let seqs = self.keys.ids.entry(record.id.clone()).or_default();
            if !seqs.contains(&seq) {
                seqs.push(seq);
            }
            self.keys.lookups.insert(seq, record);
        }
        staged.record = record.map(Box::new);
    }

    /// Like [`Self::stage`], for a record from which text was removed. Its earlier revisions are deleted.
    pub(super) fn stage_redacted(&mut self, seq: Seq, record: Record) {
        self.stage(seq, Some(Record { revision: record.revision + 1, ..record }));
        self.drop_revisions(seq);
    }

    pub(super) fn drop_revisions(&mut self, seq: Seq) {
        self.staged.records.entry(seq).and_modify(|staged| staged.is_redacted = true);
    }

    pub(super) fn stage_imported_revisions(&mut self, seq: Seq, revisions: Vec<Record>) {
        self.staged.records.entry(seq).and_modify(|staged| staged.imported_revisions = revisions);
    }

    pub(super) fn into_changes(self) -> StagedChanges {
        self.staged
    }

    fn filter_records(
        &self,
        seqs: impl Iterator<Item = Seq>,
        predicate: impl Fn(&Record) -> bool,
    ) -> impl Iterator<Item = Result<StoredRecord>> {
        seqs.filter_map(|seq| self.find_by_seq(seq).transpose()).filter_ok(move |stored| predicate(&stored.record))
    }
}
