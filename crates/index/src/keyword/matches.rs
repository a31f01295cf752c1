//! One search's result for every document. Only the rarer terms' lists are read; the commonest terms are looked up
//! for each document that is asked about, so a search costs about the same in a space of any size.

use std::borrow::Cow;
use std::cell::RefCell;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::bm25::{DocumentLengths, saturate};
use super::postings::{COMMON, Posting, Postings};
use crate::doc::Doc;
use crate::top::Top;

/// Common terms' lists are read only while a search stays within this many postings.
const MAX_SCANNED_POSTINGS: usize = 12_000;
/// This many times `limit` documents, the best by partial score, are scored in full.
const CANDIDATE_FACTOR: usize = 3;
const MAX_POOLED_TABLES: usize = 12;

/// Zeroed tables from earlier searches, so that a search costs what it matches and not the size of the space.
static TABLE_POOL: Mutex<Vec<Vec<Match>>> = Mutex::new(Vec::new());

/// Which of a search's terms a document has: bit `n` for the term at index `n`, for the first 32.
pub type TermSet = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    pub score: f32,
    pub terms: TermSet,
}

pub(super) struct QueryTerm<'a> {
    pub postings: Cow<'a, Postings>,
    pub weight: f32,
    pub bit: TermSet,
}

pub struct Matches<'a> {
    lengths: &'a DocumentLengths,
    /// Partial scores, from the posting lists that were read.
    by_doc: Vec<Match>,
    /// The documents in those lists.
    docs: Vec<Doc>,
    /// Rarest first.
    unread: Vec<QueryTerm<'a>>,
    full_matches: RefCell<HashMap<Doc, Match>>,
}

impl<'a> Matches<'a> {
    pub(super) fn new(lengths: &'a DocumentLengths, mut unread: Vec<QueryTerm<'a>>) -> Self {
        unread.sort_by_key(|query_term| query_term.postings.list.len());
        let list_lengths = unread.iter().map(|query_term| query_term.postings.list.len());
        let read_count = list_lengths
            .scan(0, |posting_count, length| {
                (*posting_count == 0 || length < COMMON || *posting_count + length <= MAX_SCANNED_POSTINGS)
                    .then(|| *posting_count += length)
            })
            .count();
        let mut matches = Self {
            lengths,
            by_doc: Vec::new(),
            docs: Vec::new(),
            unread: unread.split_off(read_count),
            full_matches: RefCell::default(),
        };
        unread.into_iter().for_each(|query_term| matches.read(query_term));
        matches
    }

    pub fn get(&self, doc: Doc) -> Match {
        let partial = self.by_doc.get(doc as usize).copied().unwrap_or_default();
        if self.unread.is_empty() {
            return partial;
        }
        *self.full_matches.borrow_mut().entry(doc).or_insert_with(|| {
            let damping = self.lengths.damping_per_length() * self.lengths.get(doc);
            self.unread.iter().fold(partial, |Match { score, terms }, query_term| {
                let count = query_term.postings.count_in(doc);
                Match {
                    score: score + query_term.weight * saturate(count, damping),
                    terms: terms | if count > 0.0 { query_term.bit } else { 0 },
                }
            })
        })
    }

    /// The best of the visible documents that have any of the terms, best first.
    pub fn best(&self, limit: usize, visible: impl Fn(Doc) -> bool) -> Vec<Doc> {
        let candidate_count = if self.unread.is_empty() { limit } else { CANDIDATE_FACTOR * limit };
        let best_of = |count: usize, is_accepted: &dyn Fn(Doc) -> bool| {
            let mut top = Top::new(count);
            for &doc in &self.docs {
                let score = self.by_doc[doc as usize].score;
                if top.admits(score) && is_accepted(doc) {
                    top.push(score, doc);
                }
            }
            top.into_sorted().into_iter().map(|(_, doc)| doc)
        };
        // Each `visible` call is a cache miss, and usually all documents are visible: check the top scores first.
        let mut found: Vec<Doc> =
            best_of(2 * candidate_count, &|_| true).filter(|&doc| visible(doc)).take(candidate_count).collect();
        if found.len() < candidate_count && self.docs.len() > 2 * candidate_count {
            found = best_of(candidate_count, &visible).collect();
        }
        // A narrow filter may show only documents that have nothing but common terms.
        for query_term in &self.unread {
            let others = query_term
                .postings
                .list
                .iter()
                .rev()
                .map(|posting| posting.doc)
                .filter(|&doc| visible(doc) && !found.contains(&doc));
            let remaining = if found.len() < limit { candidate_count - found.len() } else { 0 };
            found.extend(others.take(remaining).collect::<Vec<_>>());
        }
        let mut top = Top::new(limit);
        found.into_iter().for_each(|doc| top.push(self.get(doc).score, doc));
        top.into_sorted().into_iter().map(|(_, doc)| doc).collect()
    }

    fn read(&mut self, QueryTerm { postings, weight, bit }: QueryTerm) {
        let (lengths, per_length) = (&self.lengths.by_doc, self.lengths.damping_per_length());
        if self.by_doc.is_empty() {
            self.by_doc = TABLE_POOL.lock().pop().unwrap_or_default();
            self.by_doc.resize(self.by_doc.len().max(lengths.len()), Match::default());
        }
        let mut doc_count = self.docs.len();
        self.docs.resize(doc_count + postings.list.len(), 0);
        for &Posting { doc, count } in &postings.list {
            let found = &mut self.by_doc[doc as usize];
            // Written every time and kept only the first, since a branch here could not be predicted.
            self.docs[doc_count] = doc;
            doc_count += usize::from(found.score == 0.0);
            found.score += weight * saturate(count, per_length * lengths[doc as usize]);
            found.terms |= bit;
        }
        self.docs.truncate(doc_count);
    }
}

impl Drop for Matches<'_> {
    fn drop(&mut self) {
        self.docs.iter().for_each(|&doc| self.by_doc[doc as usize] = Match::default());
        let mut pool = TABLE_POOL.lock();
        if !self.by_doc.is_empty() && pool.len() < MAX_POOLED_TABLES {
            pool.push(std::mem::take(&mut self.by_doc));
        }
    }
}
