//! The indexes of one space, and how a change reaches them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;
use jiyi_index::{Doc, KeywordIndex};
use rayon::prelude::*;

use crate::catalog::adjacency::AdjacencyIndex;
use crate::catalog::dates::DateIndex;
use crate::catalog::entry::{CatalogConfig, CatalogEntry, RecordChange};
use crate::catalog::facts::FactIndex;
use crate::catalog::lookups::LookupIndex;
use crate::catalog::people::PersonIndex;
use crate::catalog::retention::RetentionIndex;
use crate::catalog::speakers::SpeakerIndex;
use crate::catalog::vectors::{EmbeddedRecord, VectorSpec, Vectors};
use crate::error::Result;
use crate::record::forgetting::StrengthContext;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::store::read_transaction::{EncodedRow, StoreReadTransaction};

/// Records are analysed together up to both of these, which bounds the memory that their terms take.
const LOAD_BATCH_SIZE: usize = 2_048;
pub const ANALYSIS_BATCH_BYTES: usize = 1 << 20;

pub struct Catalog {
    pub config: CatalogConfig,
    /// By [`Doc`]. A free slot keeps its last entry, to which no index refers.
    entries: Vec<CatalogEntry>,
    free_docs: Vec<Doc>,
    pub docs: BTreeMap<Seq, Doc>,
    pub ids: HashMap<Box<str>, Seq>,
    pub lookups: LookupIndex,
    pub retention: RetentionIndex,
    pub facts: FactIndex,
    pub keywords: KeywordIndex,
    pub adjacency: AdjacencyIndex,
    pub dates: DateIndex,
    pub speakers: SpeakerIndex,
    pub people: PersonIndex,
    pub ungraded_count: usize,
    /// Loaded once there is a model.
    pub vectors: Option<Vectors>,
}

impl Catalog {
    pub fn new(config: CatalogConfig) -> Self {
        Self {
            config,
            entries: Vec::new(),
            free_docs: Vec::new(),
            docs: BTreeMap::new(),
            ids: HashMap::default(),
            lookups: LookupIndex::default(),
            retention: RetentionIndex::default(),
            facts: FactIndex::default(),
            keywords: KeywordIndex::default(),
            adjacency: AdjacencyIndex::default(),
            dates: DateIndex::default(),
            speakers: SpeakerIndex::default(),
            people: PersonIndex::default(),
            ungraded_count: 0,
            vectors: None,
        }
    }

    pub fn load(store: &StoreReadTransaction, space: &SpaceName, config: CatalogConfig) -> Result<Self> {
        let mut catalog = Self::new(config.clone());
        let mut rows = store.list_rows(space)?;
        let mut analyse_batch = || -> Result<Vec<RecordChange>> {
            let mut batch_bytes = 0;
            let has_room = |row: &Result<EncodedRow>| {
                batch_bytes += row.as_ref().map_or(0, EncodedRow::byte_count);
                batch_bytes < ANALYSIS_BATCH_BYTES
            };
            let batch: Vec<_> = rows.by_ref().take(LOAD_BATCH_SIZE).take_while_inclusive(has_room).try_collect()?;
            let to_change = |row: &EncodedRow| Ok(RecordChange::new(row.seq, None, Some(row.decode()?), &config));
            batch.par_iter().map(to_change).collect()
        };
        let mut changes = analyse_batch()?;
        while !changes.is_empty() {
            // Applying is single-threaded, so the next batch is analysed in parallel.
            changes =
                rayon::join(|| changes.into_iter().for_each(|change| catalog.apply(change)), &mut analyse_batch).1?;
        }
        Ok(catalog)
    }

