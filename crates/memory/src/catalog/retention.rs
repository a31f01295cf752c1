//! The attributes that statistics count, and which memories exceed the capacity.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiyi_index::Doc;

use crate::record::forgetting::{NEVER, RetentionKey};
use crate::record::labels::{Kind, State, Tier, Zone};
use crate::record::stored::Record;

#[derive(Default)]
pub struct RetentionIndex {
    /// By [`Doc`], and compact so that counting can scan it.
    rows: Vec<Option<RetentionRow>>,
    /// Records whose stored state is active. Each of `over_capacity` is weaker than all of `within_capacity`.
    within_capacity: BTreeSet<RetentionKey>,
    over_capacity: BTreeSet<RetentionKey>,
    /// The number of memories in each project, excluding the vault.
    pub scopes: HashMap<Box<str>, u64>,
}

#[derive(Clone, Copy)]
pub struct RetentionRow {
    pub retention_key: RetentionKey,
    pub stored_state: State,
    pub kind: Kind,
    pub zone: Zone,
    pub tier: Tier,
    pub pinned: bool,
    pub keyed: bool,
    pub has_why: bool,
    pub importance: f32,
}

impl RetentionIndex {
    pub fn insert(&mut self, doc: Doc, retention_key: RetentionKey, record: &Record) {
        let (stored_state, kind, zone, tier) = (record.get_stored_state(), record.kind(), record.zone(), record.tier());
        self.rows.resize(self.rows.len().max(doc as usize + 1), None);
        self.rows[doc as usize] = Some(RetentionRow {
            retention_key,
            stored_state,
            kind,
            zone,
            tier,
            pinned: record.pinned,
            keyed: record.key.is_some(),
            has_why: record.why.is_some(),
            importance: record.importance() as f32,
        });
        if stored_state == State::Active {
            if Some(retention_key) < self.get_capacity_cutoff() {
                &mut self.over_capacity
            } else {
                &mut self.within_capacity
            }
            .insert(retention_key);
        }
        if let Some(scope) = record.scope.as_deref().filter(|_| !record.is_in_vault()) {
            *self.scopes.entry(scope.into()).or_default() += 1;
        }
    }

    pub fn remove(&mut self, doc: Doc, record: &Record) {
        if let Some(row) = self.rows[doc as usize].take() {
            let _ = self.within_capacity.remove(&row.retention_key) || self.over_capacity.remove(&row.retention_key);
        }
        if let Some(scope) = record.scope.as_deref().filter(|_| !record.is_in_vault())
            && self.scopes.get_mut(scope).is_some_and(|count| (*count -= 1, *count == 0).1)
        {
            self.scopes.remove(scope);
        }
    }

    pub fn apply_capacity(&mut self, capacity: usize) {
        while self.within_capacity.len() > capacity
            && self.within_capacity.first().is_some_and(|weakest| weakest.0 != NEVER)
        {
            self.over_capacity.extend(self.within_capacity.pop_first());
        }
        while self.within_capacity.len() < capacity && !self.over_capacity.is_empty() {
            self.within_capacity.extend(self.over_capacity.pop_last());
        }
    }

    pub fn get_capacity_cutoff(&self) -> Option<RetentionKey> {
        self.over_capacity.last().copied()
    }

    pub fn rows(&self) -> impl Iterator<Item = &RetentionRow> {
        self.rows.iter().flatten()
    }
}
