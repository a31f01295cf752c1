//! A caller's view of one space at one time.
//!
//! The indexes hold numbers, terms and attributes of every record, which ranking needs for its statistics. A record's
//! text is returned only by the `read_` methods, which apply the caller's rights.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use jiyi_index::{Doc, KeywordIndex};
use serde::de::DeserializeOwned;

use crate::access::caller::Caller;
use crate::catalog::adjacency::AdjacencyIndex;
use crate::catalog::dates::DateIndex;
use crate::catalog::entry::{CatalogEntry, VisibilityAttributes};
use crate::catalog::facts::ScopeFacts;
use crate::catalog::filter::{Selection, StateFilter};
use crate::catalog::indexes::Catalog;
use crate::catalog::lookups::LookupIndex;
use crate::catalog::people::PersonIndex;
use crate::catalog::retention::RetentionIndex;
use crate::catalog::speakers::SpeakerIndex;
use crate::catalog::vectors::Vectors;
use crate::error::{Error, Result};
use crate::limits::MAX_REPLY_BYTES;
use crate::record::forgetting::StrengthContext;
use crate::record::labels::State;
use crate::record::lifecycle::Seq;
use crate::record::lookup::{Lookup, hash_key};
use crate::record::memory::Memory;
use crate::record::quotes::cut_spans;
use crate::record::stored::{Record, StoredRecord};
use crate::store::read_transaction::StoreReadTransaction;
use crate::store::tables::{RecordSource, parse_json};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) store: &'a StoreReadTransaction,
    pub(super) caller: &'a Caller,
    pub(super) selection: Selection<'a>,
    pub(super) strength_context: StrengthContext,
    /// The hash of the filter's key.
    pub(super) filter_key: Option<u64>,
    /// The facts of the caller's project, which shadow global ones with the same key.
    pub(super) shadowing_facts: Option<&'a ScopeFacts>,
}