    pub fn load_vectors(
        &mut self,
        store: &StoreReadTransaction,
        space: &SpaceName,
        spec: &VectorSpec,
        graph_threshold: usize,
    ) -> Result<()> {
        let mut vectors = Vectors::new(spec, graph_threshold);
        vectors.index.reserve(self.docs.len());
        let (mut batch, mut docs) = (Vec::new(), self.docs.iter().peekable());
        store.visit_vectors(&spec.fingerprint, space, |seq, values| {
            // Both are sorted by sequence number.
            while docs.next_if(|(other, _)| **other < seq).is_some() {}
            batch.extend(docs.next_if(|(other, _)| **other == seq).map(|(_, doc)| (*doc, values)));
            if batch.len() == LOAD_BATCH_SIZE {
                vectors.set_all(&std::mem::take(&mut batch));
            }
        })?;
        vectors.set_all(&batch);
        vectors.missing =
            self.docs.iter().filter(|(_, doc)| !vectors.index.contains(**doc)).map(|(seq, _)| *seq).collect();
        self.vectors = Some(vectors);
        Ok(())
    }

    pub fn apply(&mut self, RecordChange { seq, old, new, terms }: RecordChange) {
        let doc = self.find_doc(seq).or_else(|| self.free_docs.pop()).unwrap_or(self.entries.len() as Doc);
        if let Some(old) = &old {
            self.lookups.remove(seq, old);
            self.retention.remove(doc, old);
            self.facts.remove(seq, old);
            self.ids.remove(old.id.as_str());
            self.adjacency.remove(doc, seq, old);
            self.dates.remove(doc);
            self.people.remove(seq, old);
            self.ungraded_count -= usize::from(old.usage.ungraded);
            self.speakers.remove(old.speaker.as_deref());
        }
        if let Some([old_terms, new_terms]) = &terms {
            old_terms.iter().for_each(|terms| self.keywords.remove(doc, terms));
            new_terms.iter().for_each(|terms| self.keywords.insert(doc, terms));
            if let Some(vectors) = &mut self.vectors {
                vectors.index.remove(doc);
                if new.is_some() {
                    vectors.missing.insert(seq)
                } else {
                    vectors.missing.remove(&seq)
                };
            }
        }
        let capacity = self.config.forgetting.capacity;
        let Some((record, entry)) = new else {
            self.docs.remove(&seq);
            self.retention.apply_capacity(capacity);
            return self.free_docs.push(doc);
        };
        self.lookups.insert(seq, &record);
        self.retention.insert(doc, entry.attributes.retention_key, &record);
        self.retention.apply_capacity(capacity);
        self.facts.insert(seq, &record, self.config.measure_fact_line);
        self.people.insert(seq, &record);
        self.ungraded_count += usize::from(record.usage.ungraded);
        self.adjacency.insert(doc, seq, &record);
        self.dates.insert(doc, entry.day, &entry.features.dates);
        self.speakers.insert(record.speaker.as_deref());
        match self.entries.get_mut(doc as usize) {
            Some(slot) => *slot = entry,
            None => self.entries.push(entry),
        }
        self.docs.insert(seq, doc);
        self.ids.insert(record.id.into(), seq);
    }

    /// Indexes vectors that were computed outside the lock. `None` if the passage or the model has changed since.
    pub fn index_vectors(&mut self, fingerprint: &str, embedded: &EmbeddedRecord) -> Option<&mut Vectors> {
        let doc = self.find_doc(embedded.seq).filter(|&doc| self.entry(doc).passage_hash == embedded.passage_hash)?;
        let vectors = self.vectors.as_mut().filter(|vectors| vectors.fingerprint == fingerprint)?;
        if !vectors.index.contains(doc) {
            vectors.set(doc, &embedded.values);
        }
        Some(vectors)
    }

    pub fn find_vectors(&self, fingerprint: &str) -> Option<&Vectors> {
        self.vectors.as_ref().filter(|vectors| vectors.fingerprint == fingerprint)
    }

    pub fn find_doc(&self, seq: Seq) -> Option<Doc> {
        self.docs.get(&seq).copied()
    }

    pub fn entry(&self, doc: Doc) -> &CatalogEntry {
        &self.entries[doc as usize]
    }

    pub fn get_strength_context(&self, now: Timestamp) -> StrengthContext {
        StrengthContext {
            now,
            forgetting: self.config.forgetting,
            capacity_cutoff: self.retention.get_capacity_cutoff(),
        }
    }
}
