//! The previous and next memory of each, within its session or among the memories with no session.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use jiyi_index::Doc;

use crate::record::labels::State;
use crate::record::lifecycle::Seq;
use crate::record::stored::Record;

#[derive(Default)]
pub struct AdjacencyIndex {
    order: BTreeMap<(u64, Seq), Doc>,
    /// By [`Doc`].
    links: Vec<Links>,
}

#[derive(Clone, Copy, Default)]
struct Links {
    before: Option<Doc>,
    after: Option<Doc>,
}

impl AdjacencyIndex {
    pub fn insert(&mut self, doc: Doc, seq: Seq, record: &Record) {
        self.links.resize(self.links.len().max(doc as usize + 1), Links::default());
        let Some(sequence_hash) = hash_sequence(record) else { return };
        let before = self.order.range((sequence_hash, 0)..(sequence_hash, seq)).next_back().map(|(_, doc)| *doc);
        let after = self.order.range((sequence_hash, seq)..=(sequence_hash, Seq::MAX)).next().map(|(_, doc)| *doc);
        self.order.insert((sequence_hash, seq), doc);
        self.link(before, Some(doc));
        self.link(Some(doc), after);
    }

    pub fn remove(&mut self, doc: Doc, seq: Seq, record: &Record) {
        hash_sequence(record).map(|sequence_hash| self.order.remove(&(sequence_hash, seq)));
        let Links { before, after } = std::mem::take(&mut self.links[doc as usize]);
        self.link(before, after);
    }

    /// Nearest first.
    pub fn list_before(&self, doc: Doc) -> impl Iterator<Item = Doc> {
        std::iter::successors(Some(doc), |&doc| self.links[doc as usize].before).skip(1)
    }

    pub fn list_after(&self, doc: Doc) -> impl Iterator<Item = Doc> {
        std::iter::successors(Some(doc), |&doc| self.links[doc as usize].after).skip(1)
    }

    fn link(&mut self, before: Option<Doc>, after: Option<Doc>) {
        before.into_iter().for_each(|doc| self.links[doc as usize].after = after);
        after.into_iter().for_each(|doc| self.links[doc as usize].before = before);
    }
}

/// Identifies the sequence that `record` is in. Neighbours affect each other's rank, so a sequence never crosses a
/// scope or the vault boundary, and skips derived and hidden records. A merged record stays in it, because its summary
/// is found through it.
fn hash_sequence(record: &Record) -> Option<u64> {
    let sequence_key = (&record.session, &record.scope, record.is_in_vault());
    (matches!(record.get_stored_state(), State::Active | State::Merged) && record.is_original())
        .then(|| foldhash::quality::FixedState::default().hash_one(sequence_key))
}