impl<'a> View<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        store: &'a StoreReadTransaction,
        caller: &'a Caller,
        selection: Selection<'a>,
        now: Timestamp,
    ) -> Result<Self> {
        caller.check_zone(selection.filter.and_then(|filter| filter.zone))?;
        let shadowing_scope = caller.scope().filter(|_| selection.states == StateFilter::Current);
        Ok(Self {
            catalog,
            store,
            caller,
            selection,
            strength_context: catalog.get_strength_context(now),
            filter_key: selection.filter.and_then(|filter| filter.key.as_deref()).map(hash_key),
            shadowing_facts: shadowing_scope.and_then(|scope| catalog.facts.get(Some(scope))),
        })
    }

    /// Returns another view of the same snapshot.
    pub fn reselect<'b>(&'b self, caller: &'b Caller, selection: Selection<'b>) -> Result<View<'b>> {
        View::new(self.catalog, self.store, caller, selection, self.now())
    }

    pub fn caller(&self) -> &'a Caller {
        self.caller
    }

    pub fn time_zone(&self) -> &'a TimeZone {
        &self.catalog.config.time_zone
    }

    pub fn now(&self) -> Timestamp {
        self.strength_context.now
    }

    pub fn strength_context(&self) -> &StrengthContext {
        &self.strength_context
    }

    pub fn to_memory(self, stored: StoredRecord) -> Memory {
        stored.into_memory(&self.strength_context)
    }

    /// Reads a record that the view shows. `None` if it does not, or if the store, which may be one commit ahead of the
    /// catalog, has a different one.
    pub fn read_doc(&self, doc: Doc) -> Result<Option<StoredRecord>> {
        let entry = self.entry(doc);
        let is_unchanged_and_visible = |StoredRecord { seq, record }: &StoredRecord| {
            let attributes = VisibilityAttributes::new(
                *seq,
                record,
                &self.strength_context.forgetting,
                entry.attributes.is_sensitive,
            );
            attributes.stored_state == entry.attributes.stored_state
                && self.permits_read(&attributes)
                && record.hash_passage() == entry.passage_hash
                && (record.revision == entry.revision || !self.caller.is_shared())
        };
        Ok(self.read_unchecked(entry.seq)?.filter(is_unchanged_and_visible))
    }

    /// Reads the first `limit` of `seqs` that the view shows and that satisfy `predicate`, as [`Self::collect_reply`] does.
    pub fn read_visible(
        &self,
        seqs: impl IntoIterator<Item = Seq>,
        limit: usize,
        predicate: impl Fn(&Record) -> bool,
    ) -> Result<Vec<StoredRecord>> {
        self.collect_reply(self.iter_visible(seqs).filter_ok(|stored| predicate(&stored.record)).take(limit))
    }

    /// Reads those of `seqs` that the view shows, one at a time.
    pub fn iter_visible(&self, seqs: impl IntoIterator<Item = Seq>) -> impl Iterator<Item = Result<StoredRecord>> {
        let docs = seqs.into_iter().filter_map(|seq| self.find_doc(seq)).filter(|doc| self.is_visible(*doc));
        docs.filter_map(|doc| self.read_doc(doc).transpose())
    }

    /// Collects `records` until they reach [`MAX_REPLY_BYTES`], and reserves memory for them.
    pub fn collect_reply(&self, records: impl Iterator<Item = Result<StoredRecord>>) -> Result<Vec<StoredRecord>> {
        let (mut collected, mut total_bytes) = (Vec::new(), 0);
        for stored in records {
            let stored = stored?;
            total_bytes += stored.record.measure_bytes();
            self.caller.reserve_reply(stored.record.measure_bytes())?;
            collected.push(stored);
            if total_bytes >= MAX_REPLY_BYTES {
                break;
            }
        }
        Ok(collected)
    }

    /// Reads a record in any state, whatever the selection, if the caller may access it.
    pub fn read_by_seq(&self, seq: Seq) -> Result<Option<StoredRecord>> {
        Ok(self.read_unchecked(seq)?.filter(|stored| self.caller.can_access(&stored.record)))
    }

    /// Like [`Self::read_by_seq`]. A record that the caller may not access is reported as not found.
    pub fn read_by_id(&self, id: &str) -> Result<StoredRecord> {
        self.find_seq(id).map_or(Ok(None), |seq| self.read_by_seq(seq))?.ok_or_else(|| Error::NotFound(id.into()))
    }

    /// Reads the last `limit` earlier wordings of a record, newest first, without its hidden sentences.
    pub fn read_revisions(&self, StoredRecord { seq, record }: &StoredRecord, limit: usize) -> Result<Vec<Record>> {
        let excerpts =
            record.quotes.iter().filter_map(|quote| self.read_unchecked(self.find_seq(&quote.excerpt_id)?).transpose());
        let withheld: Vec<StoredRecord> =
            excerpts.filter_ok(|excerpt| excerpt.record.is_withheld_from(record)).try_collect()?;
        let revisions = self.store.list_revisions(self.caller.space(), *seq, limit, MAX_REPLY_BYTES)?;
        self.caller.reserve_reply(revisions.iter().map(Record::measure_bytes).sum())?;
        let withhold = |revision: Record| {
            let text = revision.full_text();
            let spans = withheld.iter().flat_map(|excerpt| excerpt.record.locate_in(text, &[record, &revision]));
            Record { text: cut_spans(text, spans), full_text: None, ..revision }
        };
        Ok(revisions.into_iter().map(withhold).collect())
    }

    /// Reads the wording that a record had at `revision`, if it has been reworded since.
    pub fn read_wording_at(&self, stored: &StoredRecord, revision: u64) -> Result<Option<Record>> {
        self.store.get_wording_at(self.caller.space(), stored.seq, revision)
    }

    pub fn read_note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        parse_json(self.store.get_note(self.caller.space(), name)?)
    }

    /// Returns the records that this one supersedes, and the one that supersedes it. It follows hidden records too, so
    /// that they do not break a chain of versions.
    pub fn find_adjacent_versions(&self, seq: Seq) -> Result<(Vec<Seq>, Option<Seq>)> {
        let Some(StoredRecord { record, .. }) = self.read_unchecked(seq)? else { return Ok((Vec::new(), None)) };
        let predecessors = self.lookups().find_all(&Lookup::SupersededBy(&record.id)).collect();
        Ok((predecessors, record.successor_id().and_then(|id| self.find_seq(id))))
    }

    /// Returns the current fact that has the hash `key` of a key and a speaker in `scope`.
    pub fn find_fact(&self, scope: Option<&str>, key: u64) -> Option<Seq> {
        self.catalog.facts.get(scope)?.by_key.get(&key).copied()
    }

    pub fn find_seq(&self, id: &str) -> Option<Seq> {
        self.catalog.ids.get(id).copied()
    }

    pub fn find_doc(&self, seq: Seq) -> Option<Doc> {
        self.catalog.find_doc(seq)
    }

    pub fn find_doc_by_id(&self, id: &str) -> Option<Doc> {
        self.find_doc(self.find_seq(id)?)
    }

    /// Newest first, hidden records included.
    pub fn list_written_before(&self, seq: Seq) -> impl Iterator<Item = Doc> + use<'a> {
        self.catalog.docs.range(..seq).rev().map(|(_, &doc)| doc)
    }

    /// Oldest first, hidden records included.
    pub fn list_written_from(&self, seq: Seq) -> impl Iterator<Item = Doc> + use<'a> {
        self.catalog.docs.range(seq..).map(|(_, &doc)| doc)
    }

    pub fn get_state(&self, doc: Doc) -> State {
        let attributes = &self.entry(doc).attributes;
        self.strength_context.get_state(attributes.stored_state, attributes.retention_key)
    }

    pub fn record_count(&self) -> usize {
        self.catalog.docs.len()
    }

    pub fn entry(&self, doc: Doc) -> &'a CatalogEntry {
        self.catalog.entry(doc)
    }

    pub fn keywords(&self) -> &'a KeywordIndex {
        &self.catalog.keywords
    }

    /// The loaded vectors, of whichever model.
    pub fn vectors(&self) -> Option<&'a Vectors> {
        self.catalog.vectors.as_ref()
    }

    pub fn find_vectors(&self, fingerprint: &str) -> Option<&'a Vectors> {
        self.catalog.find_vectors(fingerprint)
    }

    pub fn lookups(&self) -> &'a LookupIndex {
        &self.catalog.lookups
    }

    pub fn adjacency(&self) -> &'a AdjacencyIndex {
        &self.catalog.adjacency
    }

    pub fn dates(&self) -> &'a DateIndex {
        &self.catalog.dates
    }

    pub fn speakers(&self) -> &'a SpeakerIndex {
        &self.catalog.speakers
    }

    pub fn people(&self) -> &'a PersonIndex {
        &self.catalog.people
    }

    pub fn retention(&self) -> &'a RetentionIndex {
        &self.catalog.retention
    }

    fn read_unchecked(&self, seq: Seq) -> Result<Option<StoredRecord>> {
        self.store.get_stored_record(self.caller.space(), seq)
    }
}
