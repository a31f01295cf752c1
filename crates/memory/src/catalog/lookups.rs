//! Finds records by what they have in common: an identity, a key, a successor or a source.

use std::collections::BTreeSet;
use std::ops::{Bound, RangeBounds};

use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::stored::Record;

/// A record's order among those that one lookup finds.
pub type SortKey = (i64, Seq);

/// Keys are 64-bit hashes and can collide. Check that a record matches the `Lookup` before modifying it.
#[derive(Default)]
pub struct LookupIndex(BTreeSet<(u64, SortKey)>);

impl LookupIndex {
    pub fn insert(&mut self, seq: Seq, record: &Record) {
        self.0.extend(record.lookups().map(|lookup| (lookup.compute_hash(), (record.get_sort_time_in(&lookup), seq))));
    }

    pub fn remove(&mut self, seq: Seq, record: &Record) {
        for lookup in record.lookups() {
            self.0.remove(&(lookup.compute_hash(), (record.get_sort_time_in(&lookup), seq)));
        }
    }

    /// Oldest first.
    pub fn find_all(&self, lookup: &Lookup) -> impl DoubleEndedIterator<Item = Seq> + use<'_> {
        self.find_in_range(lookup, &(..)).map(|(_, seq)| seq)
    }

    pub fn find_in_range<R: RangeBounds<SortKey>>(
        &self,
        lookup: &Lookup,
        range: &R,
    ) -> impl DoubleEndedIterator<Item = SortKey> + use<'_, R> {
        let hash = lookup.compute_hash();
        let bound = |range_bound: Bound<&SortKey>, end: SortKey| match range_bound {
            Bound::Unbounded => Bound::Included((hash, end)),
            range_bound => range_bound.map(|sort_key| (hash, *sort_key)),
        };
        let range = (bound(range.start_bound(), (i64::MIN, 0)), bound(range.end_bound(), (i64::MAX, Seq::MAX)));
        self.0.range(range).map(|(_, sort_key)| *sort_key)
    }
}
