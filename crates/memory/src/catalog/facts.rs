//! Each scope's facts in order of priority, so that choosing among them reads no record.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::record::lifecycle::Seq;
use crate::record::stored::Record;

const GLOBAL_SCOPE_NAME: &str = "";

#[derive(Default)]
pub struct FactIndex(HashMap<Box<str>, ScopeFacts>);

#[derive(Default)]
pub struct ScopeFacts {
    pub facts: BTreeMap<FactPriority, FactEntry>,
    /// By `Record::hash_fact_key`.
    pub by_key: HashMap<u64, Seq>,
}

/// Pinned first, then by importance, then newest. It is independent of time and usage, so the facts block is stable.
pub type FactPriority = Reverse<(bool, u64, i64, Seq)>;

pub struct FactEntry {
    pub seq: Seq,
    pub key: Option<u64>,
    /// The length of its line in the facts block.
    pub line_chars: u32,
}

impl FactIndex {
    pub fn insert(&mut self, seq: Seq, record: &Record, measure_line: fn(&Record) -> usize) {
        if !record.is_fact() {
            return;
        }
        let (scope_facts, key) = (self.0.entry(get_scope_name(record).into()).or_default(), record.hash_fact_key());
        let line_chars = measure_line(record) as u32;
        scope_facts.facts.insert(compute_priority(seq, record), FactEntry { seq, key, line_chars });
        scope_facts.by_key.extend(key.map(|key| (key, seq)));
    }

    pub fn remove(&mut self, seq: Seq, record: &Record) {
        let Some(scope_facts) = self.0.get_mut(get_scope_name(record)).filter(|_| record.is_fact()) else { return };
        let key = scope_facts.facts.remove(&compute_priority(seq, record)).and_then(|fact| fact.key);
        // Its successor may have been inserted first.
        if let Some(key) = key.filter(|key| scope_facts.by_key.get(key) == Some(&seq)) {
            scope_facts.by_key.remove(&key);
        }
        if scope_facts.facts.is_empty() {
            self.0.remove(get_scope_name(record));
        }
    }

    /// Returns the global facts if `scope` is `None`.
    pub fn get(&self, scope: Option<&str>) -> Option<&ScopeFacts> {
        self.0.get(scope.unwrap_or(GLOBAL_SCOPE_NAME))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&str>, &ScopeFacts)> {
        self.0.iter().map(|(name, scope_facts)| (Some(&**name).filter(|name| *name != GLOBAL_SCOPE_NAME), scope_facts))
    }
}

fn get_scope_name(record: &Record) -> &str {
    record.scope.as_deref().unwrap_or(GLOBAL_SCOPE_NAME)
}

fn compute_priority(seq: Seq, record: &Record) -> FactPriority {
    // The bit patterns of non-negative floats sort in numeric order.
    Reverse((record.pinned, record.importance().abs().to_bits(), record.at.instant.as_microsecond(), seq))
}
